"""One session on a term in this process, with no port, no election and no worker."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from yukta.contracts import payloads
from yukta.contracts.documents import NodeDocument, SessionDocument, WorkflowDocument
from yukta.contracts.errors import BadInput, NotFound
from yukta.contracts.times import NEVER_MS
from yukta.control.services import Services
from yukta.nodes.compiler import Compiler, Steps
from yukta.nodes.engine_parts import NodeParts
from yukta.runtime.starts import StartRequest
from yukta.store.interface import Store
from yukta.term import Term
from yukta.workflow.plan import Absent, Plan
from yukta.workflow.protocol import Attempt, NodeError, Output, Processor
from yukta.workflow.validation import suggestion

ACTOR = "local"

Adapt = Callable[[str, str, Processor], Processor]
"""Is given the ids of a workflow and of a node, and the node's own processor."""


class _WorkflowCompiler(Compiler):
    def __init__(self, services: Services, adapt: Callable[[str, Processor], Processor]) -> None:
        super().__init__(services.registry, services.environment)
        self._adapt = adapt

    def _parts(self, node: NodeDocument, common: Any) -> NodeParts:
        parts = super()._parts(node, common)
        own = _NotLoaded(parts.processor.sources) if isinstance(parts.processor, Absent) else parts.processor
        return replace(parts, processor=self._adapt(node.node_id, own))


class _LocalCompiler(Compiler):
    def __init__(self, services: Services, adapt: Adapt) -> None:
        super().__init__(services.registry, services.environment)
        self._services, self._adapt = services, adapt

    def workflow_steps(self, document: WorkflowDocument, workflow_id: str, *, stored: bool = False) -> Steps[Plan]:
        compiler = _WorkflowCompiler(self._services, partial(self._adapt, workflow_id))
        plan = yield from compiler.workflow_steps(document, workflow_id, stored=stored)
        return replace(plan, nodes=tuple(replace(node, placed=None) for node in plan.nodes))


class _NotLoaded(Absent):
    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        raise NodeError(
            "its type is not loaded, and there is no worker: name its module in nodes or --nodes", permanent=True
        )


class LocalServer:
    term: Term

    def __init__(
        self, services: Services, store: Store, document: SessionDocument, adapt: Adapt = lambda _, __, own: own
    ) -> None:
        services.compiler = _LocalCompiler(services, adapt)
        services.container = None  # The memory of the process is the caller's.
        self.services = services
        self.store = store
        self.document = document
        self._task: asyncio.Task[None] | None = None

    async def lead(self, schedules: bool = True) -> None:
        """Begin a term, which goes on from whatever the last one has committed."""
        self.term = Term(self.services, self.store, await self.store.take_epoch(), took_over=False)
        if not schedules:
            self.term.sessions.schedules.on_due_time = lambda schedule, due_ms: None
        ready = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self.term.run(lambda: ready.set_result(None)))
        await asyncio.wait([ready, self._task], return_when=asyncio.FIRST_COMPLETED)
        self.require_leading()
        await self.apply()

    def require_leading(self) -> None:
        if self._task is not None and self._task.done():
            self._task.result()

    async def apply(self) -> None:
        await self.term.sessions.apply(self.document, ACTOR)

    async def crash(self) -> None:
        """End the term at once. What is not committed is lost."""
        task, self._task = self._task, None
        if task is not None and task.cancel():
            with suppress(asyncio.CancelledError):
                await task

    async def close(self) -> None:
        await self.crash()
        await self.services.close()
        await self.store.close()

    def workflow(self, workflow_id: str) -> WorkflowDocument:
        workflows = self.document.workflows
        if workflow_id not in workflows:
            hint = suggestion(workflow_id, list(workflows)) or f"; it has {', '.join(workflows)}"
            raise NotFound(f"Session {self.document.session_id!r} has no workflow {workflow_id!r}{hint}")
        return workflows[workflow_id]

    async def start(self, workflow_id: str, payload: object, **options: Any) -> str:
        self.workflow(workflow_id)
        request = StartRequest(self.document.session_id, workflow_id, encoded("payload", payload), **options)
        return (await self.term.starts.start(request)).run_id

    async def view(self, run_id: str) -> Any:
        """As the API shows it."""
        return await self.term.reads.view(await self.term.reads.find(run_id))

    async def waits_for(self, run_id: str) -> list[str]:
        """What keeps the run and its children from ending."""
        run, view = await self.term.reads.find(run_id), await self.view(run_id)
        blockers = view["waiting"]["blockedBy"] if view["waiting"] else ()
        waits = [
            f"{each['scope']}: {each['message']}" if _needs_its_node(each) else each["message"]
            for each in blockers
            if each["limit"] != "child"
        ]
        live = self.term.runs.live.get(run_id)
        for child_id in run.parking.children if run.parking else list((live and live.children) or ()):
            waits += await self.waits_for(child_id)
        return waits

    async def needs_a_signal(self, run_id: str) -> bool:
        """Nothing else can make it go on."""
        run = await self.term.reads.find(run_id)
        root = await self.term.reads.find(run.root_id or run.id)
        if root.parking is None or root.wake_at_ms != NEVER_MS:
            return False
        family = [run]
        for member in family:
            waiting = (await self.view(member.id))["waiting"]
            if not waiting or any(each["limit"] not in ("signal", "child") for each in waiting["blockedBy"]):
                return False
            family += [await self.term.reads.find(each) for each in (member.parking.children if member.parking else ())]
        return True


def encoded(place: str, value: object) -> bytes:
    try:
        return payloads.encode(value)
    except payloads.NotJson as error:
        raise BadInput.at(place, f"it is not JSON: {error}") from None


def _needs_its_node(blocker: dict[str, str]) -> bool:
    return blocker["scope"].startswith("node ") and blocker["scope"] not in blocker["message"]
