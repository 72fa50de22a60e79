"""What a call raises."""

from collections.abc import Sequence

from yukta.client.answers import FieldError
from yukta.contracts.errors import YuktaError


class ClientError(YuktaError):
    """Any failed call. `status` is None if no answer came; `reason` names the limit or state behind a refusal."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        reason: str | None = None,
        retry_after_s: float | None = None,
        errors: Sequence[FieldError] = (),
        request_id: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        self.retry_after_s = retry_after_s
        self.errors = errors
        self.request_id = request_id


class Unreachable(ClientError):
    """No answer came. If `sent`, the request may have taken effect all the same."""

    def __init__(self, message: str, *, sent: bool = True) -> None:
        super().__init__(message)
        self.sent = sent


class InvalidRequest(ClientError):
    """400, 413 or 422, or an argument that cannot be sent. `errors` has each problem."""


class Unauthorized(ClientError):
    """401: the key is missing or wrong."""


class Forbidden(ClientError):
    """403: the key's role is too low."""


class NotFound(ClientError):
    """404."""


class Conflict(ClientError):
    """409 or 412: the current state does not allow it."""


class Refused(ClientError):
    """429 or 503: not now. See `reason` and `retry_after_s`."""


class ServerError(ClientError):
    """Any other answer, also one that is not Yukta's."""


ERROR_OF_STATUS: dict[int, type[ClientError]] = {
    400: InvalidRequest,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    412: Conflict,
    413: InvalidRequest,
    422: InvalidRequest,
    429: Refused,
    503: Refused,
}
