"""What a node received and what became of it, a page at a time.

A node's inputs are its parents' outputs, and their outcomes lie further on in the journal, at any distance. A page
reads from its first input until enough have their outcome or its budget is spent. Then its cursor says where to go on
looking, so a page can be empty and still have a next one.
"""

from collections import deque
from contextlib import aclosing
from itertools import islice, takewhile
from typing import NamedTuple, Self

from yukta.contracts.errors import BadInput
from yukta.contracts.messages import MessageStatus
from yukta.contracts.statuses import Status
from yukta.queries.attempts import BUDGET_BYTES, Scan
from yukta.queries.inputs import Content, Input
from yukta.queries.views import View
from yukta.run.facts import Entry, Kind
from yukta.run.record import Run
from yukta.store.interface import Store
from yukta.workflow.plan import Plan, PlannedNode
from yukta.workflow.protocol import DEFAULT_PORT, ERROR_PORT

PART_ENTRIES = 100
"""A message with more outputs and attempts than this, or than the page's limit, comes in parts."""
_FAILED = (Status.FAILURE, Status.TIMED_OUT)
_LAST_ENDS = (*_FAILED, Status.SUCCESS, Status.UPSTREAM_FAILED)


class Cursor(NamedTuple):
    sequence: int = 0
    """Of the entry that has the page's first input. The start payload is at 0."""
    output: int = 0
    """Which of that entry's outputs it is."""
    inputs: int = 0
    """If not 0, the page has only so many, and nothing new is on record for them up to `searched`."""
    searched: int = 0
    node_end: int = 0
    """The sequence of the node's end, once a page has seen it."""

    @classmethod
    def parse(cls, text: str | None) -> Self:
        parts = text.split("-") if text else ["0"] * len(cls._fields)
        if len(parts) != len(cls._fields) or not all(0 < len(part) <= 13 for part in parts):
            raise BadInput.at("cursor", "it is not the X-Next-Cursor of a page of messages")
        return cls(*(int(part, 16) for part in parts))

    def __str__(self) -> str:
        return "-".join(f"{part:x}" for part in self)


