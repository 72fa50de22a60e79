"""Gathers a node's inputs into batches.

A batch that spills is written out a part at a time. Its parts are kept as a join's messages are, until the last.
"""

from collections.abc import Sequence

from yukta.run import attempts
from yukta.run.facts import Kept, Message, Step
from yukta.run.job import Job
from yukta.run.node import Node
from yukta.workflow.protocol import DEFAULT_PORT, Batching

NOTHING = Message("", b"[]", DEFAULT_PORT, None, "", 0)
_PART_BYTES, _PART_MESSAGES = 2**20, 10_000


def gather(node: Node, batching: Batching) -> bool:
    """True if it has opened a job."""
    shared, members, parts = node.shared, node.batch, parts_of(node)
    spilled = (parts[-1].metadata or {})["count"] if parts else 0
    while node.inbox and spilled + len(members) != (batching.size or None):
        if batching.spills and (node.batch_bytes > _PART_BYTES or len(members) == _PART_MESSAGES):
            _open(node, b'{"items":%b,"parts":null}', members[0].key).is_part = True
            return True
        members.append(node.take())
        node.batch_bytes += len(members[-1].json) + 1
        if not batching.spills and node.batch_bytes > (limit := shared.max_message_bytes) + 1:
            cause = f"a batch passed yukta.limits.max-message ({limit} bytes) at {len(members)} items"
            node.fail(f"{cause}: lower its size, or set into: BLOB")
            return False
    if not (members or parts):
        has_worked = node.progress.processed or node.progress.sent or "failed" in node.progress.notes
        if not batching.emit_empty or node.open_inputs or has_worked or shared.draining:
            return False
    elif node.open_inputs and spilled + len(members) != batching.size:
        if batching.timeout_ms:
            node.set_timer("batch", batching.timeout_ms)
        if shared.reading or not node.timer_has_passed("batch"):
            return False
    form = b"%b"
    if batching.spills:
        form = b'{"items":%%b,"parts":[%b],"count":%d}' % (
            b",".join(part.json for part in parts),
            spilled + len(members),
        )
    # The batch is named after a member, which is in no other batch.
    _open(node, form, members[0].key if members else f"{parts[-1].key}/" if parts else "", parts)
    return True


def parts_of(node: Node) -> Sequence[Message]:
    return node.progress.kept.line("", node.planned.node_id) if node.progress.kept else ()


def keep_part(node: Node, job: Job) -> None:
    node_id, parts = node.planned.node_id, parts_of(node)
    count = len(job.inputs) + ((parts[-1].metadata or {})["count"] if parts else 0)
    part = Message(job.message.key, job.outputs[0].json, "", {"count": count}, node_id, 0, job.carried)
    node.record(Kept(node_id, "", part))
    node.record(Step(node_id, job.inputs, ()))
    node.hold(part.size_bytes)


def drop_parts(node: Node) -> None:
    while parts := parts_of(node):
        node.hold(-parts[0].size_bytes)
        node.record(Kept(node.planned.node_id, "", None))


def _open(node: Node, form: bytes, key: str, parts: Sequence[Message] = ()) -> Job:
    members, node.batch, node.batch_bytes = node.batch, [], 0
    json = form % (b"[%b]" % b",".join(member.json for member in members))
    node.shared.allowance -= len(json)
    message = Message(key, json, DEFAULT_PORT, None, members[0].source if members else "", 0)
    return attempts.open_job(node, message, members, parts)
