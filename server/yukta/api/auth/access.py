"""Who is calling, and what they may do."""

import ipaddress
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from yukta.api.auth.request_rate import Throttle
from yukta.contracts.errors import Forbidden, YuktaError
from yukta.contracts.patterns import Patterns, is_pattern
from yukta.contracts.settings import Role

RANK = {role: rank for rank, role in enumerate(Role)}


class Unauthenticated(YuktaError):
    pass


class WrongKey(Unauthenticated):
    pass


class IssuerAway(Unauthenticated):
    """The token may well be good."""


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    sessions: Patterns | None = None
    """None is every session."""
    throttle: Throttle | None = None
    is_revoked: Callable[[], bool] = lambda: False

    def sees(self, session_id: str) -> bool:
        return self.sessions is None or session_id in self.sessions

    def team_of(self, session_id: str) -> str | None:
        """The sessions that it makes under one pattern have one share, or more of them would buy more."""
        closest = None if self.sessions is None else self.sessions.closest(session_id)
        return closest if closest and is_pattern(closest) else None

    def require(self, role: Role, purpose: str = "this") -> None:
        if RANK[self.role] < RANK[role]:
            raise Forbidden(f"{purpose} needs the role {role}, and the key {self.name!r} is {self.role}")

    def require_every_session(self) -> None:
        if self.sessions is not None:
            raise Forbidden(f"this concerns every session, and the key {self.name!r} is limited to some")

    def require_unrevoked(self) -> None:
        """For an answer that comes long after its request."""
        if self.is_revoked():
            raise Unauthenticated("the API key has been replaced or revoked, or the token has expired")


ANYONE = Caller("anonymous", Role.ADMIN)
"""Every caller of a server that has no keys."""
STRANGER = Caller("anonymous", Role.VIEWER, Patterns())
"""A caller with no valid key, where none is needed."""


def is_loopback(host: str) -> bool:
    try:
        return host.lower().removesuffix(".") == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_local_origin(headers: Mapping[bytes, bytes]) -> None:
    """Without keys, this is what keeps a web page from using the server through its visitor's browser."""
    host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
    if not _names_loopback(host):
        raise Forbidden("a server with no API key answers only to a loopback Host; set yukta.api-key")
    if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
        raise Forbidden("a server with no API key refuses requests from another Origin; set yukta.api-key")


@lru_cache(maxsize=4)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host.decode("ascii")).hostname or "")
    except ValueError:
        return False
