"""What a leader refuses is explained on both sides, and disturbs no other worker."""

import aiohttp
import pytest

from tests.support.ledger import NODES
from tests.support.server import chain, eventually, session
from tests.support.worker import placed
from tests.worker.scene import apply_gate, step, succeeded, until_workers
from yukta.api.auth.wrong_keys import MAX_WRONG_KEYS
from yukta.contracts.frames import SOCKET_PATH

TOKEN = {"yukta.workers.token": "the-workers-token"}
KEY = {"yukta.api-key": "the-administrators-key"}

# Loaded with --nodes, each makes a real worker faulty in one way.
FAULTS = {
    "version": "frames.PROTOCOL = '0'",
    "malformed": "spoil(lambda frame: b'{nonsense')",
    "oversized": "spoil(lambda frame: frame + b' ' * 2**21)",
    "foreign": "spoil(lambda frame: encode(frames.Ended('another')))",
}
_FAULTY_MODULE = """
from yukta import node
from yukta.contracts import frames

encode = frames.encode

def spoil(change):
    frames.encode = lambda header, bodies=(): (change if header.kind == 'ended' else bytes)(encode(header, bodies))

@node('FAULTY')
async def faulty(payload, ctx):
    return payload
"""


@pytest.fixture
def faulty(worker, tmp_path):
    async def start(server, fault, **options):
        (tmp_path / f"fault_{fault}.py").write_text(_FAULTY_MODULE + FAULTS[fault])
        return await worker(server, nodes=[NODES, f"fault_{fault}"], env={"PYTHONPATH": str(tmp_path)}, **options)

    return start


async def assert_turned_away(process, server, cause):
    assert await process.exited() == 1
    [line] = process.log.splitlines()
    assert "refused this worker" in line and cause in line
    await eventually(lambda: cause in server.log)


async def test_a_keyed_server_takes_no_workers_without_a_token(serve, worker):
    server = await serve(KEY)
    await assert_turned_away(await worker(server, until="spawned"), server, "until yukta.workers.token is set")


async def test_a_wrong_token_or_version_is_refused(serve, worker, faulty, ledger):
    server = await serve(KEY | TOKEN)
    await worker(server, settings=TOKEN)
    await apply_gate(server, ledger)
    run_id = await server.api.started("shop", "work")
    await ledger.holding(1)
    for settings in ({}, {"yukta.workers.token": KEY["yukta.api-key"]}):
        process = await worker(server, settings=settings, until="spawned")
        await assert_turned_away(process, server, "token is missing or wrong")
    process = await faulty(server, "version", settings=TOKEN, until="spawned")
    await assert_turned_away(process, server, "speaks protocol version 1 and the worker '0'")
    assert (await server.api.with_key(TOKEN["yukta.workers.token"]).get("/api/workers")).status == 401

    ledger.open()
    await succeeded(server.api, run_id)
    assert len(ledger.visits) == 1
    assert not any(text in server.log for text in (*TOKEN.values(), *KEY.values(), '"ERROR"'))


async def test_a_worker_waits_out_the_wrong_tokens_of_others(serve, worker):
    server = await serve(KEY | TOKEN)
    async with aiohttp.ClientSession() as http:
        for guess in range(MAX_WRONG_KEYS):
            with pytest.raises(aiohttp.WSServerHandshakeError):
                await http.ws_connect(server.url + SOCKET_PATH, headers={"Authorization": f"Bearer {guess}"})
    process = await worker(server, settings=TOKEN, until="spawned")
    await eventually(lambda: "Not connected" in process.log and "different wrong keys" in process.log)


async def test_a_bad_frame_is_refused_and_is_not_sent_for_ever(serve, worker, faulty, ledger):
    server = await serve({"yukta.limits.max-message": "64KB"})
    api = server.api
    await worker(server)
    await apply_gate(server, ledger)
    bystander = await api.started("shop", "work")
    await ledger.holding(1)
    causes = {"malformed": "malformed frame", "oversized": "oversized frame", "foreign": "was not given the work"}
    for fault, cause in causes.items():
        process = await faulty(server, fault, pool=fault)
        await api.apply(session(fault, work=chain(placed({"type": "FAULTY"}, fault))))
        run = await api.finished(await api.started(fault, "work"))
        assert "4 workers lost" in step(run)["metadata"]["error"]
        assert cause in process.log and cause in server.log

    await until_workers(api, ("READY", 1), *[("READY", 0)] * 3)
    ledger.open()
    await succeeded(api, bystander)
    assert len(ledger.visits) == 1 and '"ERROR"' not in server.log
