"""The life of a job: its attempts, its waits, and what happens when all attempts fail."""

from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

from yukta.contracts.durations import format_ms, millis
from yukta.contracts.statuses import Status
from yukta.contracts.times import NEVER_MS
from yukta.run import signals
from yukta.run.carrying import path_of
from yukta.run.effects import BARRIER, Begin, Cancel, Count, Judge, Need, Waited
from yukta.run.events import Asked, Began, Called, Emitted, Interrupted, Lacks, Outside, PushedBack, Repeats
from yukta.run.facts import MESSAGE_BYTES, Answer, Child, Failure, Held, Message, Step, Undo, Wait
from yukta.run.job import AT_THE_ENGINE, Job
from yukta.run.mailbox import Signal
from yukta.run.node import JOB_BYTES, Node
from yukta.run.progress import REPEAT, RETRY, SIGNAL, THROTTLE, Pending
from yukta.run.streamed import Streamed, digest_of
from yukta.workflow.ids import message_key
from yukta.workflow.limits import MAX_ERROR_CHARS, check_size, printable
from yukta.workflow.options import Emit, OnError, Retry
from yukta.workflow.protocol import ERROR_PORT, NodeError, Output

MAX_WORKERS_LOST = 3
MAX_PUSH_BACKS = 100


def open_job(node: Node, message: Message, inputs: Sequence[Message], parts: Sequence[Message] = ()) -> Job:
    """It goes on from whatever is on record for this input."""
    job = Job(node.planned, message, inputs)
    if node.jobs:  # The first is part of what the node itself takes.
        job.held_bytes = JOB_BYTES
        node.hold(JOB_BYTES)
    node.jobs.append(job)
    if node.planned.reach.carries and not _carry(node, job, parts):
        return job
    pending = node.progress.pending.get(message.key)
    if pending is not None and (held := pending.held) is not None:
        job.phase, job.outputs, job.failure, job.took_ms = "done", held.outputs, held.failure, held.took_ms
    elif pending is not None and pending.wait is not None:
        job.number = pending.wait.failures + 1
        _carry_on_repeating(node, job, pending)
        attempt(node, job) if pending.child or pending.wait.limit == THROTTLE else _wait(node, job, pending.wait)
    else:
        attempt(node, job)
    return job


def _carry(node: Node, job: Job, parts: Sequence[Message]) -> bool:
    carried, limit = path_of((*job.inputs, *parts), node.planned.reach.carries), node.shared.max_message_bytes
    if (size_bytes := sum(map(len, carried.values()))) <= limit:
        job.carried = carried
        return True
    cause = f"later nodes read {size_bytes} bytes of {', '.join(carried)}, and yukta.limits.max-message allows {limit}"
    fail(node, job, NodeError(f"{cause}: name only the fields that they need"), retries=False)
    return False


def attempt(node: Node, job: Job) -> None:
    planned, shared = node.planned, node.shared
    job.wait = job.timeout_at_ms = job.outside = None
    job.began_ms = shared.now_ms
    if planned.processor.passes_through:
        try:
            succeed(node, job, (check_size(Output(job.message.json), shared.max_message_bytes),))
        except NodeError as error:
            fail(node, job, error)
    elif planned.waiter is not None and planned.waiter.duration_ms is not None:
        begin(node, Began(job))
        schedule(node, job, shared.now_ms + planned.waiter.duration_ms)
    else:
        job.phase = "running" if planned.placed is None and planned.demands is None else "placing"
        if (pending := node.progress.pending.get(job.message.key)) is None:
            shared.effects.append(Begin(job))
        else:
            child_id, streamed = pending.child and pending.child.child_id, pending.streamed
            patient = pending.push_backs < MAX_PUSH_BACKS
            shared.effects.append(Begin(job, streamed.length, child_id, patient, streamed.progress, streamed.first))


def begin(node: Node, event: Began) -> None:
    job = event.job
    node.shared.changed |= job.awaits is not None
    job.phase, job.awaits, job.since_ms, job.place = "running", None, None, None
    job.began_ms = node.shared.now_ms
    if event.worker is not None:
        node.notes["worker"], node.status = event.worker, Status.RUNNING
        node.shared.changed = True
    if node.planned.attempt_timeout_ms:
        job.timeout_at_ms = node.shared.now_ms + node.planned.attempt_timeout_ms
        node.shared.has_passed(job.timeout_at_ms)


def go_outside(node: Node, event: Outside) -> None:
    job = event.job
    job.phase, job.awaits, job.since_ms, job.place = "running", None, None, None
    job.outside, node.shared.changed = (event.state, event.rests), True


def lack(node: Node, event: Lacks) -> None:
    job = event.job
    job.lack = event.lack
    node.shared.changed = True
    if event.lack is None:
        go_on(node, job)
    else:
        job.since_ms = node.shared.now_ms


