"""Attempts that run on a remote worker. Retries, timeouts, pauses and stops stay with the run."""

import asyncio
from collections.abc import Sequence

from yukta.contracts import frames, payloads
from yukta.dispatch.work import Outcome, Work
from yukta.engine.attempt import Attempt
from yukta.engine.permits import AttemptPermit
from yukta.run import events
from yukta.workflow.plan import Placed


class PlacedAttempt(Attempt):
    _work: Work | None = None
    _waits_since_ms: int | None = None

    @property
    def _placed(self) -> Placed:
        assert self.job.planned.placed is not None
        return self.job.planned.placed

    def cancel(self) -> None:
        if self._work is not None and self._work.worker is None:
            self._release()  # At once, or a worker could take it before the task hears of this.
        super().cancel()

    def _release(self) -> None:
        if self._work is not None:
            work, self._work = self._work, None
            self._owner.host.dispatcher.release(self._placed.pool, work)

    async def _process(self) -> events.JobEvent:
        try:
            work = await self._find_worker()
            await self._relay(work)
        finally:
            self._release()
        if work.outcome is not Outcome.DONE:
            lost, name = work.outcome is Outcome.LOST, work.worker.name if work.worker else ""
            return events.Interrupted(self.job, f"worker {name} {'was lost' if lost else 'handed it back'}", lost)
        if work.dropped_lines:
            self._owner.host.metrics.dropped_log_lines.inc(work.dropped_lines)
        if work.error is not None:
            raise work.error
        return events.Succeeded(self.job, [*map(self._checked, work.results)])

    async def _find_worker(self) -> Work:
        owner, job, placed, dispatcher = self._owner, self.job, self._placed, self._owner.host.dispatcher
        key = self._job_key
        work = dispatcher.claim(key, self._order.streamed) if owner.run.attempt > 1 else None
        while work is None and owner.run.attempt > 1 and dispatcher.expects_workers(placed.pool):
            owner.handle(events.Awaits(job, "worker", in_line=False))
            await dispatcher.next_return()
            work = dispatcher.claim(key, self._order.streamed)
        is_inherited = work is not None
        if work is None:
            order = self._order_for(key)
            bodies = (placed.options_json, job.message.json, payloads.encode_stored(self.metadata), self._start_to_send)
            if self.permit is None and job.planned.options.compensate is None:
                work = dispatcher.submit(placed.pool, self.session_id, order, bodies)
            else:
                work = await self._submit_after_commit(self.permit, order, bodies)
        self._work = work
        if work.worker is None:
            work.on_assigned, self._waits_since_ms = self._began, owner.host.now_ms()
            owner.handle(events.Awaits(job, "worker"))
        else:
            self._began()
        work.log_to(self.log)
        work.report_to(self._tell_progress, lambda blob: self.made(blob, may_be_known=is_inherited))
        return work

    def _order_for(self, key: str) -> frames.Order:
        planned, first = self.job.planned, self._order.first
        order = frames.Order(key, self._owner.run.id, planned.type, self.message_id, self.number, self.epoch, first)
        order.first, order.progress = first, (self.progress_json or b"").decode()
        order.reads_start, order.run_json = "start" in planned.reach.names, self.run_json.decode()
        order.blobs = self._owner.host.blobs.remote_access(self._owner.run)
        order.access = self._owner.host.grants.for_a_worker(self.session_id, planned)
        order.trace = self.trace and self.trace[:3]
        if planned.reach.nodes:
            order.nodes_json = self.nodes_json.decode()
        return order

    @property
    def _start_to_send(self) -> bytes:
        planned = self.job.planned
        return self.start_json if planned.processor.is_users_code or "start" in planned.reach.names else b""

    async def _submit_after_commit(
        self, permit: AttemptPermit | None, order: frames.Order, bodies: Sequence[bytes]
    ) -> Work:
        """It never holds a permit while it waits for a worker's slot, nor a slot while it waits for a permit."""
        permits, dispatcher, pool = self._owner.host.permits, self._owner.host.dispatcher, self._placed.pool
        while True:
            if permit is not None:
                await self._wait_for_permit(permit)
            work = self._work = dispatcher.submit(pool, self.session_id, order, bodies, sends=False)
            if work.worker is None:
                if permit is not None:
                    permits.give_back(permit)
                self._owner.handle(events.Awaits(self.job, "worker"))
                await work.change()
            if permit is None or (permits.ask(permit) and permit.granted):
                noted = permits.note_work(permit, work.id, pool) if permit else None
                await self._will_call()
                if noted is not None:
                    await noted.wait()
                if permit is None or permits.begin(permit):
                    order.throttled = self.throttled
                    dispatcher.send(work, order, bodies)
                    return work
            self._release()

    def _began(self) -> None:
        assert self._work is not None and self._work.worker is not None
        self._trace_wait("worker", self._waits_since_ms)
        self._owner.handle(events.Began(self.job, self._work.worker.name))

    async def _next_change(self, work: Work) -> None:
        if work.lack is None or work.worker is None:
            await work.change()
            return
        change = work.change()
        with self.waiting((work.lack[0], f"on worker {work.worker.name}: {work.lack[1]}")):
            await change

    async def _relay(self, work: Work) -> None:
        dispatcher = self._owner.host.dispatcher
        try:
            while work.emitted or not work.outcome:
                if not work.emitted:
                    await self._next_change(work)
                    continue
                self._emitted, output = work.emitted.popleft()  # Work from an earlier term goes on in its middle.
                await self.emit(output)
                dispatcher.acknowledge(work, self._emitted)
        except asyncio.CancelledError:
            dispatcher.cancel(work)
            while work.worker and not work.outcome:  # The run keeps its slot while the node cleans up.
                await work.change()
            raise
