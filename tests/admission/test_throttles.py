"""Which attempts a throttle lets begin, and in what order."""

import random
from collections import Counter

import pytest

from tests.support.throttled import Bench
from yukta.admission.throttles.explanation import throttle_blockers
from yukta.admission.throttles.permit import Permit
from yukta.contracts.limits import Demand

ONE = {"name": "api", "maxConcurrent": 1}


def drain(bench):
    """Ends each attempt as it begins, and gives them in that order."""
    for permit in bench.granted:
        bench.end(permit)
    return bench.granted


def why(bench, permit, visible=None):
    return throttle_blockers(bench.throttles, permit.demands, visible, bench.now_ms)


def test_waiters_go_by_priority_and_then_by_age():
    bench = Bench(ONE)
    first, old, young, urgent = bench.ask("api"), bench.ask("api"), bench.ask("api"), bench.ask("api", priority=5)
    assert drain(bench) == [first, urgent, old, young]


def test_sessions_share_what_is_in_flight_by_weight():
    bench = Bench({"name": "api", "maxConcurrent": 8, "hold": True}, sessions=[{"sessionId": "big", "weight": 3}])
    for session in ["small"] * 20 + ["big"] * 20:
        bench.ask("api", session=session)
    begun = bench.define({"name": "api", "maxConcurrent": 8}, sessions=[{"sessionId": "big", "weight": 3}])
    assert Counter(permit.session_id for permit in begun) == {"big": 6, "small": 2}


def test_a_run_with_many_messages_does_not_starve_one_with_a_single_message():
    bench = Bench(ONE)
    for _ in range(1000):
        bench.ask("api", run="wide")
    single = bench.ask("api")
    assert drain(bench).index(single) == 2


def test_large_units_are_not_starved_by_small_ones():
    bench = Bench({"name": "llm", "maxUnitsPerMinute": 100})
    bench.end(bench.ask(("llm", None, 30)))
    large, small = bench.ask(("llm", None, 100)), bench.ask(("llm", None, 1))
    assert bench.wait(59_000) == []
    assert bench.wait(2000) == [large]
    assert not small.granted


@pytest.mark.parametrize(
    ("throttle", "cause"),
    [
        ({"maxUnitsPerMinute": 10}, "this attempt needs 11 units of throttle 'llm', whose maxUnitsPerMinute is 10"),
        ({"sessions": ["ml"]}, "throttle 'llm' does not list session 'shop' in its sessions"),
    ],
)
def test_what_can_never_be_granted_is_refused_at_once_or_when_the_limits_change(throttle, cause):
    bench = Bench({"name": "llm", "hold": True})
    waiting = bench.ask(("llm", None, 11))
    bench.define({"name": "llm", **throttle})
    assert [waiting.refusal, bench.ask(("llm", None, 11)).refusal] == [cause, cause]
    assert (bench.throttles.by_name["llm"].waiting, bench.granted) == (0, [])


def test_keys_have_limits_of_their_own_and_cost_nothing_once_idle():
    bench = Bench({**ONE, "perKey": True, "maxPerSecond": 5})
    permits = [bench.ask(("api", key)) for key in "aab"]
    assert [permit.granted for permit in permits] == [True, False, True]
    drain(bench)
    bench.wait(1100)
    assert bench.throttles.by_name["api"].gates == {}


def test_turning_per_key_off_counts_what_is_in_flight():
    bench = Bench({"name": "api", "maxConcurrent": 2, "perKey": True})
    a, b = bench.ask(("api", "a")), bench.ask(("api", "b"))
    bench.define({"name": "api", "maxConcurrent": 2})
    c = bench.ask(("api", "c"))
    assert (b.granted, c.granted, bench.end(a)) == (True, False, [c])


def test_a_name_that_is_not_defined_limits_nothing_but_is_counted_once_it_is():
    bench = Bench()
    early = [bench.ask("api") for _ in range(3)]
    bench.define({"name": "api", "maxConcurrent": 3})
    late = bench.ask("api")
    assert (late.granted, bench.end(early[0])) == (False, [late])
    bench.define()
    drain(bench)
    assert bench.throttles.by_name == {}


def test_an_attempt_that_waits_for_one_throttle_holds_no_other():
    bench = Bench({"name": "a", "maxConcurrent": 1}, {"name": "b", "hold": True})
    both, single = bench.ask("a", "b"), bench.ask("a")
    assert (both.granted, single.granted) == (False, True)


def test_an_attempt_with_two_throttles_is_not_starved_when_both_are_always_busy():
    bench = Bench({"name": "a", "maxConcurrent": 1}, {"name": "b", "maxConcurrent": 1})
    for name in "ab" * 3:
        bench.ask(name)
    both = bench.ask("a", "b")
    for name in "ab" * 10:
        bench.wait(100)
        for permit in [each for each in bench.granted if each.granted and each.demands[0].name == name]:
            if permit is not both:
                bench.end(permit)
                bench.ask(name)
    assert both.granted


def test_a_push_back_pauses_its_key_and_the_attempt_keeps_its_place():
    bench = Bench({**ONE, "perKey": True})
    pushed, behind = bench.ask(("api", "a")), bench.ask(("api", "a"))
    bench.throttles.pause(pushed, pushed.began_ms, 2000, bench.now_ms)
    bench.end(pushed)
    bench.throttles.ask(pushed)
    assert bench.ask(("api", "b")).granted
    assert "was pushed back, and is paused until" in str(why(bench, behind)[0].bound)
    assert (bench.wait(1999), bench.wait(1)) == ([], [pushed])