def go_on(node: Node, job: Job) -> None:
    """The time for which it stood still was not its fault."""
    if job.timeout_at_ms is not None and job.since_ms is not None:
        job.timeout_at_ms += node.shared.now_ms - job.since_ms
        node.shared.next_tick_ms = min(node.shared.next_tick_ms, job.timeout_at_ms)
    job.since_ms = None


def call(node: Node, event: Called) -> None:
    job = event.job
    job.phase, job.child_id = "calling", event.child_id
    pending = node.progress.pending.get(job.message.key)
    if pending is not None and pending.child is not None and pending.child.child_id == event.child_id:
        job.timeout_at_ms = pending.child.timeout_at_ms or job.timeout_at_ms
        look_at(node, job)
    else:
        node.record(Child(node.planned.node_id, job.message.key, event.child_id, job.timeout_at_ms))


def schedule(node: Node, job: Job, due_ms: int) -> None:
    assert node.planned.waiter is not None
    timeout_at_ms = job.timeout_at_ms if job.timeout_at_ms is not None and job.timeout_at_ms < due_ms else None
    wait = Wait(node.planned.node_id, job.message.key, node.planned.waiter.limit, due_ms, timeout_at_ms, job.number - 1)
    if due_ms > node.shared.now_ms:
        node.record(wait)
        node.shared.changed = True
    _wait(node, job, wait)


def ask(node: Node, event: Asked) -> None:
    """The attempt's timeout is the wait's."""
    job, question = event.job, (event.key, event.message, node.shared.now_ms)
    wait = Wait(node.planned.node_id, job.message.key, SIGNAL, job.timeout_at_ms or NEVER_MS, question=question)
    node.record(wait)
    node.shared.effects.append(Need.MAIL)
    node.shared.changed = True
    _wait(node, job, wait)


def _listen(node: Node, job: Job, wait: Wait) -> None:
    shared, answer = node.shared, node.progress.pending[wait.key].answer
    if answer is None and shared.draining:
        node.finish(Status.STOPPED)
    elif answer is None and not shared.held:
        signal = signals.signal_for(node, wait)
        if signal is not None or shared.has_passed(wait.due_ms):
            node.record(answer := Answer(wait.node_id, wait.key, signal and list(signal)))
            shared.used_signals = {*shared.used_signals, signal.id} if signal else shared.used_signals
            shared.effects += Need.MAIL, BARRIER
            shared.changed = True
    if answer is not None:
        _end_wait(node, job, wait)
        outcome = signals.outcome(node, job, Signal(*answer.signal) if answer.signal else None)
        fail(node, job, outcome, retries=False) if isinstance(outcome, NodeError) else succeed(node, job, (outcome,))


def repeat(node: Node, event: Repeats) -> None:
    job, planned, options = event.job, node.planned, node.planned.options.repeat
    assert options is not None
    for output in event.outputs if options.emit is Emit.EACH else ():
        _stream(node, job, output, None, None)
    if job.times + 1 == options.max_times:
        fail(node, job, NodeError(f"engine.repeat.until was still false after {job.times + 1} times"), retries=False)
        return
    fed_json = (event.outputs[-1] if event.outputs else job.message).json.decode() if options.feed else None
    due_ms = node.shared.now_ms + millis(options.every)
    wait = Wait(planned.node_id, job.message.key, REPEAT, due_ms, times=job.times + 1, fed_json=fed_json)
    node.record(wait._replace(took_ms=_took_ms(node, job) or None))
    node.shared.effects.append(BARRIER)
    node.shared.changed = True
    job.number, job.workers_lost, job.child_id = 1, 0, None
    _carry_on_repeating(node, job, node.progress.pending[wait.key])
    _wait(node, job, wait)


def _carry_on_repeating(node: Node, job: Job, pending: Pending) -> None:
    job.times = pending.times
    if pending.fed_json is not None:
        before, job.message = job.message, job.message._replace(json=pending.fed_json.encode())
        job.held_bytes += (growth := len(job.message.json) - len(before.json))
        node.hold(growth)


def will_call(node: Node, job: Job) -> None:
    pending = node.progress.pending.get(job.message.key)
    if pending is None or not pending.may_be_undone:
        node.record(Undo(node.planned.node_id, job.message.key, job.message.json.decode()))
        node.shared.effects.append(BARRIER)


def _wait(node: Node, job: Job, wait: Wait) -> None:
    job.phase, job.wait, job.timeout_at_ms = "waiting", wait, wait.timeout_at_ms
    pending = node.progress.pending.get(wait.key)
    job.waits_since_ms = (pending and pending.waits_since_ms) or node.shared.now_ms
    look_at(node, job)


