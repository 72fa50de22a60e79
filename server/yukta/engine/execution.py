"""One run of a graph: starts its nodes, steers them together, and decides how the run ends."""

import asyncio
import math
from collections.abc import Mapping
from typing import Any

from yukta.contracts.durations import format_ms
from yukta.contracts.statuses import Status
from yukta.engine.clock import RunClock
from yukta.engine.host import Host, Supervisor
from yukta.engine.journal import Journal
from yukta.engine.node import NodeRun
from yukta.engine.plan import Plan
from yukta.engine.progress import NodeProgress
from yukta.nodes.protocol import Role
from yukta.waiters import wake
from yukta.workflow.options import TriggerRule
from yukta.workflow.run import Run, Task

UNWIND_S = 2.0
"""How long cancelled nodes may take to clean up before the run ends without them."""

_FAILED = frozenset({Status.FAILURE, Status.TIMED_OUT, Status.UPSTREAM_FAILED})
_NO_PROGRESS: Mapping[str, NodeProgress] = {}


class Execution:
    def __init__(
        self,
        host: Host,
        supervisor: Supervisor,
        run: Run,
        plan: Plan,
        payload: bytes,
        journal: Journal,
        progress: Mapping[str, NodeProgress] = _NO_PROGRESS,
    ) -> None:
        self.host = host
        self.supervisor = supervisor
        self.run = run
        self.payload = payload
        self.journal = journal
        self.clock = RunClock()
        self.held = False
        """No node may take a message."""
        self.draining = False
        # A run that was begun without such names must keep to the names that its journal has.
        self.names_by_content = not progress or "" in progress
        if not progress and plan.has_unrecorded_steps:
            journal.step("", (), ())
        self.nodes = [NodeRun(self, planned, progress.get(planned.node_id)) for planned in plan.nodes]
        self._nodes_left = len(self.nodes)
        self._outcome: tuple[Status, str | None] | None = None
        self._over = False
        self._waiters: list[asyncio.Future[None]] = []
        self._unwinding: set[asyncio.Task[Any]] = set()
        self._backstop: asyncio.TimerHandle | None = None
        self._ends_by = math.inf

    def start(self) -> None:
        if self.run.paused:
            self.pause()
        if timeout_ms := self.run.timeout_ms:
            cause = f"the run did not end within its timeout of {format_ms(timeout_ms)}"
            left_ms = max(0, timeout_ms - self.run.running_ms(self.host.now_ms()))
            self.clock.after(left_ms, lambda: self.cancel(Status.TIMED_OUT, cause))
        for node in self.nodes:
            if node.planned.processor.role is Role.TRIGGER:
                node.trigger(self.payload)
            elif node.progress is not None:
                node.start()

    def tasks(self) -> list[Task]:
        return [node.snapshot() for node in self.nodes]

    @property
    def side_effects_in_flight(self) -> bool:
        """On this server: those on workers outlive it."""
        local = (node for node in self.nodes if node.planned.placed is None)
        return any(node.attempts_in_flight and node.planned.processor.side_effects for node in local)

    @property
    def status_at_end_of_input(self) -> Status:
        return Status.STOPPED if self.draining else Status.SUCCESS

    def pause(self) -> None:
        if self._outcome is None:
            self.held = True
            self.clock.pause()
            wake(self._waiters)

    def resume(self) -> None:
        self.held = False
        self.clock.resume()
        wake(self._waiters)

    def drain(self, timeout_s: float) -> None:
        """Begin no new work, but let attempts finish and carry their outputs through the instant nodes."""
        if self._outcome is None and not self._over:
            self._outcome = (Status.STOPPED, None)
            self.draining = True
            self._backstop = asyncio.get_running_loop().call_later(timeout_s, self.cancel, Status.STOPPED)
            self.resume()

    def cancel(self, status: Status, error: str | None = None, unwind_s: float = UNWIND_S) -> None:
        """End every node now. The first outcome stands, except that a drain can be cut short."""
        if self._over:
            return
        if self._outcome is None or (self.draining and status is Status.CANCELLED):
            self._outcome = (status, error)
        for node in self.nodes:
            if not node.done:
                node.settle(Status.CANCELLED)
        self._nodes_left = 0
        self._end_soon(unwind_s)

    def abandon(self) -> None:
        """Stop without a word: the term is over, and the next leader finds the run as it was last committed."""
        self._over = True
        for node in self.nodes:
            node.abandon()
        self._cancel_timers()

    async def unheld(self) -> None:
        while self.held:
            await self._steered()

    async def rest(self, duration_ms: float) -> None:
        """The wait before a retry, which a pause prolongs and a drain cuts short."""
        loop = asyncio.get_running_loop()
        due = loop.time() + duration_ms / 1000
        await asyncio.sleep(0)
        while not self.draining and loop.time() < due:
            await self.until_steered(timeout_s=due - loop.time())
        await self.unheld()

    async def until_steered(self, *sooner: asyncio.Future[None], timeout_s: float | None = None) -> None:
        """Until a pause, a resume or a drain."""
        steered = self._steered()
        try:
            await asyncio.wait([steered, *sooner], timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not steered.done():
                self._waiters.remove(steered)

    def _steered(self) -> asyncio.Future[None]:
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        return waiter

    def cancel_task(self, task: asyncio.Task[Any]) -> None:
        """The run keeps its slot until the task has gone, so that caps hold for what really runs."""
        if task.done():
            _ignore_outcome(task)
        elif task not in self._unwinding:
            task.cancel()
            self._unwinding.add(task)
            task.add_done_callback(self._unwound)

    def _unwound(self, task: asyncio.Task[Any]) -> None:
        self._unwinding.discard(task)
        _ignore_outcome(task)
        if not self._nodes_left and not self._unwinding:
            self._end()

    def node_ended(self, ended: NodeRun) -> None:
        """Tell its children. A failure spreads until a join tolerates it; if it reaches an end, the run fails."""
        fatal = False
        pending = [ended]
        while pending:
            node = pending.pop()
            self._nodes_left -= 1
            failed = node.status in _FAILED
            fatal = fatal or (failed and not node.planned.links)
            for link in node.planned.links:
                child = self.nodes[link.child]
                if child.done:
                    continue
                child.failed_parents += failed
                if failed and not child.inbox.closed and not _tolerates_failures(child):
                    child.settle(Status.UPSTREAM_FAILED)
                    pending.append(child)
                else:
                    child.inbox.end_input()
                    if child.inbox.open_inputs:
                        continue
                    if child.works_in_passing and child.progress is None:
                        child.mark_running()
                        child.settle(self.status_at_end_of_input)
                        pending.append(child)
                    else:
                        child.start()
        self.supervisor.changed()
        if fatal:
            self.cancel(Status.FAILURE, self._failure(ended))
        elif not self._nodes_left:
            self._end_soon(UNWIND_S)

    def _failure(self, ended: NodeRun) -> str:
        # After a resume, the first to report may be a node that had only failed because of another.
        causes = (task for node in (ended, *self.nodes) if "error" in (task := node.snapshot()).metadata)
        return next((f"node {task.node_id!r} failed: {task.metadata['error']}" for task in causes), "a node failed")

    def _end_soon(self, unwind_s: float) -> None:
        self._outcome = self._outcome or (Status.SUCCESS, None)
        if not self._unwinding or not unwind_s:
            self._end()
            return
        self._cancel_timers()
        loop = asyncio.get_running_loop()
        self._ends_by = min(self._ends_by, loop.time() + unwind_s)
        self._backstop = loop.call_at(self._ends_by, self._end)

    def _end(self) -> None:
        if not self._over and self._outcome is not None:
            self._over = True
            self._cancel_timers()
            self.supervisor.ended(*self._outcome)
            self.nodes = []  # They point back here; without the cycle, memory is freed at once.

    def _cancel_timers(self) -> None:
        self.clock.cancel_all()
        if self._backstop is not None:
            self._backstop.cancel()


def _tolerates_failures(node: NodeRun) -> bool:
    match node.planned.options.trigger:
        case TriggerRule.ALL_SUCCESS:
            return False
        case TriggerRule.ALL_DONE:
            return True
        case TriggerRule.ONE_SUCCESS:
            return node.failed_parents < len(node.planned.parents)


def _ignore_outcome(task: asyncio.Task[Any]) -> None:
    if not task.cancelled():
        task.exception()  # Nobody is left to care; reading it keeps asyncio from logging it.
