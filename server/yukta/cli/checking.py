"""What `yukta session validate` does with each file, here or on a server."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from yukta.client import Client, InvalidRequest
from yukta.client.answers import FieldError
from yukta.contracts.documents import WorkflowDocument
from yukta.contracts.errors import BadInput, Problem
from yukta.control.session_source import SessionSource

Check = Callable[[SessionSource], tuple[str, Sequence[Problem]]]
"""Gives a verdict and the warnings, or raises BadInput. All problems have their places."""

_VALID = "The session is valid"


class Findings:
    def __init__(self, files: Sequence[Path], check: Check) -> None:
        self.passed: list[str] = []
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        for file in files:
            try:
                verdict, warnings = check(SessionSource(file))
            except BadInput as error:
                self.errors += error.problems
            else:
                self.passed.append(verdict if len(files) == 1 else f"{file}: {verdict}")
                self.warnings += warnings

    def as_json(self) -> dict[str, Any]:
        return {
            "valid": not self.errors,
            "message": "; ".join(map(str, self.errors or self.passed)),
            "errors": list(map(asdict, self.errors)),
            "warnings": list(map(asdict, self.warnings)),
        }


def offline_check(node_modules: Sequence[str]) -> Check:
    from yukta.contracts.settings import Settings
    from yukta.control.offline import check_workflow, compile_session
    from yukta.nodes.compiler import Compiler
    from yukta.nodes.environment import NodeEnvironment
    from yukta.nodes.registry import load_registry

    compiler = Compiler(load_registry(node_modules), NodeEnvironment.of(Settings()))

    def check(source: SessionSource) -> tuple[str, Sequence[Problem]]:
        if isinstance(document := source.document(), WorkflowDocument):
            return "The workflow is valid by itself", check_workflow(source, document, compiler)
        return _VALID, compile_session(source, compiler).warnings

    return check


def online_check(client: Client) -> Check:
    def check(source: SessionSource) -> tuple[str, Sequence[Problem]]:
        try:
            if source.is_session:
                message, (errors, warnings) = _VALID, _session_problems(client, source)
            else:
                verdict = client.validate_workflow(source.value)
                message = verdict["message"]
                errors, warnings = reported(verdict["errors"]), reported(verdict.get("warnings", ()))
        except InvalidRequest as error:
            raise BadInput(source.placed(refusal_of(error))) from None
        if errors:
            raise BadInput(source.placed(errors))
        return message, source.placed(warnings)

    return check


def reported(errors: Iterable[FieldError]) -> list[Problem]:
    return [Problem(each["field"], each["message"]) for each in errors]


def refusal_of(error: InvalidRequest) -> list[Problem]:
    return reported(error.errors) or [Problem("", str(error))]


def _session_problems(client: Client, source: SessionSource) -> tuple[list[Problem], list[Problem]]:
    """Errors and warnings. The server checks one workflow at a time, so what holds between them is checked here."""
    from yukta.nodes.calls import call_problems
    from yukta.nodes.hook_paths import path_problems

    session = source.session()
    errors = [*call_problems(session), *path_problems(session)]
    warnings: list[Problem] = []
    for name, workflow in source.value["workflows"].items():
        if workflow.get("workflowId") not in (None, name):
            errors.append(Problem(f"workflows.{name}.workflowId", "it differs from its key"))
        # Release 0.1.0 refuses the parameter, which only throttles need.
        session_id = session.session_id if _names_throttles(workflow) else None
        verdict = client.validate_workflow(workflow | {"workflowId": name}, session_id=session_id)
        errors += reported(verdict["errors"])
        warnings += reported(verdict.get("warnings", ()))
    return errors, warnings


def _names_throttles(workflow: dict[str, Any]) -> bool:
    engines = ((node.get("config") or {}).get("engine") for node in workflow.get("nodes", ()))
    return any(isinstance(engine, dict) and "throttle" in engine for engine in engines)