def _end_wait(node: Node, job: Job, wait: Wait | None) -> None:
    run = node.shared.run
    if run.trace is not None and wait is not None and job.is_traced(run.depth):
        node.shared.effects.append(Waited(node.planned, wait.limit or "", job.waits_since_ms))


def look_at(node: Node, job: Job) -> None:
    """Do what the time, a pause or a drain calls for."""
    shared, wait = node.shared, job.wait
    if job.timeout_at_ms is not None and job.since_ms is None and shared.has_passed(job.timeout_at_ms):
        _withdraw(node, job, timed_out=True)
        _end_wait(node, job, wait)
        limit = format_ms(node.planned.attempt_timeout_ms)
        fail(node, job, NodeError(f"timed out: one message took longer than {limit}", kind="Timeout"))
    elif wait is not None and wait.limit == SIGNAL:
        _listen(node, job, wait)
    elif wait is not None and wait.limit in (RETRY, REPEAT):
        if shared.draining:
            node.fail(wait.error or "") if wait.limit == RETRY else node.finish(Status.STOPPED)
        elif not shared.held and shared.has_passed(wait.due_ms):
            # Another attempt that fails at once must not deepen the stack.
            _end_wait(node, job, wait)
            job.phase, job.wait = "ready", None
            shared.to_advance.append(node.planned.index)
    elif wait is not None:
        if job.timeout_at_ms is None and shared.has_passed(wait.due_ms):
            _end_wait(node, job, wait)
            succeed(node, job, (Output(job.message.json),))
        elif shared.draining and (node.planned.releases or wait.limit != "delay"):
            node.finish(Status.STOPPED)
    elif job.phase == "placing" or job.phase == "ready":
        if shared.draining and (node.planned.placed or node.planned.demands) and not node.planned.processor.instant:
            what = "a worker took" if node.planned.placed and job.awaits != THROTTLE else "its throttle let through"
            _withdraw(node, job)
            fail(node, job, NodeError(f"the run was stopped before {what} this message"))
        elif shared.held:
            _withdraw(node, job)


def _withdraw(node: Node, job: Job, timed_out: bool = False) -> None:
    if job.phase in AT_THE_ENGINE:
        node.shared.effects.append(Cancel(job, timed_out))
    job.phase, job.awaits, job.since_ms, job.lack = "ready", None, None, None


def interrupt(node: Node, event: Interrupted) -> None:
    job = event.job
    job.phase, job.timeout_at_ms = "ready", None
    job.workers_lost += event.lost
    if job.workers_lost > MAX_WORKERS_LOST:
        fail(node, job, NodeError(f"{event.cause}; that makes {job.workers_lost} workers lost on this message"))
        return
    node.count("reassigned")
    what = "Starting another pod" if node.planned.processor.in_a_pod else "Looking for another worker"
    node.log(f"{what}: {event.cause}", "WARN")
    look_at(node, job)


def push_back(node: Node, event: PushedBack) -> None:
    """The message waits for its throttles again, and has spent none of its attempts."""
    job, planned = event.job, node.planned
    pending = node.progress.pending.get(job.message.key)
    times = (pending.push_backs if pending else 0) + 1
    cause = printable(str(event.error), MAX_ERROR_CHARS)
    node.log(f"Pushed back, which is no failed attempt: {cause}", "WARN")
    node.record(Wait(planned.node_id, job.message.key, THROTTLE, node.shared.now_ms, None, job.number - 1, None, times))
    job.phase, job.timeout_at_ms, job.place = "ready", None, event.place
    look_at(node, job)


def emit(node: Node, event: Emitted) -> None:
    """Send an output of a job that goes on, unless an earlier attempt has sent it."""
    job, position, output, planned = event.job, event.position, event.output, node.planned
    pending = node.progress.pending.get(job.message.key)
    streamed, digest = pending.streamed if pending else Streamed(), None
    if position < streamed.length or planned.options.retry or planned.placed or planned.demands:
        digest = digest_of(output.port, output.json, _metadata(job, output), output.progress)
        if streamed.repeats(position, digest):
            return
    _stream(node, job, output, position, digest)
    if node.shared.draining:
        node.finish(Status.STOPPED)
    elif node.full_children:
        job.phase, job.since_ms = "suspended", node.shared.now_ms


def _stream(node: Node, job: Job, output: Output, position: int | None, digest: int | None) -> None:
    planned, pending = node.planned, node.progress.pending.get(job.message.key)
    number = pending.streamed.total if pending else 0
    message = message_of(node, job, output, number, node.progress.sent, may_differ=True)
    key, before = job.message.key, node.last_carried
    step = Step(planned.node_id, (), (message,), None, key, position, digest, output.progress, 0, before)
    node.record(step, planned.recorded)
    if planned.recorded and planned.processor.side_effects:
        node.shared.effects.append(BARRIER)
    node.send(message)