def test_without_retry_after_the_pause_doubles_but_not_within_one_burst():
    bench, pauses = Bench({"name": "api"}), []
    for _ in range(3):
        bench.wait(1)
        for permit in [bench.ask("api") for _ in range(5)]:
            bench.throttles.pause(permit, permit.began_ms, 0, bench.now_ms)
            bench.end(permit)
        pauses.append(bench.throttles.by_name["api"].gates[None].paused_until_ms - bench.now_ms)
        bench.wait(pauses[-1])
    assert pauses == [250, 500, 1000]


def test_a_waiter_is_told_the_use_the_maximum_and_the_holders_that_it_may_see():
    bench = Bench({"name": "api", "maxConcurrent": 2})
    mine, _ = bench.ask("api"), bench.ask("api", session="other")
    [blocker] = why(bench, bench.ask("api"), visible={"shop"})
    assert str(blocker.bound) == "throttle 'api' has 2 in flight, and its maxConcurrent is 2"
    assert (blocker.bound.name, blocker.holders) == ("api", [mine])


def test_the_next_leader_goes_on_with_the_windows_the_pause_and_the_adaptive_limit():
    limits = {"name": "api", "maxPerMinute": 3, "maxConcurrent": 50, "adaptive": True}
    old = Bench(limits)
    for permit in [old.ask("api") for _ in range(3)]:
        old.throttles.report(permit, permit.began_ms, True, old.now_ms)
        old.throttles.pause(permit, permit.began_ms, 5000, old.now_ms)
    gate, new = old.throttles.by_name["api"].gates[None], Bench(limits)
    new.throttles.gate("api", None).restore(gate.stored(old.now_ms), new.now_ms)
    waiter = new.ask("api")
    assert new.throttles.by_name["api"].gates[None].limit == gate.limit == 2
    assert "paused" in str(why(new, waiter)[0].bound)
    assert (new.wait(60_000), new.wait(500)) == ([], [waiter])


@pytest.mark.parametrize("seed", range(30))
def test_random_traffic_passes_no_limit_and_leaves_nothing_behind(seed):
    chance = random.Random(seed)
    defined = {
        name: {
            "name": name,
            "maxConcurrent": chance.choice([0, 1, 3]),
            "maxPerSecond": chance.choice([0, 2, 20]),
            "maxUnitsPerMinute": chance.choice([0, 200]),
            "perKey": chance.random() < 0.4,
        }
        for name in "abc"
    }
    bench, asked, begun, seen = Bench(*defined.values()), [], [], 0

    def scopes(permit):
        return {(each.name, each.key if defined[each.name]["perKey"] else None): each.units for each in permit.demands}

    def check():
        nonlocal seen
        for permit in bench.granted[seen:]:
            begun.append((permit.began_ms, scopes(permit)))
            for scope in scopes(permit):
                limits, uses = defined[scope[0]], [(permit.began_ms - ms, of[scope]) for ms, of in begun if scope in of]
                assert sum(each.granted and scope in scopes(each) for each in asked) <= (limits["maxConcurrent"] or 999)
                assert sum(age_ms <= 1000 for age_ms, _ in uses) <= (limits["maxPerSecond"] or 999)
                assert sum(units for age_ms, units in uses if age_ms <= 60_000) <= (limits["maxUnitsPerMinute"] or 9999)
        seen = len(bench.granted)

    left = set()
    for _ in range(300):
        if (roll := chance.random()) < 0.45 or not asked:
            names = chance.sample("abc", chance.randint(1, 3))
            demands = [(name, chance.choice("xy"), chance.randint(0, 20)) for name in names]
            who = {"session": chance.choice("st"), "run": chance.choice([None, "wide"])}
            asked.append(bench.ask(*demands, **who, priority=chance.randint(0, 1)))
        elif roll < 0.85:
            permit = chance.choice([each for each in asked if each.granted or roll > 0.8] or asked)
            left.add(permit)
            bench.end(permit)
        else:
            bench.wait(chance.choice([10, 400, 5000]))
        check()
    for _ in range(5000):
        if not (holders := [each for each in asked if each.granted]) and left.issuperset(asked):
            break
        left.update(holders[:1])
        bench.end(holders[0]) if holders else bench.wait(1000)
        check()
    assert left.issuperset(asked), "some were never granted"
    bench.wait(61_000)
    assert [(each.gates, each.in_flight, each.waiting) for each in bench.throttles.by_name.values()] == [({}, 0, 0)] * 3


@pytest.mark.parametrize(("then", "free_after_ms"), [(None, 6500), ("begin", 5000), ("leave", 5000)])
def test_an_attempt_that_is_stored_as_not_yet_begun_counts_from_the_takeover(then, free_after_ms):
    limits = {"name": "api", "maxPerSecond": 1}
    old, new = Bench(limits), Bench(limits)
    old.throttles.ask(permit := Permit("run", "shop", "work", 0, old.now_ms, family_id="run", demands=[Demand("api")]))
    assert old.throttles.next_decided(old.now_ms).granted
    [gate] = old.throttles.unstored
    stored = gate.stored(old.now_ms)
    old.throttles.unstored.clear()
    if then:
        getattr(old.throttles, then)(permit, old.now_ms + 2000)
        [stored] = [gate.stored(old.now_ms + 2000) for gate in old.throttles.unstored]

    new.now_ms += 5000
    new.throttles.gate("api", None).restore(stored, new.now_ms)
    waiter = new.ask("api")
    new.wait(2000)
    assert waiter.began_ms - old.now_ms == free_after_ms
