"""One issuer: its keys, which are kept while it is away, and its endpoint for tokens."""

import asyncio
import logging
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote_plus

import aiohttp
import orjson
from joserfc import jwk, jwt
from joserfc.errors import JoseError

from yukta.api.auth.access import IssuerAway, Unauthenticated
from yukta.config.documents import read_keys
from yukta.contracts.errors import BadInput
from yukta.contracts.issuers import CLOCK_LEEWAY_S, URL_PATTERN, Issuer

log = logging.getLogger(__name__)

ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA", "Ed25519"]
"""No HMAC, with which the public key would be enough to sign."""
_DISCOVERY = "/.well-known/openid-configuration"
_REFRESH_S, _RETRY_S, _QUIET_S = 300.0, 5.0, 1.0
_DEADLINE_S = 5
_MAX_ANSWER_BYTES = 2**20
_MAX_KEYS = 100


class KnownIssuer:
    def __init__(self, settings: Issuer, on_keys_withdrawn: Callable[[], object]) -> None:
        self.settings, self.url = settings, settings.url
        self.discovery: dict[str, Any] = {}
        self._on_keys_withdrawn = on_keys_withdrawn
        self._keys: dict[str, jwk.Key] = {}
        self._wanted = asyncio.Event()
        self._next_look = asyncio.Event()
        self._is_away = False
        try:
            self._tls = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise BadInput.at("yukta.auth.issuers", f"cannot load {settings.ca_file}: {error}") from None

    @property
    def authorization_endpoint(self) -> str | None:
        """A browser is sent there, so it must be no script."""
        url = str(self.discovery.get("authorization_endpoint"))
        return url if re.fullmatch(URL_PATTERN, url) else None

    async def follow(self) -> NoReturn:
        """However many unknown keys are asked for, the issuer is asked once a second."""
        while True:
            self._wanted.clear()
            looked, self._next_look = self._next_look, asyncio.Event()
            try:
                async with asyncio.timeout(_DEADLINE_S):
                    await self._look()
                self._is_away = False
            except Exception as error:  # Whatever an issuer answers, the server goes on.
                if not self._is_away:
                    log.warning(
                        "Cannot read the keys of %s, so the known ones stay: %r", self.url or "the cluster", error
                    )
                self._is_away = True
            looked.set()
            await asyncio.sleep(_QUIET_S)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), _RETRY_S if self._is_away else _REFRESH_S)

    async def look_again(self) -> None:
        """Unless it is away, which would only keep the caller waiting."""
        self._wanted.set()
        if not self._is_away:
            await self._next_look.wait()

    async def claims_of(self, token: bytes, key_id: object) -> dict[str, Any]:
        """Raises Unauthenticated."""
        claims = self._verified(token, key_id)
        if claims is None and not any(key.kid == key_id for key in self._keys.values()):
            await self.look_again()
            claims = self._verified(token, key_id)
        if claims is None:
            if not self._keys:
                raise IssuerAway("the keys of the token's issuer cannot be read; try again")
            raise Unauthenticated("the token is not signed with a key of its issuer")
        audiences = [self.settings.audience, *filter(None, [self.settings.client_id])]
        needed: jwt.ClaimsOption = {"essential": True}
        checks = jwt.JWTClaimsRegistry(
            now=int(time.time()),
            leeway=CLOCK_LEEWAY_S,
            iss={"essential": True, "value": self.url or ""},
            aud={"essential": True, "values": audiences},
            exp=needed,
            sub=needed,
        )
        try:
            checks.validate(claims)
        except JoseError as error:
            raise Unauthenticated(f"the token is not valid here: {error.description}") from None
        return claims

    def _verified(self, token: bytes, key_id: object) -> dict[str, Any] | None:
        for key in self._keys.values():
            if key_id is None or key.kid in (key_id, None):
                with suppress(JoseError, ValueError, TypeError):
                    return jwt.decode(token, key, ALGORITHMS).claims
        return None

    async def exchange(self, form: Mapping[str, str]) -> dict[str, Any]:
        """Raises Unauthenticated."""
        client_id, file = self.settings.client_id or "", self.settings.client_secret_file
        try:
            headers = {"Authorization": _basic(client_id, read_keys(Path(file))[0])} if file else {}
            async with asyncio.timeout(_DEADLINE_S):
                data = form if file else {**form, "client_id": client_id}
                answer = await self._ask("POST", self.discovery["token_endpoint"], data=data, headers=headers)
        except (aiohttp.ClientError, OSError, ValueError, KeyError, BadInput) as error:
            log.warning("A sign-in at %s failed: %s", self.url, type(error).__name__)
            raise IssuerAway("the issuer cannot be reached; try again") from None
        if not isinstance(answer.get("id_token"), str):
            cause = answer.get("error_description") or answer.get("error") or "it gave no ID token"
            raise Unauthenticated(f"the issuer refused the sign-in: {str(cause)[:300]}")
        return answer

    async def _look(self) -> None:
        if self.settings.url is None:
            discovery, key_set = await _of_the_cluster()
        else:
            discovery = await self._ask("GET", self.settings.url.removesuffix("/") + _DISCOVERY)
            if discovery["issuer"] != self.settings.url:
                raise ValueError(f"it calls itself {discovery['issuer']!r}")
            key_set = await self._ask("GET", discovery["jwks_uri"])
        keys = {}
        for given in key_set["keys"][:_MAX_KEYS]:
            if given.get("kty") != "oct" and given.get("use", "sig") == "sig":
                with suppress(JoseError, ValueError):
                    key = jwk.import_key(given)
                    keys[f"{key.kid}/{key.thumbprint()}"] = key
        if not keys:
            raise ValueError("it lists no key for signatures")
        if self._keys.keys() - keys.keys():
            self._on_keys_withdrawn()
        self.url, self.discovery, self._keys = discovery["issuer"], discovery, keys

    async def _ask(self, method: str, url: str, **options: Any) -> dict[str, Any]:
        if not re.fullmatch(URL_PATTERN, url):
            raise ValueError(f"{url[:200]!r} is not an https URL")
        async with (
            aiohttp.ClientSession(trust_env=url.startswith("https")) as http,
            http.request(method, url, ssl=self._tls, allow_redirects=False, **options) as answer,
        ):
            body = bytearray()
            async for chunk in answer.content.iter_any():
                if len(body := body + chunk) > _MAX_ANSWER_BYTES:
                    raise ValueError("its answer is too long")
        if answer.status >= 500 or not isinstance(document := orjson.loads(body), dict):
            raise ValueError(f"it answered {answer.status}")
        return document


def _basic(client_id: str, secret: str) -> str:
    return "Basic " + b64encode(f"{quote_plus(client_id)}:{quote_plus(secret)}".encode()).decode()


async def _of_the_cluster() -> tuple[dict[str, Any], dict[str, Any]]:
    """The API server has the keys, even where the issuer's URL cannot be reached from a pod."""
    from yukta.kubernetes_api import KubernetesApi, connect

    async with await connect() as client:
        api = KubernetesApi(client, _DEADLINE_S)
        return await api.request("GET", _DISCOVERY), await api.request("GET", "/openid/v1/jwks")
