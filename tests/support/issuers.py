"""Issuers: a real OpenID Connect provider, and a bare one that signs whatever a test asks for."""

import time
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import parse_qsl

from aiohttp import web
from aiohttp.test_utils import TestServer

RULES = [{"claim": "groups", "value": "ml", "role": "OPERATOR", "sessions": ["ml.*"]}]


class Signer:
    def __init__(self):
        self.keys, self.is_up, self.asked = [], True, 0
        self.add_key()

    def add_key(self):
        from joserfc.jwk import ECKey

        self.keys.append(ECKey.generate_key("P-256", auto_kid=True))

    def token(self, key=None, **claims):
        from joserfc import jwt

        key = key or self.keys[-1]
        usual = {"iss": self.url, "aud": "yukta", "sub": "7", "groups": ["ml"], "exp": int(time.time()) + 600}
        given = {name: value for name, value in (usual | claims).items() if value is not None}
        return jwt.encode({"alg": "ES256", "kid": key.kid}, given, key)

    async def answer(self, request):
        if not self.is_up:
            raise web.HTTPServiceUnavailable
        if request.path != "/keys":
            return web.json_response({"issuer": self.url, "jwks_uri": f"{self.url}/keys"})
        self.asked += 1
        return web.json_response({"keys": [key.as_dict(private=False) for key in self.keys]})


@asynccontextmanager
async def signer():
    issuer, app = Signer(), web.Application()
    app.router.add_get("/{path:.*}", issuer.answer)
    async with TestServer(app) as server:
        issuer.url = f"http://127.0.0.1:{server.port}"
        yield issuer


@contextmanager
def provider(folder, monkeypatch):
    """The settings of a server that trusts it, and the parameters of all requests to it."""
    import flask
    from oidc_provider_mock import User, run_server_in_thread

    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    ada = User(sub="ada", claims={"email": "ada@example.com", "groups": ["ml"]})
    (secret := folder / "client-secret").write_text("anything\n")
    seen = {}

    def note(app, **_):
        seen.update(parse_qsl(flask.request.query_string.decode()), **flask.request.form)

    with run_server_in_thread(user_claims=[ada]) as server, flask.request_started.connected_to(note):
        issuer = {"url": f"http://localhost:{server.server_port}", "audience": "yukta", "rules": RULES}
        yield {"yukta.auth.issuers": [issuer | {"clientId": "ui", "clientSecretFile": str(secret)}]}, seen
