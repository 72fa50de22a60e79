"""What a run does between its outcome and its end: it waits for its children, undoes its steps and calls `finally`.

That is a plan of its own, with one hidden node that repeats, a step each time. So it is recorded, parked and resumed
as any run is. The node's message is the number of the next step, and how things stand.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson

from yukta.contracts.base import MAX_INT32
from yukta.contracts.statuses import Compensation, Status
from yukta.engine import attempt as engine
from yukta.engine.journal import read_page
from yukta.nodes.builtin.basic import PassThrough
from yukta.run.facts import Entry, Kind
from yukta.run.inheritance import UNDOING
from yukta.run.progress import Progress
from yukta.run.record import Ending
from yukta.runtime.live import LiveRun
from yukta.runtime.runs import Runs
from yukta.store.retry import retry_until_available
from yukta.workflow.options import EngineOptions, Repeat
from yukta.workflow.plan import Link, Plan, PlannedNode
from yukta.workflow.protocol import Attempt, NodeError, Output, Processor, output

FIRST_MESSAGE = b"[-1,null]"
"""Step -1 is taken for as long as there are children left."""
_OPTIONS = EngineOptions(repeat=Repeat.model_validate({"until": "", "feed": True, "maxTimes": MAX_INT32}))


class _Undoable(NamedTuple):
    node_id: str
    input_at: int
    """The sequence of the entry that has it."""
    output_at: int | None


class Undoing(Processor):
    side_effects = True
    calls = UNDOING

    def __init__(self, runs: Runs, live: LiveRun, ending: Ending, start_json: bytes) -> None:
        self._runs, self._live, self._ending, self._start_json = runs, live, ending, start_json
        self._undoable: dict[tuple[str, str], _Undoable] = {}
        self._steps: list[Any] = []

    def fold(self, entry: Entry) -> None:
        if entry["kind"] == Kind.UNDO and self._ending.status is not Status.SUCCESS:
            name = entry["node"], entry["key"]
            if "input" in entry:
                self._undoable[name] = _Undoable(entry["node"], entry["seq"], None)
            elif name in self._undoable:
                self._undoable[name] = self._undoable[name]._replace(output_at=entry["seq"])

    def plan(self, workflow: Plan, progress: Progress) -> Plan:
        """Call it once the journal is folded."""
        pending = (each for node_id, node in progress.items() if node_id != UNDOING for each in node.pending.values())
        self._steps = [partial(self._undo_child, each.child.child_id) for each in pending if each.child]
        undoers = {node.node_id: node.options.compensate for node in workflow.nodes}
        # What was still in flight is the latest of all.
        for each in sorted(
            self._undoable.values(), key=lambda each: (not each.output_at, each.output_at or each.input_at)
        )[::-1]:
            if workflow_id := undoers.get(each.node_id):
                self._steps.append(partial(self._compensate, workflow_id, each))
        if workflow.finally_id is not None:
            self._steps.append(partial(self._finally, workflow.finally_id))
        link = Link(1, frozenset(), any_port=True)
        trigger = PlannedNode(0, "/ending", "", PassThrough(), EngineOptions(), 0, (), (link,), None, hidden=True)
        node = PlannedNode(1, UNDOING, "", self, _OPTIONS, 0, (0,), (), None, until=self, hidden=True)
        return Plan(workflow.workflow_id, (trigger, node))

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        assert isinstance(attempt, engine.Attempt)
        number, standing = orjson.loads(json)
        if number < 0 and (child_id := attempt.child_id or next(iter(self._live.children or ()), None)):
            await attempt.wait_for_child(child_id)
            return (Output(json),)
        try:
            if number >= 0 and await self._steps[number](attempt):
                standing = standing or Compensation.DONE
        except NodeError as error:
            standing = Compensation.FAILED
            attempt.log(str(error), "ERROR")
        return (output([number + 1, standing]),)

    async def holds(self, json: bytes, attempt: Attempt) -> bool:
        number, standing = orjson.loads(json)
        if is_over := bool(number == len(self._steps)):
            self._live.run.compensation = standing and Compensation(standing)
            self._runs.save(self._live)  # A leader that finds the last step recorded does not come here again.
        return is_over

    async def _undo_child(self, child_id: str, attempt: engine.Attempt) -> bool:
        """One that was aborted along with this run has not undone itself."""
        child = await self._runs.find_stored(child_id)
        if child is None or not child.awaits_undoing:
            return False
        payload = await retry_until_available(partial(self._runs.host.store.payload, child_id))
        heir = await self._runs.find_stored(
            (await attempt.run_child(child.workflow_id, payload or b"{}", child_id)).run_id
        )
        if heir is not None and heir.compensation is Compensation.FAILED:
            raise NodeError(f"the child run {child_id} could not be undone: see run {heir.id}")
        return heir is not None and heir.compensation is not None

    async def _compensate(self, workflow_id: str, undoable: _Undoable, attempt: engine.Attempt) -> bool:
        status, error = self._ending
        told = {
            "input": await self._recorded(undoable.input_at, "input"),
            "output": await self._recorded(undoable.output_at, "output") if undoable.output_at else None,
            "reason": f"{status}: {error}" if error else status,
        }
        return await self._call(workflow_id, told, f"undo node {undoable.node_id!r}", attempt)

    async def _finally(self, workflow_id: str, attempt: engine.Attempt) -> bool:
        (status, error), start = self._ending, orjson.Fragment(self._start_json)
        told = {"executionId": self._live.run.id, "status": status, "error": error, "start": start}
        return await self._call(workflow_id, told, "end the run", attempt)

    async def _recorded(self, sequence: int, field: str) -> orjson.Fragment:
        read = partial(read_page, self._runs.host.store, self._live.run.id, Kind.UNDO, sequence - 1, 1)
        return orjson.Fragment((await retry_until_available(read))[0].get(field, "null"))

    async def _call(self, workflow_id: str, told: object, purpose: str, attempt: engine.Attempt) -> bool:
        payload, most = orjson.dumps(told), self._runs.host.max_message_bytes
        if len(payload) > most:
            cause = f"its payload is {len(payload)} bytes, and yukta.limits.max-message allows {most}"
            raise NodeError(f"{workflow_id!r} could not be called to {purpose}: {cause}")
        child = await attempt.run_child(workflow_id, payload)
        if child.status != Status.SUCCESS:
            cause = f": {child.error}" if child.error else ""
            raise NodeError(f"run {child.run_id} of {workflow_id!r}, called to {purpose}, ended {child.status}{cause}")
        return True
