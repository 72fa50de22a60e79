"""A run's journal: checkpoints, results and log lines, in one sequence. This is a storage format.

A node records an output before it sends it, and commits keep their order. So whatever a crash leaves is a
consistent prefix: no node is ever on record as having taken a message that its parent has not sent.
"""

from collections.abc import AsyncIterator, Sequence
from enum import IntEnum
from functools import partial
from typing import Any

import orjson

from yukta.contracts import payloads
from yukta.contracts.statuses import Status
from yukta.engine.host import Host
from yukta.engine.message import Message
from yukta.nodes.limits import MAX_LINE_CHARS, MAX_LOG_CHARS, MAX_LOG_LINES, printable
from yukta.nodes.protocol import Output
from yukta.store.commit import Commit
from yukta.store.interface import LOG_KIND, Store
from yukta.store.retry import patiently
from yukta.workflow.run import Task

_PAGE_BYTES = 2**18

Entry = dict[str, Any]
"""Has `seq`, `kind`, `at` and `node`, and the fields that its method in `Journal` writes."""


class Kind(IntEnum):
    """One bit each, so that a reader can ask the store for several."""

    LOG = LOG_KIND
    STEP = 2
    RESULT = 4
    NODE_END = 8
    HELD = 16
    CHILD = 32


PROGRESS = Kind.STEP | Kind.RESULT | Kind.NODE_END | Kind.HELD | Kind.CHILD


class Journal:
    __slots__ = ("_host", "_log_chars", "_log_lines", "_run_id", "barrier", "latest", "sequence")

    def __init__(self, host: Host, run_id: str, began: Commit, sequence: int = 0) -> None:
        self.barrier = began
        """What has to be committed before the run's next side effect."""
        self.latest = began
        self.sequence = sequence
        self._host = host
        self._run_id = run_id
        self._log_lines = 0
        self._log_chars = 0

    def raise_barrier(self) -> None:
        """What was just recorded cannot be computed again."""
        self.barrier = self.latest

    def step(self, node_id: str, took: Sequence[Message], sent: Sequence[Message], **more: object) -> None:
        """`took` are inputs now done with.

        `workingOn` names the unfinished input that `sent` came from, and `position` is its place in that attempt.
        A step of the node "" marks a run in which unrecorded nodes name what they stream or gather by its content.
        """
        entry: Entry = {
            "node": node_id,
            "took": [(message.source, message.place, message.key) for message in took],
            "sent": [(each.key, each.port, orjson.Fragment(each.json), _exact(each.metadata)) for each in sent],
            **more,
        }
        self.append(Kind.STEP, entry)

    def result(self, node_id: str, took: Message, json: bytes) -> None:
        entry = {"node": node_id, "took": [(took.source, took.place, took.key)], "payload": orjson.Fragment(json)}
        self.append(Kind.RESULT, entry)

    def held(self, node_id: str, key: str, outputs: Sequence[Output]) -> None:
        """A message that finished ahead of its turn, so that a crash does not repeat it."""
        encoded = [(output.port, orjson.Fragment(output.json), _exact(output.metadata)) for output in outputs]
        self.append(Kind.HELD, {"node": node_id, "key": key, "outputs": encoded})

    def child(self, node_id: str, key: str, child_id: str) -> None:
        self.append(Kind.CHILD, {"node": node_id, "key": key, "child": child_id})

    def node_end(self, task: Task) -> None:
        entry = {
            "node": task.node_id,
            "at": task.ended_at_ms,
            "type": task.type,
            "status": task.status,
            "began": task.started_at_ms,
            "metadata": task.metadata,
        }
        self.append(Kind.NODE_END, entry)

    def log(self, node_id: str, line: str, level: str) -> bool:
        """False if the line was dropped because the run's log is full."""
        self._log_lines += 1
        if self._log_lines > MAX_LOG_LINES or self._log_chars > MAX_LOG_CHARS:
            self._host.metrics.dropped_log_lines.inc()
            return False
        line = printable(line, MAX_LINE_CHARS)
        self._log_chars += len(line)
        self.append(Kind.LOG, {"node": node_id, "level": printable(level, 16), "line": line})
        if self._log_lines == MAX_LOG_LINES or self._log_chars > MAX_LOG_CHARS:
            notice = f"The log is full ({MAX_LOG_LINES} lines or {MAX_LOG_CHARS} characters); later lines are dropped"
            self.append(Kind.LOG, {"node": node_id, "level": "WARN", "line": notice})
        return True

    def append(self, kind: Kind, entry: Entry) -> None:
        entry["seq"] = self.sequence = self.sequence + 1
        entry["kind"] = kind
        if "at" not in entry:
            entry["at"] = self._host.now_ms()
        self.latest = self._host.writer.append(self._run_id, self.sequence, kind, orjson.dumps(entry))

    def copy(self, entry: Entry) -> None:
        """Append an entry that was read from another run's journal."""
        self.append(Kind(entry["kind"]), {name: _exact(value) for name, value in entry.items()})


def _exact(value: object) -> orjson.Fragment | None:
    """Users' values take the exact encoder: orjson has no integers beyond 64 bits."""
    return None if value is None else orjson.Fragment(payloads.encode_stored(value))


def task_of(node_end: Entry) -> Task:
    status = Status(node_end["status"])
    return Task(node_end["node"], node_end["type"], status, node_end["began"], node_end["at"], node_end["metadata"])


async def read_page(store: Store, run_id: str, kinds: int, after_sequence: int) -> list[Entry]:
    """The next committed entries of these kinds; empty only at the end."""
    position = after_sequence
    while rows := await store.journal(run_id, kinds, position, _PAGE_BYTES):
        entries = (entry for row in rows for entry in payloads.decode(row.entries))
        if page := [entry for entry in entries if entry["kind"] & kinds and entry["seq"] > after_sequence]:
            return page
        position = rows[-1].last_sequence
    return []


async def read_all(store: Store, run_id: str, kinds: int) -> AsyncIterator[Entry]:
    """Holds one page at a time, and waits out a database that is away."""
    position = 0
    while page := await patiently(partial(read_page, store, run_id, kinds, position)):
        position = page[-1]["seq"]
        for entry in page:
            yield entry
