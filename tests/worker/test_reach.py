"""Plain functions that only a real worker has see the same names, and keep their progress."""

from tests.support.server import session
from tests.support.term import graph
from tests.support.worker import placed
from tests.worker.scene import ALL_NODES, succeeded

RETRY = {"backoffMs": 1, "when": "error.type == 'OSError' || error.type == 'PermanentError'"}


async def test_a_function_s_process_is_given_all_that_it_reads(serve, worker):
    server = await serve()
    api = server.api
    await worker(server, nodes=ALL_NODES)
    work = graph(
        "in>split>pages>reach>out",
        split={"type": "SPLITTER", "config": {"itemsPath": "payload.items"}},
        pages=placed({"type": "PAGES"}, retry=RETRY),
        reach=placed(
            {"type": "REACH", "config": {"item": "${nodes.split}"}}, retry=RETRY, needs=["nodes.in"], onError="CONTINUE"
        ),
    )
    await api.apply(session("shop", work=work))
    run = await succeeded(api, await api.started("shop", "work", {"items": ["a", "bad", "b"], "who": "ada"}))
    wanted = [[item, "ada", "ada", "work", "half way"] for item in "aaaabbbb"]
    assert await api.results("shop", run["executionId"]) == wanted
    [reach] = (task["metadata"] for task in run["tasks"] if task["nodeId"] == "reach")
    assert (reach["retries"], reach["failed"]) == (12, 4)
    log = await api.get(f"/api/sessions/shop/executions/{run['executionId']}/logs")
    assert log.text.count("from half way") == 12
