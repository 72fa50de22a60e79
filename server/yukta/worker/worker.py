"""What a worker holds, and what it does with each frame from its leader."""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from yukta.contracts import frames
from yukta.contracts.frames import ProtocolError
from yukta.contracts.grants import Access
from yukta.eventloop.outbox import Outbox
from yukta.tracing import Tracer
from yukta.worker.assignment import Assignment
from yukta.worker.processors import Processors

log = logging.getLogger(__name__)

_HAND_BACK_S = 3


class Worker:
    def __init__(self, name: str, pool: str, capacity: int, processors: Processors) -> None:
        self.pool = pool
        self.server: tuple[str, str | None] = "", None
        self.outbox: Outbox | None = None
        self.tracer: Tracer | None = None
        self._open = Access(secrets_dir=processors.environment.secrets_dir)
        self._id = secrets.token_hex(8)
        self._name = name
        self._capacity = capacity
        self._processors = processors
        self._leaving = self._leader_hears_waits = False
        self._assignments: dict[str, Assignment] = {}
        self._changed = asyncio.Event()

    def greet(self) -> Outbox:
        """For a new connection: who it is, and all that the leader may have missed."""
        self.outbox, self._leader_hears_waits = Outbox(), False
        holding = [assignment.held() for assignment in self._assignments.values()]
        types = self._processors.type_names
        hello = frames.Hello(self._id, self._name, self.pool, types, self._capacity, holding, self._leaving)
        hello.reads_start = self._processors.reads_start
        self.send(hello)
        for assignment in self._assignments.values():
            assignment.send_again()
        return self.outbox

    def send(self, header: frames.FromWorker) -> None:
        self._send(frames.encode(header))

    def hear(self, frame: frames.FromLeader, bodies: Sequence[bytes]) -> None:
        match frame:
            case frames.Order():
                environment = self._processors.environment
                assignment = Assignment(frame, bodies, self._send, environment.max_message_bytes)
                self._assignments[frame.work] = assignment
                assignment.on_waiting, assignment.server = self._report_waiting, self.server
                assignment.tracer, assignment.access = self.tracer, self._open
                if frame.access is not None:
                    assignment.access = replace(frame.access, secrets_dir=environment.secrets_dir)
                self._set_weight(assignment)
                assignment.start(self._processors.get)
                if self._leaving:
                    assignment.cancel(hand_back=True)
            case frames.Forget():
                self._assignments.pop(frame.work, None)
                self._processors.environment.accounts.cpu_seconds.clear()  # Only a leader shows these.
                self._changed.set()
            case frames.Committed() if frame.work in self._assignments:
                self._assignments[frame.work].committed(frame.place)
            case frames.Cancel() if frame.work in self._assignments:
                self._assignments[frame.work].cancel()
            case frames.Welcome():
                self._processors.environment.max_message_bytes = frame.max_message_bytes
                self._leader_hears_waits = frame.hears_waits
                for assignment in self._assignments.values():
                    if assignment.lack is not None:
                        self._report_waiting(assignment)
            case frames.Refusal():
                raise ProtocolError(frame.message)

    def hand_back_all(self) -> int:
        """Stop what still runs, and say how much that was. Results are kept: a leader may yet want them."""
        running = [assignment for assignment in self._assignments.values() if assignment.running]
        for assignment in running:
            assignment.cancel(hand_back=True)
        return len(running)

    def abandon_all(self) -> None:
        """The leader has refused a frame. Sending it again at each connection would shut this worker out for good."""
        for assignment in self._assignments.values():
            assignment.abandon()
        self._assignments.clear()
        self._changed.set()

    async def drain(self, timeout_s: float) -> None:
        """Take nothing new, and return when the leader has all results, or has been handed back the rest."""
        self._leaving = True
        self.send(frames.Leaving())
        await self._until_empty(timeout_s)
        if count := self.hand_back_all():
            log.warning("Handing back %d attempts that did not end within yukta.workers.drain-timeout", count)
            await self._until_empty(_HAND_BACK_S)

    def _set_weight(self, assignment: Assignment) -> None:
        weights = self._processors.environment.accounts.weights
        if assignment.order.team or weights.teams:
            weights.set_team(assignment.session_id, assignment.order.team)
        if assignment.order.weight != 1:
            weights[weights.share(assignment.session_id)] = assignment.order.weight
        elif weights:
            weights.pop(weights.share(assignment.session_id), None)

    def _report_waiting(self, assignment: Assignment) -> None:
        if self._leader_hears_waits:
            self.send(frames.Waits(assignment.order.work, assignment.lack))

    async def _until_empty(self, timeout_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while self._assignments:
                    self._changed.clear()
                    await self._changed.wait()

    def _send(self, frame: bytes) -> bool:
        if self.outbox is not None:
            self.outbox.put(frame)
        return self.outbox is not None
