"""One node of one run: its status, the bounded stream in front of it, and what it sends on."""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from yukta.contracts.statuses import Status
from yukta.contracts.times import NEVER_MS, format_time
from yukta.run.effects import Cancel, Count, Effect, Log, Need
from yukta.run.facts import Fact, Message, Step, Timer
from yukta.run.job import AT_THE_ENGINE, Job
from yukta.run.progress import REPEAT, RETRY, SIGNAL, NodeProgress
from yukta.run.record import Run, Task
from yukta.workflow.names import Carried
from yukta.workflow.options import Overflow
from yukta.workflow.plan import PlannedNode
from yukta.workflow.protocol import ERROR_PORT

INBOX_CAPACITY = 32
CHILDREN = "maxChildrenPerRun"
NODE_BYTES, JOB_BYTES = 3072, 2048
"""About what each takes in memory, beside payloads."""


# Python 3.11 is slow to look up an enum's members, and these are needed at every step.
PENDING, RUNNING, SUCCESS = Status.PENDING, Status.RUNNING, Status.SUCCESS


@dataclass(slots=True, eq=False)
class Shared:
    """What the nodes of a run have in common."""

    run: Run
    max_message_bytes: int
    shortage: Callable[[Job], Mapping[str, Any]]
    """Says why a job has no worker or no permit, for its task's metadata."""
    nodes: list["Node"] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    changed: bool = False
    """Those who watch the run have something new to see."""
    to_advance: deque[int] = field(default_factory=deque)
    """Work is queued and not called, so that a long chain of nodes needs no deep stack."""
    ended: list[int] = field(default_factory=list)
    now_ms: int = 0
    next_tick_ms: int = NEVER_MS
    """Nothing falls due before this."""
    held: bool = False
    """No new attempt begins."""
    draining: bool = False
    names_by_content: bool = True
    has_waits: bool = False
    """It was resumed or woken with a wait or a child on record."""
    held_bytes: int = 0
    room_bytes: int = NEVER_MS
    """How much more its session may hold. An edgeBuffer is full when it has more than that."""
    allowance: int = 0
    """What is left of the bytes that one event may record. Past it, the run goes on with a later event."""
    used_signals: Collection[str] = ()
    """Until they are taken out of the mailbox."""
    reading: int = 0
    """Replays that are not suspended. Until they are, a node may lack inputs that it had."""

    def has_passed(self, due_ms: int) -> bool:
        """If not, a tick will come when it has."""
        if self.now_ms < due_ms < self.next_tick_ms:
            self.next_tick_ms = due_ms
        return due_ms <= self.now_ms


