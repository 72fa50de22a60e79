"""Expressions, templates and placeholders that would take the server's memory or time, and large ones that do not."""

import asyncio
import os
import signal
import subprocess
import sys
from math import inf
from pathlib import Path

import pytest

from tests.support.nodes import FakeAttempt, build, process, result, until
from tests.support.term import graph
from yukta.contracts import payloads
from yukta.contracts.errors import BadInput
from yukta.expressions.cel import Expression
from yukta.expressions.templates import Template
from yukta.nodes import formula_pool
from yukta.workflow.protocol import NodeError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

ENDLESS = "[1]" + ".map(a, [a, a, a, a])" * 20 + ".all(a, a == a)"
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


def processes(parent=None):
    """The ids of its formula processes that have not died."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            parent_id = int((folder / "stat").read_text().rpartition(") ")[2].split()[1])
            if parent_id == (parent or os.getpid()) and b"formula_process" in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
        except OSError:
            continue
    return found


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "X"


async def test_small_formulas_start_no_process(environment):
    payload = {"n": 2, "text": "a b", "items": [{"id": 1, "ok": True}, {"id": 2, "ok": False}]}
    for source, mode, expected in [
        ("payload.n > 1 && has(payload.text) ? payload['n'] * 2 : -1", "PROJECTION", 4),
        ("payload.items.filter(i, i.ok).map(i, i.id)", "PROJECTION", [1]),
        ("payload.text.replace(' ', '-').split('-').join('+')", "PROJECTION", "a+b"),
        ("payload.text.matches('^[a-z ]{3}$') && payload.text.contains(payload.text)", "PROJECTION", True),
        ("'%s/%d'.format([metadata.sessionId, payload.n])", "PROJECTION", "shop/2"),
        ("{{#each items}}{{#if ok}}{{id}}{{/if}}{{/each}} {{json n}}", "TEMPLATE", "1 2"),
    ]:
        assert await result(mapper(environment, source, mode=mode), payload) == {"v0": expected}
    assert processes() == []


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        (Expression, "payload.map(x, payload)"),
        (Expression, "payload.map(x, x.map(y, x))"),
        (Expression, "payload.replace('x', payload)"),
        (Expression, "payload.l.join(payload.s)"),
        (Expression, "payload.matches(payload)"),
        (Expression, ".matches(payload, payload)"),
        (Expression, "payload.matches('\\\\pL')"),
        (Expression, "payload.format([1.0])"),
        (Expression, "'%.999f'.format([payload])"),
        (Expression, "strings.quote(payload)"),
        (Template, "{{#each l}}{{json ../l}}{{/each}}"),
        (Template, "{{#l}}{{@root.l}}{{/l}}"),
        (Template, "{{#with l as |p|}}{{#each p}}{{p}}{{/each}}{{/with}}"),
        (Template, "{{json (json l)}}"),
        (Template, "{{join l s}}"),
    ],
)
def test_work_that_can_outgrow_its_input_is_never_small(kind, source):
    assert kind(source, 2**20).weight == inf


def test_an_expression_that_would_hold_up_the_type_checker_is_refused(environment):
    with pytest.raises(BadInput, match="nested too deeply"):
        mapper(environment, "[1]" + ".map(a, {a: a})" * 30)


async def test_ordinary_work_on_a_large_message_is_done_by_one_process(environment):
    for source, size in [
        ("payload.orders.map(o, payload.prefix + o.id + o.note)", 2000),
        ("payload.orders.map(o, {'share': o.n / size(payload.orders), 'known': o.id in payload.byId})", 2000),
        ("payload.orders.filter(o, o.tags.exists(t, t == o.note) || o.n == payload.byId[o.id])", 1),
        ("payload.orders.filter(o, o.id.matches('^' + payload.prefix + '[0-9]{2}$'))", 100),
        ("payload.orders.map(o, o.id).join(', ').split(', ')", 2000),
        ("payload.csv.trim().split('\\n').map(line, line.trim().split(',')[1].split(';'))", 9000),
        ("payload.csv.replace('<', '&lt;').replace('>', '&gt;') + metadata.sessionId", 17 * 9000 + 4),
    ]:
        assert await result(mapper(environment, f"size({source})"), LARGE) == {"v0": size}
    splitter = build(environment, "SPLITTER", {"itemsPath": "[payload.csv, payload.prefix]"})
    assert await process(splitter, LARGE) == [("default", LARGE["csv"]), ("default", "order-1")]
    branch = build(environment, "BRANCH", {"cases": {"payload.csv == ''": "a", "payload.csv != ''": "b"}})
    assert await process(branch, LARGE) == [("b", LARGE)]
    sleep = build(environment, "SLEEP", {"until": "timestamp(size(payload.ones))"})
    assert await sleep.due_ms(payloads.encode(LARGE), FakeAttempt(), 0) == 900_000

    for helpers in ("(join ones text)", "(json " * 26 + "word" + ")" * 26):
        with pytest.raises(NodeError, match=r"mapping\.v0: .*steps"):
            await result(mapper(environment, "{{truncate " + helpers + " 1}}", mode="TEMPLATE"), LARGE)
    with pytest.raises(NodeError, match="together larger"):
        await result(mapper(environment, *["payload.text"] * 100), LARGE)
    assert len(processes()) == 1


async def test_placeholders_are_bounded_together(environment):
    request = build(environment, "HTTP_REQUEST", {"url": "http://127.0.0.1:1/" + "${payload.text}" * 100})
    with pytest.raises(NodeError, match="cannot be filled in: the values are together larger"):
        await process(request, LARGE)


async def test_an_explosive_formula_fails_its_message_and_says_why(environment, monkeypatch):
    with pytest.raises(NodeError, match=r"mapping\.v0: on this message the node needs more than \d+ MiB"):
        await result(mapper(environment, "size(['abcdefgh']" + ".map(a, a + a + a + a)" * 15 + "[0])"))
    monkeypatch.setattr(formula_pool, "MAX_CPU_S", 0.05)
    with pytest.raises(NodeError, match=r"mapping\.v0: on this message the node takes more than 0\.05s"):
        await result(mapper(environment, ENDLESS))
    assert processes() == []


async def test_a_process_from_its_start_to_its_retirement(environment, monkeypatch):
    monkeypatch.setenv("YUKTA_SECRET_KEY", "hunter2")
    node = mapper(environment, "payload.map(x, x + size(payload))")

    # An attempt that ends while the process starts leaves it to the next.
    early = asyncio.create_task(result(node, [1]))
    await until(processes)
    [pid] = processes()
    early.cancel()
    await asyncio.wait([early])
    assert await result(node, [1, 2]) == {"v0": [3, 4]}
    assert processes() == [pid]
    assert os.getpriority(os.PRIO_PROCESS, pid) == min(os.nice(0) + formula_pool.NICENESS, 19)
    assert b"hunter2" not in Path(f"/proc/{pid}/environ").read_bytes()

    os.kill(pid, signal.SIGKILL)
    monkeypatch.setattr(formula_pool, "IDLE_S", 0.01)
    assert await result(node, [1]) == {"v0": [2]}
    await until(lambda: not processes())


async def test_a_session_cannot_hold_up_another_and_its_cancelled_work_stops(environment):
    endless = mapper(environment, ENDLESS)
    hogs = [asyncio.create_task(result(endless)) for _ in range(20)]
    node = mapper(environment, "payload.map(x, payload)")
    assert await process(node, [1], FakeAttempt("bank")) == [("default", {"v0": [[1]]})]
    assert not any(hog.done() for hog in hogs)
    pids = processes()
    assert len(pids) <= formula_pool.MAX_PROCESSES

    for hog in hogs:
        hog.cancel()
    await asyncio.wait(hogs)
    async with asyncio.timeout(5):  # Far less than the pool's own bound.
        await until(lambda: all(state(pid) in "SX" for pid in pids))


async def test_a_formula_that_times_out_is_killed(leader):
    config = {"mapping": {"v": ENDLESS}, "engine": {"elementTimeoutMs": 50}}
    run_id = await leader.start(graph("in>map>out", map={"type": "MAPPER", "config": config}))
    await until(processes)
    [pid] = processes()
    assert "timed out" in str(await leader.finished(run_id))
    async with asyncio.timeout(1):
        await until(lambda: state(pid) in "ZX")


_PARENT = """
import asyncio, sys
from tests.support.nodes import build, new_environment, process

async def main():
    environment = new_environment()
    await process(build(environment, "FILTER", {"condition": "payload.all(x, x in payload)"}), [1])
    task = asyncio.create_task(process(build(environment, "FILTER", {"condition": sys.argv[1]})))
    await asyncio.sleep(0)
    print(flush=True)
    await task

asyncio.run(main())
"""


async def test_a_busy_process_dies_with_its_parent():
    with subprocess.Popen([sys.executable, "-c", _PARENT, ENDLESS], stdout=subprocess.PIPE) as parent:
        try:
            parent.stdout.readline()
            [pid] = processes(parent.pid)
            await until(lambda: state(pid) == "R")
        finally:
            parent.kill()
    async with asyncio.timeout(5):
        await until(lambda: state(pid) in "ZX")
