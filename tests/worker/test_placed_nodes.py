"""Placed nodes, with a real server and real workers."""

import json
import subprocess

import aiohttp

from tests.support.ports import free_port
from tests.support.server import Api, chain, eventually, session
from tests.support.worker import placed
from tests.worker.scene import ALL_NODES, apply_gate, step, succeeded, until_waiting, until_workers, workers_of


async def test_a_node_waits_for_a_worker_says_why_and_keeps_its_deadline(serve, worker, ledger):
    server = await serve()
    api = server.api
    flows = {
        "work": chain(placed(ledger.gate())),
        "hasty": chain(placed(ledger.gate(), deadlineMs=300, elementTimeoutMs=10)),
        "unknown": chain(placed({"type": "NOBODY_HAS_IT"})),
    }
    await api.apply(session("shop", **flows))
    unknown, first, second = [await api.started("shop", name) for name in ("unknown", "work", "work")]
    assert (await until_waiting(api, second, "no worker of pool 'default' is connected"))["status"] == "QUEUED"
    late = step(await api.finished(await api.started("shop", "hasty")))
    assert late["status"] == "TIMED_OUT" and "no worker of pool 'default'" in late["metadata"]["error"]
    assert await api.metric("yukta_worker_backlog", pool="default") == 3
    assert await api.metric("yukta_workers") == 0

    await worker(server, capacity=1)
    assert (await ledger.visit(0)).run_id == first
    await until_waiting(api, unknown, "has the node type NOBODY_HAS_IT")
    await until_waiting(api, second, "is busy")
    [listed] = await workers_of(api)
    assert (listed["pool"], listed["state"], listed["capacity"], listed["busy"]) == ("default", "READY", 1, 1)
    assert "GATE" in listed["nodeTypes"] and "AGGREGATE" not in listed["nodeTypes"]
    running = step(await api.run(first))
    assert (running["status"], running["metadata"]["worker"]) == ("RUNNING", listed["name"])
    pool = {"pool": "default", "workers": 1, "capacity": 1, "busy": 1, "backlog": 2, "expected": 0}
    assert (await api.get("/api/workers/pools")).data == [pool]
    assert (await api.metric("yukta_workers"), await api.metric("yukta_worker_slots")) == (1, 0)

    ledger.open()
    await api.stop(unknown)
    await api.finished(unknown)
    await succeeded(api, second)
    assert (await api.metric("yukta_worker_backlog", pool="default"), await api.metric("yukta_worker_slots")) == (0, 1)


async def test_work_goes_to_the_least_loaded_worker_of_its_pool(serve, worker, ledger):
    server = await serve()
    small, large = await worker(server, capacity=2), await worker(server, capacity=6)
    await worker(server, pool="other")
    await apply_gate(server, ledger)
    for _ in range(4):
        await server.api.started("shop", "work")
    assert sorted(visit.pid for visit in await ledger.holding(4)) == sorted([small.pid, *[large.pid] * 3])


async def test_a_node_that_backs_off_holds_no_slot(serve, worker, ledger):
    server = await serve()
    await worker(server, capacity=1)
    await apply_gate(server, ledger, retry={"maxAttempts": 2, "backoffMs": 120_000, "maxBackoffMs": 120_000})
    resting, other = await server.api.started("shop", "work"), await server.api.started("shop", "work")
    ledger.release(await ledger.visit(0), error="not now")
    ledger.release(await ledger.visit(1))
    await succeeded(server.api, other)
    assert (await server.api.run(resting))["status"] == "RUNNING"
    assert [visit.run_id for visit in ledger.visits] == [resting, other]


async def test_built_ins_read_the_workers_secret_and_the_start_payload(serve, worker):
    server = await serve({"yukta.process.allowed-commands": "sh"})
    settings, env = {"yukta.process.allowed-commands": "sh"}, {"YUKTA_SECRET_DB_PASSWORD": "hunter2"}
    await worker(server, settings=settings, env=env, nodes=ALL_NODES)
    config = {
        "command": ["sh", "-c", 'printf \'{\n\t"length": %s,\n\t"x": "%s"\n}\' $(printf $WORD | wc -c) $X'],
        "env": {"WORD": "${secret.db.password}", "X": "${start.x}"},
        "outputFormat": "JSON",
    }
    mapper = placed({"type": "MAPPER", "config": {"mapping": {"y": "payload.x + '!'"}}})
    splitter = placed({"type": "SPLITTER", "config": {"itemsPath": "payload.items"}})
    flows = {
        "secret": chain(mapper, placed({"type": "PROCESS_EXECUTOR", "config": config})),
        "split": chain(splitter),
        "count": chain(placed({"type": "COUNT"})),
    }
    await server.api.apply(session("shop", **flows))

    async def results(workflow_id, payload):
        # Tabs and line breaks are what frames are cut at.
        body = json.dumps({"sessionId": "shop", "workflowId": workflow_id, "payload": payload}, indent="\t")
        reply = await server.api.post("/api/workflow/start", data=body, headers={"Content-Type": "application/json"})
        await succeeded(server.api, reply.data["executionId"])
        return await server.api.results("shop", reply.data["executionId"])

    [result] = await results("secret", {"x": "ex"})
    assert result == {"length": 7, "x": "ex"}
    numbers = [{"number": number} for number in range(50)]
    assert await results("split", {"items": numbers}) == numbers
    assert await results("count", {"count": 50}) == numbers


