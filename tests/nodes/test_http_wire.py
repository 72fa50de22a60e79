"""What HTTP_REQUEST puts on the wire and takes from it, byte for byte. The one peer is both site and proxy."""

import asyncio
import json
import re
import socket
import time
from base64 import b64decode, b64encode
from email import message_from_bytes
from email.utils import formatdate
from typing import NamedTuple
from unittest.mock import Mock
from urllib.parse import parse_qs
from xml.etree import ElementTree

import pytest

from tests.support.nodes import MAX_MESSAGE_BYTES, build, result
from tests.support.server import chain, session
from tests.support.worker import placed
from yukta.contracts.errors import BadInput
from yukta.contracts.setting_keys import settings_from_keys
from yukta.nodes import egress, lookups
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.protocol import NodeError

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
SECRET = 'Hunter2 "&/é'
AWKWARD = "R&D +1 <a b=\"c\" d='e'> ]]> \\ %41 é\r\n\t]"
FORM = "application/x-www-form-urlencoded"
PROXY_CREDENTIALS = b64encode("me:pé@ss-word".encode()).decode()


class Seen(NamedTuple):
    target: str
    head: str
    body: bytes
    at: float


class Peer:
    """Gives its answers in turn, and the last one from then on."""

    def __init__(self):
        self.seen = []
        self.answers = [reply()]

    async def handle(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        length = re.search(r"Content-Length: (\d+)", head)
        body = await reader.readexactly(int(length[1]) if length else 0)
        self.seen.append(Seen(head.split()[1], head, body, time.monotonic()))
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        writer.write(answer(self.seen[-1]) if callable(answer) else answer)
        writer.close()


def reply(body=b"", status=200, **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return (
        f"HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {len(body)}\r\n{lines}\r\n".encode("latin-1")
        + body
    )


@pytest.fixture
async def peer(monkeypatch):
    monkeypatch.setenv("YUKTA_SECRET_TOKEN", SECRET)
    peer = Peer()
    async with await asyncio.start_server(peer.handle, "127.0.0.1", 0) as server:
        peer.port = server.sockets[0].getsockname()[1]
        peer.url = f"http://127.0.0.1:{peer.port}"
        yield peer


@pytest.fixture
def call(environment, peer):
    async def call(payload=None, *, environment=environment, content_type=None, **options):
        if content_type:
            options |= {"method": "POST", "headers": {"content-type": content_type}}
        return await result(build(environment, "HTTP_REQUEST", {"url": peer.url, **options}), payload)

    return call


async def failure_of(calling):
    with pytest.raises(NodeError) as failure:
        await calling
    return failure.value


async def test_answers_keep_their_bytes(call, peer):
    declared = '<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>'
    for content_type, data, body in [
        ("image/png", PNG, PNG),
        ("image/png;charset=ISO-8859-1", PNG, PNG),
        ("application/pdf", PNG * 1000, PNG * 1000),
        ("text/plain", b"caf\xe9", b"caf\xe9"),
        ("text/plain; charset=utf-7", b"+2AA-", b"+2AA-"),
        ("text/plain; charset=punycode", "é".encode(), "é"),
        ("application/octet-stream", "é".encode(), "é"),
        ('text/csv; Charset="Shift_JIS"', "日本".encode("shift_jis"), "日本"),
        ("application/xml", declared.encode("latin-1"), declared),
        *(("application/json", '["é"]'.encode(name), ["é"]) for name in ("utf-8-sig", "utf-16", "utf-32-be")),
        *(("a/b+json; charset=latin-1", '["é"]'.encode(name), ["é"]) for name in ("latin-1", "utf-8")),
        *(("application/json", text.encode(), text) for text in ("[NaN]", "1e999", '"\\ud800"', "[" * 5000)),
    ]:
        peer.answers = [reply(data, Content_Type=content_type)]
        answer = await call()
        if isinstance(body, bytes):
            assert (b64decode(answer["body"]), answer["bodyEncoding"]) == (body, "base64"), content_type
        else:
            assert (answer["body"], "bodyEncoding" in answer) == (body, False), content_type

    peer.answers = [reply(b"[1]", Content_Type="application/json"), reply(b"caf\xe9")]
    assert (await call(responseEncoding="BASE64"))["body"] == "WzFd"
    assert (await call(responseEncoding="TEXT"))["body"] == "caf\ufffd"


async def test_bodies_are_sent_in_their_encoding(call, peer):
    await call(b64encode(PNG).decode(), method="PUT", body="${payload}", bodyEncoding="base64")
    assert peer.seen[-1].body == PNG
    assert "Content-Type: application/octet-stream" in peer.seen[-1].head
    declaration = "<?xml version='1.0' encoding='latin1'?>"
    for content_type, body, sent in [
        ("text/plain; charset=iso-8859-1", "é", b"\xe9"),
        ("application/json; charset=utf-16le", ["é"], '["é"]'.encode("utf-16le")),
        (f"{FORM}; charset=iso-8859-1", {"é": "é"}, b"%E9=%E9"),
        ("text/xml", f"{declaration}<é/>", declaration.encode() + b"<\xe9/>"),
    ]:
        await call(content_type=content_type, body=body)
        assert peer.seen[-1].body == sent
    for options, cause in [
        ({"body": "a*bc", "bodyEncoding": "BASE64"}, "body: it must be base64"),
        ({"body": "é", "content_type": "text/plain; charset=ascii"}, "the charset ascii lacks"),
        ({"body": {"a": "é"}, "content_type": f"{FORM}; charset=ascii"}, "the charset ascii lacks"),
        ({"body": [1], "content_type": FORM}, "not a list"),
        ({"body": "<a>${payload}</a>", "content_type": "text/xml"}, "XML cannot hold"),
    ]:
        assert cause in str(await failure_of(call("\x01", **options)))


async def test_escaping_follows_the_content_type(call, peer):
    async def sent(content_type, body, **options):
        payload = {"text": AWKWARD, "small": 0.00005, "list": [1, "a"], "json": '{"b": 1}'}
        await call(payload, content_type=content_type, body=body, **options)
        return peer.seen[-1].body

    form = {"a&b": "${payload.text}", "n": "${payload.small}", "list": "${payload.list}", "none": None}
    fields = {"a&b": [AWKWARD], "n": ["0.00005"], "list": ["1", "a"], "none": [""]}
    assert parse_qs((await sent(FORM, form)).decode(), keep_blank_values=True) == fields
    assert parse_qs((await sent(FORM, "a=${payload.text}&b=%26")).decode()) == {"a": [AWKWARD], "b": ["&"]}

    body = await sent("multipart/form-data", form)
    parts = message_from_bytes(peer.seen[-1].head.partition("\r\n")[2].encode() + body).get_payload()
    found = [(part.get_param("name", header="content-disposition"), part.get_payload(decode=True)) for part in parts]
    assert found == [(name, value.encode()) for name, values in fields.items() for value in values]

    text = '["\\"${payload.text}", ${payload.text}, ${payload.list}, "${payload.list}", ${payload.json}]'
    assert json.loads(await sent("application/json", text)) == [f'"{AWKWARD}', AWKWARD, [1, "a"], '[1,"a"]', {"b": 1}]

    text = "<a b='${payload.text}'><c><![CDATA[${payload.text}]]></c><d>${payload.text}</d></a>"
    root = ElementTree.fromstring(await sent("application/soap+xml", text))
    assert [root.get("b"), *(child.text for child in root)] == [AWKWARD] * 3

    assert await sent(FORM, "${payload.text}") == AWKWARD.encode()
    assert await sent("text/plain", "a=${payload.text}") == f"a={AWKWARD}".encode()
    assert await sent(FORM, "a=${payload.text}", escapeBody=False) == f"a={AWKWARD}".encode()


async def test_urls_are_sent_as_written(call, peer):
    for target in ("/a%3Ab?cred=k%2F2026%2Fs3", "/%7e%41//:@+/%2E%2E?a=%2b+%20&&b=/?:%FF", "/a;b?"):
        await call(url=peer.url + target + "#part")
        await call(peer.url + target, url="${payload}")
        assert [seen.target for seen in peer.seen[-2:]] == [target] * 2
    await call({"n": 0.00005, "k": "a:/"}, url=peer.url + "/é b/./100%/${payload.k}?n=${payload.n}&q={}")
    assert peer.seen[-1].target == "/%C3%A9%20b/./100%25/a%3A%2F?n=0.00005&q=%7B%7D"

    locations = [f"{peer.url}/a%2Fb%3A/c/d?s=%2F", "../e%7e?s=%3A", "?s=%2b", "/caf\xe9"]
    peer.answers = [*(reply(status=302, Location=location) for location in locations), reply()]
    await call()
    targets = ["/a%2Fb%3A/c/d?s=%2F", "/a%2Fb%3A/e%7e?s=%3A", "/a%2Fb%3A/e%7e?s=%2b", "/caf%E9"]
    assert [seen.target for seen in peer.seen[-4:]] == targets


async def test_headers_of_an_answer(call, peer):
    peer.answers = [reply(A="x" * 9000, B="x" * 65_000, C="café"), reply(A="x" * 66_000)]
    assert (await call())["headers"].items() >= {"a": "x" * 9000, "b": "x" * 65_000, "c": "café"}.items()
    assert "over 65536 bytes" in str(await failure_of(call()))


async def test_secrets_are_masked_in_any_encoding(call, peer, monkeypatch):
    peer.answers = [lambda seen: reply(PNG + seen.body + PNG)]
    for content_type in ("text/plain", "text/plain; charset=latin-1", "text/plain; charset=utf-16le", FORM, "text/xml"):
        answer = await call(content_type=content_type, body="${secret.token}${payload}", payload="")
        assert b64decode(answer["body"]) == PNG + b"[secret]" + PNG, content_type

    monkeypatch.setenv("YUKTA_SECRET_KEY", b64encode(b"\xff\x00key\xfe").decode())
    peer.answers = [lambda seen: reply(seen.body)]
    assert b64decode((await call(body="${secret.key}", bodyEncoding="BASE64"))["body"]) == b"[secret]"

    twice_escaped = json.dumps([json.dumps(SECRET)]).encode()
    for body, start in [(twice_escaped, '["\\"[secret]\\""]'), (b"x" * 495 + SECRET.encode(), "x" * 495 + "[secr")]:
        peer.answers = [reply(body, 400, Content_Type="application/json")]
        assert (await failure_of(call(body="${secret.token}"))).metadata["httpBody"] == start

    monkeypatch.setenv("YUKTA_SECRET_HOOK", peer.url + "/hook/Hunter2Hunter2?key=Hunter3Hunter3")
    peer.answers = [lambda seen: reply(f"No {seen.target}".encode(), 404)]
    assert str(await failure_of(call(url="${secret.hook}"))).endswith(": No /hook/[secret]?key=[secret]")


async def test_a_failure_has_the_status_the_body_and_the_wait(call, peer):
    peer.answers = [reply(b"slow\ndown", 429, Retry_After=5), reply(b"x" * 2 * MAX_MESSAGE_BYTES, 500)]
    error = await failure_of(call())
    assert str(error).endswith("HTTP 429 Too Many Requests (retry after 5s): slow down")
    assert (error.retry_after_ms, error.metadata) == (5000, {"httpStatus": 429, "httpBody": "slow\ndown"})
    assert (await failure_of(call())).metadata == {"httpStatus": 500, "httpBody": "x" * 500}

    for status, retry_after, wait_ms in [
        (503, "Sun, 06 Nov 1994 08:49:37 GMT", 7000),
        (503, "Sunday, 06-Nov-94 08:49:37 GMT", 7000),
        (503, "Sun Nov  6 08:49:37 1994", 7000),
        (503, "Sun, 06 Nov 1994 08:00:00 GMT", 0),
        (429, "9" * 5000, 3_600_000),
        *((429, malformed, 0) for malformed in ("-1", "soon", "nan", "")),
        (500, "5", 0),
    ]:
        peer.answers = [reply(status=status, Retry_After=retry_after, Date="Sun, 06 Nov 1994 08:49:30 GMT")]
        assert (await failure_of(call())).retry_after_ms == wait_ms, retry_after
    peer.answers = [reply(status=503, Retry_After=formatdate(time.time() + 100, usegmt=True))]
    assert 70_000 < (await failure_of(call())).retry_after_ms <= 100_000


@pytest.fixture
async def proxied(peer, monkeypatch):
    """Makes environments whose proxy is the peer. No name can be resolved."""
    monkeypatch.setattr(lookups, "system_addresses", Mock(side_effect=socket.gaierror()))
    made = []

    def make(**settings):
        settings = {"proxy": f"http://me:p%C3%A9%40ss-word@127.0.0.1:{peer.port}", **settings}
        made.append(NodeEnvironment.of(settings_from_keys({"yukta.egress": settings})))
        return made[-1]

    yield make
    for environment in made:
        await environment.close()


async def test_a_proxy_gets_its_password_and_nobody_else_does(call, peer, proxied):
    environment = proxied(no_proxy="127.0.0.0/8")
    peer.answers = [lambda seen: reply(f"{seen.head} pé@ss-word".encode(), 407)]
    shown = str(await failure_of(call(environment=environment, url="http://a.test/a%3Ab")))
    assert re.search(r"Proxy-Authorization: Basic \[secret\] .*\[secret\]$", shown)
    shown = str(await failure_of(call(environment=environment, url="https://a.test/", headers={"X-Key": "k"})))
    assert shown == "GET to a.test failed: the proxy answered with HTTP 407 Proxy Authentication Required"
    assert "X-Key" not in peer.seen[-1].head

    peer.answers = [reply(status=302, Location=f"{peer.url}/direct"), reply()]
    await call(environment=environment, url="http://a.test/")
    assert [(seen.target, PROXY_CREDENTIALS in seen.head) for seen in peer.seen] == [
        ("http://a.test/a%3Ab", True),
        ("a.test:443", True),
        ("http://a.test/", True),
        ("/direct", False),
    ]
    error = await failure_of(call(environment=proxied(proxy="http://me:hidden@proxy.test")))
    assert str(error).endswith("cannot connect to yukta.egress.proxy: its host name cannot be resolved")


async def test_the_lists_hold_through_a_proxy(call, peer, proxied, monkeypatch):
    environment = proxied(allowed_hosts="a.test")
    peer.answers = [reply(status=302, Location="http://b.test/")]
    assert "b.test is not in" in str(await failure_of(call(environment=environment, url="http://a.test/")))
    # A loopback address stands in for a guarded one.
    monkeypatch.setattr(egress, "_METADATA_ADDRESSES", {egress.IPv4Address("127.0.0.2")})
    monkeypatch.setattr(lookups, "system_addresses", Mock(return_value=[{"host": "127.0.0.2"}]))
    for url in ("http://a.test/", "https://a.test/", "http://127.0.0.2/"):
        assert "metadata address" in str(await failure_of(call(environment=proxied(), url=url)))
    assert len(peer.seen) == 1


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("proxy", url) for url in ("me:hidden@a.test", "socks5://me:hidden@a.test", "http://me:hidden/@a.test")),
        ("no-proxy", "10.0.0.0/33"),
    ],
)
def test_a_wrong_proxy_setting_is_refused_without_its_password(key, value):
    with pytest.raises(BadInput, match=f"yukta.egress.{key}") as refusal:
        settings_from_keys({f"yukta.egress.{key}": value})
    assert "hidden" not in str(refusal.value)


