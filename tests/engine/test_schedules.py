"""Schedules in one term and across terms. The clock stands half past an hour when each test begins."""

import asyncio

import pytest

from tests.support.server import eventually
from tests.support.term import Valve, graph, ms, settle
from yukta.contracts import payloads
from yukta.contracts.errors import BadInput, Refused
from yukta.contracts.times import format_time
from yukta.control.schedules import KIND, MAX_PER_SESSION
from yukta.queries.schedules import schedule_view

HOUR = 3_600_000
ZERO = ms("2040-01-01T00:00Z")


def scheduled(*paths, nodes=None, **config):
    return graph(*paths or ["tick>out"], tick={"type": "SCHEDULE_TRIGGER", "config": config}, **nodes or {})


class Scene:
    def __init__(self, leader):
        self.leader = leader
        self.runs = {}
        """The hour of each run's tick, as committed."""
        commit = leader.store.commit

        async def watched(epoch, number, batch):
            await commit(epoch, number, batch)
            for row, payload in batch.runs:
                if payload is not None:
                    self.runs[row.id] = (ms(payloads.decode(payload)["scheduledTime"]) - ZERO) / HOUR

        leader.store.commit = watched
        self.set_clock(0.5)

    def set_clock(self, hours):
        self.leader.step_clock(ZERO + round(hours * HOUR) - self.leader.now_ms())

    @property
    def hours(self):
        return list(self.runs.values())

    @property
    def schedule(self):
        return self.leader.term.sessions.schedules.of_workflow("shop", "work", "tick")[0]

    @property
    def view(self):
        return schedule_view(self.schedule)

    async def reach(self, *times):
        for hours in times:
            self.set_clock(hours)
            await eventually(lambda: self.schedule.due_ms > self.leader.now_ms(), interval_s=0.002)
            await settle()
            await self.leader.committed()

    async def backfill(self, first, end):
        return await self.leader.term.ticks.backfill([self.schedule], ZERO + first * HOUR, ZERO + end * HOUR, "ada")

    async def pause(self, paused):
        await self.leader.term.sessions.schedules.set_paused("shop", "work", None, paused, "ada")


@pytest.fixture
def it(leader):
    return Scene(leader)


@pytest.mark.parametrize(
    ("config", "place", "cause"),
    [
        ({"cron": "61 * * * *"}, "cron", "bad minute"),
        ({"cron": "* * *"}, "cron", "five fields"),
        ({"cron": "@reboot"}, "cron", "@daily"),
        ({"cron": "0 0 30 2 *"}, "cron", "never fire"),
        ({"cron": "0 0 */20 2 MON#2"}, "cron", "never fires"),
        ({"cron": "@daily", "zone": "Europe/Londn"}, "zone", "Europe/London"),
        ({"cron": "@daily", "zone": "../../etc/passwd"}, "zone", "unknown time zone"),
        ({"cron": "@daily", "intervalMs": 1000}, "cron", "either"),
        ({}, "cron", "either"),
        ({"intervalMs": 999}, "intervalMs", "1000"),
        ({"cron": "@daily", "payload": {"scheduledTime": 1}}, "payload.scheduledTime", "sets it"),
    ],
)
async def test_a_wrong_schedule_is_refused_with_its_place(leader, config, place, cause):
    with pytest.raises(BadInput) as refusal:
        await leader.apply(scheduled(**config))
    [problem] = refusal.value.problems
    assert problem.field == f"workflows.work.nodes[tick].config.{place}" and cause in problem.message


async def test_each_tick_is_one_run_across_applying_takeovers_and_a_clock_that_goes_back(it, leader):
    await leader.apply(scheduled(cron="@hourly", payload={"n": 1}))
    await it.reach(1)
    [run_id] = it.runs
    assert (await leader.finished(run_id))["trigger"] == {"type": "SCHEDULE_TRIGGER", "nodeId": "tick"}
    assert await leader.results(run_id) == [{"scheduledTime": "2040-01-01T01:00:00.000Z", "n": 1}]
    await leader.apply(scheduled(cron="@hourly", payload={"n": 2}))
    await leader.take_over()
    assert not leader.term.sessions.get("shop").definition.loaded
    await it.reach(2, 0.4)
    await leader.apply(scheduled(cron="0,30 * * * *"))
    await it.reach(0.5, 1, 2, 2.5)
    assert it.hours == [1, 2, 2.5]


async def test_a_new_timetable_begins_at_once_and_has_no_past(it, leader):
    await leader.apply(scheduled(cron="0 1 * * *"))
    await it.reach(1, 3.5)
    await leader.apply(scheduled(cron="@hourly"))
    await it.reach(4)
    assert it.hours == [1, 4]


