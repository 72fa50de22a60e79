"""Compiles session files with no server."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yukta.contracts.documents import SessionDocument, WorkflowDocument
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.settings import Settings
from yukta.control.session_source import PlacedProblem, SessionSource
from yukta.nodes.calls import calls_of
from yukta.nodes.compiler import Compiler
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.registry import NodeRegistry
from yukta.workflow.plan import Plan


@dataclass(frozen=True, slots=True)
class LoadedSession:
    document: SessionDocument
    plans: dict[str, Plan]
    warnings: list[PlacedProblem]


def load_session(path: Path, registry: NodeRegistry, environment: NodeEnvironment | None = None) -> LoadedSession:
    """Raises BadInput whose problems have their file, line and column. To run the plans, give their environment."""
    return compile_session(SessionSource(path), Compiler(registry, environment or NodeEnvironment.of(Settings())))


def compile_session(source: SessionSource, compiler: Compiler) -> LoadedSession:
    document = source.session()
    try:
        plans = compiler.session(document)
    except BadInput as error:
        raise BadInput(source.placed(error.problems)) from None
    return LoadedSession(document, plans, source.placed(each for plan in plans.values() for each in plan.warnings))


def check_workflow(source: SessionSource, workflow: WorkflowDocument, compiler: Compiler) -> Sequence[Problem]:
    """Gives the warnings of a file that holds one workflow, or raises BadInput."""
    workflow_id = workflow.workflow_id or "workflow"
    try:
        plan = compiler.workflow(workflow, workflow_id)
        if workflow.workflow_id in (calls := dict(calls_of(workflow, workflow_id))):
            raise BadInput.at(calls[workflow_id], "a workflow may not call itself")
    except BadInput as error:
        raise BadInput(source.placed(error.problems)) from None
    return source.placed(plan.warnings)
