from hypothesis import given, settings
from hypothesis import strategies as st

from yukta_operator.autoscaling import Load, Policy, decide, fewest_sparing

IDLE = Load()


def counts(loads, replicas=0, **fields):
    """The pool's size after each of `loads`, which come a second apart."""
    policy = Policy.model_validate({"capacity": 4, "maxReplicas": 5, "scaleDownDelay": "3s"} | fields)
    peaks, seen = (), []
    for second, load in enumerate(loads):
        decision = decide(policy, replicas, load, peaks, second)
        replicas, peaks = decision.replicas, decision.peaks
        assert len(peaks) <= policy.max_replicas + 1
        seen.append(replicas)
    return seen


def test_it_grows_at_once_with_running_and_waiting_attempts_up_to_the_maximum():
    assert counts([IDLE, Load(backlog=1), Load(busy=4), Load(busy=4, backlog=1), Load(backlog=999)]) == [0, 1, 1, 2, 5]


def test_each_worker_goes_one_delay_after_it_was_last_needed():
    assert counts([Load(busy=12), Load(busy=4), IDLE, IDLE, IDLE]) == [3, 3, 3, 1, 0]
    assert counts([Load(busy=12), IDLE], scaleDownDelay=0) == [3, 0]


def test_a_restarted_operator_waits_the_whole_delay():
    assert counts([IDLE] * 4, replicas=4) == [4, 4, 4, 0]


def test_the_delay_starts_only_when_the_whole_load_is_known():
    for unknown in (None, Load(expected=1)):
        assert counts([unknown] * 5 + [IDLE] * 3, replicas=2) == [2] * 7 + [0]
    assert counts([Load(backlog=16, expected=1)], replicas=2) == [4]


def test_new_bounds_hold_at_once_even_with_no_leader():
    assert counts([None], minReplicas=2) == [2]
    assert counts([None], replicas=9) == [5]


@settings(derandomize=True)
@given(st.lists(st.none() | st.builds(Load, st.integers(0, 30), st.integers(0, 30), st.integers(0, 1)), max_size=30))
def test_the_pool_stays_in_bounds_and_covers_every_need_within_the_delay(loads):
    for second, count in enumerate(counts(loads, minReplicas=1)):
        assert 1 <= count <= 5
        for load in filter(None, loads[max(0, second - 2) : second + 1]):
            assert 4 * count >= min(load.busy + load.backlog, 20)


def pod(name, ready=True, replica_set="new"):
    metadata = {"name": name, "ownerReferences": [{"controller": True, "uid": replica_set}]}
    return {"metadata": metadata, "status": {"conditions": [{"type": "Ready", "status": str(ready)}]}}


def test_a_pool_shrinks_only_as_far_as_kubernetes_would_take_idle_pods():
    assert fewest_sparing({"a", "b", "elsewhere"}, [pod("a"), pod("b"), pod("c", ready=False)]) == 2
    assert fewest_sparing({"a"}, [pod("a", ready=False), pod("b"), pod("c")]) == 3
    assert fewest_sparing({"a"}, [pod("a", replica_set="old"), pod("b")]) == 2
    assert fewest_sparing(set(), [pod("a", replica_set="old"), pod("b")]) == 0
