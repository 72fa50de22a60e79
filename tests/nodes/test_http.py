import asyncio
import gzip
import json
import socket
from base64 import b64encode
from unittest.mock import Mock

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.nodes import MAX_MESSAGE_BYTES, build, new_environment, process, result
from yukta.contracts.errors import BadInput
from yukta.nodes import egress, lookups
from yukta.workflow.protocol import NodeError

SECRET = 'Hunter2 "&/é'


class Site:
    def __init__(self):
        self.requests = []
        self.release = asyncio.Event()
        self.server = RawTestServer(self.handle, host="127.0.0.1")

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server.port}"

    async def handle(self, request):
        seen = {
            "method": request.method,
            "path": request.raw_path,
            "query": dict(request.query),
            "headers": dict(request.headers),
            "body": await request.text(),
        }
        self.requests.append(seen)
        status = int(request.query.get("status", 200))
        match request.path:
            case "/redirect":
                return web.Response(status=status, headers={"Location": request.query.get("to", request.raw_path)})
            case "/hang":
                await self.release.wait()
            case "/bomb":
                body = gzip.compress(b"x" * (MAX_MESSAGE_BYTES + 1))
                return web.Response(body=body, headers={"Content-Encoding": "gzip"})
            case "/garbage":
                request.transport.write(request.raw_path.encode() + b"\r\n\r\n")
        return web.json_response(seen, status=status, headers={"Set-Cookie": "a=b", "X-Path": request.raw_path})


async def serve():
    site = Site()
    async with site.server:
        yield site
        site.release.set()


site = pytest.fixture(serve, name="site")
other_site = pytest.fixture(serve, name="other_site")


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("YUKTA_SECRET_TOKEN", SECRET)


@pytest.fixture
def closed_url():
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}"


async def call(environment, url, payload=None, **options):
    return await result(build(environment, "HTTP_REQUEST", {"url": url, **options}), payload)


async def test_a_request_with_placeholders(environment, site):
    text = "a/b?c=d&e#f %41+"
    answer = await call(
        environment,
        site.url + "/users/${payload.text}?q=${payload.text}",
        {"text": text, "n": 2**70},
        method="post",
        headers={"X-Run": "${metadata.executionId}", "X-N": 1},
        body={"n": "${payload.n}"},
    )
    [seen] = site.requests
    assert (answer["status"], answer["success"], answer["body"]) == (200, True, seen)
    assert answer["headers"]["content-type"].startswith("application/json")
    assert seen["method"] == "POST"
    assert seen["path"].startswith("/users/a%2Fb%3F")
    assert seen["query"] == {"q": text}
    assert seen["headers"].items() >= {"X-Run": "run-1", "X-N": "1", "Content-Type": "application/json"}.items()
    assert json.loads(seen["body"]) == {"n": 2**70}


async def test_a_lone_placeholder_is_the_whole_url(environment, site):
    assert (await call(environment, "${payload}", site.url + "/a?b=c"))["body"]["path"] == "/a?b=c"
    for bad in (5, "file:///x", "http://", "http://127.0.0.1:99999"):
        with pytest.raises(NodeError, match="http:// or https://"):
            await call(environment, "${payload}", bad)


async def test_a_payload_cannot_add_a_header(environment, site):
    with pytest.raises(NodeError, match="line break"):
        await call(environment, site.url, "a\r\nX-Admin: 1", headers={"X-Name": "${payload}"})
    assert not site.requests


async def test_a_large_answer(environment, site):
    answer = await call(environment, site.url, "x" * 200_000, method="PUT", body="${payload}")
    assert answer["body"]["body"] == "x" * 200_000


async def test_a_failing_status_fails_continues_or_is_routed(environment, site):
    url = site.url + "/?status=${payload}"
    with pytest.raises(NodeError, match="HTTP 503 Service Unavailable"):
        await call(environment, url, 503)
    answer = await call(environment, url, 503, failureMode="CONTINUE")
    assert (answer["status"], answer["success"]) == (503, False)
    router = build(environment, "HTTP_REQUEST", {"url": url, "routeByStatus": True})
    assert [(await process(router, status))[0][0] for status in (201, 404)] == ["success", "failure"]


async def test_no_answer(environment, site, closed_url):
    with pytest.raises(NodeError, match="connection refused"):
        await call(environment, closed_url)
    with pytest.raises(NodeError, match=r"timed out after 0\.05s"):
        await call(environment, site.url + "/hang", timeout=0.05)
    answer = await call(environment, closed_url, failureMode="CONTINUE")
    assert (answer["status"], answer["success"]) == (0, False)
    assert "refused" in answer["error"]