@pytest.mark.parametrize(
    ("catch_up", "back_at", "hours", "missed"),
    [
        ("NONE", 1.01, [1], False),
        (False, 3.5, [], True),
        (True, 3.5, [3], True),
        ("LAST", 3.01, [2, 3], True),
        ("ALL", 3.5, [1, 2, 3], False),
        pytest.param("ALL", 5000.5, list(range(4001, 5001)), True, marks=pytest.mark.long),
    ],
)
async def test_missed_ticks_are_caught_up_or_recorded(it, leader, catch_up, back_at, hours, missed):
    await leader.apply(scheduled(cron="@hourly", catchUp=catch_up))
    await leader.crash()
    it.set_clock(back_at)
    await leader.lead()
    await it.reach(back_at)
    assert it.hours == hours
    assert leader.metric("yukta_ticks_total", outcome="MISSED") == missed
    if len(hours) < 10:
        oldest = it.view["last"][-1]
        assert (oldest["scheduledTime"], oldest["outcome"] == "MISSED") == (format_time(ZERO + HOUR), missed)


async def test_jitter_delays_the_run_and_not_its_scheduled_time(it, leader):
    await leader.apply(scheduled(cron="@hourly", jitter="30m"))
    first, second, _ = map(ms, it.view["next"])
    assert ZERO + 1.05 * HOUR < first < ZERO + 1.5 * HOUR and second - first == HOUR
    await it.reach(1.01)
    assert it.hours == []
    await it.reach((first - ZERO) / HOUR)
    assert it.hours == [1]


@pytest.mark.parametrize(
    ("overlap", "ends", "at_work"),
    [
        ("ALLOW", ["SUCCESS"] * 2, 2),
        ("QUEUE", ["SUCCESS"] * 2, 1),
        ("SKIP", ["SUCCESS"], 1),
        ("REPLACE", ["CANCELLED", "SUCCESS"], 2),
    ],
)
async def test_overlap(it, leader, overlap, ends, at_work):
    valve = Valve()
    await leader.apply(scheduled("tick>a>out", nodes={"a": leader.step(valve.step)}, intervalMs=HOUR, overlap=overlap))
    await it.reach(1)
    await valve.reached(1)
    await it.reach(2)
    await valve.reached(at_work)
    assert it.view["last"][0]["outcome"] == ("SKIPPED" if overlap == "SKIP" else "STARTED")
    valve.allow(9)
    assert [(await leader.finished(run_id))["status"] for run_id in list(it.runs)] == ends
    assert await it.backfill(-2, 0) == (2, 0)
    assert [(await leader.finished(run_id))["status"] for run_id in list(it.runs)[-2:]] == ["SUCCESS"] * 2


async def test_a_refused_tick_is_recorded_and_a_backfill_runs_only_what_has_not_run(it, leader):
    await leader.apply(scheduled(cron="@hourly"))
    await leader.set_limits(maxStartsPerMinute=2)
    await it.reach(1)
    it.set_clock(1.999)
    with pytest.raises(Refused, match="has started 2 and stopped at 2039-12-31T23:00"):
        await it.backfill(-3, 9)
    await it.reach(2)
    assert leader.metric("yukta_session_ticks_refused_total", session="shop") == 1
    assert leader.metric("yukta_session_rejected_total", session="shop", reason="rate_limit") == 2
    await leader.take_over()
    await it.reach(3)
    refused = it.view["lastRefused"]
    assert (refused["scheduledTime"], refused["reason"]) == (format_time(ZERO + 2 * HOUR), "rate_limit")
    await leader.set_limits()
    answers = await asyncio.gather(it.backfill(-3, 9), it.backfill(-3, 9))
    assert sum(started for started, _ in answers) == 3 and sorted(it.hours) == list(range(-3, 4))
    with pytest.raises(BadInput, match="more than 1000 ticks"):
        await it.backfill(-2000, 0)


async def test_a_pause_outlasts_applying_and_a_takeover_and_a_drain_only_delays(it, leader):
    await leader.apply(scheduled(cron="@hourly", catchUp="ALL"))
    await it.pause(True)
    await leader.apply(scheduled(cron="@hourly", catchUp="ALL", payload={"n": 2}))
    await leader.take_over()
    await it.reach(1, 2.5)
    assert (it.view["next"], leader.metric("yukta_schedules_paused")) == ([], 1)
    await it.pause(False)
    assert it.view["last"][0]["reason"] == "paused"
    await leader.term.drain.set(True, "ada")
    it.set_clock(4.5)
    await settle()
    assert it.schedule.next_ms == ZERO + 3 * HOUR
    await leader.term.drain.set(False, "ada")
    await it.reach(4.5)
    assert it.hours == [3, 4]


async def test_schedules_are_bounded_and_go_with_their_node_and_their_session(it, leader):
    await leader.apply(scheduled(cron="@hourly"), other=scheduled(cron="@hourly"))
    with pytest.raises(BadInput, match="may have 1000 schedules"):
        trigger = {"type": "SCHEDULE_TRIGGER", "config": {"cron": "@daily"}}
        wide = graph(*(f"t{n}>out" for n in range(50)), **{f"t{n}": trigger for n in range(50)})
        await leader.apply(wide, **{f"w{n}": wide for n in range(MAX_PER_SESSION // 50)})
    assert leader.metric("yukta_schedules") == 2
    await leader.apply(scheduled(cron="@hourly"))
    await it.reach(1)
    [run_id] = it.runs
    await leader.finished(run_id)
    await leader.term.sessions.delete("shop", "ada")
    assert (list(await leader.store.documents(KIND, 9)), leader.metric("yukta_schedules")) == ([], 0)
