"""The keys of callers and the tokens of workers, from the settings and from files."""

import hashlib
import hmac
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import SecretStr

from yukta.api.auth.access import ANYONE, Caller, Unauthenticated, WrongKey
from yukta.api.auth.issuers import Issuers
from yukta.api.auth.request_rate import Throttle
from yukta.api.auth.wrong_keys import WrongKeys
from yukta.config.documents import read_keys
from yukta.contracts.errors import BadInput, YuktaError
from yukta.contracts.patterns import ANY, Patterns
from yukta.contracts.setting_values import DIGEST_PREFIX, POOL_PREFIX, token_for_pool
from yukta.contracts.settings import OPERATOR_KEY_NAME, SINGLE_KEY_NAME, Role, Settings

log = logging.getLogger(__name__)

_BAD_TOKEN = "the workers' token is missing or wrong: set yukta.workers.token on both sides"


class _Holders:
    """Keys are looked up by their SHA-256 digest, so the time taken tells nothing about a key."""

    def __init__(self, what: str, sources: Iterable[tuple[SecretStr | Path | None, Caller]]) -> None:
        """Raises BadInput if a file is unusable or two holders share a key."""
        self._what, self._sources = what, [(source, caller) for source, caller in sources if source is not None]
        self._faults: set[str] = set()
        self.by_digest, faults = self._read()
        if faults:
            raise BadInput.at("", "; ".join(faults))

    def reload(self) -> None:
        """The key of a file that is gone or unusable stops working."""
        callers, faults = self._read()
        for fault in set(faults) - self._faults:
            log.warning("%s; that key is refused until this is corrected", fault)
        for digest in callers.keys() - self.by_digest.keys():
            log.info("Loaded a new value for the %s %r", self._what, callers[digest].name)
        self.by_digest, self._faults = callers, set(faults)

    def _read(self) -> tuple[dict[bytes, Caller], list[str]]:
        callers: dict[bytes, Caller] = {}
        faults = []
        # A file cannot take the value of a fixed key.
        for source, caller in sorted(self._sources, key=lambda each: isinstance(each[0], Path)):
            try:
                keys = read_keys(source) if isinstance(source, Path) else [source.get_secret_value()]
            except BadInput as error:
                faults.append(f"{self._what} {caller.name!r}: {error}")
                continue
            for digest in map(_digest, keys):
                if first := callers.get(digest):
                    faults.append(f"{self._what} {caller.name!r} has the same value as {first.name!r}")
                else:
                    callers[digest] = replace(caller, is_revoked=partial(self._is_revoked, digest, caller.name))
        return callers, faults

    def _is_revoked(self, digest: bytes, name: str) -> bool:
        holder = self.by_digest.get(digest)
        return holder is None or holder.name != name


class Keyring:
    def __init__(self, settings: Settings) -> None:
        """Raises BadInput."""

        def throttle() -> Throttle | None:
            return Throttle(settings.rate_limit_per_minute) if settings.rate_limit_per_minute else None

        keys: list[tuple[SecretStr | Path | None, Caller]] = [
            (settings.api_key, Caller(SINGLE_KEY_NAME, Role.ADMIN, None, throttle())),
            (settings.operator.key_file, Caller(OPERATOR_KEY_NAME, Role.ADMIN)),
        ]
        for entry in settings.api_keys:
            caller = Caller(entry.name, entry.role, Patterns(entry.sessions) if entry.sessions else None, throttle())
            keys.append((entry.key or entry.key_file, caller))
        tokens = ((each.token or each.token_file, Caller(each.pool, Role.VIEWER)) for each in settings.workers.tokens)
        self._keys, self._pool_tokens = _Holders("API key", keys), _Holders("token of pool", tokens)
        self.issuers = Issuers(settings.auth.issuers, throttle) if settings.auth.issuers else None
        self._is_open, self._workers = not settings.has_keys, settings.workers
        self._wrong_keys, self._wrong_tokens = WrongKeys(), WrongKeys()

    def identify(self, headers: Mapping[bytes, bytes], address: str) -> Caller:
        """Raises Unauthenticated or TooManyWrongKeys."""
        if self._is_open:
            return ANYONE
        if not (key := key_in(headers)):
            raise Unauthenticated("an API key is needed: send it as 'Authorization: Bearer KEY' or 'X-API-Key: KEY'")
        digest = hashlib.sha256(key).digest()
        caller = self._keys.by_digest.get(digest)
        self._wrong_keys.allow(address, digest, caller.name if caller else None)
        if caller is None:
            raise WrongKey("the API key is not valid")
        return caller

    async def vouched_for(self, headers: Mapping[bytes, bytes]) -> Caller | YuktaError | None:
        """The verdict on an issuer's token, or None for anything else."""
        assert self.issuers is not None
        digest = hashlib.sha256(key := key_in(headers)).digest()
        return None if digest in self._keys.by_digest else await self.issuers.verdict(key, digest)

    def identify_worker(self, authorization: bytes | None, address: str) -> tuple[Patterns, Callable[[], bool]]:
        """The pools that its token opens, and whether that has been revoked. Raises as `identify` does."""
        if not (self._workers.token or self._workers.tokens):
            if not self._is_open:
                raise Unauthenticated("a server with API keys takes no workers until yukta.workers.token is set on it")
            return Patterns([ANY]), ANYONE.is_revoked
        if not authorization:
            raise Unauthenticated(_BAD_TOKEN)
        token = authorization.removeprefix(b"Bearer ")
        digest = hashlib.sha256(token).digest()
        holder = self._pool_tokens.by_digest.get(digest) or self._by_the_shared_token(token, digest)
        self._wrong_tokens.allow(address, digest, holder.name if holder else None)
        if holder is None:
            raise WrongKey(_BAD_TOKEN)
        return Patterns([holder.name]), holder.is_revoked

    def _by_the_shared_token(self, given: bytes, digest: bytes) -> Caller | None:
        if self._workers.token is None:
            return None
        shared, pool = self._workers.token.get_secret_value(), given.decode("latin-1").rpartition(":")[0]
        pool = pool.removeprefix(POOL_PREFIX)
        for opens, token in ((ANY, shared), (pool, token_for_pool(shared, pool))):
            if hmac.compare_digest(digest, hashlib.sha256(token.encode()).digest()):
                return Caller(opens, Role.VIEWER)
        return None

    def reload(self) -> None:
        self._keys.reload()
        self._pool_tokens.reload()


def key_in(headers: Mapping[bytes, bytes]) -> bytes:
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    return (key if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")).strip()


def _digest(key: str) -> bytes:
    if key.startswith(DIGEST_PREFIX):
        return bytes.fromhex(key.removeprefix(DIGEST_PREFIX))
    return hashlib.sha256(key.encode()).digest()
