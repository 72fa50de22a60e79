"""Which server a request goes to, and when it is tried again."""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from yukta.client.errors import ERROR_OF_STATUS, ClientError, InvalidRequest, ServerError, Unreachable
from yukta.client.steps import Reply, Request, Sleep, Steps
from yukta.client.transfers import Download, Upload
from yukta.contracts.statuses import RefusalReason

_RETRIED_STATUSES = (None, 429, 502, 503, 504)
_FIRST_BACKOFF_S = 0.25
_LONGEST_BACKOFF_S = 5
_LONGEST_RETRY_AFTER_S = 3600


class Answer(NamedTuple):
    data: Any
    next_cursor: str | None


class Servers:
    """An attempt goes round the URLs until it meets the leader, and begins with the one that last answered."""

    def __init__(
        self, url: str | Sequence[str], token: Callable[[], str | None], timeout_s: float, retries: int
    ) -> None:
        self._urls = [_checked_url(one.strip()) for one in (url.split(",") if isinstance(url, str) else url)]
        if not self._urls:
            raise InvalidRequest("at least one URL is needed")
        if not 0 < timeout_s <= 86_400:
            raise InvalidRequest("the timeout must be above 0 and at most a day")
        if retries < 0:
            raise InvalidRequest("retries must be 0 or more")
        self._headers = {"Accept": "application/json", "Content-Type": "application/json"}
        self._token = token
        self._authorization()
        self._timeout_s = timeout_s
        self.retries = retries
        self._preferred = 0

    @property
    def may_repeat(self) -> bool:
        return self.retries > 0 or len(self._urls) > 1

    def ask(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        held_s: float = 0,
        min_retries: int = 0,
        repeatable: bool = True,
        transfer: Upload | Download | None = None,
    ) -> Steps[Answer]:
        """`held_s` is how long the server may hold the answer. Unless `repeatable`, it is never sent twice in doubt."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        target = f"{path}?{urlencode(given, doseq=True, errors='replace')}".removesuffix("?")
        request = Request(
            method, target, {**self._headers, **(headers or {})}, encoded(body), self._timeout_s + held_s, transfer
        )
        backoff_s = _FIRST_BACKOFF_S
        for _ in range(max(self.retries, min_retries)):
            try:
                return (yield from self._attempt(request, repeatable))
            except ClientError as error:
                if not _may_retry(request, error, repeatable):
                    raise
                # Jitter keeps clients that were refused together from coming back together.
                pause_s = max(error.retry_after_s or 0, backoff_s / 2) + random.uniform(0, backoff_s / 2)
            yield Sleep(pause_s)
            backoff_s = min(2 * backoff_s, _LONGEST_BACKOFF_S)
        return (yield from self._attempt(request, repeatable))

    def _authorization(self) -> dict[str, str]:
        token = self._token()
        return {"Authorization": f"Bearer {header_value('the token', token)}"} if token else {}

    def _attempt(self, request: Request, repeatable: bool) -> Steps[Answer]:
        first, errors = self._preferred, []
        for offset in range(len(self._urls)):
            index = (first + offset) % len(self._urls)
            headers = {
                **request.headers,
                **self._authorization(),
                **(request.transfer.headers() if request.transfer else {}),
            }
            reply = yield request._replace(url=self._urls[index] + request.url, headers=headers)
            try:
                if isinstance(reply, Unreachable):
                    raise Unreachable(f"no answer from {self._urls[index]}: {reply}", sent=reply.sent)
                self._preferred = index
                return _read(reply, self._urls[index])
            except ClientError as error:
                if error.status == 429 or not _may_retry(request, error, repeatable):
                    raise
                errors.append(error)
        raise _error_to_report(errors)


def _may_retry(request: Request, error: ClientError, repeatable: bool) -> bool:
    if request.transfer and not request.transfer.may_repeat:
        return False
    return error.status in _RETRIED_STATUSES and (repeatable or _changed_nothing(error))


def _changed_nothing(error: ClientError) -> bool:
    if isinstance(error, Unreachable):
        return not error.sent
    return error.status == 429 or error.reason == RefusalReason.NOT_LEADER


def _error_to_report(errors: Sequence[ClientError]) -> ClientError:
    """An attempt that may have taken effect matters more to the caller than a standby's refusal."""
    if all(isinstance(error, Unreachable) for error in errors):
        return Unreachable("; ".join(map(str, errors)), sent=not all(map(_changed_nothing, errors)))
    return min(errors, key=lambda error: (_changed_nothing(error), error.status is None))


def _read(reply: Reply, url: str) -> Answer:
    if reply.body is None:
        return Answer(None, None)
    try:
        document = json.loads(reply.body)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        document = {}
    if 200 <= reply.status < 300 and "status" in document and document.keys() & {"data", "events"}:
        # Results come with no envelope.
        return Answer(document.get("data", document), reply.headers.get("x-next-cursor"))
    retry_after = reply.headers.get("retry-after", "")
    raise ERROR_OF_STATUS.get(reply.status, ServerError)(
        str(document.get("message") or f"{url} answered {reply.status}, but not as a Yukta server does"),
        status=reply.status,
        reason=document.get("reason"),
        retry_after_s=min(float(retry_after), _LONGEST_RETRY_AFTER_S) if retry_after.isdecimal() else None,
        errors=document.get("errors") or (),
        request_id=reply.headers.get("x-request-id"),
    )


def encoded(body: object) -> bytes | None:
    try:
        return None if body is None else json.dumps(body, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequest(f"the request cannot be written as JSON: {error}") from None


def is_server_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not parts.username
    except ValueError:
        return False


def _checked_url(url: str) -> str:
    if not (is_server_url(url) and url.isascii() and url.isprintable()) or set(url) & set(" @?#"):
        raise InvalidRequest("a server's URL is http://HOST:PORT or https://HOST:PORT; put commas between several")
    return url.rstrip("/")


def header_value(what: str, text: str) -> str:
    """The error leaves the text out: it may be a secret."""
    if not text or not text.isprintable():
        raise InvalidRequest(f"{what} must be one line of printable characters")
    return text


def path(template: str, *ids: str) -> str:
    for name in ids:
        # Escaping is not enough for these: servers and proxies would read another route.
        if name in ("", "..") or "/" in name:
            raise InvalidRequest(f"{name[:80]!r} is not an id: an id is not empty, and has no '/' or '..'")
    return template.format(*(quote(name, safe="", errors="replace") for name in ids))
