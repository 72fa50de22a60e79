"""Today's server on the stores that releases have left. When a test here fails, mend the server, never the store."""

import json

import pytest

from tests.store.versions.scene import AWKWARD, RESUMING, Scene, answer
from tests.support.server import eventually
from tests.support.tools import REPOSITORY
from yukta.contracts.statuses import Status
from yukta.contracts.times import format_time
from yukta.run.facts import Kind
from yukta.store.migrations import load_migrations

VERSIONS = {float(folder.name): folder for folder in (REPOSITORY / "tests/store/versions").glob("[0-9]*")}
LATER = sorted(VERSIONS)[1:]
REOPENED = "2020-01-01T00:05:00.000Z"
MINUTE_MS = 60_000
TEN_YEARS_MS = 3650 * 86_400_000
IN_FLIGHT = {"charge 4", "work heavy", "work paused", "work recovered", "work aborted"}
LINE = ["pay urgent", "mail urgent", "pay raised", "mail raised", "pay old", "mail old", "mail served"]

on_both_databases = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)


class Stored(Scene):
    def __init__(self, folder, database_url, version):
        super().__init__(folder, database_url)
        self.execute((VERSIONS[version] / f"{self.database}.sql").read_text(encoding="utf-8"))
        self.record = json.loads((VERSIONS[version] / f"{self.database}.json").read_text())
        self.runs = self.record["runs"]
        self.server = None

    async def open(self, serve, later_ms=0):
        """The server's clock stands still, so neither today's date nor a slow machine changes an answer."""
        now_ms = self.record["opensMs"] + later_ms
        if self.server:
            await self.server.kill()
        self.server = await serve(RESUMING, **self.server_options(frozen_ms=now_ms))
        self.api = self.server.api
        assert (await self.api.get("/api/whoami")).json["timestamp"] == format_time(now_ms)
        return self.api

    async def results(self, name):
        assert (await self.api.finished(self.runs[name]))["status"] == "SUCCESS"
        return await self.api.results("shop", self.runs[name])

    async def act(self, name, action):
        return (await self.api.post(f"/api/executions/{self.runs[name]}/{action}")).data

    def assert_effects(self, expected):
        """These and no others, once each; those that were in flight have the ids that they had."""
        before, now = dict(self.record["effects"]), dict(self.effects)
        assert sorted(name for name, _ in self.effects) == sorted(expected)
        assert {name for name in now if now[name] == before.get(name)} == IN_FLIGHT & now.keys()


@pytest.fixture(params=sorted(VERSIONS))
def stored(request, tmp_path, database_url):
    return Stored(tmp_path / "scene", database_url, request.param)


def as_recorded(today, recorded):
    """Today's answer without the fields that were added since, and with the recorded wording of explanations."""
    if isinstance(today, list) and isinstance(recorded, list) and len(today) == len(recorded):
        return list(map(as_recorded, today, recorded))
    if not (isinstance(today, dict) and isinstance(recorded, dict)):
        return today
    known = {name: as_recorded(today[name], value) for name, value in recorded.items() if name in today}
    if recorded.get("module") == "API_TRIGGER" and recorded["startTime"] == REOPENED:
        # The release ran a resumed run's trigger again, and showed that time in place of the real one.
        assert today["startTime"] <= today["endTime"] <= REOPENED
        known |= {"startTime": REOPENED, "endTime": REOPENED}
    known |= {"payload": today["payload"]} if "payload" in known else {}
    return known | ({"message": recorded["message"]} if "message" in known else {})


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_every_schema_version_has_its_store(database):
    assert sorted(set(map(int, VERSIONS))) == [migration.version for migration in load_migrations(database)]


def test_the_newest_store_has_every_status_and_kind_of_entry(tmp_path):
    stored = Stored(tmp_path, None, max(VERSIONS))
    of_nodes_alone = {Status.PENDING, Status.UPSTREAM_FAILED}
    assert set(stored.column("SELECT status FROM yukta_runs")) == set(Status) - of_nodes_alone
    rows = list(map(int, stored.column("SELECT kinds FROM yukta_journal")))
    assert [kind for kind in Kind if not any(kind & row for row in rows)] == []


