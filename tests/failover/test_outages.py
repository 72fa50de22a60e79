"""A store that restarts, goes silent or fills up: clear refusals meanwhile, nothing lost, and no manual step after."""

import asyncio
import errno
import random
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.ledger import NODES, assert_no_slot_leaked, until_idle
from tests.support.postgres import Postgres
from tests.support.relay import relay_to
from tests.support.server import chain, eventually, session
from tests.support.tools import CannotHost, run

SETTINGS = {"yukta.ha.lease": "3s"}
CAP = 2
# It does not compress, so it fits no space that the database has already taken.
BULKY = {"text": random.Random(0).randbytes(30_000).hex()}


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder
        self._ballast = folder / "ballast"

    def fill(self):
        with self._ballast.open("wb", buffering=0) as ballast, pytest.raises(OSError) as raised:
            for _ in range(64):
                ballast.write(bytes(2**20))
        assert raised.value.errno == errno.ENOSPC

    def free(self):
        self._ballast.unlink()


@pytest.fixture
def disk():
    folder = Path(tempfile.mkdtemp(prefix="yukta-disk-"))  # PostgreSQL's user cannot enter `tmp_path`.
    try:
        mounted = run("mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder, check=False)
        if mounted.returncode:
            raise CannotHost("mounting a tmpfs is not allowed here")
        yield SmallDisk(folder)
        run("umount", "--lazy", folder)
    finally:
        folder.rmdir()


async def ride_out(server, ledger, begin, end, cause):
    api = server.api
    run_ids = [await api.started("shop", "work") for _ in range(CAP + 3)]
    await ledger.holding(CAP)

    await begin()
    refusals = await asyncio.gather(*(api.start("shop", "work", BULKY, idempotency_key=key) for key in (None, "k")))
    ledger.open()
    refusals += [await api.start("shop", "work"), await api.post("/api/scheduler/limits", {"maxConcurrent": 9})]
    for refusal in refusals:
        assert (refusal.status, refusal.json["reason"]) == (503, "store_unavailable")
        assert cause in refusal.json["message"]
        assert "Retry-After" in refusal.headers
    assert [(await api.get(path)).status for path in ("/livez", "/readyz", "/metrics")] == [200] * 3
    assert len(ledger.visits) == CAP, "nothing starts that the store does not know of"
    await end()

    run_ids.append(await eventually(lambda: api.started("shop", "work", BULKY, idempotency_key="k")))
    assert [(await api.finished(run_id))["status"] for run_id in run_ids] == ["SUCCESS"] * len(run_ids)
    await until_idle(api)
    visited = [visit.run_id for visit in ledger.visits]
    assert len(set(visited)) == len(visited)
    assert set(run_ids) <= set(visited)
    assert len(visited) - len(run_ids) <= 1, "only the first start without a key had an unknown outcome"
    assert (ledger.peaks["all"], {visit.epoch for visit in ledger.visits}) == (CAP, {1})
    await assert_no_slot_leaked(api, ledger, CAP)


def in_thread(function, *arguments):
    return lambda: asyncio.to_thread(function, *arguments)


async def test_a_postgres_crash_and_restart_deposes_nobody(gated, serve, ledger):
    with Postgres() as postgres:
        leader = await gated(SETTINGS, postgres.url(), maxConcurrent=CAP)
        standby = await serve(SETTINGS, nodes=[NODES], database_url=postgres.url(), until="ready")
        await ride_out(leader, ledger, in_thread(postgres.stop, "immediate"), in_thread(postgres.start), "PostgreSQL")
        await eventually(lambda: is_ready(standby))


async def is_ready(server):
    return (await server.api.get("/readyz")).status == 200


async def test_a_database_that_stops_answering_deposes_nobody(gated, serve, ledger, postgres_url):
    async with relay_to(postgres_url) as relay:
        leader = await gated(SETTINGS, relay.url, maxConcurrent=CAP)
        standby = await serve(SETTINGS, nodes=[NODES], database_url=relay.url, until="ready")

        async def cut():
            relay.cut()

        async def mend():
            assert not await is_ready(standby)
            relay.mend()

        await ride_out(leader, ledger, cut, mend, "answer")
        await eventually(lambda: is_ready(standby))


async def test_a_leader_that_alone_loses_the_database_is_replaced(gated, serve, ledger, postgres_url):
    settings = SETTINGS | {"yukta.restart.auto-resume": True}
    async with relay_to(postgres_url) as relay:
        leader = await gated(settings, relay.url, maxConcurrent=CAP)
        standby = await serve(settings, nodes=[NODES], database_url=postgres_url, until="ready")
        run_ids = [await leader.api.started("shop", "work") for _ in range(CAP + 3)]
        await ledger.holding(CAP)

        relay.cut()
        refusal = asyncio.create_task(leader.api.start("shop", "work"))
        await standby.leading()
        relay.mend()  # Its commit arrives late, and meets the fence.

        assert (await refusal).status == 503
        await eventually(lambda: "No longer the leader" in leader.log)
        await assert_no_slot_leaked(standby.api, ledger, CAP)
        assert set(run_ids) <= {visit.run_id for visit in ledger.visits if visit.epoch == 2}
        assert len((await standby.api.get("/api/executions")).data) == len(run_ids) + CAP + 1


async def test_a_drain_is_not_idle_before_the_last_end_is_stored(gated, ledger, postgres_url):
    async with relay_to(postgres_url) as relay:
        api = (await gated(None, relay.url)).api
        await api.started("shop", "work")
        await ledger.holding(1)
        await api.post("/api/admin/drain")

        async def is_idle():
            return (await api.get("/api/admin/drain")).data["idle"]

        relay.cut()
        ledger.open()
        await until_idle(api)
        assert not await is_idle()
        relay.mend()
        await eventually(is_idle)


async def test_a_full_disk_under_sqlite(disk, serve, ledger):
    server = await serve(nodes=[NODES], arguments=["--data-dir", disk.folder / "data"])
    await server.api.apply(session("shop", work=chain(ledger.gate())))
    await server.api.set_limits(maxConcurrent=CAP)
    await ride_out(server, ledger, in_thread(disk.fill), in_thread(disk.free), "disk is full")


async def test_a_full_disk_under_postgres_tables(disk, gated, ledger):
    with Postgres() as postgres:
        tables = disk.folder / "tables"
        tables.mkdir()
        shutil.chown(tables, postgres.log.stat().st_uid)
        postgres.sql(f"CREATE TABLESPACE small LOCATION '{tables}'")
        postgres.sql("CREATE DATABASE cramped TABLESPACE small")
        server = await gated(SETTINGS, postgres.url("cramped"), maxConcurrent=CAP)
        await ride_out(server, ledger, in_thread(disk.fill), in_thread(disk.free), "No space left on device")
