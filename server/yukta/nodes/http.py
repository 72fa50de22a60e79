"""HTTP_REQUEST. The client library's error texts quote URLs and headers, which may hold secrets, so none is shown."""

import asyncio
import os
import re
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Annotated, Any, Literal

import aiohttp
from pydantic import BeforeValidator, Field
from yarl import URL

from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.contracts.errors import BadInput, Problem
from yukta.nodes.egress import EgressRefused
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.outcomes import FAILURE_PORT, SUCCESS_PORT, FailureMode
from yukta.nodes.placeholders import Fillable, Scope, as_text
from yukta.nodes.protocol import DEFAULT_PORT, Attempt, NodeError, Output, Processor, output

MAX_REDIRECTS = 10
MAX_BYTES_ON_LOOP = 64 * 1024

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_HEADERS_FOR_ANY_ORIGIN = frozenset({"accept", "accept-language", "content-type", "user-agent"})
_FRAMING_HEADERS = frozenset({"content-length", "transfer-encoding"})
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_NOT_A_URL = "it must be an http:// or https:// URL with a valid host"

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]


class HttpRequestOptions(Model):
    url: str = Field(max_length=8192)
    """Takes placeholders, which are escaped."""
    method: Method = "GET"
    headers: dict[str, Any] = Field(default_factory=dict, max_length=100)
    """Their values take placeholders."""
    body: Any = None
    """Text is sent as it is, and anything else as JSON. Takes placeholders at any depth."""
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
    body: bytes | None


class _NoAnswer(Exception):
    """Its text completes a sentence about the request."""


