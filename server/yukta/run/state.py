"""One running run. It decides everything about the run's life, and the engine carries out what it decides."""

from collections.abc import Callable, Mapping

from yukta.contracts.durations import format_ms
from yukta.contracts.statuses import Status
from yukta.contracts.times import NEVER_MS
from yukta.run import attempts, events, flow, parking, signals
from yukta.run.effects import Effect, Finish, Need
from yukta.run.facts import NAMES_BY_CONTENT, Mark, Message
from yukta.run.job import Job
from yukta.run.mailbox import Mailbox
from yukta.run.node import NODE_BYTES, SUCCESS, Node, Shared
from yukta.run.progress import NodeProgress
from yukta.run.record import Run, Task
from yukta.workflow.options import TriggerRule
from yukta.workflow.plan import Plan
from yukta.workflow.protocol import DEFAULT_PORT

_BYTES_AN_EVENT = 2**19
_FAILED = frozenset({Status.FAILURE, Status.TIMED_OUT, Status.UPSTREAM_FAILED})


class RunState:
    def __init__(
        self,
        run: Run,
        plan: Plan,
        progress: Mapping[str, NodeProgress],
        max_message_bytes: int,
        shortage: Callable[[Job], Mapping[str, object]],
    ) -> None:
        """`progress` is the fold of the run's journal, and so empty for a new run."""
        shared = self.shared = Shared(run, max_message_bytes, shortage)
        nodes = shared.nodes = self._nodes = [Node(shared, each, progress.get(each.node_id)) for each in plan.nodes]
        self._outcome: tuple[Status, str | None] | None = None
        self._drain_ends_ms, self._handing_over = NEVER_MS, False
        self._nodes_left, self._last_first, self._entrances = len(nodes), plan.last_first, plan.by_default
        shared.held_bytes = len(nodes) * NODE_BYTES
        self._is_resumed = bool(progress)
        if progress:  # A run that was begun without such names must keep to the names that its journal has.
            shared.names_by_content = NAMES_BY_CONTENT.node_id in progress
        elif plan.has_unrecorded_steps:
            shared.effects.append(NAMES_BY_CONTENT)

    def handle(self, event: events.Event, now_ms: int) -> list[Effect]:
        """Afterwards, a `Tick` is wanted at `shared.next_tick_ms`."""
        shared = self.shared
        shared.now_ms, shared.allowance = now_ms, _BYTES_AN_EVENT
        match event:
            case events.Succeeded():
                shared.to_advance.append(index := event.job.planned.index)
                attempts.succeed(self._nodes[index], event.job, event.outputs)
            case events.Start():
                self._start(event.payload)
            case events.Began():
                attempts.begin(self._nodes[event.job.planned.index], event)
            case events.Emitted():
                attempts.emit(self._node_of(event), event)
            case events.Tick():
                self._tick()
            case events.Proceed():
                pass
            case events.Halt():
                self._halt(event.status, event.error, event.unwind)
            case events.Drain():
                if self._outcome is None:
                    self._outcome, self._drain_ends_ms = (Status.STOPPED, None), now_ms + event.timeout_ms
                    shared.draining = True
                    self._tick()
            case events.HandOver():
                self._handing_over = True
                self._tick()
            case _:
                _hear(self._node_of(event), event)
        while shared.to_advance or shared.ended:
            if shared.allowance <= 0:
                shared.effects.append(Need.MORE)
                break
            if shared.to_advance:
                flow.advance(self._nodes[shared.to_advance.popleft()])
            else:
                self._spread_ends()
        effects, shared.effects = shared.effects, []
        return effects

    def close(self) -> None:
        """Its nodes then form no ring of references, and are freed without the garbage collector."""
        self.shared.nodes = []

    def tasks(self) -> list[Task]:
        return [node.task() for node in self._nodes]

    def mailbox(self) -> Mailbox:
        """As it must now be stored."""
        shared = self.shared
        used, shared.used_signals = shared.used_signals, ()
        approvals = [each for node in self._nodes if node.planned.listener for each in signals.approvals_of(node)]
        return Mailbox([signal for signal in shared.run.mailbox.signals if signal.id not in used], approvals)

    def idle(self, now_ms: int) -> parking.Idle | None:
        self.shared.now_ms = now_ms
        is_busy = self._outcome or self._handing_over or self.shared.to_advance or self.shared.ended
        return None if is_busy else parking.idle(self._nodes)

    def last_job(self) -> Job | None:
        """The oldest of the node nearest the end that has any. Nothing behind it can hold it up."""
        nodes = (self._nodes[index] for index in self._last_first)
        return next((node.replay or node.jobs[0] for node in nodes if node.replay or node.jobs), None)

    @property
    def progress(self) -> int:
        """Rises whenever the journal comes to say that the run has got further."""
        recorded = (node.progress for node in self._nodes if node.planned.recorded)
        steps = sum(each.processed + each.sent + sum(bool(p.held) for p in each.pending.values()) for each in recorded)
        return steps + sum(node.progress.notes.get(note, 0) for node in self._nodes for note in ("retries", "repeats"))

    @property
    def side_effects_in_flight(self) -> bool:
        """On this server: those on workers and in containers outlive it."""
        local = (node for node in self._nodes if node.planned.processor.side_effects and node.planned.placed is None)
        return any(job.phase in ("running", "suspended") and not job.outside for node in local for job in node.jobs)

    def _node_of(self, event: events.JobEvent) -> Node:
        index = event.job.planned.index
        self.shared.to_advance.append(index)
        return self._nodes[index]

    def _start(self, payload: bytes) -> None:
        shared = self.shared
        shared.held = shared.run.paused
        shared.held_bytes += len(payload)
        if self._is_resumed:
            self._resume([node for node in self._nodes if node.resumed])
        if self._is_resumed or shared.run.timeout_ms:
            self._tick()
        trigger = shared.run.trigger
        entrances = self._entrances if trigger is None or shared.run.ending else {trigger.node_id}
        for node in self._nodes:
            if not node.planned.is_trigger:
                continue
            if node.planned.node_id in entrances or not node.planned.processor.passes_through:
                node.receive(Message("", payload, DEFAULT_PORT, None, "", 0))
            else:
                shared.to_advance.append(node.planned.index)

    def _resume(self, resumed: list[Node]) -> None:
        pending = (each for node in resumed for each in node.progress.pending.values())
        self.shared.has_waits = any(each.wait or each.child for each in pending)
        for node in resumed:
            if (end := node.progress.end) is not None and (node.planned.recorded or not parking.is_needed(node)):
                node.end, node.status, node.closed, node.ended_earlier = end, end.status, True, True
            elif not node.planned.is_trigger:
                node.begin()
                node.hold(node.progress.kept.size_bytes if node.progress.kept else 0)
        for node in resumed:
            flow.start_replay(node)
        if any(node.planned.listener for node in resumed):
            self.shared.effects.append(Need.MAIL)

    def _tick(self) -> None:
        shared, run = self.shared, self.shared.run
        shared.next_tick_ms = NEVER_MS
        shared.held = (run.paused or self._handing_over) and not shared.draining
        if not self._nodes_left:
            return
        left_ms = run.timeout_ms - run.running_ms(shared.now_ms)
        if shared.has_passed(self._drain_ends_ms):
            self._halt(Status.STOPPED)
        elif run.timeout_ms and not (shared.held or run.ending) and shared.has_passed(shared.now_ms + left_ms):
            self._halt(Status.TIMED_OUT, f"the run did not end within its timeout of {format_ms(run.timeout_ms)}")
        for node in self._nodes:
            if not node.closed and node.timer_has_passed("deadline"):
                cause = f"the node did not end within its deadline of {format_ms(node.planned.options.deadline_ms)}"
                waiting = node.waiting().get("waiting")
                node.fail(f"{cause}: {waiting}" if waiting else cause, Status.TIMED_OUT)
            for job in tuple(node.jobs):
                if not node.done:
                    attempts.look_at(node, job)
                    if job.phase == "placing" and job.since_ms is not None:
                        shared.has_passed(job.since_ms + parking.LINE_PATIENCE_MS)
            if not node.done and (node.status is not Status.PENDING or node.inbox or not node.open_inputs):
                shared.to_advance.append(node.planned.index)

    def _spread_ends(self) -> None:
        """A failure spreads until a join tolerates it. If it reaches an end of the graph, the run fails."""
        shared, fatal = self.shared, False
        ended = shared.ended.copy()
        while shared.ended:
            node = self._nodes[shared.ended.pop()]
            self._nodes_left -= 1
            failed = node.status in _FAILED
            fatal = fatal or (failed and not node.planned.links)
            for link in node.planned.links:
                child = self._nodes[link.child]
                child.open_inputs -= 1
                child.failed_parents += failed
                if failed and not child.closed and not _tolerates_failures(child):
                    child.finish(Status.UPSTREAM_FAILED)
                elif not child.open_inputs and (not child.jobs or child.batch):
                    shared.to_advance.append(child.planned.index)
        if fatal:
            self._halt(Status.FAILURE, self._failure(ended))
        elif not self._nodes_left:
            self._halt(SUCCESS)

    def _failure(self, ended: list[int]) -> str:
        # After a resume, the first to report may be a node that had only failed because of another.
        nodes = *map(self._nodes.__getitem__, ended), *self._nodes
        causes = (task for node in nodes if "error" in (task := node.task()).metadata)
        return next((f"node {task.node_id!r} failed: {task.metadata['error']}" for task in causes), "a node failed")

    def _halt(self, status: Status, error: str | None = None, unwind: bool = True) -> None:
        """The first outcome stands, except that a drain can be cut short."""
        shared = self.shared
        if self._outcome is None or (shared.draining and status is Status.CANCELLED):
            self._outcome = (status, error)
        if self._nodes_left:
            for node in self._nodes:
                if not node.done:
                    node.finish(Status.CANCELLED)
        self._nodes_left, shared.next_tick_ms = 0, NEVER_MS
        shared.to_advance.clear()
        shared.ended.clear()
        shared.effects.append(Finish(*self._outcome, unwind))


