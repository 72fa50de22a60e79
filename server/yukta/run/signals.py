"""A job that waits for a signal: which signal is its own, and what becomes of its message."""

from collections.abc import Iterator

from yukta.contracts import payloads
from yukta.contracts.durations import format_ms
from yukta.contracts.statuses import Decision
from yukta.contracts.times import format_time
from yukta.run.facts import Wait
from yukta.run.job import Job
from yukta.run.mailbox import Approval, Signal
from yukta.run.node import Node
from yukta.workflow.ids import message_key
from yukta.workflow.options import OnError
from yukta.workflow.protocol import DEFAULT_PORT, REJECTED_PORT, TIMEOUT_PORT, NodeError, Output

TIMED_OUT = "TIMEOUT"
"""The decision in the metadata of a message that no signal has answered."""


def approvals_of(node: Node) -> Iterator[Approval]:
    """From its record, which is whole even while a resumed node has yet to be given its inputs again."""
    for pending in () if node.closed else node.progress.pending.values():
        if pending.wait is not None and pending.wait.question is not None and pending.answer is None:
            yield _approval(node, pending.wait)


def signal_for(node: Node, wait: Wait) -> Signal | None:
    shared, approval = node.shared, _approval(node, wait)
    unused = (signal for signal in shared.run.mailbox.signals if signal.id not in shared.used_signals)
    return next((signal for signal in unused if signal.answers(approval)), None)


def outcome(node: Node, job: Job, signal: Signal | None) -> Output | NodeError:
    """With no signal, its time is up."""
    planned, listener = node.planned, node.planned.listener
    assert listener is not None and job.wait is not None
    if signal is None:
        way, port = listener.on_timeout, TIMEOUT_PORT
        cause = f"no signal {planned.signal!r} came within {format_ms(planned.attempt_timeout_ms)}"
        told = {"decision": TIMED_OUT, "data": None, "actor": None, "time": format_time(job.wait.due_ms)}
    else:
        way, port = listener.on_reject if signal.decision == Decision.REJECT else OnError.CONTINUE, REJECTED_PORT
        cause = f"signal {planned.signal!r} was rejected by {signal.actor}"
        data, time = payloads.decode(signal.data_json.encode()), format_time(signal.at_ms)
        told = {"decision": signal.decision, "data": data, "actor": signal.actor, "time": time}
    if way is OnError.FAIL:
        return NodeError(cause)
    metadata = {"signal": {"name": planned.signal, **told}}
    return Output(job.message.json, port if way is OnError.ROUTE else DEFAULT_PORT, metadata)


def _approval(node: Node, wait: Wait) -> Approval:
    assert wait.question is not None and node.planned.signal is not None
    node_id = node.planned.node_id
    return Approval(message_key(node_id, wait.key, 0), node_id, node.planned.signal, *wait.question, wait.due_ms)
