import asyncio
import json
from contextlib import suppress
from urllib.parse import urlsplit

from tests.support.server import chain
from yukta.contracts.wire import Failure

START = "/api/workflow/start"
LIMITS = "/api/scheduler/limits"


def start_with(fields):
    return b'{"sessionId": "shop", "workflowId": "echo", %s}' % fields


BAD_BODIES = [b"", b"{", b"[]", b"null", b"\xff\xfe", b'{"\\ud800": 1}', b'{"nope": 1}', b"[" * 100_000]
BAD_REQUESTS = [
    *(("POST", path, body) for path in (START, "/api/sessions") for body in BAD_BODIES),
    *(("PUT", LIMITS, body) for body in BAD_BODIES),
    ("POST", START, b'{"sessionId": "sh\\u0000op", "workflowId": "echo"}'),
    ("POST", START, b'{"sessionId": 7, "workflowId": "echo"}'),
    *(
        ("POST", START, start_with(fields))
        for fields in [
            b'"payload": NaN',
            b'"payload": 1e999',
            b'"payload": ' + b"9" * 10_000,
            b'"payload": "\\ud800"',
            b'"payload": ' + b"[" * 101 + b"]" * 101,
            b'"paylod": {}',
            b'"options": {"priority": 2147483648}',
            b'"options": {"priority": true}',
            b'"options": {"concurrencyKey": "a\\u0000"}',
        ]
    ),
    *(
        ("POST", f"{START}?{query}", start_with(b'"payload": 1'))
        for query in ("wait=6m", "wait=" + "9" * 5000 + "s", "wait=30", "wiat=1s")
    ),
    *(
        ("GET", f"/api/executions?{query}", None)
        for query in [
            "limit=0",
            "limit=1001",
            "limit=" + "9" * 5000,
            "limit=1e999",
            "since=NaN",
            "since=1e999",
            "sessionId=%ed%a0%80",
            "limit=1&limit=2",
            "status=DONE",
            "since=yesterday",
            "until=" + "9" * 30,
            "sessionId=%00",
            "sessionId=%ff",
            "cursor=%00",
            "colour=red",
        ]
    ),
    ("GET", "/api/sessions/a%00b", None),
    ("GET", "/api/whoami?x=1", None),
    ("GET", "/api/sessions/shop/executions/x/results?afterCursor=" + "9" * 30, None),
    ("POST", "/api/workflow/shop/echo/stop?mode=GENTLY", None),
    ("POST", "/api/workflow/shop/echo/stop", b'{"mode": "KILL"}'),
    ("POST", "/api/executions/x/priority", None),
    ("POST", f"{LIMITS}?maxConcurrent=-1", None),
    ("POST", f"{LIMITS}?maxConcurent=1", None),
    ("POST", f"{LIMITS}?maxConcurrent=1", b'{"maxConcurrent": 2}'),
    ("POST", LIMITS, b'{"maxConcurrent": 1e30}'),
    ("POST", LIMITS, b'{"maxConcurrent": 1, "timeout": "soon"}'),
    ("POST", LIMITS, b'{"maxPerWorkflow": 1, "maxConcurrentPerWorkflow": 2}'),
    ("PUT", f"{LIMITS}?managedBy=nonsense", b"{}"),
    ("GET", "/actuator/metrics/yukta.leader?tag=nocolon", None),
]


async def test_bad_input_is_400_names_its_place_and_changes_nothing(api):
    limits = await api.limits()
    for method, path, body in BAD_REQUESTS:
        reply = await api.request(method, path, data=body)
        assert reply.status == 400, (method, path, body and body[:200], reply.text)
        assert Failure.model_validate(reply.json, extra="forbid").errors
        assert reply.headers["X-Request-ID"]
    assert (await api.start("shop", "echo", idempotency_key="k" * 300)).status == 400
    assert await api.limits() == limits
    assert (await api.get("/api/executions")).data == []
    assert (await api.get("/api/sessions")).data == ["shop"]