def message_of(node: Node, job: Job, output: Output, number: int, place: int, may_differ: bool) -> Message:
    """If it `may_differ` when the node runs again, a child must not take it for one that it has finished."""
    metadata, node_id, cause = _metadata(job, output), node.planned.node_id, job.message.key
    if may_differ and not node.planned.recorded and node.shared.names_by_content:
        cause = f"{cause}/{digest_of(output.port, output.json, metadata)}"
    return Message(message_key(node_id, cause, number), output.json, output.port, metadata, node_id, place, job.carried)


def _metadata(job: Job, output: Output) -> Mapping[str, Any] | None:
    inherited = job.message.metadata
    return {**inherited, **output.metadata} if inherited and output.metadata else output.metadata or inherited


def succeed(node: Node, job: Job, outputs: Sequence[Output]) -> None:
    planned = node.planned
    if job.child_id and job.timeout_at_ms and not planned.recorded:
        # If the node runs again it finds this child, which has ended in time.
        node.record(Child(planned.node_id, job.message.key, job.child_id, None))
    job.phase, job.outputs, job.wait, job.timeout_at_ms = "done", outputs, None, None
    if job.failure is None:
        job.took_ms = _took_ms(node, job)
    if planned.options.compensate is not None:
        output_json = outputs[-1].json.decode() if outputs and not job.failure else None
        node.record(Undo(planned.node_id, job.message.key, None, output_json))
    if not node.full_children and job is node.jobs[0]:
        return
    output_bytes = sum(len(output.json) + MESSAGE_BYTES for output in outputs if output.json is not job.message.json)
    job.held_bytes += output_bytes
    node.hold(output_bytes)
    # Others can be done again.
    if (
        planned.recorded
        and not planned.processor.batching
        and (planned.processor.side_effects or job.number > 1 or job.failure)
    ):
        node.record(Held(planned.node_id, job.message.key, outputs, job.failure, job.took_ms))


def _took_ms(node: Node, job: Job) -> int:
    """Not known of an attempt that began before its run was last woken."""
    return max(node.shared.now_ms - job.began_ms, 0) if job.began_ms else 0


def fail(node: Node, job: Job, error: NodeError, retries: bool = True) -> None:
    retry = node.planned.options.retry
    retries = retries and not error.permanent and retry is not None and job.number < retry.max_attempts
    job.awaits, job.since_ms, job.outside, job.took_ms = None, None, None, _took_ms(node, job)
    if retries and node.planned.retry_when is not None:
        job.phase, job.wait, job.timeout_at_ms = "running", None, None
        node.shared.effects.append(Judge(job, error))
    else:
        judged(node, job, error, retries)


def judged(node: Node, job: Job, error: NodeError, retries: bool) -> None:
    planned, shared, retry = node.planned, node.shared, node.planned.options.retry
    cause, took_ms = printable(str(error), MAX_ERROR_CHARS), job.took_ms or None
    if retries and retry is not None:
        node.log(f"Attempt {job.number} of {retry.max_attempts} failed: {cause}", "WARN")
        backoff_ms = _backoff_ms(retry, job.number, f"{shared.run.id}/{job.message.key}")
        due_ms = shared.now_ms + max(backoff_ms, error.retry_after_ms, 1)
        wait = Wait(planned.node_id, job.message.key, RETRY, due_ms, None, job.number, cause, took_ms=took_ms)
        node.record(wait)
        shared.effects += BARRIER, Count(planned.type, RETRY)
        job.number, job.workers_lost = job.number + 1, 0
        _wait(node, job, wait)
        return
    job.phase, job.wait, job.timeout_at_ms = "done", None, None
    node.record(Failure(planned.node_id, job.message.key, cause, job.number, took_ms))
    cause = cause if job.number == 1 else f"{cause} (after {job.number} attempts)"
    if planned.options.on_error is OnError.FAIL:
        node.notes |= error.metadata
        node.fail(cause)
        return
    node.log(f"A message failed: {cause}", "ERROR")
    job.failure = {**error.metadata, "lastError": cause}
    routed = Output(job.message.json, ERROR_PORT, {**error.metadata, "error": cause, "failedNodeId": planned.node_id})
    succeed(node, job, (routed,) if planned.options.on_error is OnError.ROUTE else ())


def _backoff_ms(retry: Retry, failures: int, seed: str) -> int:
    """From half of the doubled wait to all of it. The jitter is a hash, so that the same run decides the same."""
    jitter = crc32(f"{seed}/{failures}".encode()) / 2**33
    return round(min(retry.backoff_ms << min(failures - 1, 32), retry.max_backoff_ms) * (1 - jitter))