@on_both_databases
async def test_every_answer_is_as_recorded_and_the_unfinished_runs_go_on(stored, serve):
    api = await stored.open(serve)
    for path, recorded in stored.record["answers"].items():

        async def matches(path=path, recorded=recorded):
            # As text, since 1, 1.0 and True are equal to Python.
            today = as_recorded(await answer(api, path), recorded)
            assert json.dumps(today, indent=1) == json.dumps(recorded, indent=1), path
            return True

        await eventually(matches, timeout_s=20)  # Resumed runs take a moment to get back to where they were.
    assert json.dumps(await stored.results("awkward")) == json.dumps([AWKWARD])
    assert await api.started("shop", "echo", AWKWARD, idempotency_key="order 'é' 17") == stored.runs["awkward"]
    assert (await api.start("shop", "line", {}, idempotency_key="urgent")).status == 422

    stored.end_stalls()
    batches = await stored.results("shipping")
    assert [[item["name"] for item in batch["items"]] for batch in batches] == [[1, 2], [3, 4], [5]]
    parcels = await stored.results("packing")
    assert [parcel["executionId"] for parcel in parcels] == [stored.runs["heavy"], stored.runs["light"]]
    await stored.act("paused", "resume")
    stored.runs["revived"] = (await stored.act("aborted", "recover"))["executionId"]
    assert (await api.post(f"/api/executions/{stored.runs['recovered']}/recover")).status == 409
    for name, payload_name in {"paused": "paused", "recovery": "recovered", "revived": "aborted"}.items():
        assert await stored.results(name) == [{"name": payload_name, "stalls": True}]

    assert (await api.delete("/api/scheduler/limits/override")).data
    for name, version in {"urgent": 2, "raised": 1, "old": 1}.items():
        assert await stored.results(name) == [{"name": name, "stalls": False, "version": version}]
    assert await stored.results("mended") == [{"name": "served", "stalls": False, "version": 1}]
    assert [name for name, _ in stored.effects[-len(LINE) :]] == LINE
    stored.assert_effects([*IN_FLIGHT, "charge 5", *LINE])


@on_both_databases
@pytest.mark.parametrize("stored", [1], indirect=True)
async def test_the_runs_of_the_first_release_are_found_by_their_keys_and_parents(stored, serve):
    api = await stored.open(serve)
    for query, names in [
        ({"concurrencyKey": "a"}, ["raised", "old"]),
        ({"concurrencyKey": "b", "sessionId": "shop"}, ["urgent"]),
        ({"idempotencyKey": "order 'é' 17"}, ["awkward"]),
        ({"parentExecutionId": stored.runs["packing"]}, ["light", "heavy"]),
    ]:
        found = (await api.get("/api/executions", params=query)).data
        assert [run["executionId"] for run in found] == [stored.runs[name] for name in names]


@on_both_databases
@pytest.mark.parametrize("stored", [1, *(pytest.param(v, marks=pytest.mark.long) for v in LATER)], indirect=True)
async def test_ten_years_later_what_had_a_term_has_lapsed_and_the_rest_goes_on(stored, serve):
    stored.end_stalls()
    api = await stored.open(serve, TEN_YEARS_MS)
    assert (await api.limits())["override"] is None
    for name in ("urgent", "raised", "old", "mended", "packing", "recovery"):
        assert await stored.results(name)
    assert (await api.finished(stored.runs["shipping"]))["status"] == "TIMED_OUT"
    assert (await api.run(stored.runs["paused"]))["controlState"] == "PAUSED"
    assert await api.started("shop", "echo", AWKWARD, idempotency_key="order 'é' 17") != stored.runs["awkward"]
    assert not {"charge 1", "charge 2", "charge 3", "work light", "pay served"} & dict(stored.effects).keys()

    old_logs = f"kinds = {Kind.LOG:d} AND written_at_ms < {stored.record['opensMs']}"
    due = f"SELECT run_id FROM yukta_journal WHERE {old_logs} OR run_id = '{stored.runs['swept']}'"
    await eventually(lambda: not stored.column(due), interval_s=0.2)
    assert json.dumps(await stored.results("awkward")) == json.dumps([AWKWARD])


