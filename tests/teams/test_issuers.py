"""Tokens in place of keys."""

import asyncio
import base64
import hashlib
import json
import re
import sys
import time

import aiohttp
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from tests.support.issuers import RULES, provider, signer
from tests.support.server import chain, eventually, session


@pytest.fixture
async def issuer():
    async with signer() as running:
        yield running


def trusting(issuer, rules=RULES):
    return {"yukta.api-key": "admin", "yukta.auth.issuers": [{"url": issuer.url, "audience": "yukta", "rules": rules}]}


async def whoami(server, token):
    return await server.api.with_key(token).get("/api/whoami")


async def test_a_token_must_be_right_in_every_way(serve, issuer):
    server, now = await serve(trusting(issuer)), int(time.time())
    good, key = issuer.token(email="ada@example.com"), issuer.keys[0]
    claims = jwt.decode(good, key, ["ES256"]).claims
    unsigned = base64.urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=")
    public_key = OctKey.import_key(json.dumps(key.as_dict(private=False)))
    wrong = {
        "audience": issuer.token(aud="other"),
        "no audience": issuer.token(aud=None),
        "issuer": issuer.token(iss=issuer.url + "/other"),
        "expired": issuer.token(exp=now - 60),
        "endless": issuer.token(exp=None),
        "no time": issuer.token(exp="never"),
        "early": issuer.token(nbf=now + 600),
        "no subject": issuer.token(sub=None),
        "unsigned": f"{unsigned}.{good.split('.')[1]}.",
        "signed with the public key": jwt.encode({"alg": "HS256", "kid": key.kid}, claims, public_key),
        "another key with its id": issuer.token(ECKey.generate_key("P-256", {"kid": key.kid})),
        "another key": issuer.token(ECKey.generate_key("P-256", auto_kid=True)),
        "altered": ".".join([good.split(".")[0], issuer.token(sub="8").split(".")[1], good.split(".")[2]]),
        "no JSON": "a.b.c",
    }
    assert {name: (await whoami(server, token)).status for name, token in wrong.items()} == dict.fromkeys(wrong, 401)
    assert (await whoami(server, issuer.token(groups=["mlops"]))).status == 403
    assert (await whoami(server, good)).data == {"name": "ada@example.com", "role": "OPERATOR", "sessions": ["ml.*"]}
    assert good not in server.log and "Traceback" not in server.log


async def test_rules_give_the_highest_role_with_its_own_sessions_alone(serve, issuer):
    rules = [
        *RULES,
        {"claim": "email", "value": "*@example.com", "role": "VIEWER"},
        {"claim": "kubernetes.io.namespace", "value": "web*", "role": "operator", "sessions": ["web"]},
    ]
    server = await serve(trusting(issuer, rules))

    async def becomes(**claims):
        reply = await whoami(server, issuer.token(**claims))
        return list(reply.data.values()) if reply.status == 200 else reply.status

    assert await becomes(email="a@example.com", groups=None) == ["a@example.com", "VIEWER", None]
    assert await becomes(email="a@example.com", groups=None, email_verified=False) == 403
    assert await becomes(email="a@example.com") == ["a@example.com", "OPERATOR", ["ml.*"]]
    in_web = {"kubernetes.io": {"namespace": "web-1"}}
    assert await becomes(sub="admin", **in_web) == ["127.0.0.1:admin", "OPERATOR", ["ml.*", "web"]]


async def test_the_request_rate_counts_by_identity_and_not_by_token(serve, issuer):
    server = await serve(trusting(issuer) | {"yukta.rate-limit-per-minute": 2})
    tokens = [*(issuer.token(jti=str(number)) for number in range(3)), issuer.token(sub="8")]
    assert [(await whoami(server, token)).status for token in tokens] == [200, 200, 429, 200]


async def test_an_issuer_that_is_down_stops_neither_the_server_nor_known_callers(serve, issuer):
    issuer.is_up = False
    server = await serve(trusting(issuer))
    assert (await whoami(server, issuer.token())).status == 503
    assert (await whoami(server, "admin")).status == 200

    async def is_accepted():
        return (await whoami(server, issuer.token())).status == 200

    issuer.is_up = True
    await eventually(is_accepted)
    asked, issuer.is_up = issuer.asked, False
    strangers = (issuer.token(ECKey.generate_key("P-256", auto_kid=True)) for _ in range(20))
    assert {reply.status for reply in await asyncio.gather(*(whoami(server, each) for each in strangers))} == {401}
    assert await is_accepted() and issuer.asked == asked


async def test_the_command_line_signs_in_renews_its_token_and_signs_out(serve, tmp_path, monkeypatch):
    async def yukta(*words):
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
        return await asyncio.create_subprocess_exec(sys.executable, "-m", "yukta", *words, "--url", server.url, **pipes)

    async def said(*words):
        return b"".join(await (await yukta(*words)).communicate()).decode()

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with provider(tmp_path, monkeypatch) as (settings, seen):
        server = await serve(settings | {"yukta.api-key": "admin"})
        await server.api.apply(session("ml.a", work=chain()))
        login = await yukta("login", "--no-browser", "--port=0")
        url = re.search(r"http\S+", (await login.stderr.readline()).decode())[0]
        async with aiohttp.ClientSession() as browser, browser.post(url, data={"sub": "ada"}) as page:
            assert "close this tab" in await page.text()
        assert (await login.communicate())[0] == b"Signed in as ada@example.com, with the role OPERATOR\n"
        challenge = base64.urlsafe_b64encode(hashlib.sha256(seen["code_verifier"].encode()).digest())
        assert (seen["code_challenge"] + "=", seen["code_challenge_method"]) == (challenge.decode(), "S256")
        assert "ml.a" in await said("session", "list")

        [file] = (tmp_path / "yukta").iterdir()
        assert file.stat().st_mode & 0o077 == 0
        file.write_text(json.dumps(json.loads(file.read_text()) | {"renewAt": 0}))
        assert "ada@example.com" in await said("whoami")
        assert seen["grant_type"] == "refresh_token"
    await said("logout")
    assert "run yukta login" in await said("whoami")