class Node:
    def __init__(self, shared: Shared, planned: PlannedNode, progress: NodeProgress | None) -> None:
        self.shared = shared
        self.planned = planned
        self.status = PENDING
        self.closed = False
        """It takes no more input."""
        self.done = False
        """It sends nothing more. One that had ended before a resume is closed at once, and done after its replay."""
        self.end: Task | None = None
        self.ended_earlier = False
        self.failed_parents = self.full_children = self.batch_bytes = self.held_bytes = 0
        self.replay: Job | None = None
        self.resumed = progress is not None
        self.progress = progress or NodeProgress()
        self.inbox: deque[Message] = deque()
        self.open_inputs = len(planned.parents)
        self.batch: list[Message] = []
        self.jobs: list[Job] = []
        """In the order of their inputs, which their outputs keep."""
        self.notes: dict[str, Any] = {}
        self.last_carried: Carried | None = None
        """By the last message that it has recorded in this process."""
        self._received = self.progress.processed
        self._blocked_parents: list[Node] = []

    @property
    def children(self) -> list["Node"]:
        return [self.shared.nodes[link.child] for link in self.planned.links]

    def record(self, fact: Fact, stored: bool = True) -> None:
        self.progress.apply(fact)
        if self.planned.reach.carries and type(fact) is Step and fact.sent:
            self.last_carried = fact.sent[0].carried
        if stored:
            self.shared.effects.append(fact)

    def hold(self, change_bytes: int) -> None:
        self.held_bytes += change_bytes
        self.shared.held_bytes += change_bytes

    def log(self, line: str, level: str) -> None:
        self.shared.effects.append(Log(self.planned.node_id, line, level))

    def count(self, name: str) -> None:
        self.notes[name] = self.notes.get(name, 0) + 1

    def receive(self, message: Message) -> None:
        if self.resumed and self.progress.has_taken(message):
            return
        self._received += 1
        if self.closed:
            return
        self.inbox.append(message)
        self.hold(message.size_bytes)
        self.shared.to_advance.append(self.planned.index)
        buffer = self.planned.options.edge_buffer
        if buffer is not None and len(self.inbox) > (buffer.size if self.held_bytes < self.shared.room_bytes else 1):
            dropped = self.inbox.popleft() if buffer.overflow is Overflow.DROP_OLDEST else self.inbox.pop()
            self.hold(-dropped.size_bytes)
            self.count("dropped")
            self.shared.effects.append(Count(self.planned.type, "drop"))

    def take(self) -> Message:
        # Releasing the parents at half, not at every message, lets each side work in runs.
        if self._blocked_parents and len(self.inbox) <= INBOX_CAPACITY // 2:
            self._release_parents()
        return self.inbox.popleft()

    def send(self, message: Message) -> None:
        """To every child on that port. A node sends first and waits afterwards, so nothing can overtake."""
        for link in self.planned.links:
            if message.port in link.ports or (link.any_port and message.port != ERROR_PORT):
                child = self.shared.nodes[link.child]
                child.receive(message)
                full = len(child.inbox) >= INBOX_CAPACITY and child.planned.options.edge_buffer is None
                if full and self not in child._blocked_parents:
                    child._blocked_parents.append(self)
                    self.full_children += 1

    def _release_parents(self) -> None:
        for parent in self._blocked_parents:
            parent.full_children -= 1
            self.shared.to_advance.append(parent.planned.index)
        self._blocked_parents.clear()

    def begin(self) -> None:
        self.status = RUNNING if self.planned.placed is None else Status.QUEUED
        self.progress.began_at_ms = self.progress.began_at_ms or self.shared.now_ms
        self.shared.changed = True
        if deadline_ms := self.planned.options.deadline_ms:
            self.set_timer("deadline", deadline_ms)

    def set_timer(self, name: str, duration_ms: int) -> None:
        """One that is on record keeps the time that it has spent."""
        if name not in self.progress.timers:
            now_ms = self.shared.run.unpaused_clock_ms(self.shared.now_ms)
            self.record(Timer(self.planned.node_id, name, now_ms + duration_ms))
        self.timer_has_passed(name)

    def timer_due_ms(self, name: str) -> int:
        """By the wall clock, if the run is not paused from now on."""
        now_ms = self.shared.now_ms
        return self.progress.timers[name] + now_ms - self.shared.run.unpaused_clock_ms(now_ms)

    def timer_has_passed(self, name: str) -> bool:
        running = name in self.progress.timers and not self.shared.held
        return running and self.shared.has_passed(self.timer_due_ms(name))

    def fail(self, cause: str, status: Status = Status.FAILURE) -> None:
        self.notes["error"] = cause
        self.log(cause, "ERROR")
        self.finish(Status.STOPPED if self.shared.draining else status)

    def finish(self, status: Status) -> None:
        """Stop, and record the end. The run then tells the node's children."""
        effects, planned = self.shared.effects, self.planned
        self.done = self.closed = True
        if self.jobs or self.replay:
            effects += (Cancel(job) for job in (*self.jobs, self.replay) if job and job.phase in AT_THE_ENGINE)
            self.shared.reading -= self.replay is not None and self.replay.phase == "running"
            self.jobs, self.batch, self.replay = [], [], None
        if planned.listener is not None:
            effects.append(Need.MAIL)
        if self.held_bytes:
            self.inbox.clear()
            self.hold(-self.held_bytes)
        if self._blocked_parents:
            self._release_parents()
        self.shared.ended.append(planned.index)
        if self.end is None:
            self.status, earlier = status, self.progress.end
            self.end = earlier if earlier is not None and earlier.status is status else self.task(self.shared.now_ms)
            if self.end is not earlier and not planned.hidden:
                effects.append(self.end)
                self.progress.note_end(self.end)
                self.shared.changed = True

    def task(self, ended_at_ms: int | None = None) -> Task:
        progress, end = self.progress, self.end
        if end is not None and (end.status is SUCCESS or self.ended_earlier):
            return end
        metadata = {"processed": progress.processed, "emitted": progress.sent, **progress.notes, **self.notes}
        if not self.done:
            metadata |= self.waiting()
        elif discarded := self._received - progress.processed - self.notes.get("dropped", 0):
            # It had begun or not yet taken these when it ended, or its parents have sent them since.
            metadata["discarded"] = discarded
        elif not (self._received or progress.sent):
            metadata["skipped"] = True
        began_at_ms = None if self.status is PENDING else progress.began_at_ms
        ended_at_ms = end.ended_at_ms if end else ended_at_ms
        return Task(self.planned.node_id, self.planned.type, self.status, began_at_ms, ended_at_ms, metadata)

    def waiting(self) -> dict[str, Any]:
        """What its first input that waits is waiting for. A plain DELAY is at work, as far as users are concerned."""
        for job in (*self.jobs, *filter(None, [self.replay])):
            if job.lack is not None:
                return {"waiting": job.lack[1], "waitingFor": job.lack[0]}
            if job.awaits is not None:
                return {**self.shared.shortage(job), "waitingFor": job.awaits}
            if job.outside is not None and job.phase == "running":
                return {"waiting": job.outside[0], "waitingFor": "container"}
            wait = job.wait if job.phase == "waiting" else None
            if wait and (wait.limit != "delay" or self.planned.releases):
                until = None if wait.due_ms == NEVER_MS else format_time(wait.due_ms)
                what = {
                    RETRY: f"makes attempt {job.number} at {until}",
                    REPEAT: f"runs again at {until}",
                    SIGNAL: f"waits for the signal {self.planned.signal!r}{f' until {until}' if until else ''}",
                }.get(wait.limit or "", f"holds a message until {until}")
                message = f"node {self.planned.node_id!r} {what}"
                return {"waiting": message, "waitingFor": wait.limit, "waitingUntil": until}
        return {}
