from tests.support.server import chain, session
from yukta.eventloop.garbage import DEEP_QUEUE, Growth

ROUNDS = 40


async def test_requests_and_runs_are_freed_without_the_collector(serve):
    api = (await serve({"yukta.api-key": "secret"}, nodes=["tests.support.garbage_nodes"])).api
    mapper = {"type": "MAPPER", "config": {"mapping": {"twice": "payload.x * 2"}}}
    await api.apply(session("shop", look=chain({"type": "GARBAGE"}), work=chain(mapper), held=chain()))
    await api.set_limits(workflows=[{"sessionId": "shop", "workflowId": "held", "hold": True}], onLimit="REJECT")

    async def garbage_after(rounds):
        for _ in range(rounds):
            run = await api.finished(await api.started("shop", "work", {"x": 1}))
            await api.results("shop", run["executionId"])
            assert (await api.start("shop", "held")).status == 429
            assert (await api.get("/api/executions/unknown")).status == 404
            assert (await api.get("/api/sessions/unknown")).status == 404
            assert (await api.post("/api/workflow/start", {})).status == 400
        run = await api.finished(await api.started("shop", "look"))
        return (await api.results("shop", run["executionId"]))[0]

    await garbage_after(1)
    assert {kind: count for kind, count in (await garbage_after(ROUNDS)).items() if count >= ROUNDS} == {}


def test_a_deep_queue_is_walked_only_after_growth_that_it_does_not_explain():
    growth, deep = Growth(), 10 * DEEP_QUEUE
    looks = [
        (DEEP_QUEUE - 1, 100, True),
        (deep, 1000, False),
        (5 * deep, 5000, False),
        (5 * deep, 6000, False),
        (4 * deep, 6500, True),
        (4 * deep, 4000, False),
        (4 * deep, 5100, True),
        (0, 100, True),
    ]
    assert [(queued, blocks, growth.calls_for_collection(queued, blocks)) for queued, blocks, _ in looks] == looks
