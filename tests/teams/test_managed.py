"""The leader's side of YuktaSessions, and what the sessions of a namespace share."""

import random

import pytest

from tests.support.ledger import NODES
from tests.support.server import chain, eventually, session
from tests.support.worker import placed
from yukta.admission.scheduler import Scheduler
from yukta.admission.ticket import Ticket
from yukta.contracts.errors import Refused
from yukta.contracts.limits import Limits
from yukta.contracts.managed import OwnLimits
from yukta.control.limit_patterns import Member, spelled_out
from yukta.sharing.resource import Resource
from yukta.sharing.turns import Weights

TELL = {"type": "TELL", "config": {"secret": "${secret.hub.token}"}}
ALL_NODES = [NODES, "tests.teams.nodes"]


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "operator").write_text("operators-key")
    grants = [{"sessions": ["ml.*"], "nodeTypes": ["*"], "pools": ["default"]}]
    keys = {"yukta.api-key": "admin", "yukta.operator.key-file": tmp_path / "operator", "yukta.workers.token": "t"}
    return keys | {"yukta.grants": grants}


async def put(api, session_id, workflow, **update):
    body = {"version": "1", "document": session(session_id, work=workflow), **update}
    return await api.put(f"/api/managed-sessions/{session_id}", body)


async def test_own_secrets_reach_one_session_and_outlast_the_leader_unread(serve, worker, settings, database_url):
    server = await serve(settings, nodes=ALL_NODES, database_url=database_url)
    await worker(server, nodes=ALL_NODES, settings={"yukta.workers.token": "t"})
    assert (await put(server.api, "ml.a", chain(placed(TELL)), secrets={"hub.token": "very-secret"})).status == 200
    assert "'hub.token' is not granted" in (await put(server.api, "ml.b", chain(TELL))).json["message"]
    assert (await server.api.post("/api/sessions", session("ml.a", work=chain()))).status == 409
    assert (await server.api.delete("/api/sessions/ml.a")).status == 409
    await server.api.apply(session("ml.c", work=chain()))
    assert "belongs to no YuktaSession" in (await put(server.api, "ml.c", chain())).json["message"]

    await server.restart()
    await server.leading()
    run = await server.api.finished(await server.api.started("ml.a", "work"))
    assert (await server.api.results("ml.a", run["executionId"]))[0]["length"] == len("very-secret")
    assert not any(b"very-secret" in file.read_bytes() for file in server.data_dir.parent.rglob("*") if file.is_file())

    await server.api.put("/api/managed-sessions/ml.a", {"version": "2"})
    assert "not granted" in (await server.api.finished(await server.api.started("ml.a", "work")))["error"]


async def test_a_retired_session_takes_no_starts_and_goes_with_its_last_run(serve, settings):
    server = await serve(settings)
    api = server.api
    await put(api, "ml.a", chain({"type": "WAIT_FOR_SIGNAL"}))
    run_id = await api.started("ml.a", "work")

    async def listed():
        return [(each["retiring"], each["parked"]) for each in (await api.get("/api/managed-sessions")).data]

    async def is_listed_as(*wanted):
        return await listed() == list(wanted)

    await eventually(lambda: is_listed_as((False, 1)))
    await api.delete("/api/managed-sessions/ml.a")
    await server.restart()
    assert "its YuktaSession has been removed" in (await api.start("ml.a", "work")).json["message"]
    assert await listed() == [(True, 1)]
    await api.post(f"/api/executions/{run_id}/signals/step1", {})
    assert (await api.finished(run_id))["status"] == "SUCCESS"
    await eventually(is_listed_as)
    assert (await api.get("/api/sessions")).data == []


