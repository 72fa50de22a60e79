"""Made the newest folder, by driving a real server and killing it: `python -m tests.store.versions.make FOLDER`.

A stored version is never made again. For a later one, add what is new to `live`, and name a new folder: the schema
version, or 2.1 and so on where new things are stored with no migration.
"""

import asyncio
import json
import os
import re
import socket
import sqlite3
import sys
import tempfile
import time
from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

import aiohttp

from tests.store.versions.scene import AWKWARD, RESUMING, Scene, answer
from tests.support.postgres import Postgres, postgres_programs
from tests.support.server import Server, chain, eventually, session
from tests.support.term import graph
from tests.support.tools import REPOSITORY, run
from tests.support.worker import WorkerProcess

# Long ago, so that no test can pass only because the store is fresh.
BEGINS_MS = int(datetime(2020, 1, 1, tzinfo=UTC).timestamp() * 1000)
OPENS_MS = BEGINS_MS + 300_000
HALF_HOUR_MS = 1_800_000
MEASURED = {
    *("load", "loadOf", "cpuCores", "cpuSeconds", "resources"),
    *("memoryBytes", "maxMemory", "maxMemoryBytes", "storedBytes"),
}


def effect(node_id, **engine):
    return {"nodeId": node_id, "type": "EFFECT"} | ({"config": {"engine": engine}} if engine else {})


def sleep(duration, **engine):
    return {"type": "SLEEP", "config": {"duration": duration, "engine": engine}}


def shop(version):
    stamp = {"type": "MAPPER", "config": {"mapping": {"version": str(version)}, "dropOriginal": False}}
    ship = chain(
        {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}},
        effect("charge"),
        {"type": "AGGREGATE", "config": {"size": 2}},
    )
    pack = chain(
        {"type": "SPLITTER", "config": {"itemsPath": "payload.parcels"}},
        {"type": "SUB_WORKFLOW", "config": {"workflowId": "work", "concurrency": 2}},
    )
    gather = chain(
        {"type": "SPLITTER", "config": {"itemsPath": "payload.items"}},
        sleep("${payload.after}"),
        {"type": "AGGREGATE", "config": {"size": 10, "timeoutMs": HALF_HOUR_MS, "engine": {"slot": "RELEASE"}}},
    )
    backoff = {"maxAttempts": 2, "backoffMs": HALF_HOUR_MS, "maxBackoffMs": HALF_HOUR_MS}
    ask = {"type": "WAIT_FOR_SIGNAL", "config": {"signal": "ok", "key": "payload"}}
    told = {"type": "MAPPER", "config": {"mapping": {"key": "payload", "data": "metadata.signal.data"}}}
    book = {"type": "MAPPER", "config": {"mapping": {"seat": "7"}, "engine": {"compensate": "unbook"}}}
    workflows = {
        "echo": chain(),
        "work": chain(effect("work")),
        "slow": chain(effect("slow")),
        "never": chain(),
        "broken": chain({"type": "MAPPER", "config": {"mapping": {"id": "payload.absent"}}}),
        "line": chain(effect("pay"), stamp, effect("mail")),
        "ship": ship,
        "pack": pack,
        "nap": chain(effect("doze"), sleep("1h"), effect("rise")),
        "nest": chain({"type": "SUB_WORKFLOW", "config": {"workflowId": "nap"}}),
        "insist": chain(effect("call", retry=backoff)),
        "overdue": chain(sleep("1d", deadlineMs=HALF_HOUR_MS)),
        "gather": gather,
        "ask": chain({"type": "SPLITTER", "config": {"itemsPath": "payload"}}, ask, told),
        "book": graph("in>book>no", book=book, no={"type": "FAIL"}) | {"finally": "echo"},
        "pair": graph(
            "in>note>join>both>out",
            "in>ask>join",
            note=effect("note"),
            ask={"type": "WAIT_FOR_SIGNAL"},
            join={"type": "JOIN"},
            both={"type": "MAPPER", "config": {"mapping": {"pair": "payload", "first": "nodes['in'].name"}}},
        ),
        "calm": chain() | {"start": {"key": "payload.doc", "onConflict": "QUEUE", "debounce": "1h"}},
        "unbook": chain({"type": "WAIT_FOR_SIGNAL", "config": {"signal": "ok", "key": "payload.output.seat"}}),
    }
    return session("shop", **workflows) | {"name": "Café", "tags": {"team": "it's ours"}}


LIMITS = {
    "maxConcurrent": 20,
    "maxStartsPerMinute": 1000,
    "queueCapacity": 100,
    "maxParkedPerSession": 1,
    "sessions": [{"sessionId": "shop", "maxConcurrent": 10, "weight": 3, "maxParked": 50}],
    "workflows": [
        {"sessionId": "shop", "workflowId": "line", "maxConcurrent": 1, "maxConcurrentPerKey": 1},
        {"sessionId": "shop", "workflowId": "slow", "timeout": "300ms"},
        {"sessionId": "shop", "workflowId": "never", "hold": True, "queueTimeout": "50ms"},
        {"sessionId": "shop", "workflowId": "ship", "timeout": "1h"},
        {"sessionId": "shop", "workflowId": "nap", "maxConcurrentPerKey": 1},
    ],
}


