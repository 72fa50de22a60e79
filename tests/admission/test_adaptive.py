"""The adaptive limit against simulated services, and against the ways in which such controllers are known to fail."""

from statistics import mean

import pytest

from tests.support.seeds import seeds
from tests.support.throttled import Traffic
from yukta.admission.throttles.adaptive import FIRST_LIMIT, Call, Control, adjusted

seeded = pytest.mark.parametrize("seed", seeds(1, 5))


def steady(chance):
    return chance.uniform(80, 120)


def mixed(chance):
    return chance.uniform(800, 1200) if chance.random() < 0.1 else chance.uniform(20, 60)


def hard_limit(capacity, latency=steady):
    return lambda now_s, serving, chance: (2, "refused") if serving >= capacity(now_s) else (latency(chance), "ok")


def queue(capacity, timeout_ms=10**9):
    def service(now_s, serving, chance):
        latency_ms = steady(chance) * max((serving + 1) / capacity(now_s), 1)
        return (latency_ms, "ok") if latency_ms < timeout_ms else (timeout_ms, "timeout")

    return service


def phases(*capacities, each_s=60):
    return lambda now_s: capacities[int(now_s // each_s)]


@seeded
def test_it_follows_a_hard_limit_that_falls_and_rises(seed):
    traffic = Traffic(hard_limit(phases(20, 5, 40)), seed).run(180)
    for since_s, capacity in [(0, 20), (60, 5), (120, 40)]:
        assert traffic.served(since_s + 25, since_s + 60) >= 0.8 * capacity
        assert traffic.failed_share(since_s, since_s + 60) < 0.02


@seeded
def test_it_keeps_a_queue_busy_and_short(seed):
    traffic = Traffic(queue(phases(20, 10, 20)), seed).run(180)
    for since_s, capacity in [(0, 20), (60, 10), (120, 20)]:
        calls = traffic.between(since_s + 30, since_s + 60)
        assert len(calls) / 30 >= 0.85 * capacity * 10
        assert mean(call.latency_ms for call in calls) < 200


@seeded
def test_a_service_that_is_slow_at_any_load_gets_the_whole_limit(seed):
    traffic = Traffic(lambda now_s, serving, chance: (20 * steady(chance), "ok"), seed, most=50).run(120)
    assert set(traffic.limits(90, 120)) == {50}


@seeded
def test_a_service_that_turns_slow_at_any_load_gets_its_limit_back(seed):
    traffic = Traffic(lambda now_s, _, chance: (steady(chance) * (1 if now_s < 20 else 4), "ok"), seed, most=50).run(80)
    assert min(traffic.limits(20, 80)) >= 20
    assert set(traffic.limits(60, 80)) == {50}


@seeded
def test_calls_of_mixed_lengths_are_not_taken_for_overload(seed):
    traffic = Traffic(hard_limit(lambda now_s: 30, mixed), seed).run(120)
    assert traffic.served(40, 120) >= 0.8 * 30
    assert traffic.failed_share(0, 120) < 0.02


@seeded
def test_the_limit_does_not_creep_up_while_it_is_not_in_use(seed):
    traffic = Traffic(hard_limit(lambda now_s: 1000), seed, callers=lambda now_s: 3).run(120)
    assert set(traffic.limits(0, 120)) == {FIRST_LIMIT}


@seeded
def test_steady_timeouts_do_not_become_the_baseline(seed):
    traffic = Traffic(queue(phases(40, 5, 5), timeout_ms=300), seed).run(180)
    assert max(traffic.limits(90, 180)) <= 16
    assert traffic.failed_share(90, 180) < 0.02


def test_one_burst_of_failures_takes_at_most_half():
    control = Control(100)
    for in_flight in range(100, 0, -1):
        control = adjusted(control, Call(1000, 1100 - in_flight, in_flight, overloaded=True), 200)
    assert control.limit == 50


@seeded
@pytest.mark.parametrize("failure", [(2, "refused"), (1000, "timeout")])
def test_it_recovers_after_an_outage(seed, failure):
    def service(now_s, serving, chance):
        return failure if 30 <= now_s < 90 else hard_limit(lambda now_s: 20)(now_s, serving, chance)

    traffic = Traffic(service, seed).run(180)
    assert min(traffic.limits(30, 90)) <= 2
    assert traffic.served(150, 180) >= 0.8 * 20


def test_a_lower_maximum_holds_at_once():
    assert adjusted(Control(100), Call(0, 10, 1, overloaded=False), 7).limit == 7
