"""The order in which sessions get the slots of a pool."""

from yukta.contracts import frames
from yukta.dispatch.pool import Pool
from yukta.dispatch.work import Work
from yukta.dispatch.worker import Worker
from yukta.eventloop.outbox import Outbox


def worker_with(capacity):
    worker = Worker(frames.Hello("w", "w", "default", ["A", "B"], capacity), 0)
    worker.outbox = Outbox()
    return worker


def offer(pool, session_id, count, node_type="A"):
    order = frames.Order("key", "run", node_type, "message", 1, 1, 0)
    for number in range(count):
        pool.offer(Work(f"{session_id}{node_type}{number}", "key", "run", 0, session_id), order, ())


async def test_a_long_backlog_holds_up_no_other_session():
    pool, worker = Pool({}), worker_with(4)
    offer(pool, "hog", 10_000)
    offer(pool, "quiet", 1, "UNKNOWN")
    offer(pool, "quiet", 1, "B")
    pool.fill(worker)
    assert list(worker.work) == ["hogA0", "quietB0", "hogA1", "hogA2"]
    assert pool.backlog == 9998


async def test_slots_go_by_weight_and_by_the_time_that_they_were_held():
    pool, worker = Pool({"heavy": 3}), worker_with(200)
    offer(pool, "heavy", 500)
    offer(pool, "light", 500)
    pool.fill(worker)
    assert 145 <= sum(work.session_id == "heavy" for work in worker.work.values()) <= 155

    worker.work["heavyA0"].given_at -= 60
    pool.charge(worker.work["heavyA0"])
    pool.fill(other := worker_with(100))
    assert {work.session_id for work in other.work.values()} == {"light"}


async def test_parked_runs_are_woken_in_turns():
    pool = Pool({})
    pool.parked = {("hog", "A"): {f"hog{number}": 1 for number in range(100)}, ("quiet", "A"): {"quiet": 1}}
    assert pool.parked_for(worker_with(3), 3) == ["hog0", "quiet", "hog1"]


async def test_a_backlog_that_takes_every_slot_keeps_no_other_sessions_run_parked():
    pool, worker = Pool({}), worker_with(20)
    offer(pool, "hog", 100)
    pool.parked = {("hog", "A"): {"hog": 1}, ("quiet", "A"): {"quiet": 1}}
    pool.fill(worker)
    assert not worker.free_slots
    assert pool.parked_for(worker, 20) == ["quiet"]
