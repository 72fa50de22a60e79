"""Moves one node on: sends what is done in the order of the inputs, takes more while there is room, and ends."""

from yukta.contracts.statuses import Status
from yukta.run import attempts, batches, joins
from yukta.run.effects import BARRIER, Continue, Replay
from yukta.run.facts import Message, Result, Step, Wait
from yukta.run.job import Job
from yukta.run.node import PENDING, SUCCESS, Node
from yukta.workflow.protocol import DEFAULT_PORT

STEP_BYTES, ATTEMPT_BYTES = 2048, 8192
"""What a step, beside its inputs, and the start of an attempt count for in an event's allowance."""


def advance(node: Node) -> None:
    shared, jobs = node.shared, node.jobs
    if node.replay is not None:
        if node.replay.phase == "suspended" and not node.full_children:
            shared.reading += 1
            _continue(node, node.replay)
        return
    sent_before = node.progress.sent
    while not node.closed:
        if jobs and jobs[0].phase == "done" and not node.full_children:
            if shared.allowance <= 0:
                shared.to_advance.append(node.planned.index)
                return
            _send_outputs(node, jobs.pop(0))
        elif jobs and _go_on(node):
            continue
        elif not ((node.inbox or node.status is PENDING or node.planned.processor.batching) and _take(node)):
            break
    if node.done or jobs or (shared.held and not _repeats_the_past(node)):
        return
    if (
        node.closed
        or not (node.inbox or node.open_inputs or node.batch or batches.parts_of(node))
        or _stops_for_drain(node)
    ):
        joining = node.planned.processor.joining
        if joining is not None and not (node.closed or shared.draining or joins.end(node, joining)):
            return
        if node.planned.feeds_terminal and node.progress.sent > sent_before:
            shared.to_advance.append(node.planned.index)  # Clients see a result before the end of its sender.
        else:
            node.finish(Status.STOPPED if shared.draining else SUCCESS)


def _go_on(node: Node) -> bool:
    """True if a job that stood still has moved."""
    for job in node.jobs:
        if job.phase == "suspended" and not node.full_children:
            node.finish(Status.STOPPED) if node.shared.draining else _continue(node, job)
            return True
        if job.phase == "ready" and not node.shared.held and not (job.times and node.full_children):
            attempts.attempt(node, job)
            return True
    return False


def _continue(node: Node, job: Job) -> None:
    attempts.go_on(node, job)
    job.phase = "running"
    node.shared.effects.append(Continue(job))


def _stops_for_drain(node: Node) -> bool:
    return node.shared.draining and not node.planned.processor.instant


def _repeats_the_past(node: Node) -> bool:
    """A run that is held begins nothing new, but does get back to the waits that it was in."""
    if node.closed or (node.planned.is_trigger and node.shared.has_waits):
        return True
    pending = node.progress.pending.get(node.inbox[0].key) if node.inbox else None
    return pending is not None and (pending.wait or pending.child or pending.held) is not None


def _take(node: Node) -> bool:
    processor = node.planned.processor
    if (node.shared.draining and not processor.instant) or (node.shared.held and not _repeats_the_past(node)):
        return False
    if node.status is PENDING:
        node.begin()
    if len(node.jobs) + bool(node.full_children) >= node.planned.concurrency:
        return False
    if processor.batching is not None:
        return batches.gather(node, processor.batching)
    if not node.inbox:
        return False
    message = node.take()
    if processor.passes_through and len(message.json) < min(node.shared.allowance, node.shared.max_message_bytes):
        _pass_on(node, message)
    else:
        node.shared.allowance -= ATTEMPT_BYTES
        attempts.open_job(node, message, (message,))
    return True


def _pass_on(node: Node, message: Message) -> None:
    """What `_send_outputs` would do for a trigger or a terminal, without the cost of a job."""
    node_id = node.planned.node_id
    node.hold(-(size_bytes := message.size_bytes))
    node.shared.allowance -= size_bytes
    if node.planned.is_terminal:
        node.record(Result(node_id, (message,), message.json))
    else:
        node.progress.processed = node.progress.sent = 1
        node.send(Message(node.planned.first_key, message.json, DEFAULT_PORT, None, node_id, 0))


def _send_outputs(node: Node, job: Job) -> None:
    planned, progress, done_bytes = node.planned, node.progress, job.held_bytes
    for message in job.inputs:
        done_bytes += message.size_bytes
    node.hold(-done_bytes)
    node.shared.allowance -= done_bytes + STEP_BYTES
    if planned.is_terminal and job.outputs:
        node.record(Result(planned.node_id, job.inputs, job.outputs[0].json))
        return
    if planned.processor.joining is not None and job.failure is None:
        joins.take(node, job, planned.processor.joining)
        return
    if job.is_part and job.failure is None:
        batches.keep_part(node, job)
        return
    if planned.processor.batching is not None and not job.is_part:
        batches.drop_parts(node)
    pending, gathers = progress.pending.get(job.message.key), planned.processor.batching is not None
    first, messages = pending.streamed.total if pending else 0, []
    for number, output in enumerate(job.outputs):
        messages.append(attempts.message_of(node, job, output, first + number, progress.sent + number, gathers))
    step = Step(
        planned.node_id, job.inputs, messages, job.failure, None, None, None, None, job.took_ms, node.last_carried
    )
    node.record(step, planned.recorded)
    if not planned.recorded:
        if pending is not None and pending.wait is not None and (pending.wait.failures or pending.push_backs):
            node.record(Wait(planned.node_id, job.message.key, None))
    elif gathers or planned.processor.side_effects:
        node.shared.effects.append(BARRIER)
    for message in messages:
        node.send(message)


def start_replay(node: Node) -> None:
    """Give the children what this node had sent before, and they had not finished."""
    node_id, end = node.planned.node_id, node.progress.sent
    wanted = (child.progress.taken_below.get(node_id, 0) for child in node.children if not child.closed)
    if (first := min(wanted, default=end)) < end:
        job = node.replay = Job(node.planned, batches.NOTHING, ())
        job.phase = "running"
        node.shared.reading += 1
        node.shared.effects.append(Replay(job, first, end))


def replayed(node: Node, job: Job, message: Message) -> None:
    node.send(message)
    if message.place + 1 == node.progress.sent:
        node.replay = None
    elif node.full_children:
        job.phase = "suspended"
    else:
        return
    node.shared.reading -= 1
    if not node.shared.reading:
        node.shared.next_tick_ms = node.shared.now_ms  # A batch that is overdue has been waiting for this.
