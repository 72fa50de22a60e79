"""DBOS: a library, so client and worker are this process."""

import asyncio
import time
import uuid

import asyncpg
from dbos import DBOS, SetWorkflowID

waiting = {}


@DBOS.step()
def step(x, hold):
    if hold:
        time.sleep(hold)
    return x + 1


@DBOS.workflow()
def chain(steps, hold):
    x = 0
    for _ in range(steps):
        x = step(x, hold)
    done = waiting.pop(DBOS.workflow_id)  # get_result() polls, so signal in process
    done.get_loop().call_soon_threadsafe(done.set_result, x)
    return x


@DBOS.workflow()
def wait(seconds):
    if seconds:
        DBOS.sleep(seconds)
    else:
        assert DBOS.recv("go", 60) == 1
    done = waiting.pop(DBOS.workflow_id)
    done.get_loop().call_soon_threadsafe(done.set_result, 1)


class Peer:
    waits = True

    def __init__(self, variant):  # default | noqueue | <polling interval in ms>
        self.tuned = variant.isdigit()
        self.poll = int(variant) / 1000 if self.tuned else 1.0
        self.has_limit = variant != "noqueue"
        self.backlog = 300 if self.tuned else 4

    async def start(self, lab):
        url = lab.postgres()
        DBOS(config={"name": "bench", "system_database_url": url, "log_level": "WARNING", "enable_otlp": False})

        def launch():
            DBOS.launch()
            for limit in (1, 20) if self.has_limit else ():
                DBOS.register_queue(f"q{limit}", global_concurrency=limit)

        await asyncio.to_thread(launch)
        self.db = await asyncpg.connect(url)
        await self.use_limit(20)

    async def use_limit(self, limit):
        """Only the queue in use polls fast."""
        self.queue = f"q{limit}"
        if self.tuned:
            for name in ("q1", "q20"):
                await asyncio.to_thread(
                    DBOS.register_queue,
                    name,
                    global_concurrency=int(name[1:]),
                    on_conflict="always_update",
                    polling_interval_sec=self.poll if name == self.queue else 1.0,
                )
            await asyncio.sleep(1.2)

    def _enqueue(self, run_id, steps, hold):
        with SetWorkflowID(run_id):
            if self.has_limit:
                DBOS.enqueue_workflow(self.queue, chain, steps, hold)
            else:
                DBOS.start_workflow(chain, steps, hold)
        if self.tuned:
            DBOS.wake_queue(self.queue)

    async def run(self, steps, hold=0):
        run_id = str(uuid.uuid4())
        done = waiting[run_id] = asyncio.get_running_loop().create_future()
        await asyncio.to_thread(self._enqueue, run_id, steps, hold)
        assert await done == steps
        return run_id

    async def sleep(self, seconds):
        return await self.await_signal(str(uuid.uuid4()), seconds)

    async def await_signal(self, name, seconds=0):
        def start():
            with SetWorkflowID(name):
                DBOS.start_workflow(wait, seconds)

        done = waiting[name] = asyncio.get_running_loop().create_future()
        await asyncio.to_thread(start)
        await done
        return name

    async def signal(self, name):
        await asyncio.to_thread(DBOS.send, name, 1, "go")

    async def finish_times(self, ids):
        """When the database says each run succeeded."""
        for _ in range(200):
            rows = dict(
                await self.db.fetch(
                    "select workflow_uuid, completed_at from dbos.workflow_status"
                    " where status = 'SUCCESS' and workflow_uuid = any($1)",
                    ids,
                )
            )
            if len(rows) == len(ids):
                return [rows[i] / 1000 for i in ids]
            await asyncio.sleep(0.02)
        raise RuntimeError("runs not recorded as SUCCESS")

    async def stop(self):
        await self.db.close()
        DBOS.destroy()