async def test_own_limits_only_tighten_and_stored_bytes_count_together(serve, settings, ledger):
    api = (await serve(settings, nodes=ALL_NODES)).api
    await api.set_limits(
        maxConcurrentPerSession=1, sessions=[{"sessionId": "ml.*", "maxConcurrent": 3, "maxStoredBytes": "1Mi"}]
    )
    await put(api, "ml.a", chain(ledger.gate()), limits={"maxConcurrent": 1})
    await put(api, "ml.b", chain(ledger.gate()), limits={"maxConcurrent": 100})
    runs = [await api.started(name, "work") for name in ("ml.a", "ml.a", "ml.b", "ml.b", "ml.b")]
    assert sorted(visit.session_id for visit in await ledger.holding(3)) == ["ml.a", "ml.b", "ml.b"]
    assert "is 3 for the sessions 'ml.*' together" in (await api.run(runs[-1]))["waiting"]["message"]
    assert {
        (row["team"], row["cap"]) for row in (await api.get("/api/scheduler/usage")).data if not row["workflowId"]
    } == {("ml.*", 1), ("ml.*", 3)}

    large = [(await api.start(name, "work", "x" * 600_000)).status for name in ("ml.a", "ml.b", "ml.b")]
    assert large == [202, 202, 429]


def test_the_most_specific_exception_stands():
    written = [("*", 1), ("ml*", 2), ("ml.*", 3), ("ml.batch-*", 4), ("mlx", 5)]
    limits = Limits.model_validate({"sessions": [{"sessionId": name, "maxConcurrent": cap} for name, cap in written]})
    sessions = dict.fromkeys(("a", "mlx", "mly", "ml.own"), Member(None, None))
    sessions |= {
        "ml.a": Member("ml.*", None),
        "ml.batch-1": Member("ml.*", OwnLimits.model_validate({"maxConcurrent": 9})),
    }
    caps = {each.session_id: each.max_concurrent for each in spelled_out(limits, sessions).sessions}
    assert caps == {"a": 1, "mlx": 5, "mly": 2, "ml.own": 3, "team/ml.*": 3, "ml.a": 0, "ml.batch-1": 4}


@pytest.mark.parametrize("seed", range(5))
def test_a_team_is_scheduled_exactly_as_one_session_would_be(seed):
    rng, members = random.Random(seed), {f"{team}.{number}": f"{team}.*" for team in "ab" for number in range(3)}
    given = {
        "maxConcurrent": 5,
        "maxConcurrentPerSession": 3,
        "queueCapacityPerSession": 6,
        "priorityAging": f"{seed % 2}s",
    }
    limits = Limits.model_validate(given)
    in_teams = spelled_out(limits, {name: Member(team, None) for name, team in members.items()})
    real, model = Scheduler(in_teams, {name: f"team/{team}" for name, team in members.items()}), Scheduler(limits)
    pairs = {}
    for now_ms in range(0, 200_000, 100):
        if rng.random() < 0.55:
            name, priority = rng.choice([*members, "alone"]), rng.randrange(3)
            pair = [Ticket(str(now_ms), each, name, priority, now_ms) for each in (name, members.get(name, name))]
            outcomes = []
            for scheduler, ticket in zip((real, model), pair, strict=True):
                try:
                    outcomes.append(scheduler.offer(ticket, now_ms))
                    pairs[ticket.run_id] = pair
                except Refused as refusal:
                    outcomes.append(refusal.reason)
            assert outcomes[0] == outcomes[1]
        elif pairs:
            for scheduler, ticket in zip((real, model), pairs.pop(rng.choice(list(pairs))), strict=True):
                scheduler.leave(ticket, now_ms)
        started = [[each.run_id for each in iter(lambda it=it: it.next_to_start(now_ms), None)] for it in (real, model)]  # noqa: B023
        assert started[0] == started[1]


async def test_more_sessions_get_no_more_of_a_resource():
    weights = Weights()
    for number in range(20):
        weights.set_team(f"ml.{number}", "team/ml.*")
    resource = Resource("things", 90, weights)
    claims = [resource.claim(f"ml.{number % 20}") for number in range(200)]
    assert sum(claim.granted for claim in claims) == 80
    assert resource.claim("web").granted
    weights.set_team("ml.0", None)
    for claim in reversed(claims):
        claim.release()
    assert (resource.total, resource.held("ml.1")) == (1, 0)
