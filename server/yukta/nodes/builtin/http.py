"""HTTP_REQUEST. The client library's error texts quote URLs and headers, which may hold secrets, so none is shown."""

import os
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any, Literal

import aiohttp
from pydantic import Field
from yarl import URL

from yukta.blobs.files import BLOCK_BYTES
from yukta.contracts.base import Model
from yukta.contracts.blobs import Blob
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.frames import Overload
from yukta.contracts.traces import TRACEPARENT
from yukta.expressions.placeholders import Fillable, Scope, as_text, parse_fillables
from yukta.nodes.blobs import Blobs
from yukta.nodes.builtin import content
from yukta.nodes.builtin.http_blobs import StreamedBody, answer_as_blob
from yukta.nodes.builtin.http_bodies import ContentType, quote_answer, read_answer, write_request
from yukta.nodes.builtin.outcomes import FAILURE_PORT, SUCCESS_PORT, FailureMode
from yukta.nodes.builtin.retry_after import retry_after_ms
from yukta.nodes.builtin.urls import parse_url
from yukta.nodes.egress import EgressRefused
from yukta.nodes.environment import MAX_HEADER_BYTES, MAX_HEADERS, NodeEnvironment
from yukta.nodes.grants import refusal
from yukta.nodes.places import Place, TimeLimit, time_limit
from yukta.workflow.protocol import DEFAULT_PORT, Attempt, NodeError, Output, Processor, output

MAX_REDIRECTS = 10
MAX_BYTES_ON_LOOP = 64 * 1024
MAX_QUOTED_CHARACTERS = 500

_COUNTED_STEP_BYTES = 256 * 1024
_BUFFER_BYTES = 384 * 1024
"""What a connection may have read before its attempt gets to count it."""
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_HEADERS_FOR_ANY_ORIGIN = frozenset({"accept", "accept-language", "content-type", "user-agent"})
_FRAMING_HEADERS = frozenset({"content-length", "transfer-encoding"})
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_SHORTEST_KEY = 8
_NOT_A_URL = "it must be an http:// or https:// URL with a valid host"

