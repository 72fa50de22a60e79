"""A JOIN node: its attempts only work out keys, and this matches the messages."""

from collections.abc import Mapping, Sequence

from yukta.contracts import payloads
from yukta.run.carrying import agreed
from yukta.run.facts import Kept, Message, Step
from yukta.run.job import Job
from yukta.run.node import Node
from yukta.workflow.ids import message_key
from yukta.workflow.names import object_json
from yukta.workflow.options import OnUnmatched
from yukta.workflow.protocol import DEFAULT_PORT, Joining

_MOST_KEPT_MESSAGES = 16
"""Of the largest size, however many smaller ones that makes."""


def take(node: Node, job: Job, joining: Joining) -> None:
    key, message, kept = job.outputs[0].json.decode(), job.message._replace(carried=job.carried), node.progress.kept
    members = kept.oldest(key) if kept else {}
    if members.keys() | {message.source} == set(_parent_ids(node)):
        _emit(node, key, members | {message.source: message}, job.inputs)
        return
    most_bytes = _MOST_KEPT_MESSAGES * node.shared.max_message_bytes
    if kept and (kept.count >= joining.max_waiting or kept.size_bytes + message.size_bytes > most_bytes):
        bound = "maxWaiting" if kept.count >= joining.max_waiting else f"{most_bytes} bytes of them"
        node.fail(f"{_unmatched(node)}, and more than {bound} may not wait")
        return
    node.record(Kept(node.planned.node_id, key, message))
    node.record(Step(node.planned.node_id, job.inputs, ()))
    node.hold(message.size_bytes)


def end(node: Node, joining: Joining) -> bool:
    """All parents have ended. False if the node has failed, or has more to send later."""
    kept, shared = node.progress.kept, node.shared
    if kept is None or not kept.count:
        return True
    if joining.on_unmatched is OnUnmatched.FAIL:
        node.fail(_unmatched(node))
    elif joining.on_unmatched is OnUnmatched.DROP:
        node.notes["unmatched"] = kept.count
        node.log(f"Dropped: {_unmatched(node)}", "WARN")
        return True
    while kept.count and not (node.done or node.full_children):
        if shared.allowance <= 0:
            shared.to_advance.append(node.planned.index)
            break
        _emit(node, kept.oldest_key, kept.oldest(kept.oldest_key), ())
    return not (kept.count or node.done)


def _emit(node: Node, key: str, by_parent: Mapping[str, Message], took: Sequence[Message]) -> None:
    node_id, limit = node.planned.node_id, node.shared.max_message_bytes
    members = [by_parent[parent] for parent in _parent_ids(node) if parent in by_parent]
    json = object_json({member.source: member.json for member in members})
    carried = agreed(member.carried or {} for member in members)
    if (size_bytes := max(len(json), sum(map(len, carried.values())))) > limit:
        node.fail(f"the joined messages are {size_bytes} bytes; yukta.limits.max-message allows {limit}")
        return
    try:
        payloads.check_json_nesting(json)
    except payloads.NotJson as error:
        node.fail(f"the node's output is not JSON: {error}")
        return
    metadata = {name: value for member in members for name, value in (member.metadata or {}).items()} or None
    name = message_key(node_id, members[0].key, 0)
    message = Message(name, json, DEFAULT_PORT, metadata, node_id, node.progress.sent, carried)
    node.hold(-sum(member.size_bytes for member in members if not (took and member.key == took[0].key)))
    node.shared.allowance -= message.size_bytes
    node.record(Kept(node_id, key, None))
    node.record(Step(node_id, took, (message,), carried_before=node.last_carried))
    node.send(message)


def _parent_ids(node: Node) -> list[str]:
    return [node.shared.nodes[index].planned.node_id for index in node.planned.parents]


def _unmatched(node: Node) -> str:
    kept = node.progress.kept
    assert kept is not None
    key = kept.oldest_key
    missing = ", ".join(repr(parent) for parent in _parent_ids(node) if parent not in kept.oldest(key))
    with_key = "" if key == '""' else f", with the key {key},"
    return f"{kept.count} messages have no partner; the oldest{with_key} lacks one from {missing}"