async def test_logs_come_live_and_stop_and_timeout_reach_the_worker(serve, worker, ledger):
    server = await serve()
    api = server.api
    await worker(server, capacity=1, nodes=ALL_NODES)
    flows = {
        "talk": chain(placed({"type": "ANNOUNCE"})),
        "work": chain(placed(ledger.gate())),
        "hasty": chain(placed(ledger.gate(), elementTimeoutMs=500)),
    }
    await api.apply(session("shop", **flows))
    run_id = await api.started("shop", "talk")
    async with aiohttp.ClientSession() as http:
        response = await http.get(f"{api.url}/api/sessions/shop/executions/{run_id}/logs")
        await response.content.readuntil(b"here, and a line")
    assert (await api.run(run_id))["status"] == "RUNNING"
    await api.stop(run_id, "CANCEL")

    run_id = await api.started("shop", "work")
    await ledger.holding(1)
    await api.stop(run_id, "CANCEL")
    await ledger.holding(0)
    assert (await api.finished(run_id))["status"] == "CANCELLED"

    run = await api.finished(await api.started("shop", "hasty"))
    assert "timed out" in step(run)["metadata"]["error"]
    await ledger.holding(0)
    assert len(ledger.visits) == 2
    await until_workers(api, ("READY", 0))


async def test_a_node_that_goes_wrong_fails_its_attempt_and_not_its_worker(serve, worker, ledger):
    server = await serve()
    api = server.api
    process = await worker(server, nodes=ALL_NODES)
    flows = {name.lower(): chain(placed({"type": name})) for name in ("CRASH", "MISBEHAVE")}
    await api.apply(session("shop", work=chain(placed(ledger.gate())), **flows))
    bystander = await api.started("shop", "work")
    await ledger.holding(1)

    async def error_of(workflow_id, **payload):
        task = step(await api.finished(await api.started("shop", workflow_id, payload)))
        assert task["status"] == "FAILURE" and "reassigned" not in task["metadata"], task
        return task["metadata"]["error"]

    assert "3" in await error_of("crash", crash=True)
    run_id = await api.started("shop", "crash", {"crash": False})
    await succeeded(api, run_id)
    assert (await api.results("shop", run_id))[0]["pid"] != process.pid
    causes = {"exit": "exit", "large": "max-message", "broken error": "valueerror"}
    for how, cause in (causes | dict.fromkeys(["error port", "broken port"], "port")).items():
        assert cause in (await error_of("misbehave", how=how)).lower()

    ledger.open()
    await succeeded(api, bystander)
    assert len(ledger.visits) == 1 and "Refused" not in server.log


async def test_a_worker_checks_the_certificate_and_is_ready_only_when_connected(serve, worker, tmp_path):
    cert, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=yukta -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    server = await serve({"yukta.server.tls.cert-file": cert, "yukta.server.tls.key-file": key})
    ports = free_port(), free_port()
    doubter = await worker(server, settings={"yukta.metrics.port": ports[0]}, until="spawned")
    await worker(server, settings={"yukta.metrics.port": ports[1], "yukta.workers.ca-file": cert})
    await eventually(lambda: "certificate verify failed" in doubter.log)
    assert len((await server.api.get("/api/workers", ssl=False)).data) == 1
    async with aiohttp.ClientSession() as http:
        probes = [Api(http, f"http://127.0.0.1:{port}") for port in ports]
        assert [(await probe.get("/livez")).status for probe in probes] == [200, 200]
        assert [(await probe.get("/readyz")).status for probe in probes] == [503, 200]


async def test_a_worker_imports_nothing_of_the_servers(serve, worker):
    process = await worker(await serve(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in process.log.splitlines()}
    assert "aiohttp" in imported
    assert not imported & {"fastapi", "starlette", "uvicorn", "asyncpg", "kopf", "kubernetes", "kubernetes_asyncio"}


async def test_formulas_run_in_processes_on_the_leader_and_on_a_worker(serve, worker):
    server = await serve()
    await worker(server)
    api = server.api
    mapper = {"type": "MAPPER", "config": {"mapping": {"l": "payload.l.map(n, n + size(payload.l))"}}}
    await api.apply(session("shop", work=chain(mapper, placed(mapper))))
    run = await succeeded(api, await api.started("shop", "work", {"l": [1, 2]}))
    assert await api.results("shop", run["executionId"]) == [{"l": [5, 6]}]