async def test_an_answer_is_bounded_after_unpacking(environment, site):
    with pytest.raises(NodeError, match="max-message"):
        await call(environment, site.url + "/bomb")


async def test_cookies_are_not_kept(environment, site):
    for _ in range(2):
        await call(environment, f"http://localhost:{site.server.port}")
    assert "Cookie" not in site.requests[1]["headers"]


async def test_a_secret_is_sent_but_never_comes_back(environment, site):
    answer = await call(
        environment,
        f"http://me:${{secret.token}}@127.0.0.1:{site.server.port}/${{secret.token}}?key=${{secret.token}}",
        method="POST",
        headers={"X-Key": "decrypted:token"},
        body={"key": "${secret.token}"},
    )
    [seen] = site.requests
    credentials = b64encode(f"me:{SECRET}".encode()).decode()
    assert seen["query"]["key"] == seen["headers"]["X-Key"] == json.loads(seen["body"])["key"] == SECRET
    assert seen["headers"]["Authorization"] == f"Basic {credentials}"
    assert "Hunter2" not in repr(answer)
    assert credentials not in repr(answer)


@pytest.mark.parametrize("path", ["/?status=500&", "/garbage?", "/redirect?status=302&", "/redirect?status=302&to=x:"])
async def test_errors_do_not_show_a_secret(environment, site, path):
    with pytest.raises(NodeError) as failure:
        await call(environment, site.url + path + "key=${secret.token}")
    assert "Hunter2" not in str(failure.value)
    assert failure.value.__cause__ is None


@pytest.mark.parametrize(("status", "method", "body"), [(302, "GET", ""), (303, "GET", ""), (307, "POST", "x")])
async def test_redirects_are_followed(environment, site, status, method, body):
    url = f"{site.url}/redirect?status={status}&to=/end"
    seen = (await call(environment, url, method="POST", body="x", headers={"X-Key": "k"}))["body"]
    assert (seen["path"], seen["method"], seen["body"], seen["headers"]["X-Key"]) == ("/end", method, body, "k")


async def test_credentials_do_not_follow_a_redirect_to_another_origin(environment, site, other_site):
    url = f"{site.url}/redirect?status=307&to={other_site.url}"
    await call(environment, url, headers={"X-Key": "${secret.token}", "Authorization": "a"})
    with pytest.raises(NodeError, match="another origin"):
        await call(environment, url, method="POST", body="${secret.token}")
    [seen] = other_site.requests
    assert not seen["headers"].keys() & {"X-Key", "Authorization"}


async def test_allowed_hosts_hold_for_redirects_and_in_any_failure_mode(site, other_site):
    environment = new_environment([f"127.0.0.1:{site.server.port}"])
    assert (await call(environment, site.url))["success"]
    for url in (other_site.url, f"{site.url}/redirect?status=302&to={other_site.url}"):
        with pytest.raises(NodeError, match=r"is not in yukta\.egress\.allowed-hosts"):
            await call(environment, url, failureMode="CONTINUE")
    assert not other_site.requests
    await environment.close()


async def test_a_nul_cannot_cut_a_host_name_short(site):
    environment = new_environment(["*.a.test"])
    with pytest.raises(NodeError, match="is not a host name"):
        await call(environment, "${payload}", f"http://localhost\0.a.test:{site.server.port}", failureMode="CONTINUE")
    await environment.close()


async def test_the_guard_sees_resolved_addresses(environment, site, monkeypatch):
    # Loopback stands in for a guarded address, so that even a broken guard would reach only this test's server.
    monkeypatch.setattr(egress, "_METADATA_ADDRESSES", {egress.IPv4Address("127.0.0.1")})
    address = {"hostname": "a.test", "host": "127.0.0.1", "port": site.server.port, "family": 2, "proto": 0, "flags": 0}
    monkeypatch.setattr(lookups, "system_addresses", Mock(return_value=[address]))
    for url in (f"http://a.test:{site.server.port}", site.url):
        with pytest.raises(NodeError, match="link-local"):
            await call(environment, url)
    assert not site.requests


@pytest.mark.parametrize(
    ("config", "place"),
    [
        ({"url": "ftp://a.test"}, "url"),
        ({"url": "${payload.base}/path"}, "url"),
        ({"method": "FETCH"}, "method"),
        ({"headers": {"A B": "c"}}, "headers.A B"),
        ({"headers": {"Content-Length": "1"}}, "headers.Content-Length"),
        ({"body": ["${secrets.a}"]}, "body"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_bad_options(environment, config, place):
    with pytest.raises(BadInput) as refusal:
        build(environment, "HTTP_REQUEST", {"url": "http://127.0.0.1", **config})
    assert [problem.field for problem in refusal.value.problems] == [f"workflows.w.nodes[it].config.{place}"]
