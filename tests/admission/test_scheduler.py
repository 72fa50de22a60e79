import gc
import itertools
import weakref
from collections import Counter, deque

import pytest

from yukta.admission import rules
from yukta.admission.explanation import explain
from yukta.admission.scheduler import Scheduler
from yukta.admission.ticket import Ticket
from yukta.contracts.errors import Refused
from yukta.contracts.limits import Limits


class Desk:
    """Drives a scheduler as the leader does, and keeps its own ledger of what runs."""

    def __init__(self, **limits):
        self.scheduler = Scheduler(Limits(**limits))
        self.now = 0
        self.running = deque()
        self.ids = itertools.count()

    def start(self, session="a", workflow="w", priority=0, key=None):
        ticket = Ticket(f"{next(self.ids):08}", session, workflow, priority, self.now, key)
        if self.scheduler.offer(ticket, self.now):
            self.running.append(ticket)
        return ticket

    def refusal(self, *args, **kwargs):
        with pytest.raises(Refused) as caught:
            self.start(*args, **kwargs)
        return caught.value

    def pull(self):
        started = list(iter(lambda: self.scheduler.next_to_start(self.now), None))
        self.running += started
        return started

    def finish_oldest(self):
        self.scheduler.release(self.running.popleft(), self.now)
        return self.pull()

    def check_nothing_leaks(self):
        self.scheduler.set_limits(Limits(), self.now)
        self.pull()
        while self.running:
            self.finish_oldest()
        assert (self.scheduler.running, self.scheduler.queued, self.scheduler.sessions) == (0, 0, {})
        self.scheduler.set_limits(Limits(maxConcurrent=2), self.now)
        tickets = [self.start() for _ in range(3)]
        assert list(self.running) == tickets[:2]


def test_lowering_a_cap_stops_nothing():
    desk = Desk()
    for _ in range(10):
        desk.start()
    desk.scheduler.set_limits(Limits(maxConcurrent=3), 0)
    waiter = desk.start()
    assert desk.scheduler.running == 10
    assert [desk.finish_oldest() for _ in range(8)] == [[]] * 7 + [[waiter]]
    desk.check_nothing_leaks()


def test_a_blocked_backlog_delays_no_one():
    desk = Desk(maxConcurrent=5, sessions=[{"sessionId": "a", "maxConcurrent": 1}], queueCapacity=10_000)
    for _ in range(10_001):
        desk.start("a", priority=100)
    assert desk.start("b", priority=-100) in desk.running
    desk.check_nothing_leaks()


def test_a_new_session_gets_the_next_slot():
    desk = Desk(maxConcurrent=4)
    for _ in range(5004):
        desk.start("a")
    newcomer = desk.start("b")
    assert desk.finish_oldest() == [newcomer]
    desk.check_nothing_leaks()


@pytest.mark.parametrize(("aging", "started_at_ms"), [("1s", [5000]), ("0", [])])
def test_aging_ends_starvation(aging, started_at_ms):
    desk = Desk(maxConcurrent=1, priorityAging=aging)
    desk.start(priority=5)
    low = desk.start(priority=0)
    starts = []
    for desk.now in range(100, 20_000, 100):
        for _ in range(3):
            desk.start(priority=5)
        if desk.finish_oldest() == [low]:
            starts.append(desk.now)
    assert starts == started_at_ms
    desk.check_nothing_leaks()


def test_aging_ends_starvation_among_hundreds_of_priorities():
    desk = Desk(maxConcurrent=1, priorityAging="1s")
    tickets = [desk.start(priority=priority) for priority in range(500)]
    assert desk.finish_oldest() == [tickets[-1]]
    desk.now = 500_000
    assert [desk.finish_oldest()[0] for _ in range(498)] == tickets[1:-1]


def test_an_aged_backlog_does_not_outrank_a_new_session():
    desk = Desk(maxConcurrent=2, priorityAging="1s")
    for _ in range(50):
        desk.start("a")
    desk.now = 3_600_000
    newcomer = desk.start("b")
    assert desk.finish_oldest() == [newcomer]


def test_a_full_session_queue_refuses_that_session_alone():
    desk = Desk(maxConcurrent=1, queueCapacityPerSession=3)
    for _ in range(4):
        desk.start("a")
    refusal = desk.refusal("a")
    assert refusal.reason == "session_queue_full"
    assert "queueCapacityPerSession is 3 for session 'a'" in str(refusal)
    desk.start("b")
    assert desk.scheduler.queued == 4
    desk.check_nothing_leaks()


def test_weights_split_contended_slots():
    desk = Desk(maxConcurrent=20, sessions=[{"sessionId": "a", "weight": 3}])
    for session in "ab" * 1000:
        desk.start(session)
    starts = Counter(desk.finish_oldest()[0].session_id for _ in range(1000))
    assert starts["a"] == pytest.approx(750, abs=10)


def test_a_start_queues_behind_waiters_not_yet_pulled_even_under_reject():
    desk = Desk(maxConcurrent=1)
    _, waiter = desk.start(), desk.start()
    desk.scheduler.set_limits(Limits(maxConcurrent=3, onLimit="REJECT"), 0)
    late = desk.start()
    assert desk.pull() == [waiter, late]


def own_workflow(**fields):
    return {"workflows": [{"sessionId": "a", "workflowId": "w", **fields}]}


