"""A scheduler that is still reading its queue starts runs in the same order as one that has all of it."""

import random
from collections import Counter

import pytest

from yukta.admission.scheduler import Scheduler
from yukta.contracts.limits import Limits
from yukta.contracts.statuses import Status
from yukta.run.record import Run
from yukta.runtime import unread
from yukta.runtime.live import ticket_of
from yukta.store.interface import Batch
from yukta.store.records import from_row, to_row
from yukta.workflow.ids import RunIds

PRIORITIES = [0, 0, 0, 7, -3, -(2**31), 2**31 - 1]


def queued(chance, ids, number, workflows):
    runs = [Run(ids.next(at * 10), "shop", chance.choice(workflows), 1, at * 10) for at in range(number)]
    for run in runs:
        run.priority, run.concurrency_key = chance.choice(PRIORITIES), chance.choice([None, "a", "b"])
    return runs


async def save(store, number, runs):
    await store.commit(1, number, Batch(runs=[(to_row(run), None) for run in runs]))


async def test_lanes_are_counted_through_every_change(store):
    chance = random.Random(1)
    runs = queued(chance, RunIds(), 60, ["a", "b"])
    for number in range(1, 30):
        for run in chance.sample(runs, 10):
            run.status = chance.choice([Status.QUEUED, Status.QUEUED, Status.RUNNING])
            run.priority, run.wake_at_ms = chance.choice(PRIORITIES), chance.choice([None, None, 5])
        gone = [runs.pop().id]
        await store.commit(1, number, Batch(runs=[(to_row(run), None) for run in runs], deleted_runs=gone))
        lanes = {run.id: (run.session_id, run.workflow_id, run.priority) for run in runs}
        waiting = sorted((lanes[run.id], run.id) for run in runs if run.status == "QUEUED" and not run.wake_at_ms)
        counts, firsts = Counter(lane for lane, _ in waiting), dict(reversed(waiting))
        assert sorted(await store.queued_lanes()) == [(lane, counts[lane], firsts[lane]) for lane in counts]
        assert [row.id for row in await store.queued_runs(*waiting[3], 20)] == [each[1] for each in waiting[4:24]]


@pytest.mark.parametrize("aging", ["0s", "100ms"])
@pytest.mark.parametrize("workflows", [["keyed"], ["a", "b", "c"]], ids=["keys", "workflows"])
async def test_no_run_overtakes_an_unread_one_and_none_is_read_twice(store, monkeypatch, aging, workflows):
    monkeypatch.setattr(unread, "PAGE", 4)
    chance, ids = random.Random(2), RunIds()
    runs = queued(chance, ids, 300, workflows)
    await save(store, 1, runs)
    by_key = [{"sessionId": "shop", "workflowId": "keyed", "maxConcurrentPerKey": 1}]
    limits = Limits.model_validate({"maxConcurrent": 3, "priorityAging": aging, "workflows": by_key})
    reading, knowing, in_memory, tickets = Scheduler(limits), Scheduler(limits), set(), {}

    def enqueue(run):
        if is_new := run.id not in in_memory:
            in_memory.add(run.id)
            reading.enqueue(ticket_of(run))
        return is_new

    for run in runs:
        knowing.enqueue(tickets.setdefault(run.id, ticket_of(run)))
    queue = unread.UnreadQueue(store, reading, enqueue)
    await queue.count(runs[-1].id)
    started, started_while_reading, now_ms = [], 0, 3000
    while knowing.queued:
        now_ms += 7
        assert reading.queued == knowing.queued
        if (ticket := reading.next_to_start(now_ms)) is not None:
            assert ticket.run_id == knowing.next_to_start(now_ms).run_id
            # The store goes on showing it as queued, as a page that was read before its commit does.
            queue.note_change(ticket.run_id)
            in_memory.discard(ticket.run_id)
            started.append(ticket)
            started_while_reading += not queue.all_read.is_set()
        elif started and chance.random() < 0.7:
            reading.release(ended := started.pop(chance.randrange(len(started))), now_ms)
            knowing.release(tickets[ended.run_id], now_ms)
        elif chance.random() < 0.2:
            queue.take(from_row(await store.run(chance.choice(runs).id)))
        elif not queue.all_read.is_set():
            await queue.read_page()
    assert reading.queued == 0
    assert started_while_reading > 30