Method = Annotated[Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"], content.ANY_CASE]


class HttpRequestOptions(Model):
    url: str = Field(max_length=8192)
    """Sent as it is written. Takes placeholders, which are escaped."""
    method: Method = "GET"
    headers: dict[str, Any] = Field(default_factory=dict, max_length=100)
    """Their values take placeholders."""
    body: Any = None
    """Text, or a value that is sent as JSON or as the form that `Content-Type` names. Takes placeholders. A blob's
    reference, as the body or as a field of a multipart form, is streamed."""
    body_encoding: content.InputEncoding = "TEXT"
    """With BASE64 the body is base64 text, and its bytes are sent."""
    escape_body: bool = Field(default=True, strict=True)
    """Escape what is filled into a text body, if `Content-Type` names a form, JSON or XML."""
    response_encoding: content.OutputEncoding = "AUTO"
    """With AUTO an answer is text if it is valid in its charset, and otherwise base64."""
    response_mode: Annotated[Literal["INLINE", "BLOB"], content.ANY_CASE] = "INLINE"
    """With BLOB the body of a 2xx answer is streamed into a blob, and `body` is its reference."""
    timeout: float = Field(default=30, gt=0, le=86_400, strict=True)
    """Seconds for the whole exchange, redirects included."""
    concurrency: int = Field(default=16, ge=1, le=256, strict=True)
    """Requests in flight at once in each run."""
    failure_mode: FailureMode = FailureMode.ERROR
    """Whether a status outside 2xx, or no answer, fails the attempt or is emitted with `success` false."""
    route_by_status: bool = Field(default=False, strict=True)
    """Emit every answer, on the port `success` or `failure`."""


@dataclass(frozen=True, slots=True, repr=False)
class _Request:
    method: str
    url: URL
    headers: dict[str, str]
    body: bytes | StreamedBody | None


class _NoAnswer(Exception):
    """Its text completes a sentence about the request."""


class _TimedOut(_NoAnswer):
    pass


class HttpRequest(Processor):
    """Calls a URL for each message and emits the answer."""

    side_effects = True

    def __init__(self, options: HttpRequestOptions, environment: NodeEnvironment) -> None:
        problems = [
            Problem(f"headers.{name[:300]}", "this cannot be set as a header")
            for name in options.headers
            if not _HEADER_NAME.fullmatch(name) or name.lower() in _FRAMING_HEADERS
        ]
        fillables = parse_fillables(options, ("url", "headers", "body"), problems)
        if "url" in fillables and not _may_become_url(options.url, fillables["url"]):
            problems.append(Problem("url", f"{_NOT_A_URL}, or one placeholder for the whole URL"))
        if problems:
            raise BadInput(problems)
        self._url, self._headers, self._body = fillables.values()
        self.sources, self.uses_blobs = fillables, options.response_mode == "BLOB"
        self._options = options
        origin = re.match(r"(?i)https?://[^/?#$]+(?![^/?#])", options.url)
        if origin and (url := parse_url(origin[0])):
            self.needs = [("hosts", "url", f"{url.raw_host}:{url.port}")]
        self._environment = environment
        self.concurrency = options.concurrency
        if options.route_by_status:
            self.ports = frozenset({SUCCESS_PORT, FAILURE_PORT})

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        scope = Scope(json, attempt)
        request = await self._request(scope, attempt)
        # Even the host is withheld when it may be part of a secret.
        target = "the URL" if self._url.has_secrets else scope.redact(request.url.host_port_subcomponent)
        try:
            response, body = await self._exchange(request, scope, attempt)
        except EgressRefused as refused:
            host = "its host" if self._url.has_secrets else scope.redact(refused.host)
            raise NodeError(f"{request.method} to {target} is refused: {host} {refused.reason}") from None
        except _NoAnswer as reason:
            if isinstance(request.body, StreamedBody) and request.body.error is not None:
                raise request.body.error from None
            error = f"{request.method} to {target} {reason}"
            if self._options.failure_mode is FailureMode.ERROR:
                overload: Overload | None = "timed_out" if isinstance(reason, _TimedOut) else None
                kind_name = "Timeout" if overload else "ConnectionError"
                raise NodeError(
                    error, metadata={"httpStatus": 0, "httpBody": ""}, overload=overload, kind=kind_name
                ) from None
            return self._outputs({"status": 0, "success": False, "headers": {}, "body": None, "error": error})

        kind = ContentType(_header_text(response.headers.get("Content-Type", "")))
        if isinstance(body, bytes) and self._fails(response, attempt):
            if self._url.has_secrets and self._url.is_one_placeholder:
                _conceal_parts(request.url, scope)
            quoted = quote_answer(body, kind, scope, cut=len(body) > MAX_BYTES_ON_LOOP)
            raise _failure(f"{request.method} to {target}", response, quoted[:MAX_QUOTED_CHARACTERS])

        def report() -> Sequence[Output]:
            headers = {
                name.lower(): ", ".join(map(_header_text, response.headers.getall(name))) for name in response.headers
            }
            answer = {"status": response.status, "success": _succeeded(response), "headers": scope.redact(headers)}
            if not isinstance(body, bytes):
                return self._outputs(answer | {"body": body})
            return self._outputs(answer | read_answer(body, kind, self._options.response_encoding, scope))

        if len(body) <= MAX_BYTES_ON_LOOP:
            return report()
        return await self._environment.decoding_threads.run("HTTP_REQUEST", attempt, report)

    def _fails(self, response: aiohttp.ClientResponse, attempt: Attempt) -> bool:
        options = self._options
        if _pushes_back(response) and attempt.throttled:
            return True
        return not (_succeeded(response) or options.failure_mode is FailureMode.CONTINUE or options.route_by_status)

    def _outputs(self, answer: dict[str, Any]) -> Sequence[Output]:
        port = SUCCESS_PORT if answer["success"] else FAILURE_PORT
        return (output(answer, port if self._options.route_by_status else DEFAULT_PORT),)

    async def _request(self, scope: Scope, attempt: Attempt) -> _Request:
        url = parse_url(self._url.fill_url(scope))
        if url is None:
            raise NodeError(f"url: once its placeholders are filled in, {_NOT_A_URL}")
        headers = {name: as_text(value).strip() for name, value in self._headers.fill(scope).items()}
        for name, value in headers.items():
            if _CONTROL_CHARACTER.search(value):
                raise NodeError(f"headers.{name}: its value has a line break or another control character")
        given = {name.lower(): name for name in headers}
        if TRACEPARENT not in given and attempt.trace is not None:
            headers[TRACEPARENT] = attempt.trace.header
        if url.user is not None or url.password is not None:
            credentials = b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
            scope.conceal(credentials)
            url = url.with_user(None)
            if "authorization" not in given:
                headers["Authorization"] = f"Basic {credentials}"

        options, type_header = self._options, given.get("content-type", "Content-Type")
        written = write_request(self._body, headers.get(type_header), options.body_encoding, options.escape_body, scope)
        if written is None:
            return _Request(options.method, url, headers, None)
        body, headers[type_header] = written
        if not isinstance(body, bytes):
            await attempt.hold(BLOCK_BYTES)
            streamed = await StreamedBody.of(Blobs.of(attempt, self._environment), body)
            return _Request(options.method, url, headers, streamed)
        return _Request(options.method, url, headers, body)

    async def _exchange(
        self, request: _Request, scope: Scope, attempt: Attempt
    ) -> tuple[aiohttp.ClientResponse, bytes | Blob]:
        try:
            async with (
                Place(self._environment.connections, attempt, _BUFFER_BYTES) as place,
                time_limit(attempt, self._options.timeout) as limit,
            ):
                for _ in range(MAX_REDIRECTS + 1):
                    async with await self._send(request, scope, limit) as response:
                        if self._options.response_mode == "BLOB" and _succeeded(response):
                            return response, await answer_as_blob(response, Blobs.of(attempt, self._environment, limit))
                        if response.status not in _REDIRECTS or "Location" not in response.headers:
                            return response, await self._read(response, place, limit, self._fails(response, attempt))
                    request = self._redirected(request, response)
        except TimeoutError:
            raise _TimedOut(f"timed out after {self._options.timeout:g}s") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _NoAnswer(f"failed: {_cause(error)}") from None
        raise _NoAnswer(f"was redirected more than {MAX_REDIRECTS} times")

    async def _send(self, request: _Request, scope: Scope, limit: TimeLimit) -> aiohttp.ClientResponse:
        environment, url, headers = self._environment, request.url, request.headers
        host, proxy = url.raw_host or "", environment.proxy
        environment.egress.check_host(host, url.port)
        if refusal(scope.access, "hosts", f"{host}:{url.port}"):
            raise EgressRefused(host, "is not granted to this session")
        if isinstance(request.body, StreamedBody):
            headers = headers | {"Content-Length": str(request.body.size_bytes)}
        send = partial(environment.http.request, request.method, url, data=request.body, allow_redirects=False)
        if proxy is None or not proxy.serves(url):
            return await send(headers=headers)
        await environment.resolver.check_for_proxy(host, url.port or 0, limit)
        if url.scheme == "http":  # There is no tunnel, so the answer may be the proxy's own, and quote the request.
            headers = headers | proxy.headers
            for secret in proxy.secrets:
                scope.conceal(secret)
        try:
            return await send(headers=headers, proxy=proxy.url, proxy_headers=proxy.headers)
        except aiohttp.ClientHttpProxyError as error:
            raise _NoAnswer(f"failed: the proxy answered with HTTP {_status(error.status)}") from None
        except (aiohttp.ClientProxyConnectionError, aiohttp.ClientConnectorDNSError) as error:
            raise _NoAnswer(f"failed: cannot connect to yukta.egress.proxy: {_cause(error)}") from None

    def _redirected(self, request: _Request, response: aiohttp.ClientResponse) -> _Request:
        url = parse_url(response.headers["Location"], base=request.url)
        if url is None:
            raise _NoAnswer("was redirected to something other than an HTTP URL")
        becomes_get = request.method != "HEAD" if response.status == 303 else request.method == "POST"
        if response.status <= 303 and becomes_get:
            headers = {name: value for name, value in request.headers.items() if name.lower() != "content-type"}
            request = replace(request, method="GET", headers=headers, body=None)
        if (url.scheme, url.raw_host, url.port) != (request.url.scheme, request.url.raw_host, request.url.port):
            if request.body is not None and self._body.has_secrets:
                raise _NoAnswer("was redirected to another origin, which must not see the secret in its body")
            headers = {
                name: value for name, value in request.headers.items() if name.lower() in _HEADERS_FOR_ANY_ORIGIN
            }
            request = replace(request, headers=headers)
        return replace(request, url=url)

    async def _read(self, response: aiohttp.ClientResponse, place: Place, limit: TimeLimit, fails: bool) -> bytes:
        """Counts what is unpacked, not what the answer announces. An error needs only the start."""
        max_bytes = self._environment.max_message_bytes
        body, counted_bytes = bytearray(), 0
        async for chunk in response.content.iter_chunked(64 * 1024):
            body += chunk
            if fails:
                if len(body) > MAX_BYTES_ON_LOOP:
                    break
            elif len(body) > max_bytes:
                raise _NoAnswer(f"got an answer larger than yukta.limits.max-message ({max_bytes} bytes)")
            elif len(body) > max(counted_bytes, MAX_BYTES_ON_LOOP):
                with limit.paused():
                    await place.hold(_COUNTED_STEP_BYTES)
                counted_bytes += _COUNTED_STEP_BYTES
        return bytes(body)


def _may_become_url(text: str, url: Fillable) -> bool:
    if url.is_constant:
        return parse_url(text) is not None
    return re.match(r"(?i)https?://|decrypted:|\$\{[^{}]*\}($|://)", text) is not None


def _succeeded(response: aiohttp.ClientResponse) -> bool:
    return 200 <= response.status < 300


def _pushes_back(response: aiohttp.ClientResponse) -> bool:
    return response.status == 429 or (response.status == 503 and "Retry-After" in response.headers)


def _status(status: int) -> str:
    return f"{status} {_PHRASES.get(status, '')}".rstrip()


def _failure(subject: str, response: aiohttp.ClientResponse, body_start: str) -> NodeError:
    wait_ms = retry_after_ms(response.headers) if response.status in (429, 503) else 0
    text = f"{subject} was answered with HTTP {_status(response.status)}"
    if wait_ms:
        text += f" (retry after {wait_ms / 1000:g}s)"
    if line := " ".join(_CONTROL_CHARACTER.sub(" ", body_start).split()):
        text += f": {line}"
    metadata: dict[str, int | str] = {"httpStatus": response.status, "httpBody": body_start}
    overload: Overload | None = "pushed_back" if _pushes_back(response) else None
    return NodeError(text, retry_after_ms=wait_ms, metadata=metadata, overload=overload, kind="HttpError")


def _conceal_parts(url: URL, scope: Scope) -> None:
    """For a URL that is a secret as a whole. Error pages quote its parts, and the long ones may be its key."""
    for part in (url.host or "", *url.parts, *url.query.values()):
        if len(part) >= _SHORTEST_KEY:
            scope.conceal(part)


def _header_text(value: str) -> str:
    """A header that is not UTF-8 is ISO-8859-1. Its bytes arrive as lone surrogates."""
    data = value.encode(errors="surrogateescape")
    try:
        return data.decode()
    except UnicodeError:
        return data.decode("iso-8859-1")


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "its TLS certificate is not trusted, has expired, or is for another host"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake did not succeed"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name cannot be resolved"
    if isinstance(error, aiohttp.ServerDisconnectedError | aiohttp.ClientPayloadError):
        return "the answer broke off or cannot be decoded"
    if isinstance(error, aiohttp.ClientResponseError):
        return f"the answer is not valid HTTP, or has over {MAX_HEADERS} headers or one over {MAX_HEADER_BYTES} bytes"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return "cannot connect" if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
