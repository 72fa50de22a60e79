"""The ways in which the sender of a webhook proves that it knows the secret."""

import hashlib
import hmac
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from yukta.contracts.errors import YuktaError
from yukta.contracts.hooks import Scheme

TOLERANCE_S = 300
OWN_HEADERS = {
    Scheme.STRIPE: ("stripe-signature",),
    Scheme.SLACK: ("x-slack-signature",),
    Scheme.STANDARD: ("webhook-signature", "svix-signature"),
}
"""Of the schemes that fix where their signature is."""

_SECONDS = re.compile(rb"[0-9]{1,12}")

Headers = Mapping[bytes, bytes]
"""By their names in lower case."""


class BadSignature(YuktaError):
    pass


def key_of(scheme: Scheme, secret: str) -> bytes:
    """Raises ValueError for a secret that cannot be used."""
    key = secret.strip().encode()  # One that was read from a file often ends in a newline.
    if scheme is Scheme.STANDARD:
        text = key.removeprefix(b"whsec_").rstrip(b"=")
        try:
            key = b64decode(text + b"=" * (-len(text) % 4), validate=True)
        except ValueError:
            raise ValueError("is not base64, as the scheme STANDARD needs") from None
    if not key:
        raise ValueError("is empty")
    return key


@dataclass(frozen=True, slots=True)
class Verifier:
    scheme: Scheme
    header: str
    prefix: str
    """This and `header` are for HMAC and TOKEN."""

    def verify(self, key: bytes, headers: Headers, body: bytes, now_s: float) -> None:
        """Raises BadSignature."""
        time = None
        match self.scheme:
            case Scheme.TOKEN:
                # Digests are compared, so that the time taken does not tell the token's length.
                given, expected = _header(headers, self.header), self.prefix.encode() + key
                _require([hashlib.sha256(given).digest()], hashlib.sha256(expected).digest(), "token")
            case Scheme.HMAC:
                given = _header(headers, self.header)
                if not given.startswith(prefix := self.prefix.encode()):
                    raise BadSignature(f"the header {self.header} does not begin with {self.prefix!r}")
                given, mac = given.removeprefix(prefix), _mac(key, b"", body)
                if len(given) == 2 * len(mac):
                    _require([given.lower()], mac.hex().encode())
                else:
                    _require([given], b64encode(mac))
            case Scheme.STRIPE:
                items = [item.strip().partition(b"=") for item in _header(headers, "Stripe-Signature").split(b",")]
                time = next((value for name, _, value in items if name == b"t"), b"")
                signatures = (value for name, _, value in items if name == b"v1")
                _require(signatures, _mac(key, time + b".", body).hex().encode())
            case Scheme.SLACK:
                time, given = _header(headers, "X-Slack-Request-Timestamp"), _header(headers, "X-Slack-Signature")
                _require([given], b"v0=" + _mac(key, b"v0:" + time + b":", body).hex().encode())
            case Scheme.STANDARD:
                family = "svix" if b"svix-id" in headers and b"webhook-id" not in headers else "webhook"
                name, time, given = (_header(headers, f"{family}-{part}") for part in ("id", "timestamp", "signature"))
                _require(given.split(), b"v1," + b64encode(_mac(key, name + b"." + time + b".", body)))
        if time is not None and not (_SECONDS.fullmatch(time) and abs(now_s - int(time)) <= TOLERANCE_S):
            raise BadSignature(f"the signature's timestamp is not within {TOLERANCE_S} s of the server's clock")


def _header(headers: Headers, name: str) -> bytes:
    if not (value := headers.get(name.lower().encode(), b"").strip()):
        raise BadSignature(f"the header {name} is missing")
    return value


def _mac(key: bytes, lead: bytes, body: bytes) -> bytes:
    mac = hmac.new(key, lead, "sha256")
    mac.update(body)
    return mac.digest()


def _require(given: Iterable[bytes], expected: bytes, what: str = "signature") -> None:
    """While a sender changes its secret, it signs with both."""
    if not any(hmac.compare_digest(each, expected) for each in given):
        raise BadSignature(f"the {what} is not valid")
