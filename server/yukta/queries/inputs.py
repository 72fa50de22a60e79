"""One input of a node, put together from the entries that name it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from yukta.contracts.messages import MessageStatus
from yukta.contracts.times import format_time
from yukta.queries.attempts import Attempt, attempt_of, is_last_attempt
from yukta.queries.views import View
from yukta.run.facts import Entry, Kind, exact
from yukta.run.record import Run
from yukta.workflow.ids import message_id
from yukta.workflow.protocol import DEFAULT_PORT


class Content(NamedTuple):
    port: str
    payload: Any
    """A JSON value, or its text as bytes."""
    metadata: Mapping[str, Any] | None

    def view(self) -> View:
        payload = orjson.Fragment(self.payload) if isinstance(self.payload, bytes) else exact(self.payload)
        return {"port": self.port, "payload": payload, "metadata": exact(self.metadata or {})}


@dataclass(slots=True, eq=False)
class Input:
    key: str
    place: tuple[int, int]
    """The sequence of the entry in which it first appears, and its number there."""
    at_ms: int
    source: str | None
    received: Content | None
    entries: list[Entry] = field(default_factory=list)
    status: MessageStatus | None = None
    """None while later entries may say more."""
    error: str | None = None
    batch_key: str | None = None
    is_near: bool = True
    """Reading the journal again from the page's start up to it leaves budget for going on."""
    is_stray: bool = False
    """It has turned out to be an input of an earlier page."""

    def note(self, entry: Entry) -> None:
        self.entries.append(entry)
        if is_last_attempt(entry) and (attempt := attempt_of(entry)):
            self.error = self.error or attempt.error

    def finish(self, entry: Entry, batch_key: str | None) -> None:
        self.status, self.batch_key = MessageStatus.SUCCESS, batch_key
        if batch_key in (None, self.key):
            self.note(entry)
        elif attempt := attempt_of(entry):
            self.error = attempt.error

    def pass_on(self) -> None:
        """As a trigger does with the start payload."""
        assert self.received is not None
        self.source, self.status = None, MessageStatus.SUCCESS
        self.entries.append({"kind": Kind.STEP, "sent": [(self.key, *self.received)]})

    def view(self, run: Run) -> View:
        origin = run.origin or run.id
        status = MessageStatus.FAILURE if self.error is not None else self.status or MessageStatus.PENDING
        waits = [each.get("limit", "child") for each in self.entries if each["kind"] == Kind.CHILD or "limit" in each]
        children = [each["child"] for each in self.entries if each["kind"] == Kind.CHILD]
        return {
            "messageId": message_id(origin, self.key),
            "status": status,
            "source": self.source,
            "time": format_time(self.at_ms),
            "received": self.received and self.received.view(),
            "sent": [each.view() for each in self._sent()],
            "attempts": [
                {"endTime": format_time(each.ended_at_ms), "durationMs": each.duration_ms, "error": each.error}
                for each in self._attempts()
            ],
            "error": self.error,
            "waitingFor": waits[-1] if waits and self.status is status is MessageStatus.PENDING else None,
            "childExecutionId": children[-1] if children else None,
            "batchId": self.batch_key and message_id(origin, self.batch_key),
            "continues": self.status is None,
        }

    def _sent(self) -> Iterator[Content]:
        for entry in self.entries:
            if entry["kind"] == Kind.RESULT:
                yield Content(DEFAULT_PORT, entry["payload"], None)
            for _, port, payload, metadata, *_ in entry.get("sent", ()):
                yield Content(port, payload, metadata)

    def _attempts(self) -> Iterator[Attempt]:
        for entry in self.entries:
            if attempt := attempt_of(entry):
                yield attempt
                if is_last_attempt(entry):
                    return
