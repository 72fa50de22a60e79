import asyncio
from contextlib import suppress

import pytest

from yukta.contracts.errors import Refused
from yukta.contracts.statuses import Status
from yukta.run.record import Run
from yukta.sharing.resource import Resource
from yukta.store import writer as writer_module
from yukta.store.connect import open_store
from yukta.store.interface import Fenced, RecordRejected, StoreUnavailable
from yukta.store.records import from_row
from yukta.store.writer import Writer


class Faulty:
    """A real store whose commits go through `self.around`. It also observes the writer."""

    def __init__(self, store):
        self.store = store
        self.batches = []
        self.rejections = []
        self.around = lambda batch, commit: commit()

    async def commit(self, epoch, number, batch):
        self.batches.append(batch)
        await self.around(batch, lambda: self.store.commit(epoch, number, batch))

    def committed(self, duration_s, sizes):
        pass

    def rejected(self, run_id, cause):
        self.rejections.append(run_id)


@pytest.fixture
async def faulty(tmp_path):
    store = await open_store(None, tmp_path)
    faulty = Faulty(store)
    faulty.writer = Writer(faulty, await store.take_epoch(), lambda: 0, faulty, Resource("writes", 2**20))
    faulty.task = asyncio.create_task(faulty.writer.run())
    yield faulty
    faulty.task.cancel()
    with suppress(asyncio.CancelledError, Fenced):
        await faulty.task
    await store.close()


def run(run_id):
    return Run(run_id, "shop", "work", 1, 0)


async def test_changes_made_together_share_one_commit_and_a_run_is_written_once(faulty):
    runs = [run(f"r{n}") for n in range(100)]
    for each in runs:
        faulty.writer.save_run(each, b"{}")
    runs[0].begin(5, 0)

    await faulty.writer.confirm(faulty.writer.save_run(runs[0]))

    assert [len(batch.runs) for batch in faulty.batches] == [100]
    stored = from_row(await faulty.store.run("r0"))
    assert (stored.status, stored.started_at_ms, await faulty.store.payload("r0")) == (Status.RUNNING, 5, b"{}")


async def test_a_client_that_leaves_does_not_cancel_the_commit(faulty):
    commit = faulty.writer.save_run(run("r"), b"{}")
    client = asyncio.create_task(faulty.writer.confirm(commit))
    await asyncio.sleep(0)
    client.cancel()
    await commit.wait()
    assert await faulty.store.run("r")


async def test_a_commit_whose_reply_was_lost_is_settled_and_not_repeated(faulty):
    async def lose_first_reply(batch, commit):
        await commit()
        if len(faulty.batches) == 1:
            raise StoreUnavailable("connection lost")

    faulty.around = lose_first_reply
    await faulty.writer.confirm(faulty.writer.append("r", 1, 2, b"{}", "shop"))
    assert len(faulty.batches) == 2
    assert [row.entries for row in await faulty.store.journal("r", 2, 0, 1000)] == [b"[{}]"]


async def test_one_bad_record_does_not_fail_its_neighbours(faulty):
    async def refuse_bad(batch, commit):
        if any(row.id == "bad" for row, _ in batch.runs):
            raise RecordRejected("too wide")
        await commit()

    faulty.around = refuse_bad
    commit, *_ = [faulty.writer.save_run(run(name), b"{}") for name in ("before", "bad", "after")]

    await faulty.writer.confirm(commit, "after")
    with pytest.raises(Refused):
        await faulty.writer.confirm(commit, "bad")
    assert [row.id for row in await faulty.store.queued_runs(("", "", 0), "", 10)] == ["after", "before"]
    assert faulty.rejections == ["bad"]


async def test_a_stall_refuses_clients_and_loses_nothing(faulty, monkeypatch):
    monkeypatch.setattr(writer_module, "STALL_S", 0.01)
    back = asyncio.Event()

    async def away(batch, commit):
        await back.wait()
        await commit()

    faulty.around = away
    commit = faulty.writer.save_run(run("r"), b"{}")
    with pytest.raises(Refused, match="outcome is unknown"):
        await faulty.writer.confirm(commit)
    assert faulty.writer.stalled

    back.set()
    await commit.wait()
    faulty.writer.require_available()
    assert await faulty.store.run("r")


async def test_a_deposed_writer_confirms_nothing(faulty):
    await faulty.store.take_epoch()
    with pytest.raises(Refused, match="term as leader has ended"):
        await faulty.writer.confirm(faulty.writer.save_run(run("r"), b"{}"))
    assert isinstance(faulty.task.exception(), Fenced)
    assert await faulty.store.run("r") is None


async def test_a_run_goes_on_before_its_client_is_answered(faulty):
    commit, order = faulty.writer.save_run(run("r"), b"{}"), []

    async def note(who, waiting):
        await waiting
        order.append(who)

    await asyncio.gather(note("client", faulty.writer.confirm(commit)), note("run", commit.wait()))
    assert order == ["run", "client"]


async def test_the_next_batch_is_sent_before_the_last_of_many_runs_go_on(faulty, monkeypatch):
    monkeypatch.setattr(writer_module, "_STEP_S", 1000)
    commit = faulty.writer.save_run(run("first"), b"{}")

    async def go_on(number):
        await commit.wait()
        await faulty.writer.save_run(run(f"r{number}"), b"{}").wait()

    await asyncio.gather(*map(go_on, range(10)))
    ids = [f"r{number}" for number in range(10)]
    assert [[row.id for row, _ in batch.runs] for batch in faulty.batches] == [["first"], ids[:4], ids[4:]]


async def test_a_stall_is_timed_from_its_own_commit(faulty, monkeypatch):
    monkeypatch.setattr(writer_module, "STALL_S", 0.2)
    loop = asyncio.get_running_loop()
    await faulty.writer.save_run(run("quick"), b"{}").wait()
    await asyncio.sleep(0.1)
    faulty.around, began = lambda batch, commit: loop.create_future(), loop.time()
    with pytest.raises(Refused, match="outcome is unknown"):
        await faulty.writer.confirm(faulty.writer.save_run(run("r"), b"{}"))
    assert loop.time() - began > 0.19
