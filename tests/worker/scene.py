"""What the tests of real workers share."""

from tests.support.ledger import NODES
from tests.support.server import chain, eventually, session
from tests.support.worker import placed

ALL_NODES = [NODES, "tests.worker.remote_nodes"]


async def apply_gate(server, ledger, **engine):
    """The workflow `work` of `shop` is one placed gate. No server of these tests has that type."""
    await server.api.apply(session("shop", work=chain(placed(ledger.gate(), **engine))))


def step(run):
    return next(task for task in run["tasks"] if task["nodeId"] == "step1")


async def workers_of(api):
    return (await api.get("/api/workers")).data


async def until_workers(api, *expected):
    """Each is (state, busy), in any order."""

    async def check():
        assert sorted((worker["state"], worker["busy"]) for worker in await workers_of(api)) == sorted(expected)
        return True

    await eventually(check)


async def until_waiting(api, run_id, cause):
    async def waiting():
        task = step(await api.run(run_id))
        assert cause in task["metadata"].get("waiting", "")
        return task

    return await eventually(waiting)


async def succeeded(api, run_id):
    run = await api.finished(run_id)
    assert run["status"] == "SUCCESS", run
    return run