async def live(scene, server, stack):
    """Leaves the server in mid-flight. Returns the runs' ids, by name."""
    api, runs = server.api, {}

    async def start(name, workflow, payload=None, *, stalls=False, session_id="shop", **options):
        runs[name] = await api.started(session_id, workflow, payload or {"name": name, "stalls": stalls}, **options)
        if stalls:
            await scene.begun(f"{workflow} {name}")
        return runs[name]

    async def act(name, action, gives=None):
        data = (await api.post(f"/api/executions/{runs[name]}/{action}")).data
        if gives:
            runs[gives] = data["executionId"]

    async def ends(name, status):
        assert (await api.finished(runs[name]))["status"] == status, name

    async def parks(name):
        async def parked():
            return (await api.run(runs[name]))["parked"]

        await eventually(parked)

    def children(name):
        return scene.column(f"SELECT id FROM yukta_runs WHERE parent_id = '{runs[name]}' ORDER BY id")

    await api.apply(shop(1))
    await api.set_limits(maxConcurrent=5)
    assert (await api.put("/api/scheduler/limits?managedBy=shop/main", LIMITS)).data

    await start("aborted", "work", stalls=True)
    await start("recovered", "work", stalls=True)
    await server.restart()
    await ends("aborted", "ABORTED")
    await act("recovered", "recover", gives="recovery")

    await start("awkward", "echo", AWKWARD, idempotency_key="order 'é' 17")
    await start("failed", "broken")
    await start("overran", "slow", stalls=True)
    await start("waited", "never")
    await start("cancelled", "work", stalls=True)
    await act("cancelled", "stop?mode=CANCEL")
    await start("stopped", "work", stalls=True)
    await act("stopped", "stop?mode=DRAIN")
    await start("served", "line")
    await start("swept", "echo")
    await ends("awkward", "SUCCESS")
    await act("awkward", "restart", gives="restart")
    await api.apply(session("gone", echo=chain()))
    await start("orphan", "echo", session_id="gone")
    endings = {"failed": "FAILURE", "overran": "TIMED_OUT", "waited": "TIMED_OUT", "cancelled": "CANCELLED"}
    endings |= {"stopped": "STOPPED"} | dict.fromkeys(["served", "swept", "restart", "orphan"], "SUCCESS")
    for name, status in endings.items():
        await ends(name, status)
    assert (await api.delete("/api/sessions/gone")).status == 200

    hold = {"workflows": [{"sessionId": "shop", "workflowId": "line", "hold": True}]}
    assert (await api.post("/api/scheduler/limits?for=1h", hold)).data
    await start("old", "line", concurrencyKey="a")
    await start("raised", "line", concurrencyKey="a")
    await api.apply(shop(2))
    await start("urgent", "line", priority=9, concurrencyKey="b", idempotency_key="urgent")
    await act("raised", "priority?priority=5")
    await act("served", "restart/mail", gives="mended")

    items = [{"name": number, "stalls": number == 4} for number in range(1, 6)]
    await start("shipping", "ship", {"items": items})
    await start("packing", "pack", {"parcels": [{"name": "heavy", "stalls": True}, {"name": "light"}]})
    await start("paused", "work", stalls=True)
    await act("paused", "pause")
    await scene.begun("charge 4", "work heavy", "work light")

    await start("sleeper", "nap", concurrencyKey="bed")
    await start("dormant", "nap")
    await start("parent", "nest")
    await start("late", "overdue")
    await start("gathering", "gather", {"items": [{"after": "0ms"}, {"after": "1h"}]})
    for name in ("sleeper", "dormant", "parent", "late", "gathering"):
        await parks(name)
    await act("dormant", "pause")
    await start("asking", "ask", ["answered", "open"])
    await start("undoing", "book")
    await start("pairing", "pair", {"name": "pairing", "progress": 1})
    await parks("pairing")
    for key in ("answered", "kept"):
        await parks("asking")
        signal = {"key": key, "data": AWKWARD}
        assert (await api.post("/api/sessions/shop/signals/ok", signal, headers={"Idempotency-Key": key})).data
    await eventually(lambda: children("undoing"))
    await parks("undoing")
    for version in (1, 2):
        await start("debounced", "calm", {"doc": "a", "version": version}, idempotency_key=f"edit {version}")
    await start("deferred", "echo", startAt="2020-01-01T01:00Z", labels={"team": "it's é", "order": "17"})
    await start("excluded", "nap", concurrencyKey="bed")
    await start("retrying", "insist", {"name": "retrying", "fails": True})
    await scene.begun("call retrying")

    worker = WorkerProcess(scene.folder / "worker.log", [server.url], pool="gpu", nodes=())
    stack.push_async_callback(worker.kill)
    await worker.connected()
    await start("stopping", "work", stalls=True)
    await act("stopping", "stop?mode=DRAIN")
    assert (await api.post("/api/admin/drain")).data
    runs["heavy"], runs["light"] = children("packing")
    (runs["child"],) = children("parent")
    (runs["undoer"],) = children("undoing")
    return runs