async def test_the_wait_and_the_metadata_reach_the_engine_also_from_a_worker(serve, worker, peer):
    server = await serve()
    await worker(server, settings={"yukta.egress.proxy": peer.url})
    peer.answers = [reply(b"busy", 503, Retry_After=0.4)]
    engine = {"retry": {"maxAttempts": 2, "backoffMs": 1, "maxBackoffMs": 1}, "onError": "ROUTE"}
    request = {"type": "HTTP_REQUEST", "config": {"url": f"{peer.url}/a", "engine": engine}}
    show = {"type": "MAPPER", "config": {"mapping": {"it": "metadata"}}}
    flows = {"local": chain(request, show), "placed": chain(placed(request), show)}
    for flow in flows.values():
        next(edge for edge in flow["edges"] if edge["source"] == "step1")["sourcePort"] = "error"
    await server.api.apply(session("s", **flows))

    for name, target in [("local", "/a"), ("placed", f"{peer.url}/a")]:
        peer.seen.clear()
        run = await server.api.finished(await server.api.started("s", name))
        first, second = peer.seen
        assert (first.target, second.at - first.at >= 0.39) == (target, True)
        [routed] = await server.api.results("s", run["executionId"])
        task = next(task for task in run["tasks"] if task["nodeId"] == "step1")
        for metadata in (routed["it"], task["metadata"]):
            assert (metadata["httpStatus"], metadata["httpBody"]) == (503, "busy")
        assert routed["it"]["error"].endswith(": busy (after 2 attempts)")
