"""The versions of a session's document. A run keeps the one that it was accepted with."""

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from weakref import WeakValueDictionary

from yukta.contracts import payloads
from yukta.contracts.documents import SessionDocument
from yukta.contracts.errors import BadInput, Conflict, NotFound
from yukta.control.compiling import Compiling
from yukta.nodes.calls import calls_of
from yukta.nodes.compiler import Compiler, Steps
from yukta.nodes.hook_paths import hooks_of
from yukta.store.interface import Store
from yukta.workflow.plan import Plan
from yukta.workflow.protocol import MAX_CHILD_DEPTH

log = logging.getLogger(__name__)

KIND = "definition"
_MAX_PROBLEM_CHARS = 2000
_SMALL_DOCUMENT_BYTES = 2**13


def key_of(session_id: str, version: int) -> str:
    return f"{session_id}/{version:010d}"


class Definition:
    """Empty until `Definitions.load`, so that a takeover does not wait for every session to compile."""

    __slots__ = (
        "__weakref__",
        "hooks",
        "loaded",
        "lock",
        "outlines",
        "plans",
        "problems",
        "session_id",
        "shows_data",
        "version",
    )

    def __init__(self, session_id: str, version: int) -> None:
        self.session_id = session_id
        self.version = version
        self.loaded = False
        self.shows_data = False
        self.lock = asyncio.Lock()
        self.plans: Mapping[str, Plan] = {}
        self.outlines: Mapping[str, Sequence[tuple[str, str]]] = {}
        """Each workflow's node ids and types, known even when it does not compile."""
        self.hooks: Mapping[str, tuple[str, str]] = {}
        """The workflow and node of each webhook, by its path."""
        self.problems: Mapping[str, str] = {}
        """Why this server cannot run a workflow that another could."""

    def fill(self, document: SessionDocument, plans: Mapping[str, Plan], problems: Mapping[str, str]) -> None:
        self.outlines = {
            workflow_id: [(node.node_id, node.type) for node in workflow.nodes]
            for workflow_id, workflow in document.workflows.items()
        }
        self.hooks = {path: (workflow_id, node_id) for path, workflow_id, node_id in hooks_of(document)}
        self.shows_data = document.show_data
        self.plans, self.problems, self.loaded = plans, problems, True

    def levels(self, workflow_id: str) -> int:
        """Of runs, if each runs one child: 1 for a workflow that calls no other."""
        return sum(1 for _ in self._levels(workflow_id))

    def undoes(self, workflow_id: str) -> bool:
        """It, or a workflow below it, has `compensate` or `finally`."""
        return any(plan.compensates or plan.finally_id for level in self._levels(workflow_id) for plan in level)

    def _levels(self, workflow_id: str) -> Iterator[list[Plan]]:
        callers = {workflow_id}
        while level := [self.plans[caller] for caller in callers if caller in self.plans]:
            yield level
            callers = {callee for plan in level for callee in plan.calls}

    def plan(self, workflow_id: str) -> Plan:
        if workflow_id in self.plans:
            return self.plans[workflow_id]
        if self.outlines and workflow_id not in self.outlines:
            raise NotFound(f"Session {self.session_id!r} has no workflow {workflow_id!r}")
        problem = self.problems.get(workflow_id, "its definition is no longer stored")
        raise Conflict(f"Version {self.version} of session {self.session_id!r} cannot run here: {problem}")


class Definitions:
    """Keeps a version in memory for as long as a session or a run refers to it."""

    def __init__(self, store: Store, compiler: Compiler, compiling: Compiling) -> None:
        self._compiling = compiling
        self._store = store
        self._compiler = compiler
        self._known: WeakValueDictionary[tuple[str, int], Definition] = WeakValueDictionary()

    def get(self, session_id: str, version: int) -> Definition:
        definition = self._known.get((session_id, version))
        if definition is None:
            definition = self._known[session_id, version] = Definition(session_id, version)
        return definition

    async def load(self, definition: Definition) -> Definition:
        async with definition.lock:
            if not definition.loaded:
                stored = await self._store.document(KIND, key_of(definition.session_id, definition.version))
                if stored is None:
                    definition.loaded = True
                else:
                    definition.fill(*await self._compiling.run(definition.session_id, self._compile(stored)))
                if definition.problems:
                    log.error(
                        "Version %d of session %r has %d workflows that this server cannot run, so their runs wait: %s",
                        definition.version,
                        definition.session_id,
                        len(definition.problems),
                        next(iter(definition.problems.values())),
                    )
        return definition

    def _compile(self, stored: bytes) -> Steps[tuple[SessionDocument, Mapping[str, Plan], Mapping[str, str]]]:
        """It compiled once, but this server may lack a node type. That stops only the workflows that need it."""
        yield len(stored) > _SMALL_DOCUMENT_BYTES
        document = SessionDocument.model_validate(payloads.decode(stored))
        plans: dict[str, Plan] = {}
        problems: dict[str, str] = {}
        for workflow_id, workflow in document.workflows.items():
            try:
                plans[workflow_id] = yield from self._compiler.workflow_steps(workflow, workflow_id, stored=True)
            except BadInput as error:
                problems[workflow_id] = str(error)[:_MAX_PROBLEM_CHARS]
        yield bool(problems)
        for _depth in range(MAX_CHILD_DEPTH if problems else 0):
            for caller in list(plans):
                for callee, _ in calls_of(document.workflows[caller], caller):
                    if callee in problems and plans.pop(caller, None) is not None:
                        problems[caller] = problems[callee]
        return document, plans, problems