def paths(runs):
    yield from ["/api/sessions", "/api/sessions/gone", "/api/sessions/filed", "/api/sessions/shop"]
    yield from ["/api/sessions/shop/config", "/api/control/audit", "/api/admin/drain"]
    yield from ["/api/scheduler/limits", "/api/scheduler/queue", "/api/scheduler/usage", "/api/approvals"]
    yield from ["/api/executions?status=ABORTED", "/api/executions?parked=true", "/api/workflow/gone/history"]
    yield from ["/api/executions?label=order=17", "/api/executions?sessionId=shop&concurrencyKey=bed"]
    for name, run_id in runs.items():
        within = f"/api/sessions/{'gone' if name == 'orphan' else 'shop'}/executions/{run_id}"
        yield from [f"/api/executions/{run_id}", f"{within}/results", f"{within}/logs"]


def steady(found):
    """Without what is measured, which differs each time."""
    status, data = found
    if isinstance(data, list) and all(isinstance(row, dict) for row in data):
        data = [{name: value for name, value in row.items() if name not in MEASURED} for row in data]
    elif isinstance(data, dict):
        data = {name: value for name, value in data.items() if name not in MEASURED}
    return [status, data]


async def settled_answers(api, runs):
    last = None
    while last != (last := {path: steady(await answer(api, path)) for path in paths(runs)}):
        await asyncio.sleep(1)
    return last


def dump(scene):
    if not scene.database_url:
        with closing(sqlite3.connect(scene.sqlite_file)) as connection:
            script = "".join(f"{statement}\n" for statement in connection.iterdump())
        return re.sub(r"X'([0-9A-F]*)'", lambda blob: readable(bytes.fromhex(blob[1])), script)
    command = [postgres_programs() / "pg_dump", "--no-owner", "--inserts", scene.database_url]
    script = run(*command, env=os.environ | {"PGOPTIONS": "-c bytea_output=escape"}).stdout
    # Comments, and what only some versions of PostgreSQL understand.
    return re.sub(r"(?m)^(--.*|\\.*|SET \w*timeout.*|)\n", "", script)


def readable(blob):
    quoted = blob.decode().replace("'", "''")
    return f"CAST('{quoted}' AS BLOB)"


async def make(target, scene, stack):
    http = await stack.enter_async_context(aiohttp.ClientSession())
    (scene.folder / "sessions").mkdir()
    (scene.folder / "sessions/filed.json").write_text(json.dumps(session("filed", echo=chain())))
    options = scene.server_options(shift_ms=BEGINS_MS - time.time_ns() // 10**6)
    options["arguments"].append(f"--sessions={scene.folder / 'sessions'}")
    server = Server(http, scene.folder, {"yukta.stop.drain-timeout": "5s"}, **options)
    await server.start()
    stack.push_async_callback(server.kill)
    await server.leading()
    runs = await live(scene, server, stack)
    before = await settled_answers(server.api, runs)
    await server.kill()

    # No kill can be timed to fall between two steps of the clean-up, so this is its first step. The lease names a host.
    empty = "'{}'" if scene.database_url else "X'7B7D'"
    scene.execute(f"""
        INSERT INTO yukta_documents VALUES ('leftover', '{runs["swept"]}', {empty});
        DELETE FROM yukta_runs WHERE id = '{runs["swept"]}';
        UPDATE yukta_lease SET holder = '', advertise_url = '', standby = '', standby_until = NULL;
    """)
    script, effects = dump(scene), scene.effects
    assert len(scene.column("SELECT DISTINCT kind FROM yukta_documents")) == (12 if scene.database_url else 13)

    server = Server(http, scene.folder, RESUMING, **scene.server_options(frozen_ms=OPENS_MS))
    await server.start()
    stack.push_async_callback(server.kill)
    await server.leading()
    await eventually(lambda: len(scene.effects) == len(effects) + 3)
    answers = await settled_answers(server.api, runs)
    for name, run_id in runs.items():
        if name != "swept" and before[f"/api/executions/{run_id}"][1]["endTime"]:
            assert all(answers[path] == before[path] for path in answers if run_id in path), name

    head = json.dumps({"opensMs": OPENS_MS, "runs": runs, "effects": effects})
    lines = ",\n".join(f"{json.dumps(path)}: {json.dumps(found)}" for path, found in answers.items())
    record = f'{head[:-1]}, "answers": {{\n{lines}\n}}}}\n'
    script, record = (text.replace(f"{REPOSITORY}/", "") for text in (script, record))  # Tracebacks name files.
    for private in (socket.gethostname(), str(REPOSITORY), sys.prefix, str(scene.folder), "127.0.0.1"):
        assert private not in script + record, private
    (target / f"{scene.database}.sql").write_text(script)
    (target / f"{scene.database}.json").write_text(record)


async def main(target):
    target.mkdir()
    with Postgres() as postgres:
        for database_url in (None, postgres.url(postgres.create_database())):
            async with AsyncExitStack() as stack:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                await make(target, Scene(folder, database_url), stack)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