@on_both_databases
@pytest.mark.parametrize("stored", LATER, indirect=True)
async def test_each_wait_ends_at_the_time_that_was_stored(stored, serve):
    runs = stored.runs

    async def parked_are(*names):
        listed = (await stored.api.get("/api/executions?parked=true")).data
        untimed = runs.keys() & {"asking", "undoing", "undoer", "pairing"}
        assert {run["executionId"] for run in listed} == {runs[name] for name in [*names, *untimed]}
        return True

    api = await stored.open(serve, 30 * MINUTE_MS)
    assert "deadline" in (await api.finished(runs["late"]))["error"]
    assert "nobody answers" in (await api.finished(runs["retrying"]))["error"]
    assert await eventually(lambda: api.results("shop", runs["gathering"]))
    not_yet_due = runs.keys() & {"debounced", "deferred"}
    await eventually(lambda: parked_are("sleeper", "dormant", "parent", "child", "gathering", *not_yet_due))
    (blocker,) = (await api.run(runs["excluded"]))["waiting"]["blockedBy"]
    assert (blocker["limit"], blocker["used"]) == ("workflows[].maxConcurrentPerKey", 1)
    for key_cap, starting in {1: [], 2: [runs["excluded"]]}.items():
        proposed = {"workflows": [{"sessionId": "shop", "workflowId": "nap", "maxConcurrentPerKey": key_cap}]}
        preview = (await api.post("/api/scheduler/limits/preview", proposed)).data
        assert preview["wouldStartNow"]["executionIds"] == starting

    api = await stored.open(serve, 60 * MINUTE_MS)
    assert await stored.results("sleeper") == [{"name": "sleeper", "stalls": False}]
    assert [child["executionId"] for child in await stored.results("parent")] == [runs["child"]]
    batches = await stored.results("gathering")
    assert [batch["items"] for batch in batches] == [[{"after": "0ms"}], [{"after": "1h"}]]
    await eventually(lambda: parked_are("dormant", "excluded"))
    await stored.act("dormant", "resume")
    assert await stored.results("dormant") == [{"name": "dormant", "stalls": False}]
    effects = [name for name, _ in stored.effects if name.startswith(("doze", "rise", "call"))]
    assert sorted(effects) == ["call retrying", "doze excluded", "rise dormant", "rise parent", "rise sleeper"]
    assert effects.index("rise sleeper") < effects.index("doze excluded")


@on_both_databases
@pytest.mark.parametrize("stored", LATER[1:], indirect=True)
async def test_signals_are_kept_and_undoing_goes_on(stored, serve):
    api, route = await stored.open(serve), "/api/sessions/shop/signals/ok"
    repeat = await api.post(route, {"key": "answered", "data": AWKWARD}, headers={"Idempotency-Key": "answered"})
    assert repeat.headers["Idempotency-Replayed"] == "true"
    for key in ("open", 7):
        assert (await api.post(route, {"key": key})).data["delivered"] == 1
    assert await stored.results("asking") == [{"key": "answered", "data": AWKWARD}, {"key": "open", "data": None}]
    undone = await api.finished(stored.runs["undoing"])
    assert (undone["status"], undone["compensation"]) == ("FAILURE", "DONE")
    stored.runs["taker"] = await api.started("shop", "ask", ["kept"])
    assert await stored.results("taker") == [{"key": "kept", "data": AWKWARD}]


@pytest.mark.parametrize("stored", LATER[2:], indirect=True)
async def test_deferred_runs_begin_when_they_are_due(stored, serve):
    api = await stored.open(serve, 120 * MINUTE_MS)
    assert await api.started("shop", "calm", {"doc": "a"}, idempotency_key="edit 2") == stored.runs["debounced"]
    assert await stored.results("debounced") == [{"doc": "a", "version": 2}]
    assert await stored.results("deferred") == [{"name": "deferred", "stalls": False}]


@pytest.mark.parametrize("stored", [1], indirect=True)
async def test_the_messages_of_a_releases_runs_are_shown(stored, serve):
    api, statuses = await stored.open(serve), set()
    for run in (await api.get("/api/executions")).data:
        route = f"/api/executions/{run['executionId']}"
        assert (await api.get(f"{route}/timeline")).data[0]["kind"] == "QUEUED"
        for task in run["tasks"] if run["endTime"] else ():
            found = (await api.get(f"{route}/nodes/{task['nodeId']}/messages")).data
            statuses |= {message["status"] for message in found}
            if task["status"] == "FAILURE":
                assert [each["error"] for each in found if each["error"]] == [task["metadata"]["error"]]
            elif task["status"] == "SUCCESS" and "UNKNOWN" not in {each["status"] for each in found}:
                assert len(found) == task["metadata"]["processed"]
    assert statuses >= {"SUCCESS", "FAILURE"}
    assert (await api.get(f"/api/executions/{stored.runs['awkward']}?payload=true")).data["payload"] == AWKWARD


@on_both_databases
@pytest.mark.parametrize("stored", [version for version in LATER if version >= 4], indirect=True)
async def test_a_join_has_kept_its_message_and_what_that_carries(stored, serve):
    await stored.open(serve)
    await stored.act("pairing", "signals/ask")
    payload = {"name": "pairing", "progress": 1}
    assert await stored.results("pairing") == [{"pair": {"note": payload, "ask": payload}, "first": "pairing"}]
