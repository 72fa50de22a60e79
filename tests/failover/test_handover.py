"""A leader that stops or dies while it has a standby. Leases are an hour long, so no test can pass by expiry."""

import asyncio
import ssl
import subprocess

import pytest

from tests.support.ledger import NODES
from tests.support.server import chain, eventually, session

SETTINGS = {"yukta.ha.lease": "1h", "yukta.restart.auto-resume": True, "yukta.api-key": "secret"}


@pytest.fixture
def pair(serve, ledger, postgres_url):
    async def start(**settings):
        leader = await serve(SETTINGS | settings, nodes=[NODES], database_url=postgres_url)
        await leader.api.apply(session("shop", work=chain(ledger.gate()), echo=chain()))
        standby = await serve(SETTINGS | settings, nodes=[NODES], database_url=postgres_url, until="spawned")
        await eventually(lambda: "Watching" in standby.log)
        return leader, standby

    return start


async def test_a_client_that_never_retries_does_not_notice_a_handover(pair):
    leader, standby = await pair(**{"yukta.rate-limit-per-minute": 0})
    replies = []

    async def keep_starting():
        while sum(reply.headers.get("Connection") == "close" for reply in replies) < 50:
            replies.append(await leader.api.start("shop", "echo", wait="30s"))

    clients = asyncio.gather(*(keep_starting() for _ in range(8)))
    await eventually(lambda: len(replies) > 50)
    leader.process.terminate()
    await clients

    assert {(reply.status, reply.data["status"]) for reply in replies} == {(202, "SUCCESS")}
    stored = (await standby.api.get("/api/executions?limit=1000")).data
    assert {run["executionId"] for run in stored} <= {reply.data["executionId"] for reply in replies}
    assert await leader.exited() == 0


async def test_held_waits_follow_their_run_to_the_successor(pair, ledger):
    leader, standby = await pair()
    starting = asyncio.create_task(leader.api.start("shop", "work", {"n": 10**30}, wait="60s"))
    (first,) = await ledger.holding(1)
    reading = asyncio.create_task(leader.api.finished(first.run_id))
    await leader.api.run(first.run_id)

    leader.process.terminate()
    again = await ledger.visit(1)
    assert (again.pid, again.message_id, again.epoch) == (standby.process.pid, first.message_id, 2)
    assert (await leader.api.get("/readyz")).status == 200, "the Service may still lead here"
    ledger.open()

    started = await starting
    assert (started.status, started.data["status"], started.data["attempt"]) == (202, "SUCCESS", 2)
    assert (await reading)["status"] == "SUCCESS"
    assert await leader.exited() == 0


async def test_a_node_that_ends_within_the_grace_is_not_repeated(pair, ledger):
    leader, standby = await pair(**{"yukta.ha.handover-grace": "30s"})
    run_id = await leader.api.started("shop", "work")
    await ledger.holding(1)
    leader.process.terminate()
    await eventually(lambda: "Handing over" in leader.log)
    held = asyncio.create_task(leader.api.with_key("wrong").get("/api/sessions"))
    assert (await held).status == 401

    ledger.open()
    await standby.leading()
    assert ((await standby.api.finished(run_id))["status"], len(ledger.visits)) == ("SUCCESS", 1)


async def test_a_killed_leader_is_replaced_before_its_lease_lapses(pair):
    leader, standby = await pair()
    await leader.kill()
    await standby.leading()
    assert "its process has died" in standby.log


async def test_a_new_process_on_the_leaders_port_shows_that_it_has_died(pair):
    leader, standby = await pair()
    standby.freeze()
    await leader.kill()
    leader.spawn()
    await eventually(lambda: "Standing by" in leader.log)
    standby.thaw()
    await standby.leading()


async def test_with_tls_the_servers_trust_each_other(serve, postgres_url, tmp_path):
    cert, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=yukta -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    settings = SETTINGS | {"yukta.server.tls.cert-file": cert, "yukta.server.tls.key-file": key}
    leader = await serve(settings, database_url=postgres_url, until="ready")
    standby = await serve(settings, database_url=postgres_url, until="spawned")
    await eventually(lambda: "Watching" in standby.log)
    trust = ssl.create_default_context(cafile=cert)

    async def is_forwarded():
        reply = await leader.api.get("/api/whoami", ssl=trust)
        return reply.data and reply.headers.get("Connection") == "close"

    leader.process.terminate()
    await eventually(is_forwarded)


async def test_a_drain_survives_a_leader_that_dies_before_the_standby_has_seen_it_renew(pair):
    leader, standby = await pair()
    await leader.api.post("/api/admin/drain")
    await leader.kill()
    await standby.leading()
    assert (await standby.api.get("/api/admin/drain")).data["draining"]