async def test_awkward_headers_and_targets_are_refused_in_the_envelope(api):
    body = start_with(b'"payload": 1')
    for status, line, header in [
        (400, b"POST " + START.encode(), b"Idempotency-Key: \xed\xa0\x80"),
        (400, b"POST " + START.encode(), b"Idempotency-Key: a\0b"),
        (400, b"POST " + START.encode(), b"Content-Length: " + b"9" * 5000),
        (400, b"POST " + START.encode(), b"Transfer-Encoding: chunked"),
        (412, b"DELETE " + LIMITS.encode(), b"If-Match: " + b"9" * 5000),
        (400, b"GET /api/sessions/\xff", b"A: b"),
        (400, b"GET http://localhost", b"A: b"),
    ]:
        sent = body if line.startswith(b"POST") else b""
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(api.url).port)
        head = b"Host: localhost\r\nConnection: close\r\n%b\r\nContent-Length: %d" % (header, len(sent))
        writer.write(b"%b HTTP/1.1\r\n%b\r\n\r\n%b" % (line, head, sent))
        answer = await reader.read()
        writer.close()
        assert Failure.model_validate_json(answer.partition(b"\r\n\r\n")[2]).status == status, (line, header[:40])


async def test_documents_that_wait_to_be_checked_are_bounded(api):
    costly = "[" + ",".join(["1+1"] * 2000) + "]"
    workflow = chain({"type": "MAPPER", "config": {"mapping": dict.fromkeys("abcde", costly)}})
    padded = json.dumps(workflow).encode().ljust(2**20)
    replies = await asyncio.gather(*(api.post("/api/sessions/validate", data=padded) for _ in range(12)))
    assert {reply.status for reply in replies} == {200, 503}
    assert (await api.post("/api/sessions/validate", chain())).data["valid"]


async def test_the_body_limit_is_exact_however_the_body_is_sent(api):
    async def in_chunks(body):
        for offset in range(0, len(body), 50_000):
            yield body[offset : offset + 50_000]

    largest = start_with(b'"payload": 1').ljust(2**20)
    for wrap in (bytes, in_chunks):
        assert (await api.post(START, data=wrap(largest))).status == 202
        reply = await api.post(START, data=wrap(largest + b" "))
        assert reply.status == 413
        assert "yukta.limits.max-body" in reply.json["message"]


async def test_awkward_payloads_come_back_whole(api):
    deep = json.loads("[" * 99 + "]" * 99)
    for payload in [{"nul\0": "\0", "big": 2**200, "text": "é😀\u2028", "small": 1e-300}, deep, "", 0, False]:
        run = (await api.start("shop", "echo", payload, wait="1m")).data
        assert await api.results("shop", run["executionId"]) == [payload]


async def test_unknown_routes_and_methods_get_the_envelope(api):
    missing = await api.get("/api/nope", headers={"X-Request-ID": "trace-7"})
    assert (missing.status, missing.json["path"], missing.headers["X-Request-ID"]) == (404, "/api/nope", "trace-7")
    wrong = await api.put("/api/sessions")
    assert (wrong.status, wrong.json["error"]) == (405, "Method Not Allowed")
    assert set(wrong.headers["Allow"].split(", ")) == {"GET", "POST"}
    assert (await api.request("HEAD", "/openapi.json")).status == 200
    for path in ("/api/executions/nope", "/api/executions/%ff", "/api/sessions/" + "x" * 5000):
        assert (await api.get(path)).status == 404


async def test_a_request_that_offers_http2_keeps_its_body(api):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    for cap in (3, 4):
        assert (await api.post(LIMITS, {"maxConcurrent": cap}, headers=offer)).data["maxConcurrent"] == cap


async def test_headers_past_the_limit_are_not_waited_for(api):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(api.url).port)
    writer.write(b"GET /livez HTTP/1.1\r\nX-Long: " + b"a" * 1_000_000)
    with suppress(ConnectionError):  # Closing with unread input resets the connection.
        await reader.read()
    writer.close()
    assert (await api.get("/livez")).status == 200
