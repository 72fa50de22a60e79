"""Who is calling, and what they may do."""

import hashlib
import ipaddress
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import urlsplit

from yukta.api.auth.request_rate import Throttle
from yukta.api.auth.wrong_keys import WrongKeys
from yukta.config.documents import read_text
from yukta.contracts.errors import BadInput, Forbidden, YuktaError
from yukta.contracts.setting_values import DIGEST_PREFIX, check_secret
from yukta.contracts.settings import OPERATOR_KEY_NAME, SINGLE_KEY_NAME, Role, Settings

log = logging.getLogger(__name__)

_RANK = {role: rank for rank, role in enumerate(Role)}


class Unauthenticated(YuktaError):
    pass


class WrongKey(Unauthenticated):
    pass


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    sessions: frozenset[str] | None = None
    """None is every session."""
    throttle: Throttle | None = None
    is_revoked: Callable[[], bool] = lambda: False

    def sees(self, session_id: str) -> bool:
        return self.sessions is None or session_id in self.sessions

    def require(self, role: Role, purpose: str = "this") -> None:
        if _RANK[self.role] < _RANK[role]:
            raise Forbidden(f"{purpose} needs the role {role}, and the key {self.name!r} is {self.role}")

    def require_every_session(self) -> None:
        if self.sessions is not None:
            raise Forbidden(f"this concerns every session, and the key {self.name!r} is limited to some")

    def require_unrevoked(self) -> None:
        """For an answer that comes long after its request."""
        if self.is_revoked():
            raise Unauthenticated("the API key has been replaced or revoked")


ANYONE = Caller("anonymous", Role.ADMIN)
"""Every caller of a server that has no keys."""
STRANGER = Caller("anonymous", Role.VIEWER, frozenset())
"""A caller with no valid key, where none is needed."""


class Keyring:
    """Keys are looked up by their SHA-256 digest, so the time taken tells nothing about a key."""

    def __init__(self, settings: Settings) -> None:
        """Raises BadInput if a key file is unusable or two callers share a key."""
        self._is_open = not settings.has_keys
        self._fixed: list[tuple[bytes, Caller]] = []
        self._files: list[tuple[Path, Caller]] = []
        self._faults: set[str] = set()
        self._wrong_keys = WrongKeys()

        def throttle() -> Throttle | None:
            return Throttle(settings.rate_limit_per_minute) if settings.rate_limit_per_minute else None

        if settings.api_key:
            caller = Caller(SINGLE_KEY_NAME, Role.ADMIN, None, throttle())
            self._fixed.append((_digest(settings.api_key.get_secret_value()), caller))
        if settings.operator.key_file:
            self._files.append((settings.operator.key_file, Caller(OPERATOR_KEY_NAME, Role.ADMIN)))
        for entry in settings.api_keys:
            caller = Caller(entry.name, entry.role, frozenset(entry.sessions) if entry.sessions else None, throttle())
            if entry.key:
                self._fixed.append((_digest(entry.key.get_secret_value()), caller))
            elif entry.key_file:
                self._files.append((entry.key_file, caller))
        self._callers, faults = self._read()
        if faults:
            raise BadInput.at("", "; ".join(faults))

    def identify(self, headers: Mapping[bytes, bytes], address: str) -> Caller:
        """Raises Unauthenticated or TooManyWrongKeys."""
        if self._is_open:
            return ANYONE
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            key = headers.get(b"x-api-key", b"")
        if not key:
            raise Unauthenticated("an API key is needed: send it as 'Authorization: Bearer KEY' or 'X-API-Key: KEY'")
        digest = hashlib.sha256(key.strip()).digest()
        caller = self._callers.get(digest)
        self._wrong_keys.allow(address, digest, caller.name if caller else None)
        if caller is None:
            raise WrongKey("the API key is not valid")
        return caller

    def reload(self) -> None:
        """Read the key files again. The key of a file that is gone or unusable stops working."""
        callers, faults = self._read()
        for fault in set(faults) - self._faults:
            log.warning("%s; that key is refused until this is corrected", fault)
        for digest in callers.keys() - self._callers.keys():
            log.info("Loaded a new value for the API key %r", callers[digest].name)
        self._callers, self._faults = callers, set(faults)

    def _read(self) -> tuple[dict[bytes, Caller], list[str]]:
        keys, faults = list(self._fixed), []
        for path, caller in self._files:
            try:
                keys.append((_digest(check_secret(read_text(path))), caller))
            except BadInput as error:
                faults.append(f"API key {caller.name!r}: {error}")
            except ValueError as error:
                faults.append(f"API key {caller.name!r}: {path}: {error}")
        callers: dict[bytes, Caller] = {}
        for digest, caller in keys:
            if first := callers.get(digest):
                faults.append(f"API key {caller.name!r} has the same value as {first.name!r}")
            else:
                callers[digest] = replace(caller, is_revoked=partial(self._is_revoked, digest, caller.name))
        return callers, faults

    def _is_revoked(self, digest: bytes, name: str) -> bool:
        holder = self._callers.get(digest)
        return holder is None or holder.name != name


def _digest(key: str) -> bytes:
    if key.startswith(DIGEST_PREFIX):
        return bytes.fromhex(key.removeprefix(DIGEST_PREFIX))
    return hashlib.sha256(key.encode()).digest()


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