class MessagePage:
    def __init__(
        self, store: Store, run: Run, plan: Plan, node: PlannedNode, cursor: Cursor, limit: int, failed: bool
    ) -> None:
        self._store, self._run, self._node = store, run, node
        self._cursor, self._limit, self._only_failed = cursor, limit, failed
        self._scan = Scan(store, run.id)
        self._has_ended = run.finished or run.ending is not None
        parents = [plan.nodes[index] for index in node.parents]
        begins_at = {run.trigger.node_id} if run.trigger else plan.by_default
        self._triggers = [each for each in parents or [node] if each.node_id in begins_at]
        self._links = {
            parent.node_id: link
            for parent in parents
            for link in parent.links
            if link.child == node.index and parent.recorded
        }
        entrances = {each.node_id for each in plan.entrances}
        self._unrecorded = {each.node_id for each in parents if not each.recorded} - entrances
        self._inputs: dict[str, Input] = {}
        self._open: deque[Input] = deque()
        """From the first input that has no outcome yet."""
        self._ready: list[Input] = []
        self._sequence = max(cursor.sequence - 1, 0)
        self._node_end, self._is_full = cursor.node_end, False

    async def read(self) -> tuple[list[View], Cursor | None]:
        if not self._cursor.sequence:
            await self._receive_start()
        if self._node.is_trigger:
            return [each.view(self._run) for each in self._open if not self._only_failed], None
        if not self._has_its_inputs():
            await self._follow(self._sequence, until_inputs=bool(self._cursor.inputs))
        if self._has_its_inputs():
            self._sequence = max(self._sequence, self._cursor.searched)
            await self._follow(self._sequence)
        if self._scan.at_end or not (self._node.recorded or self._is_full):
            self._give_up(MessageStatus.DISCARDED if self._has_ended else MessageStatus.PENDING)
        self._collect()
        return self._page()

    async def _receive_start(self) -> None:
        run = self._run
        if self._triggers and run.started_at_ms and (payload := await self._store.payload(run.id)) is not None:
            for number, trigger in enumerate(self._triggers):
                content = Content(DEFAULT_PORT, payload, None)
                self._receive(Input(trigger.first_key, (0, number), run.started_at_ms, trigger.node_id, content))
            if self._node.is_trigger:
                for each in self._open:
                    each.pass_on()

    def _has_its_inputs(self) -> bool:
        return 0 < self._cursor.inputs <= len(self._inputs)

    async def _follow(self, after: int, until_inputs: bool = False) -> None:
        async with aclosing(self._scan.entries(after)) as entries:
            async for entry in entries:
                self._sequence = entry["seq"]
                if entry.get("node") in self._links:
                    self._note_outputs(entry)
                elif entry.get("node") == self._node.node_id:
                    self._note_own(entry)
                else:
                    continue
                if 0 < self._node_end <= self._sequence:
                    self._give_up(MessageStatus.DISCARDED)
                self._collect()
                if self._has_its_inputs() and (until_inputs or not self._open):
                    return
                if self._is_full or self._has_enough():
                    return

    def _has_enough(self) -> bool:
        shows_open_ones = not (self._links or self._triggers or self._only_failed)
        if shows_open_ones and self._open and self._open[0].status is None:
            return len(self._inputs) >= self._limit + PART_ENTRIES
        return len(self._ready) >= self._limit or self._has_no_more()

    def _has_no_more(self) -> bool:
        return self._only_failed and 0 < self._node_end <= self._sequence

    def _note_outputs(self, entry: Entry) -> None:
        link = self._links[entry["node"]]
        for number, (key, port, payload, metadata, *_) in enumerate(entry.get("sent", ())):
            if port in link.ports or (link.any_port and port != ERROR_PORT):
                content = Content(port, payload, metadata)
                self._receive(Input(key, (entry["seq"], number), entry["at"], entry["node"], content))

    def _receive(self, found: Input) -> None:
        if found.place >= self._cursor[:2] and not self._has_its_inputs():
            found.is_near = self._scan.read_bytes <= BUDGET_BYTES // 2
            self._inputs[found.key] = found
            self._open.append(found)

    def _note_own(self, entry: Entry) -> None:
        kind, took = entry["kind"], entry.get("took", ())
        key = None if took else entry.get("workingOn") or entry.get("key")
        if entry["seq"] <= self._cursor.searched:
            if key is not None and entry["seq"] == self._cursor.sequence:
                self._input(key, entry, 0, None)
            return
        if kind == Kind.NODE_END and entry["status"] in _LAST_ENDS:
            self._note_end(entry)
        for number, (source, _, taken_key, *_) in enumerate(took):
            if taken := self._input(taken_key, entry, number, source):
                self._drop_before(taken)
                taken.finish(entry, took[0][2] if self._node.processor.batching else None)
        if key is None and not took and entry.get("sent"):
            # An empty batch, and what a join has left over at its end, come of no one input.
            self._receive(alone := Input(entry["sent"][0][0], (entry["seq"], 0), entry["at"], None, None))
            alone.finish(entry, None)
        if key is not None and (working := self._input(key, entry, 0, None)):
            if not (self._only_failed and kind == Kind.STEP):
                working.note(entry)
            self._is_full = not self._only_failed and len(working.entries) >= max(PART_ENTRIES, self._limit)

    def _input(self, key: str, entry: Entry, number: int, source: str | None) -> Input | None:
        """What an unrecorded parent has sent is known only from this node's own entries."""
        if key not in self._inputs and (source in self._unrecorded or (source is None and self._unrecorded)):
            self._receive(Input(key, (entry["seq"], number), entry["at"], source, None))
        found = self._inputs.get(key)
        if found is not None and found.received is None and source is not None:
            found.source, found.is_stray = source, source not in self._unrecorded
        return found

    def _drop_before(self, taken: Input) -> None:
        """An edge keeps its order, so what the node has passed over was dropped."""
        if self._node.options.edge_buffer is not None and taken.status is None:
            for earlier in takewhile(lambda each: each is not taken, self._open):
                if earlier.source == taken.source and earlier.status is None:
                    earlier.status = MessageStatus.DROPPED

    def _note_end(self, entry: Entry) -> None:
        """Where no failure is on record, as at a deadline, a node that takes one input at a time was at its first."""
        is_plain = self._node.recorded and self._node.concurrency == 1 and not self._unrecorded
        is_plain = is_plain and self._node.options.edge_buffer is None
        if entry["status"] in _FAILED and is_plain and not self._node_end:
            first = next((each for each in self._open if each.status is None), None)
            if first is not None and first.error is None:
                failure = {"kind": Kind.FAILURE, "error": entry["metadata"].get("error", entry["status"])}
                first.note(entry | failure)
        self._node_end = entry["seq"]

    def _give_up(self, status: MessageStatus) -> None:
        for each in self._open:
            each.status = each.status or (status if self._node.recorded else MessageStatus.UNKNOWN)

    def _collect(self) -> None:
        while self._open and self._open[0].status is not None and len(self._ready) < self._limit:
            if self._is_wanted(first := self._open.popleft()):
                self._ready.append(first)

    def _is_wanted(self, found: Input) -> bool:
        return not found.is_stray and (found.error is not None or not self._only_failed)

    def _page(self) -> tuple[list[View], Cursor | None]:
        views = [each.view(self._run) for each in self._ready]
        if self._open and self._open[0].status is None and not (self._links or self._triggers):
            # Inputs that are known only from the node's own entries will be found again by their later ones.
            views += (each.view(self._run) for each in self._open if self._is_wanted(each))
            self._open.clear()
        if not self._open:
            if self._has_its_inputs():
                sequence, number = next(reversed(self._inputs.values())).place
                return views, Cursor(sequence, number + 1, node_end=self._node_end)
            is_last = self._scan.at_end or self._has_no_more()
            return views, None if is_last else Cursor(self._sequence + 1, node_end=self._node_end)
        first = self._open[0]
        if len(self._open) < len(self._inputs):
            return views, Cursor(*first.place, node_end=self._node_end)
        # The first input has had this page to itself, so the next one goes on from here with what is left of it.
        if first.entries and self._is_wanted(first):
            views.append(first.view(self._run))
        untouched = takewhile(lambda each: each.is_near and not each.entries, islice(self._open, 1, None))
        return views, Cursor(*first.place, 1 + sum(1 for _ in untouched), self._sequence, self._node_end)
