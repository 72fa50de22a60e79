import asyncio
import json
import ssl
import subprocess
import sys

import pytest

from tests.support.ports import free_port
from tests.support.server import chain, eventually, session


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, ["-D", "yukta.execution.max-concurent=1"], "did you mean yukta.execution.max-concurrent?"),
        ({}, ["--host", "0.0.0.0"], "loopback only"),
        ({}, ["--sessions", "no-such-folder"], "no-such-folder is not a folder"),
        ({"yukta.operator.key-file": "no-such-file"}, [], "no-such-file: cannot read it"),
        ({"yukta.api-key": "a", "yukta.api-keys": [{"name": "b", "key": "a", "role": "VIEWER"}]}, [], "same value"),
        ({"yukta.server.tls.cert-file": __file__, "yukta.server.tls.key-file": __file__}, [], "not a PEM certificate"),
    ],
)
async def test_a_start_that_cannot_work_says_why_in_one_line(serve, settings, arguments, message):
    server = await serve(settings, arguments=arguments, until="spawned")
    assert await server.exited() == 1
    [line] = server.log.splitlines()
    assert message in line


async def test_a_taken_port_or_data_folder_is_named(serve):
    first = await serve()
    for arguments, name in [(["--port", first.port], first.port), (["--data-dir", first.data_dir], first.data_dir)]:
        second = await serve(arguments=arguments, until="spawned")
        assert await second.exited() == 1
        assert str(name) in second.log
        assert "Traceback" not in second.log


def test_the_command_line_loads_no_server_libraries():
    program = "import sys, yukta.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"fastapi", "uvicorn", "asyncpg", "kopf", "kubernetes", "pydantic"} & set(loaded)


async def test_on_sigterm_it_keeps_answering_until_its_runs_end(serve, shop):
    server = await serve({"yukta.execution.shutdown-timeout": "5m"}, forked=False)
    await server.api.apply(shop)
    run_id = await server.api.started("shop", "slow")
    waiting = asyncio.create_task(server.api.finished(run_id))
    server.process.terminate()

    async def refuses():
        return (await server.api.start("shop", "echo")).json.get("reason") == "shutdown"

    await eventually(refuses)
    await server.api.stop(run_id, "CANCEL")
    assert (await waiting)["status"] == "CANCELLED"
    assert await server.exited() == 0
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert [line["message"] for line in lines if "url" in line] == [f"Serving on {server.url}"]
    assert {line["level"] for line in lines} == {"INFO"}


async def test_the_metrics_port_needs_no_key_and_has_no_api(serve):
    port = free_port()
    server = await serve({"yukta.api-key": "secret", "yukta.metrics.port": port})
    monitoring = server.api.with_key(None)
    monitoring.url = f"http://127.0.0.1:{port}"
    assert await monitoring.metric("yukta_leader") == 1
    assert (await monitoring.get("/readyz")).json == {"status": "UP"}
    for path in ("/api/sessions", "/actuator/metrics", "/openapi.json"):
        assert (await monitoring.get(path)).status == 404


async def test_a_standby_is_ready_answers_503_and_counts_only_starts(serve, postgres_url):
    leader = await serve(database_url=postgres_url)
    standby = await serve(database_url=postgres_url, until="ready")
    await leader.api.apply(session("shop", echo=chain()))
    for reply in (await standby.api.get("/api/sessions"), await standby.api.start("shop", "echo")):
        assert (reply.status, reply.json["reason"]) == (503, "not_leader")
        assert (reply.headers["Retry-After"], reply.headers["Connection"]) == ("1", "close")
    assert await standby.api.metric("yukta_executions_rejected_total", reason="not_leader") == 1
    assert await standby.api.metric("yukta_leader") == 0


async def test_a_renewed_certificate_is_served_and_a_broken_one_is_not(serve, tmp_path):
    cert, key = tmp_path / "tls.crt", tmp_path / "tls.key"

    def issue():
        request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=yukta -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
        return ssl.create_default_context(cafile=cert)

    async def answers(trust):
        return (await server.api.get("/livez", ssl=trust, headers={"Connection": "close"})).status == 200

    first = issue()
    server = await serve({"yukta.server.tls.cert-file": cert, "yukta.server.tls.key-file": key})
    assert await answers(first)
    key.write_text("broken")
    await eventually(lambda: "Keeping the previous TLS certificate" in server.log)
    assert await answers(first)
    second = issue()
    await eventually(lambda: answers(second), interval_s=0.1)
