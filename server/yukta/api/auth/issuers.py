"""Turns the tokens of issuers into callers."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import orjson

from yukta.api.auth.access import RANK, Caller, IssuerAway, Unauthenticated
from yukta.api.auth.request_rate import Throttle
from yukta.contracts.errors import Forbidden, NotFound, YuktaError
from yukta.contracts.issuers import CLOCK_LEEWAY_S, Issuer, Rule, TokenRequest
from yukta.contracts.patterns import ANY, Patterns

if TYPE_CHECKING:
    from yukta.api.auth.issuer import KnownIssuer

_MOST_REMEMBERED = 10_000
_MAX_TOKEN_BYTES = 16_384
_SIGN_INS_AT_ONCE = 16
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Issuers:
    def __init__(self, issuers: Sequence[Issuer], new_throttle: Callable[[], Throttle | None]) -> None:
        from yukta.api.auth.issuer import KnownIssuer  # Only a server with issuers pays for the JOSE library.

        self._callers: OrderedDict[bytes, Caller] = OrderedDict()
        self._throttles: OrderedDict[tuple[str, str], Throttle | None] = OrderedDict()
        self._new_throttle = new_throttle
        self._signing_in = 0
        self.known = [KnownIssuer(issuer, self._callers.clear) for issuer in issuers]

    async def follow(self) -> None:
        await asyncio.gather(*(issuer.follow() for issuer in self.known))

    async def verdict(self, token: bytes, digest: bytes) -> Caller | YuktaError | None:
        """None if it is no token at all. A token cannot be guessed, so a bad one does not count as a wrong key."""
        if (caller := self._callers.get(digest)) is not None and not caller.is_revoked():
            return caller
        if (parts := _unverified(token)) is None:
            return None
        try:
            caller, _ = await self._identify(token, *parts)
        except (Unauthenticated, Forbidden) as error:
            return error
        return _remember(self._callers, digest, caller)

    async def sign_in(self, request: TokenRequest) -> dict[str, Any]:
        """The server makes the exchange, so that a browser needs no access to the issuer but the redirect."""
        issuer = next((each for each in self.known if each.settings.client_id and each.url == request.issuer), None)
        if issuer is None:
            raise NotFound("This server offers no sign-in at that issuer")
        if self._signing_in >= _SIGN_INS_AT_ONCE:
            raise IssuerAway("too many sign-ins are under way; try again")
        form = {name: value for name, value in request if value is not None and name != "issuer"}
        self._signing_in += 1
        try:
            answer = await issuer.exchange(
                form | {"grant_type": "authorization_code" if request.code else "refresh_token"}
            )
        finally:
            self._signing_in -= 1
        if (parts := _unverified(token := answer["id_token"].encode())) is None:
            raise Unauthenticated("the issuer's ID token cannot be read")
        _, expires_s = await self._identify(token, *parts)
        return {
            "token": answer["id_token"],
            "expiresInSeconds": int(expires_s - time.time()),
            "refreshToken": answer.get("refresh_token") or request.refresh_token,
        }

    async def _identify(self, token: bytes, header: dict[str, Any], said: dict[str, Any]) -> tuple[Caller, float]:
        for unread in [each for each in self.known if each.url is None]:
            await unread.look_again()
        errors: list[Exception] = []
        for issuer in [each for each in self.known if each.url is not None and each.url == said.get("iss")]:
            try:
                claims = await issuer.claims_of(token, header.get("kid"))
                return self._caller(issuer, claims), claims["exp"]
            except (Unauthenticated, Forbidden) as error:
                errors.append(error)
        if not errors and any(each.url is None for each in self.known):
            raise IssuerAway("the keys of the cluster's issuer cannot be read; try again")
        unknown = Unauthenticated("the token's issuer is not in yukta.auth.issuers")
        raise max(errors, key=lambda error: isinstance(error, Forbidden), default=unknown)

    def _caller(self, issuer: "KnownIssuer", claims: dict[str, Any]) -> Caller:
        if claims.get("email_verified") in (False, "false"):
            claims = claims | {"email": None}
        name = _name(issuer, claims)
        if not (rules := [rule for rule in issuer.settings.rules if _matches(rule, claims)]):
            raise Forbidden(f"no rule of yukta.auth.issuers gives {name!r} a role")
        role = max((rule.role for rule in rules), key=RANK.__getitem__)
        lists = [rule.sessions or () for rule in rules if rule.role is role]
        sessions = Patterns(each for some in lists for each in some) if all(lists) else None
        identity, expires_s = (issuer.url or "", str(claims["sub"])), claims["exp"]
        throttle = _remember(self._throttles, identity, self._throttles.get(identity) or self._new_throttle())
        return Caller(name, role, sessions, throttle, lambda: time.time() > expires_s + CLOCK_LEEWAY_S)


def _unverified(token: bytes) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """Its header and claims, which only say whose keys to try."""
    from joserfc import errors, jws

    if token.count(b".") != 2 or len(token) > _MAX_TOKEN_BYTES:
        return None
    try:
        parts = jws.extract_compact(token)
        claims = orjson.loads(parts.payload)
    except (errors.JoseError, ValueError, TypeError):
        return None
    return (parts.headers(), claims) if isinstance(claims, dict) else None


def _name(issuer: "KnownIssuer", claims: dict[str, Any]) -> str:
    """It has an @ or a colon, so that nobody can pass for a key such as `admin` in the audit."""
    email, subject = claims.get("email"), str(claims["sub"])
    name = subject if issuer.settings.kubernetes else f"{urlsplit(issuer.url or '').hostname}:{subject}"
    return (email if isinstance(email, str) and "@" in email and email.isprintable() else name)[:256]


def _matches(rule: Rule, claims: dict[str, Any]) -> bool:
    found: Any = claims
    for step in [rule.claim] if rule.claim in claims else _steps(rule.claim, claims):
        found = found.get(step) if isinstance(found, dict) else None
    wanted = rule.value
    return any(
        text == wanted
        or (wanted[-1] == ANY and text.startswith(wanted[:-1]))
        or (wanted[0] == ANY and text.endswith(wanted[1:]))
        for text in (found if isinstance(found, list) else [found])
        if isinstance(text, str)
    )


def _steps(path: str, claims: dict[str, Any]) -> list[str]:
    """The first may have dots itself, as kubernetes.io has."""
    first = max((name for name in claims if path.startswith(f"{name}.")), key=len, default=path)
    return [first, *path.removeprefix(f"{first}.").split(".")]


def _remember(table: OrderedDict[_Key, _Value], key: _Key, value: _Value) -> _Value:
    table[key] = value
    table.move_to_end(key)
    if len(table) > _MOST_REMEMBERED:
        table.popitem(last=False)
    return value
