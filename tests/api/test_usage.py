"""Who uses what: the usage answer and its metrics."""

from prometheus_client import generate_latest

from tests.support.server import chain, delay, eventually, session
from yukta.metrics import Metrics
from yukta.metrics.readings import RecentRates
from yukta.queries.usage import Uses
from yukta.sharing.turns import key_owner

USAGE = "/api/scheduler/usage"
KEYS = {
    "yukta.api-key": "admin",
    "yukta.api-keys": [{"name": "own", "role": "VIEWER", "key": "own", "sessions": ["done"]}],
}
QUICK = {"type": "SUB_WORKFLOW", "config": {"workflowId": "echo"}}
CALL = {"type": "SUB_WORKFLOW", "config": {"workflowId": "wait"}}


async def test_the_answer_names_the_session_at_fault(serve):
    api = (await serve(KEYS)).api
    for name in ("calm", "done", "hog"):
        await api.apply(session(name, wait=chain(delay(600_000)), quick=chain(QUICK), echo=chain(), call=chain(CALL)))
    exception = {"sessionId": "hog", "maxMemory": "256Ki", "maxStoredBytes": "1Gi"}
    await api.set_limits(maxMemory="2Mi", sessions=[exception])
    await api.finished(await api.started("done", "quick"))
    await api.started("calm", "call")
    await api.started("hog", "wait", "x" * 900_000)

    async def rows(caller=api, **params):
        return (await caller.get(USAGE, params=params)).data

    async def settled():
        found = await rows(sort="load")
        return found[0]["loadOf"] == "memory" and found[1]["children"] and found

    hog, calm, done = await eventually(settled)
    assert [row["sessionId"] for row in (hog, calm, done)] == ["hog", "calm", "done"]
    assert hog["load"] == round(hog["memoryBytes"] / 2**21, 2) > 0.4
    assert (hog["maxMemoryBytes"], hog["maxStoredBytes"], calm["maxMemoryBytes"]) == (2**18, 2**30, 2**21)
    assert hog["resources"][0] == {"name": "memory", "held": hog["memoryBytes"], "waiting": 1, "capacity": 2**21}
    assert (calm["children"], hog["children"], done["running"], done["memoryBytes"]) == (1, 0, 0, 0)
    assert done["attempts"] == await api.metric("yukta_session_attempts_total", session="done") > 0
    assert await api.metric("yukta_session_cpu_cores", session="done") > 0
    assert await api.metric("yukta_session_memory_limit_bytes", session="hog") == 2**18
    assert await api.metric("yukta_session_resource_waiting", session="hog", resource="memory") == 1
    assert await api.metric("yukta_session_children", session="calm") == 1
    assert (await api.metric("yukta_executions_due"), await api.metric("yukta_memory_short")) == (0, 0)

    # An idle session is listed only when that is asked for, and then in its place on any page.
    busy = [("calm", None), ("calm", "call"), ("hog", None), ("hog", "wait")]
    assert [(row["sessionId"], row["workflowId"]) for row in await rows()] == busy
    listed, params = [], {"idle": "true", "limit": 1}
    while params.get("cursor", True):
        reply = await api.get(USAGE, params=params)
        listed += [(row["sessionId"], row["workflowId"]) for row in reply.data]
        params["cursor"] = reply.headers.get("X-Next-Cursor")
    assert listed == [*busy[:2], ("done", None), *busy[2:]]
    assert [row["sessionId"] for row in await rows(sort="memory", limit=1)] == ["hog"]
    for bad in ("sort=size", "sort=cpu&cursor=61-"):
        assert (await api.get(f"{USAGE}?{bad}")).status == 400

    own = api.with_key("own")
    for params in ({"sort": "cpu"}, {"idle": "true"}):
        assert [row["sessionId"] for row in await rows(own, **params)] == ["done"]
    assert await rows(own, sort="load", sessionId="hog") == (await own.get(f"{USAGE}/keys")).data == []
    seen = (await own.get("/metrics")).text
    assert 'session="done"' in seen and 'session="hog"' not in seen and 'session="calm"' not in seen

    # Reads are charged to the key, which is no session.
    await own.get("/api/executions")
    assert {row["key"] for row in (await api.get(f"{USAGE}/keys")).data} == {"admin", "own"}
    assert await api.metric("yukta_key_cpu_seconds_total", key="own") > 0
    assert {row["sessionId"] for row in await rows(sort="cpu")} == {"calm", "done", "hog"}


async def test_a_keys_usage_shows_what_it_holds(leader):
    await leader.apply(chain())
    async with leader.term.reads.place(key_owner("reports")):
        used = Uses(leader.term.runs).key_views()[0]
    assert (used["key"], used["load"], used["loadOf"]) == ("reports", 0.25, "readers")
    assert used["resources"] == [{"name": "readers", "held": 1, "waiting": 0, "capacity": 4}]


def test_recent_use_forgets_what_is_older_than_ten_seconds():
    now, totals = 0, {"old": 500.0, "new": 0.0}
    recent = RecentRates(lambda: now)
    recent.follow(totals)
    for now in range(1, 31):
        totals["old" if now <= 15 else "new"] += 0.5
        recent.sample()
    assert recent.rates() == {"new": 0.5}


def test_series_are_bounded_and_private_and_a_standby_has_none():
    metrics, figures = Metrics(), {f"s{number}": number for number in range(300)}
    metrics.session_memory.read = metrics.session_cpu.read = metrics.key_cpu.read = lambda: figures
    metrics.session_memory_limit.read = lambda: dict.fromkeys(figures, 1024)
    metrics.session_held.read = lambda: {"threads": figures}

    def lines(session_ids=None):
        text = generate_latest(metrics.seen_by(session_ids, ())).decode()
        return [line for line in text.splitlines() if 'session="' in line or 'key="' in line]

    assert len(lines()) == 4 * 201 + 200
    assert 'yukta_session_resource_held{resource="threads",session="(other)"} 4950.0' in lines()
    assert 'yukta_session_memory_limit_bytes{session="s299"} 1024.0' in lines()
    assert [line.partition('"s7"} ')[2] for line in lines({"s7"})] == ["7.0", "7.0", "1024.0", "7.0"]
    metrics.show_no_usage()
    assert lines() == []