def _hear(node: Node, event: events.JobEvent) -> None:
    match event:
        case events.Outside():
            attempts.go_outside(node, event)
        case events.Lacks():
            attempts.lack(node, event)
        case events.Replayed():
            flow.replayed(node, event.job, event.message)
        case events.Failed():
            attempts.fail(node, event.job, event.error)
        case events.Judged():
            attempts.judged(node, event.job, event.error, event.retries)
        case events.Progressed():
            node.record(Mark(node.planned.node_id, event.job.message.key, event.json.decode()), node.planned.recorded)
        case events.Scheduled():
            attempts.schedule(node, event.job, event.due_ms)
        case events.Called():
            attempts.call(node, event)
        case events.Interrupted():
            attempts.interrupt(node, event)
        case events.Asked():
            attempts.ask(node, event)
        case events.Repeats():
            attempts.repeat(node, event)
        case events.WillCall():
            attempts.will_call(node, event.job)
        case events.PushedBack():
            attempts.push_back(node, event)
        case events.Awaits():
            event.job.awaits = event.what
            node.shared.changed = True
            if event.in_line and node.planned.releases and event.job.since_ms is None:
                event.job.since_ms = node.shared.now_ms
                node.shared.has_passed(node.shared.now_ms + parking.LINE_PATIENCE_MS)
        case events.Broke():
            node.fail(event.cause)


def _tolerates_failures(node: Node) -> bool:
    match node.planned.options.trigger:
        case TriggerRule.ALL_SUCCESS:
            return False
        case TriggerRule.ALL_DONE:
            return True
        case TriggerRule.ONE_SUCCESS:
            return node.failed_parents < len(node.planned.parents)
