"""The preview's replay, against cases worked out on paper."""

import gc
from itertools import islice

from yukta.admission.arrivals import Arrival, RecentArrivals
from yukta.admission.preview import MAX_SESSIONS, Preview
from yukta.admission.ticket import Ticket
from yukta.contracts.limits import Limits


def ran(at, duration, session="a", **more):
    return Arrival(at, "", session, "w", started_at_ms=at, ended_at_ms=at + duration, **more)


def waiting(at, session="a", **more):
    return Arrival(at, "", session, "w", **more)


def prepared(arrivals, since=0, now=100_000):
    preview = Preview(since, now)
    preview.arrivals += [arrival._replace(run_id=f"r{number}") for number, arrival in enumerate(arrivals)]
    return preview


def forecast(arrivals, since=0, now=100_000, **proposed):
    steps = prepared(arrivals, since, now).forecast(Limits(), Limits.model_validate(proposed))
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def waits(arrivals, **options):
    return list(forecast(arrivals, **options).proposed.overall.waits_ms)


def workflow(**fields):
    return [{"sessionId": "a", "workflowId": "w", **fields}]


def test_a_cap_turns_overlap_into_waits_and_refusals():
    result = forecast([ran(at, 100) for at in (0, 10, 20, 30)], maxConcurrent=1, queueCapacity=2)
    before, after = result.current.overall, result.proposed.overall
    assert (before.peak_running, before.p95_ms, before.refusals) == (4, 0, {})
    assert (after.peak_running, after.p50_ms, after.p95_ms, after.refusals) == (1, 90, 180, {"queue_full": 1})


def test_a_timeout_frees_the_slot_but_does_not_count_a_pause():
    arrivals = [ran(0, 1000, paused_ms=300), ran(0, 50)]
    after = forecast(arrivals, maxConcurrent=1, timeout="200ms").proposed.overall
    assert (list(after.waits_ms), after.timed_out) == ([0, 500], 1)


def test_waiters_expire_and_a_hold_keeps_the_rest():
    arrivals = [ran(0, 100), ran(0, 100), ran(60, 100), ran(60, 100, "b")]
    held = [{"sessionId": "b", "hold": True}]
    after = forecast(arrivals, maxConcurrent=1, workflows=workflow(queueTimeout="50ms"), sessions=held).proposed
    assert (list(after.sessions["a"].waits_ms), after.sessions["a"].refusals) == ([0, 40], {"queue_timeout": 1})
    assert (after.sessions["b"].never_started, after.sessions["b"].p95_ms) == (1, None)


def test_the_rate_window_slides_and_counts_starts_before_the_replay():
    arrivals = [ran(at, 1) for at in (0, 1000, 2000, 60_000, 60_500)]
    after = forecast(arrivals, since=500, maxStartsPerMinute=2).proposed.overall
    assert (len(after.waits_ms), after.refusals) == (2, {"rate_limit": 2})


def test_keys_and_priorities_decide_who_waits():
    keyed = [ran(0, 100, concurrency_key=key) for key in ("x", "y", None, "x")]
    assert waits(keyed, workflows=workflow(maxConcurrentPerKey=1)) == [0, 0, 0, 100]
    assert waits([ran(0, 100), ran(10, 100), ran(20, 5, priority=1)], maxConcurrent=1) == [0, 80, 95]


def test_refused_starts_borrow_their_workflows_durations_in_turn():
    refused = [waiting(1000, ended_at_ms=1000, refused=True)] * 4
    arrivals = [ran(0, 10), ran(100, 30), ran(200, 500, "b"), *refused]
    assert waits(arrivals, maxConcurrent=1) == [0, 0, 0, 0, 10, 40, 50]
    assert forecast(arrivals).assumed_durations == 4


def test_a_cancelled_waiter_leaves_when_it_did():
    arrivals = [ran(0, 100), waiting(10, ended_at_ms=20, cancelled=True), ran(30, 100)]
    assert waits(arrivals, maxConcurrent=1, queueCapacity=1) == [0, 70]


def test_the_window_opens_on_what_ran_and_waited_then():
    arrivals = [ran(0, 10), ran(0, 300), waiting(50, started_at_ms=300, ended_at_ms=400), ran(200, 10)]
    assert waits(arrivals, since=100, maxConcurrent=1) == [250, 200]
    assert forecast(arrivals, since=100).arrivals == 1


def test_what_would_start_or_expire_now():
    arrivals = [waiting(0, started_at_ms=0), waiting(1), waiting(900), waiting(901), waiting(902, "b")]
    result = forecast(arrivals, now=1000, maxConcurrent=3, queueTimeout="500ms")
    assert (result.expiring_now.run_ids, result.starting_now.run_ids) == (["r1"], ["r4", "r2"])


def test_many_waits_give_exact_percentiles_and_a_bounded_list_of_sessions():
    arrivals = [ran(0, 1, f"s{number % 150}") for number in range(10_000)]
    result = forecast(arrivals, maxConcurrent=1, sessions=[{"sessionId": "s149"}])
    assert (result.proposed.overall.p50_ms, result.proposed.overall.p95_ms) == (4999, 9499)
    assert (result.sessions, len(result.proposed.sessions)) == (150, MAX_SESSIONS)
    assert "s149" in result.current.sessions


def test_a_preview_stopped_at_any_step_is_freed_without_the_collector():
    def tickets():
        return sum(type(thing) is Ticket for thing in gc.get_objects(0))

    arrivals = [waiting(0, started_at_ms=0), *(waiting(at, f"s{at % 2}") for at in range(6))]
    limits = Limits.model_validate({"maxConcurrent": 2})
    gc.collect()
    gc.disable()
    try:
        for stop_at in range(len(list(prepared(arrivals).forecast(limits, limits)))):
            preview = prepared(arrivals)
            list(islice(preview.forecast(limits, limits), stop_at))
            list(preview.discard())
            assert tickets() == 0, stop_at
    finally:
        gc.enable()


def test_a_full_record_says_since_when_it_is_complete():
    recent = RecentArrivals(5, capacity=3)
    recent.closed.extend([ran(10, 10), ran(10, 20)])
    assert recent.complete_since_ms == 5
    recent.closed.extend([ran(10, 30), ran(10, 40)])
    assert (recent.complete_since_ms, len(recent.closed)) == (31, 3)
