"""The expected times are worked out by hand from each zone's published changes of 2025."""

import random
from datetime import UTC, datetime
from itertools import islice

import pytest

from tests.support.term import ms
from yukta.contracts.schedules import TickOutcome
from yukta.contracts.times import NEVER_MS
from yukta.control.schedule import Schedule
from yukta.workflow.timetable import Timetable, steady_delay_ms

NEW_YORK, LONDON, LORD_HOWE, SANTIAGO = "America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago"

CHANGES = [
    # 9 March at 07:00 UTC, 02:00 becomes 03:00. 2 November at 06:00 UTC, 02:00 becomes 01:00.
    (NEW_YORK, "30 2 * * *", "03-08T07:30 03-09T07:00 03-10T06:30"),
    (NEW_YORK, "0 30 2 * * *", "03-08T07:30 03-09T07:00 03-10T06:30"),
    (NEW_YORK, "*/20 2,3 * * *", "03-08T08:40 03-09T07:00 03-09T07:20 03-09T07:40 03-10T06:00"),
    (NEW_YORK, "30 * * * *", "03-09T05:30 03-09T06:30 03-09T07:30 03-09T08:30"),
    (NEW_YORK, "30 1 * * *", "11-01T05:30 11-02T05:30 11-03T06:30"),
    (NEW_YORK, "0 30 1 * * *", "11-01T05:30 11-02T05:30 11-03T06:30"),
    (NEW_YORK, "@hourly", "11-02T04:00 11-02T05:00 11-02T06:00 11-02T07:00"),
    (NEW_YORK, "*/30 0-23 * * *", "11-02T05:00 11-02T05:30 11-02T06:00 11-02T06:30 11-02T07:00"),
    # 30 March at 01:00 UTC, 01:00 becomes 02:00. 26 October at 01:00 UTC, 02:00 becomes 01:00.
    (LONDON, "15 1 * * *", "03-29T01:15 03-30T01:00 03-31T00:15"),
    (LONDON, "15 1 * * *", "10-25T00:15 10-26T00:15 10-27T01:15"),
    (LONDON, "15 * * * *", "10-25T23:15 10-26T00:15 10-26T01:15 10-26T02:15"),
    # 5 April at 15:00 UTC, 02:00 (+11) becomes 01:30. 4 October at 15:30 UTC, 02:00 (+10:30) becomes 02:30.
    (LORD_HOWE, "45 1 * * *", "04-04T14:45 04-05T14:45 04-06T15:15"),
    (LORD_HOWE, "45 * * * *", "04-05T13:45 04-05T14:45 04-05T15:15 04-05T16:15"),
    (LORD_HOWE, "@hourly", "04-05T14:00 04-05T15:30 04-05T16:30"),
    (LORD_HOWE, "15 2 * * *", "10-03T15:45 10-04T15:30 10-05T15:15"),
    (LORD_HOWE, "0 9 * * *", "10-03T22:30 10-04T22:00 10-05T22:00"),
    # 6 April at 03:00 UTC, midnight (-3) becomes 23:00. 7 September at 04:00 UTC, midnight (-4) becomes 01:00.
    (SANTIAGO, "30 23 * * *", "04-05T02:30 04-06T02:30 04-07T03:30"),
    (SANTIAGO, "@daily", "04-05T03:00 04-06T04:00 04-07T04:00"),
    (SANTIAGO, "30 * * * SAT", "04-06T01:30 04-06T02:30 04-06T03:30 04-12T04:30"),
    (SANTIAGO, "@daily", "09-06T04:00 09-07T04:00 09-08T03:00"),
    (SANTIAGO, "30 0 * * SUN", "08-31T04:30 09-07T04:00 09-14T03:30"),
]


@pytest.mark.parametrize(("zone", "cron", "times"), CHANGES)
def test_a_clock_change_loses_no_time_of_day_and_repeats_none(zone, cron, times):
    timetable, ticks = Timetable(cron, None, zone), [ms(f"2025-{time}Z") for time in times.split()]
    assert list(timetable.between(ticks[0], ticks[-1] + 1)) == ticks
    for now_ms in range(ticks[0], ticks[-1], max(300_000, (ticks[-1] - ticks[0]) // 600)):
        assert timetable.after(now_ms) == min(tick for tick in ticks if tick > now_ms)
        for count in (1, 2):
            assert timetable.latest(count, ticks[0], now_ms) == [tick for tick in ticks if tick < now_ms][-count:]


def test_an_interval_counts_from_1970_and_a_leap_day_is_found():
    assert list(Timetable(None, 7000).between(7000, 28_000)) == [7000, 14_000, 21_000]
    assert Timetable(None, 7000).latest(2, 0, 28_000) == [14_000, 21_000]
    leap_days = islice(Timetable("0 0 29 2 *", None).between(ms("2093-01-01T00:00Z"), NEVER_MS), 2)
    assert [datetime.fromtimestamp(tick / 1000, UTC).year for tick in leap_days] == [2096, 2104]


def test_jitter_is_steady_and_spreads_schedules_evenly():
    delays = [steady_delay_ms(f"s{number}", 60_000) for number in range(1000)]
    assert delays == [steady_delay_ms(f"s{number}", 60_000) for number in range(1000)]
    assert all(60 < sum(delay // 6000 == tenth for delay in delays) < 140 for tenth in range(10))
    assert steady_delay_ms("s", 0) == 0


def test_a_schedule_knows_which_ticks_have_run_in_any_order_and_within_a_bound():
    schedule, ticks, done = Schedule("s", "w", "n", Timetable(None, 1000)), range(0, 60_000, 1000), set()
    for tick_ms in random.Random(1).sample(ticks, len(ticks)):
        schedule.record(tick_ms, TickOutcome.STARTED, backfill=True)
        done.add(tick_ms)
        assert set(filter(Schedule.decode(schedule.encode()).has_run, ticks)) == done
    assert schedule.spans == [0, 60_000]
    for tick_ms in range(100_000, 500_000, 2000):
        schedule.record(tick_ms, TickOutcome.STARTED)
    assert (len(schedule.spans), schedule.known_from_ms, len(schedule.last)) == (400, 60_000, 10)
