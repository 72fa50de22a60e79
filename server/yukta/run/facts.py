"""What a run's journal says, and how it says it. This is a storage format.

A node records an output before it sends it, and commits keep their order. So whatever a crash leaves is a
consistent prefix: no node is ever on record as having taken a message that its parent has not sent.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from operator import attrgetter
from typing import Any, NamedTuple

import orjson

from yukta.contracts import payloads
from yukta.contracts.statuses import Status
from yukta.run.record import Task
from yukta.run.streamed import digest_of
from yukta.workflow.names import Carried
from yukta.workflow.protocol import Output

Entry = dict[str, Any]
"""As it is stored: `seq`, `kind`, `at`, `node`, and the fields of its kind."""


class Kind(IntEnum):
    """One bit each, so that a reader can ask the store for several."""

    LOG = 1
    STEP = 2
    RESULT = 4
    NODE_END = 8
    HELD = 16
    CHILD = 32
    WAIT = 64
    TIMER = 128
    ANSWER = 256
    UNDO = 512
    KEPT = 1024
    FAILURE = 2048
    MARK = 4096


FACTS = sum(Kind) - Kind.LOG
MESSAGE_BYTES = 400
"""About what a message takes in memory, beside its contents."""


class Message(NamedTuple):
    key: str
    """Unique within the run, and the same on every replay."""
    json: bytes
    port: str
    metadata: Mapping[str, Any] | None
    source: str
    """The id of the node that sent it."""
    place: int
    """Its position among all that this node has sent, from 0."""
    carried: Carried | None = None
    """What the nodes behind read of those before its sender."""

    @property
    def size_bytes(self) -> int:
        return len(self.json) + MESSAGE_BYTES + (sum(map(len, self.carried.values())) if self.carried else 0)


class Step(NamedTuple):
    """Inputs are done with, or outputs are sent."""

    node_id: str
    took: Sequence[Message]
    sent: Sequence[Message]
    failure: Mapping[str, Any] | None = None
    """For the node's metadata, if the input was given up."""
    working_on: str | None = None
    """The key of the unfinished input that the one output came from."""
    position: int | None = None
    """Of that output within its attempt."""
    digest: int | None = None
    progress: bytes | None = None
    took_ms: int = 0
    carried_before: Carried | None = None
    """By the node's last message. What is the same is not stored again, or a fan-out would copy it for each item."""


class Result(NamedTuple):
    node_id: str
    took: Sequence[Message]
    json: bytes


class Held(NamedTuple):
    """An input has finished ahead of its turn."""

    node_id: str
    key: str
    outputs: Sequence[Output]
    failure: Mapping[str, Any] | None
    took_ms: int = 0


class Child(NamedTuple):
    node_id: str
    key: str
    child_id: str
    timeout_at_ms: int | None


class Wait(NamedTuple):
    """An input waits until a time on the wall clock."""

    node_id: str
    key: str
    limit: str | None
    """For what. None ends the waits of a node that records no steps."""
    due_ms: int = 0
    timeout_at_ms: int | None = None
    failures: int = 0
    error: str | None = None
    push_backs: int | None = None
    question: tuple[str | None, str | None, int] | None = None
    """Of a wait for a signal: the key, what an approver is told, and since when."""
    times: int | None = None
    """Of a wait to repeat: how often the node has run for this input."""
    fed_json: str | None = None
    took_ms: int | None = None
    """Of the attempt that it follows."""


class Failure(NamedTuple):
    """An input has failed for good. Only those who look at the run read this."""

    node_id: str
    key: str
    error: str
    failures: int
    took_ms: int | None


class Mark(NamedTuple):
    """The `ctx.progress` of a function that does not stream."""

    node_id: str
    key: str
    progress_json: str


class Kept(NamedTuple):
    """A message waits at a join. With None, the oldest of each parent with this key have left."""

    node_id: str
    join_key: str
    message: Message | None


class Answer(NamedTuple):
    """A wait for a signal is over."""

    node_id: str
    key: str
    signal: Sequence[Any] | None
    """The fields of a `Signal`, or None if the time was up."""


class Undo(NamedTuple):
    """What a node's `compensate` will be told: the input before the first call, and the output after the last."""

    node_id: str
    key: str
    input_json: str | None
    output_json: str | None = None


class Timer(NamedTuple):
    """A node's `deadline`, or the end of its `batch`, by the run's clock that stands still during a pause."""

    node_id: str
    name: str
    due_ms: int


Fact = Step | Result | Held | Child | Wait | Failure | Mark | Kept | Answer | Undo | Timer | Task
"""A `Task` is a node's end."""

NAMES_BY_CONTENT = Step("", (), ())
"""Marks a run in which unrecorded nodes name what they stream or gather by its content."""

