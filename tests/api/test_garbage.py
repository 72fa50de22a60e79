from tests.support.server import chain, session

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
