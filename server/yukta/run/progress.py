"""All of a run that outlives its process. It changes only by facts, whether they are new or read from the journal.

Edges are ordered and a node finishes its inputs in order, so one number for each parent says what it has taken.
Memory does not grow with the number of messages, except after a resume behind a node that records nothing: its outputs
may come back in another order, so they are known by key.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from yukta.contracts.statuses import Status
from yukta.run.facts import (
    Answer,
    Child,
    Entry,
    Fact,
    Held,
    Kept,
    Mark,
    Message,
    Result,
    Step,
    Timer,
    Undo,
    Wait,
    fact_of,
)
from yukta.run.record import Task
from yukta.run.streamed import Streamed
from yukta.run.unmatched import Unmatched
from yukta.workflow.plan import Plan

RETRY, THROTTLE, REPEAT, SIGNAL = "retry", "throttle", "repeat", "signal"

_NOTES: dict[str | None, str] = {RETRY: "retries", THROTTLE: "pushedBack", REPEAT: "repeats"}
_OWN_ENDS = {Status.SUCCESS, Status.FAILURE, Status.TIMED_OUT, Status.UPSTREAM_FAILED}
"""A node that was only interrupted carries on."""


@dataclass(slots=True)
class Pending:
    """What is known of an input that is not finished."""

    wait: Wait | None = None
    waits_since_ms: int = 0
    """Known only of a wait that was read from the journal."""
    child: Child | None = None
    held: Held | None = None
    answer: Answer | None = None
    may_be_undone: bool = False
    push_backs: int = 0
    times: int = 0
    fed_json: str | None = None
    streamed: Streamed = field(default_factory=Streamed)


class NodeProgress:
    __slots__ = (
        "began_at_ms",
        "end",
        "kept",
        "notes",
        "pending",
        "processed",
        "sent",
        "taken_below",
        "taken_keys",
        "timers",
    )

    def __init__(self, began_at_ms: int | None = None) -> None:
        self.began_at_ms = began_at_ms
        self.processed = self.sent = 0
        self.end: Task | None = None
        self.notes: dict[str, Any] = {}
        self.timers: dict[str, int] = {}
        self.pending: dict[str, Pending] = {}
        self.taken_below: dict[str, int] = {}
        self.taken_keys: dict[str, None] = {}
        self.kept: Unmatched | None = None

    def has_taken(self, message: Message) -> bool:
        return message.place < self.taken_below.get(message.source, 0) or message.key in self.taken_keys

    def apply(self, fact: Fact, known_by_key: Container[str] = ()) -> None:
        if type(fact) is Step:
            self.sent += len(fact.sent)
            if fact.working_on is not None:
                self._pending(fact.working_on).streamed.add(fact.position, fact.digest, fact.progress)
            if fact.failure is not None:
                self.notes |= {"failed": self.notes.get("failed", 0) + 1, **fact.failure}
            if self.timers and not (self.kept and self.kept.count):
                self.timers.pop("batch", None)
        if type(fact) is Step or type(fact) is Result:
            for message in fact.took:
                self.processed += 1
                self.pending.pop(message.key, None)
                if message.source in known_by_key:
                    self.taken_keys[message.key] = None
                else:
                    self.taken_below[message.source] = message.place + 1
            return
        match fact:
            case Task():
                self.note_end(fact)
            case Wait(limit=None):
                self.pending.pop(fact.key, None)
            case Wait():
                pending = self._pending(fact.key)
                pending.wait, pending.child, pending.waits_since_ms = fact, None, 0
                pending.push_backs = fact.push_backs or pending.push_backs
                if fact.times is not None:
                    pending.times, pending.fed_json, pending.push_backs = fact.times, fact.fed_json, 0
                    pending.streamed.progress, pending.streamed.first = None, 0
                if (note := _NOTES.get(fact.limit)) is not None:
                    self.notes[note] = self.notes.get(note, 0) + 1
            case Mark():
                self._pending(fact.key).streamed.progress = fact.progress_json.encode()
            case Kept():
                kept = self.kept = self.kept or Unmatched()
                kept.remove_oldest(fact.join_key) if fact.message is None else kept.add(fact.join_key, fact.message)
            case Answer():
                self._pending(fact.key).answer = fact
            case Undo():
                self._pending(fact.key).may_be_undone = True
            case Held():
                self._pending(fact.key).held = fact
            case Child():
                self._pending(fact.key).child = fact
            case Timer():
                self.timers[fact.name] = fact.due_ms

    def note_end(self, task: Task) -> None:
        if task.status in _OWN_ENDS:
            self.end = task

    def _pending(self, key: str) -> Pending:
        return self.pending.get(key) or self.pending.setdefault(key, Pending())


class Progress(dict[str, NodeProgress]):
    """Of the nodes that the journal names, by id."""

    def __init__(self, plan: Plan) -> None:
        self._unrecorded = plan.unrecorded

    def fold(self, entry: Entry) -> None:
        node = self.get(entry["node"]) or self.setdefault(entry["node"], NodeProgress(entry["at"]))
        node.apply(fact := fact_of(entry), self._unrecorded)
        if type(fact) is Wait and fact.key in node.pending:
            node.pending[fact.key].waits_since_ms = entry["at"]
