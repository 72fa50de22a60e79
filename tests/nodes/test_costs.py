"""Expressions, templates and placeholders that would take the server's memory or time, and large ones that do not."""

import asyncio

import pytest

from tests.support.nodes import build, process, result
from yukta.contracts.errors import BadInput
from yukta.expressions import allowance, templates
from yukta.nodes.environment import MAX_BUSY_EVALUATION_THREADS
from yukta.workflow.protocol import NodeError

ORDERS = [
    {"id": f"order-{n}", "n": n, "tags": ["a", "b"], "note": "x" * (50_000 if n == 7 else 9)} for n in range(2000)
]
LARGE = {
    "text": "x" * 200_000,
    "word": "x" * 1000,
    "ones": [1] * 900,
    "orders": ORDERS,
    "byId": {order["id"]: 1 for order in ORDERS},
    "prefix": "order-1",
    "csv": "a, b;c,<d>\n" * 9000,
}


def mapper(environment, *sources, mode="PROJECTION"):
    mapping = {f"v{number}": source for number, source in enumerate(sources)}
    return build(environment, "MAPPER", {"mode": mode, "mapping": mapping})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("['abcdefgh']" + ".map(a, a + a)" * 23, "memory"),
        ("[[1]]" + ".map(a, a + a)" * 21, "memory"),
        ("'aaaaaaaaaa'" + ".replace('a', 'aaaaaaaaaa')" * 7, "memory"),
        ("[1]" + ".map(a, [a, a, a, a])" * 13 + ".all(a, a == a)", "steps"),
        ("[1]" + ".map(a, {a: a})" * 10, "nested too deeply"),
    ],
    ids=["text", "lists", "replace", "shared", "types"],
)
def test_an_expression_that_is_too_costly_on_any_message_is_refused(environment, source, message):
    with pytest.raises(BadInput, match=message):
        mapper(environment, source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("payload.text.replace('x', payload.word)", "memory"),
        ("payload.text.replace('', payload.word, -1)", "memory"),
        ("payload.text.split('').join(payload.word)", "memory"),
        ("payload.ones.map(i, payload.text + 'y')", "memory"),
        ("payload.ones.map(i, payload.text).map(t, t.upperAscii())", "memory"),
        ("payload.ones.filter(i, [payload][0]['te' + 'xt'].reverse() == '')", "memory"),
        ("[payload.ones.all(i, bytes(i > 0 ? payload.text : '') != b'')]", "memory"),
        ("[payload.orders.all(o, [payload.orders, payload.text] == [payload.orders, payload.text])]", "steps"),
        ("[payload.ones.all(i, payload.exists(key, true))]", "steps"),
        ("[payload.text.matches('.{1000}.{1000}z')]", "steps"),
        ("[payload.ones.exists(i, 'a'.matches('\\\\pL{20}'))]", "steps"),
    ],
)
async def test_an_expression_that_is_too_costly_on_one_message_fails_before_it_runs(environment, source, message):
    node = mapper(environment, f"size({source})")
    with pytest.raises(NodeError, match=f"on this message .*{message}"):
        await result(node, LARGE)
    await result(node, {"text": "x", "word": "y", "ones": [1], "orders": []})


@pytest.mark.parametrize(
    ("source", "size"),
    [
        ("payload.orders.map(o, payload.prefix + o.id + o.note)", 2000),
        ("payload.orders.map(o, {'share': o.n / size(payload.orders), 'known': o.id in payload.byId})", 2000),
        ("payload.orders.filter(o, o.tags.exists(t, t == o.note) || o.n == payload.byId[o.id])", 1),
        ("payload.orders.filter(o, o.id.matches('^' + payload.prefix + '[0-9]{2}$'))", 100),
        ("payload.orders.map(o, o.id).join(', ').split(', ')", 2000),
        ("payload.csv.trim().split('\\n').map(line, line.trim().split(',')[1].split(';'))", 9000),
        (
            "payload.csv.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')"
            ".replace('\"', '&quot;').replace(\"'\", '&#39;')",
            17 * 9000,
        ),
    ],
)
async def test_ordinary_work_on_a_large_message_is_done(environment, source, size):
    assert await result(mapper(environment, f"size({source})"), LARGE) == {"v0": size}


@pytest.mark.parametrize(
    ("source", "mode"),
    [("size(payload.replace('x', payload))", "PROJECTION"), ("{{truncate (json (json payload)) 1}}", "TEMPLATE")],
)
async def test_costly_work_on_a_small_message_leaves_the_event_loop(environment, source, mode):
    slots = environment.evaluation_threads.slots
    for _ in range(MAX_BUSY_EVALUATION_THREADS):
        await slots.acquire()
    costly = asyncio.create_task(result(mapper(environment, source, mode=mode), "x" * 2000))
    await asyncio.sleep(0)
    assert not costly.done()
    slots.release()
    assert await costly


@pytest.mark.parametrize("helpers", ["(join ones text)", "(json " * 26 + "word" + ")" * 26], ids=["join", "json"])
async def test_what_helpers_hand_to_each_other_is_bounded(environment, helpers):
    with pytest.raises(NodeError, match="steps"):
        await result(mapper(environment, "{{truncate " + helpers + " 1}}", mode="TEMPLATE"), LARGE)


async def test_a_template_that_reads_little_and_takes_long_is_stopped(environment, monkeypatch):
    monkeypatch.setattr(templates, "MAX_CPU_S", 0.001)
    with pytest.raises(NodeError, match=r"more than 0\.001s"):
        await result(mapper(environment, "{{#each ones}}" + "{{!}}" * 500 + "{{/each}}", mode="TEMPLATE"), LARGE)


async def test_the_parts_of_a_node_are_bounded_together(environment, monkeypatch):
    with pytest.raises(NodeError, match="together larger"):
        await result(mapper(environment, *["payload.text"] * 100), LARGE)
    request = build(environment, "HTTP_REQUEST", {"url": "http://127.0.0.1:1/" + "${payload.text}" * 100})
    with pytest.raises(NodeError, match="cannot be filled in: the values are together larger"):
        await process(request, LARGE)

    monkeypatch.setattr(allowance, "MAX_CPU_S", 0.0001)
    cases = {f"payload.ones.all(i, i < -{number})": "port" for number in range(100)}
    for node in (mapper(environment, *cases), build(environment, "BRANCH", {"cases": cases})):
        with pytest.raises(NodeError, match="together take more"):
            await process(node, LARGE)