_STEP, _RESULT, _END = int(Kind.STEP), int(Kind.RESULT), int(Kind.NODE_END)
_name = attrgetter("source", "place", "key")
_PLAIN = {
    Child: (Kind.CHILD, ("node", "key", "child", "timeoutAt")),
    Wait: (
        Kind.WAIT,
        (
            "node",
            "key",
            "limit",
            "due",
            "timeoutAt",
            "failures",
            "error",
            "pushBacks",
            "question",
            "times",
            "fed",
            "ms",
        ),
    ),
    Failure: (Kind.FAILURE, ("node", "key", "error", "failures", "ms")),
    Mark: (Kind.MARK, ("node", "key", "progress")),
    Answer: (Kind.ANSWER, ("node", "key", "signal")),
    Undo: (Kind.UNDO, ("node", "key", "input", "output")),
    Timer: (Kind.TIMER, ("node", "name", "due")),
}
_PLAIN_BY_KIND = {kind: (fact, names) for fact, (kind, names) in _PLAIN.items()}


def exact(value: object) -> orjson.Fragment | None:
    """Users' values take the exact encoder: orjson has no integers beyond 64 bits."""
    return None if value is None else orjson.Fragment(payloads.encode_stored(value))


def entry_of(fact: Fact) -> Entry:
    """Without `seq` and `at`, which the journal adds."""
    if type(fact) is Task:
        node, type_name, status, began, _, metadata = fact
        return {"kind": _END, "node": node, "type": type_name, "status": status, "began": began, "metadata": metadata}
    if type(fact) is Step:
        sent: list[object] = []
        entry: Entry = {"kind": _STEP, "node": fact.node_id, "took": [*map(_name, fact.took)], "sent": sent}
        for key, json, port, more, _, _, _ in fact.sent:
            sent.append((key, port, orjson.Fragment(json), more and exact(more)))
        if fact.failure is not None:
            entry["failure"] = fact.failure
        if fact.working_on is not None:
            entry["workingOn"], entry["position"] = fact.working_on, fact.position
            if fact.progress is not None:
                entry["progress"] = fact.progress.decode()
        if fact.took_ms:
            entry["ms"] = fact.took_ms
        if sent and (carried := fact.sent[0].carried):
            before = fact.carried_before or {}
            entry["carriedAgain"] = again = [name for name, json in carried.items() if before.get(name) == json]
            entry["carried"] = {name: orjson.Fragment(json) for name, json in carried.items() if name not in again}
        return entry
    if type(fact) is Result:
        took = [*map(_name, fact.took)]
        return {"kind": _RESULT, "node": fact.node_id, "took": took, "payload": orjson.Fragment(fact.json)}
    if type(fact) is Held:
        outputs = [(each.port, orjson.Fragment(each.json), exact(each.metadata)) for each in fact.outputs]
        entry = {"kind": Kind.HELD, "node": fact.node_id, "key": fact.key, "outputs": outputs, "failure": fact.failure}
        return entry | {"ms": fact.took_ms} if fact.took_ms else entry
    if type(fact) is Kept:
        entry = {"kind": Kind.KEPT, "node": fact.node_id, "joinKey": fact.join_key}
        if (kept := fact.message) is not None:
            entry["message"] = kept.key, kept.source, orjson.Fragment(kept.json), exact(kept.metadata)
            entry["carried"] = {name: orjson.Fragment(json) for name, json in (kept.carried or {}).items()}
        return entry
    kind, names = _PLAIN[type(fact)]
    return {"kind": kind, **{name: value for name, value in zip(names, fact, strict=True) if value is not None}}


def fact_of(entry: Entry) -> Fact:
    """A taken message comes back without its content, and a sent one without its place and what it carries."""
    node_id, encode = entry["node"], payloads.encode_stored
    took = [Message(key, b"", "", None, source, place) for source, place, key in entry.get("took", ())]
    match entry["kind"]:
        case Kind.STEP:
            sent = [Message(key, encode(value), port, more, node_id, 0) for key, port, value, more in entry["sent"]]
            working_on, progress = entry.get("workingOn"), entry["progress"].encode() if "progress" in entry else None
            digest = None if working_on is None else digest_of(sent[0].port, sent[0].json, sent[0].metadata, progress)
            return Step(node_id, took, sent, entry.get("failure"), working_on, entry.get("position"), digest, progress)
        case Kind.RESULT:
            return Result(node_id, took, encode(entry["payload"]))
        case Kind.NODE_END:
            return task_of(entry)
        case Kind.HELD:
            outputs = [Output(encode(value), port, metadata) for port, value, metadata in entry["outputs"]]
            return Held(node_id, entry["key"], outputs, entry.get("failure"), entry.get("ms", 0))
        case Kind.KEPT if "message" in entry:
            key, source, value, metadata = entry["message"]
            carried = {name: encode(each) for name, each in entry["carried"].items()}
            return Kept(node_id, entry["joinKey"], Message(key, encode(value), "", metadata, source, 0, carried))
        case Kind.KEPT:
            return Kept(node_id, entry["joinKey"], None)
    fact, names = _PLAIN_BY_KIND[entry["kind"]]
    plain: Fact = fact(*map(entry.get, names))
    return plain


def task_of(entry: Entry) -> Task:
    return Task(entry["node"], entry["type"], Status(entry["status"]), entry["began"], entry["at"], entry["metadata"])


def carried_by(step: Entry, before: Carried) -> Carried:
    """Of a step that sends something. `before` is what this gave for the node's last such step."""
    again = {name: before[name] for name in step.get("carriedAgain", ())}
    return again | {name: payloads.encode_stored(value) for name, value in step.get("carried", {}).items()}
