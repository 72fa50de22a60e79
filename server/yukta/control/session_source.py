"""A session file as it was read, which can say where each of its problems is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from yukta.config.documents import parse_document, read_text
from yukta.config.places import Places
from yukta.contracts.documents import SessionDocument, WorkflowDocument
from yukta.contracts.errors import BadInput, Problem
from yukta.contracts.problems import problems_of
from yukta.workflow.validation import suggestion


@dataclass(frozen=True, slots=True)
class PlacedProblem(Problem):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {Problem.__str__(self)}"


class SessionSource:
    """It may also hold a single workflow. Every BadInput from here names the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = read_text(path)
        value = parse_document(path, self._text)
        if not isinstance(value, dict):
            raise BadInput.at(str(path), "expected an object with named fields, such as sessionId and workflows")
        value.pop("$schema", None)  # By this key, a JSON file tells editors what to complete.
        self.value: dict[str, Any] = value
        self.is_session = "workflows" in value or "sessionId" in value or "nodes" not in value

    def session(self) -> SessionDocument:
        document = self.document()
        if isinstance(document, WorkflowDocument):
            advice = "this is one workflow; a session has a sessionId, and its workflows by id under workflows"
            raise BadInput(self.placed([Problem("", advice)]))
        return document

    def document(self) -> SessionDocument | WorkflowDocument:
        if isinstance(self._parsed, list):
            raise BadInput(self.placed(self._parsed))
        return self._parsed

    def placed(self, problems: Iterable[Problem]) -> list[PlacedProblem]:
        """In the order of the file."""
        return sorted(map(self._place, problems), key=lambda problem: (problem.line, problem.column))

    def _place(self, problem: Problem) -> PlacedProblem:
        field, message = problem.field, problem.message
        if isinstance(self._parsed, list):
            # A server names the same field, but without the advice.
            fuller = (own.message for own in self._parsed if own.field == field and own.message.startswith(message))
            message = next(fuller, message)
        elif isinstance(self._parsed, WorkflowDocument):
            field = field.removeprefix(f"workflows.{self._parsed.workflow_id or 'workflow'}.")
        # Nodes are counted until the document has its shape, and named from then on.
        line, column = self._places.find(field, nodes_by_id=not isinstance(self._parsed, list))
        return PlacedProblem(problem.field, message, str(self.path), line, column)

    @cached_property
    def _places(self) -> Places:
        return Places(self.path, self._text)

    @cached_property
    def _parsed(self) -> SessionDocument | WorkflowDocument | list[Problem]:
        model = SessionDocument if self.is_session else WorkflowDocument
        try:
            return model.model_validate(self.value)
        except ValidationError as error:
            details = error.errors(include_url=False, include_context=False, include_input=False)
            return [
                Problem(problem.field, problem.message + _advice(model, detail["loc"]))
                if detail["type"] == "extra_forbidden"
                else problem
                for problem, detail in zip(problems_of(error), details, strict=False)
            ]


def _advice(model: type[BaseModel], path: Sequence[str | int]) -> str:
    known = _fields_at(model, path[:-1])
    return suggestion(str(path[-1]), known) or (f"; the fields are {', '.join(known)}" if known else "")


def _fields_at(annotation: Any, path: Sequence[str | int]) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
        return _fields_at(fields.get(str(path[0])), path[1:]) if path else list(fields)
    is_collection = getattr(annotation, "__origin__", None) in (list, dict)
    return [name for member in get_args(annotation) for name in _fields_at(member, path[is_collection:])]