def own_session(**fields):
    return {"sessions": [{"sessionId": "a", **fields}]}


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"maxConcurrent": 1}, "maxConcurrent is 1 for the whole server"),
        ({"maxConcurrentPerSession": 1}, "maxConcurrentPerSession is 1 for session 'a'"),
        ({"maxConcurrentPerWorkflow": 1}, "maxConcurrentPerWorkflow is 1 for workflow 'w' of session 'a'"),
        ({"maxStartsPerMinute": 1}, "maxStartsPerMinute is 1 for workflow 'w' of session 'a'"),
        (own_session(maxConcurrent=1), "sessions[].maxConcurrent is 1 for session 'a'"),
        (own_session(hold=True), "session 'a' is on hold"),
        (own_workflow(maxConcurrent=1), "workflows[].maxConcurrent is 1 for workflow 'w'"),
        (own_workflow(maxConcurrentPerKey=1), "maxConcurrentPerKey is 1 for key 'k' of workflow 'w'"),
        (own_workflow(maxStartsPerMinute=1), "workflows[].maxStartsPerMinute is 1 for workflow 'w'"),
        (own_workflow(hold=True), "workflow 'w' of session 'a' is on hold"),
        ({"queueCapacity": 1}, "queueCapacity is 1 for the whole server"),
        ({"queueCapacityPerWorkflow": 1}, "queueCapacityPerWorkflow is 1 for workflow 'w'"),
        (own_session(queueCapacity=1), "sessions[].queueCapacity is 1 for session 'a'"),
        (own_workflow(queueCapacity=1), "workflows[].queueCapacity is 1 for workflow 'w'"),
    ],
)
def test_a_refusal_names_the_limit_its_value_and_its_scope(limits, words):
    desk = Desk(maxConcurrent=1)
    desk.start(key="k"), desk.start(key="k")
    mode = {"maxConcurrent": 1} if "queueCapacity" in words else {"onLimit": "REJECT"}
    desk.scheduler.set_limits(Limits(**limits, **mode), 0)
    assert words in str(desk.refusal(key="k"))


def test_the_queue_has_a_ceiling_whatever_the_limits_say(monkeypatch):
    monkeypatch.setattr(rules, "QUEUE_CEILING", 2)
    for capacity in (0, 100):
        desk = Desk(maxConcurrent=1, queueCapacity=capacity)
        for _ in range(3):
            desk.start()
        assert desk.refusal().reason == "queue_full"


def test_retry_after_follows_how_long_runs_take():
    desk = Desk(maxConcurrent=2, onLimit="REJECT")
    for _ in range(100):
        desk.start()
        desk.now += 20_000
        desk.finish_oldest()
    desk.start(), desk.start()
    assert desk.refusal().retry_after_s == 10


def test_a_slot_is_taken_once_and_released_once():
    desk = Desk(maxConcurrent=1)
    scheduler, running, waiting = desk.scheduler, desk.start(), desk.start()
    with pytest.raises(ValueError, match="already"):
        scheduler.offer(running, 0)
    with pytest.raises(ValueError, match="holds no slot"):
        scheduler.release(waiting, 0)
    with pytest.raises(ValueError, match="not waiting"):
        scheduler.withdraw(running)
    assert desk.finish_oldest() == [waiting]
    with pytest.raises(ValueError, match="holds no slot"):
        scheduler.release(running, 0)
    assert (scheduler.running, scheduler.queued) == (1, 0)


def test_nothing_is_kept_of_idle_sessions_workflows_and_keys():
    class Name(str):
        """Unlike a str, it can be watched."""

    desk, alive = Desk(maxConcurrent=3, queueCapacity=150, queueTimeout="1m", priorityAging="1s"), []
    desk.start("busy", "w", key="k")
    desk.running.clear()
    for number in range(200):
        name = Name(number)
        alive.append(weakref.ref(name))
        place = [(name, "w", 0, None), ("busy", name, 1, None), ("busy", "w", number, name)][number % 3]
        (desk.start if desk.scheduler.queued < 150 else desk.refusal)(*place)
    del name, place
    for _ in range(50):
        desk.finish_oldest()
    while desk.scheduler.next_expired(180_000):
        pass
    while desk.running:
        desk.finish_oldest()
    gc.collect()
    assert [name() for name in alive if name() is not None] == []


def estimate_ms(desk, ticket):
    standings, steps = desk.scheduler.standings(desk.now)
    list(steps)
    start_ms = explain(desk.scheduler, standings, ticket, None, desk.now).start_ms
    return start_ms and start_ms - desk.now


def with_runs_of_one_second(**limits):
    """And two parked runs, which held their slots for as long, a day ago."""
    desk = Desk(**limits)
    parked = []
    for key in ("k", None):
        parked.append(desk.start(key=key))
        desk.now += 1000
        desk.scheduler.park(parked[-1], desk.now)
    desk.now += 86_400_000
    ticket = desk.start()
    desk.now += 1000
    desk.scheduler.release(ticket, desk.now)
    return desk, parked


def test_an_estimate_counts_the_woken_runs_ahead_and_no_parked_time():
    desk, parked = with_runs_of_one_second(maxConcurrent=1)
    desk.start()
    queued = desk.start()
    assert estimate_ms(desk, queued) == 1000
    for ticket in parked:
        desk.scheduler.enqueue(ticket)
    assert estimate_ms(desk, queued) == 3000


@pytest.mark.parametrize(("key_cap", "expected_ms"), [(1, None), (2, 1000)])
def test_an_estimate_does_not_count_on_the_key_of_a_parked_run(key_cap, expected_ms):
    desk, _ = with_runs_of_one_second(workflows=[{"sessionId": "a", "workflowId": "w", "maxConcurrentPerKey": key_cap}])
    desk.start(key="k")
    assert estimate_ms(desk, desk.start(key="k")) == expected_ms