class HttpRequest(Processor):
    """Calls a URL for each message and emits the answer."""

    side_effects = True

    def __init__(self, options: HttpRequestOptions, environment: NodeEnvironment) -> None:
        problems = [
            Problem(f"headers.{name[:300]}", "this cannot be set as a header")
            for name in options.headers
            if not _HEADER_NAME.fullmatch(name) or name.lower() in _FRAMING_HEADERS
        ]
        fillables: dict[str, Fillable] = {}
        for option in ("url", "headers", "body"):
            try:
                fillables[option] = Fillable(getattr(options, option))
            except ValueError as error:
                problems.append(Problem(option, str(error)))
        if "url" in fillables and not _may_become_url(options.url, fillables["url"]):
            problems.append(Problem("url", f"{_NOT_A_URL}, or one placeholder for the whole URL"))
        if problems:
            raise BadInput(problems)
        self._url, self._headers, self._body = fillables.values()
        self._options = options
        self._environment = environment
        self.concurrency = options.concurrency
        if options.route_by_status:
            self.ports = frozenset({SUCCESS_PORT, FAILURE_PORT})

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        scope = Scope(json, attempt)
        request = self._request(scope)
        # Even the host is withheld when it may be part of a secret.
        target = "the URL" if self._url.has_secrets else scope.redact(request.url.host_port_subcomponent)
        lenient = self._options.failure_mode is FailureMode.CONTINUE
        try:
            response, body = await self._exchange(request)
        except EgressRefused as refusal:
            host = "its host" if self._url.has_secrets else scope.redact(refusal.host)
            raise NodeError(f"{request.method} to {target} is refused: {host} {refusal.reason}") from None
        except _NoAnswer as reason:
            error = f"{request.method} to {target} {reason}"
            if not lenient:
                raise NodeError(error) from None
            return self._outputs({"status": 0, "success": False, "headers": {}, "body": None, "error": error})

        success = 200 <= response.status < 300
        if not (success or lenient or self._options.route_by_status):
            status = f"{response.status} {_PHRASES.get(response.status, '')}".rstrip()
            raise NodeError(f"{request.method} to {target} was answered with HTTP {status}")

        def report() -> Sequence[Output]:
            headers = {name.lower(): _text(", ".join(response.headers.getall(name))) for name in response.headers}
            answer = {"headers": scope.redact(headers), "body": scope.redact(_parse_body(response, body))}
            return self._outputs({"status": response.status, "success": success, **answer})

        if len(body) <= MAX_BYTES_ON_LOOP:
            return report()
        return await self._environment.evaluation_threads.run("HTTP_REQUEST", report)

    def _outputs(self, answer: dict[str, Any]) -> Sequence[Output]:
        port = SUCCESS_PORT if answer["success"] else FAILURE_PORT
        return (output(answer, port if self._options.route_by_status else DEFAULT_PORT),)

    def _request(self, scope: Scope) -> _Request:
        url = _parse_url(self._url.fill_url(scope))
        if url is None:
            raise NodeError(f"url: once its placeholders are filled in, {_NOT_A_URL}")
        headers = {name: as_text(value).strip() for name, value in self._headers.fill(scope).items()}
        for name, value in headers.items():
            if _CONTROL_CHARACTER.search(value):
                raise NodeError(f"headers.{name}: its value has a line break or another control character")
        given = {name.lower() for name in headers}
        if url.user is not None or url.password is not None:
            credentials = b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
            scope.conceal(credentials)
            url = url.with_user(None)
            if "authorization" not in given:
                headers["Authorization"] = f"Basic {credentials}"

        body = self._body.fill(scope)
        if body is None:
            return _Request(self._options.method, url, headers, None)
        if "content-type" not in given:
            headers["Content-Type"] = "text/plain; charset=utf-8" if isinstance(body, str) else "application/json"
        try:
            return _Request(self._options.method, url, headers, as_text(body).encode())
        except payloads.NotJson as error:
            raise NodeError(f"body: {error}") from None

    async def _exchange(self, request: _Request) -> tuple[aiohttp.ClientResponse, bytes]:
        try:
            async with asyncio.timeout(self._options.timeout):
                for _ in range(MAX_REDIRECTS + 1):
                    self._environment.egress.check_host(request.url.raw_host or "", request.url.port)
                    async with self._environment.http.request(
                        request.method, request.url, headers=request.headers, data=request.body, allow_redirects=False
                    ) as response:
                        if response.status not in _REDIRECTS or "Location" not in response.headers:
                            return response, await self._read(response)
                    request = self._redirected(request, response)
        except TimeoutError:
            raise _NoAnswer(f"timed out after {self._options.timeout:g}s") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _NoAnswer(f"failed: {_cause(error)}") from None
        raise _NoAnswer(f"was redirected more than {MAX_REDIRECTS} times")

    def _redirected(self, request: _Request, response: aiohttp.ClientResponse) -> _Request:
        url = _parse_url(response.headers["Location"], base=request.url)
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

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        """Counts what is unpacked, not what the answer announces."""
        limit = self._environment.max_message_bytes
        body = bytearray()
        async for chunk in response.content.iter_chunked(64 * 1024):
            body += chunk
            if len(body) > limit:
                raise _NoAnswer(f"got an answer larger than yukta.limits.max-message ({limit} bytes)")
        return bytes(body)


def _may_become_url(text: str, url: Fillable) -> bool:
    if url.is_constant:
        return _parse_url(text) is not None
    return re.match(r"(?i)https?://|decrypted:|\$\{[^{}]*\}($|://)", text) is not None


def _parse_url(text: object, base: URL | None = None) -> URL | None:
    if not isinstance(text, str):
        return None
    try:
        url = URL(text) if base is None else base.join(URL(text))
        return url if url.scheme in ("http", "https") and url.host and url.port else None
    except ValueError:
        return None


def _parse_body(response: aiohttp.ClientResponse, body: bytes) -> Any:
    if response.content_type == "application/json" or response.content_type.endswith("+json"):
        with suppress(payloads.NotJson):
            return payloads.decode(body)
    try:
        return _text(body.decode(response.charset or "utf-8", errors="replace"))
    except (LookupError, ValueError):
        return body.decode(errors="replace")


def _text(text: str) -> str:
    """Bytes that are not UTF-8 arrive as lone surrogates, which JSON cannot hold."""
    return text.encode(errors="replace").decode()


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
        return "the answer is not valid HTTP"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return "cannot connect" if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
