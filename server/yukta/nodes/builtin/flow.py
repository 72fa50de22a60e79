"""BRANCH."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.contracts.documents import Name
from yukta.contracts.errors import BadInput, Problem
from yukta.expressions.cel import Expression
from yukta.nodes.builtin.evaluation import Evaluator, Source, compile_condition, compile_expression, holds, value_of
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.protocol import ERROR_PORT, NodeError, Output

MAX_CASES = 1000

_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")


def _not_reserved(port: str) -> str:
    if port in (ERROR_PORT, "*"):
        raise ValueError(f"the port {port!r} has a meaning of its own: choose another name")
    return port


_Port = Annotated[Name, AfterValidator(_not_reserved)]


class BranchMode(StrEnum):
    EXPRESSION = "EXPRESSION"
    SELECT_KEY = "SELECT_KEY"


class BranchOptions(Model):
    mode: BranchMode = BranchMode.EXPRESSION
    """Whether the keys of `cases` are CEL conditions or values of `selector`."""
    selector: Source | None = None
    """With SELECT_KEY: a CEL expression whose value is looked up in `cases`, as text or as a number."""
    cases: dict[Source, _Port] = Field(min_length=1, max_length=MAX_CASES)
    """From each condition or value to its port, tried in written order."""
    default_port: _Port | None = None
    """Where a message goes that matches no case."""
    allow_multiple_matches: bool = Field(default=False, strict=True)
    """Emit on the port of every case that matches, not only the first."""
    strict_mode: bool = Field(default=True, strict=True)
    """Without `defaultPort`: whether a message that matches no case is an error or is dropped."""


class Branch(Evaluator):
    """Sends each message to the port of the case that it matches."""

    def __init__(self, options: BranchOptions, environment: NodeEnvironment) -> None:
        self._options = options
        self._selector: Expression | None = None
        self._conditions: list[tuple[str, Expression, str]] = []
        self._ports_by_number: dict[Decimal, str] = {}
        if options.mode is BranchMode.SELECT_KEY:
            if options.selector is None:
                raise BadInput.at("selector", "mode SELECT_KEY needs a selector, such as payload.kind")
            self._selector = compile_expression("selector", options.selector, environment)
            for case, port in options.cases.items():
                if _NUMBER.fullmatch(case):
                    self._ports_by_number.setdefault(Decimal(case), port)
        else:
            problems = [] if options.selector is None else [Problem("selector", "it needs mode: SELECT_KEY")]
            for source, port in options.cases.items():
                option = f"cases[{source[:300]}]"
                try:
                    self._conditions.append((option, compile_condition(option, source, environment), port))
                except BadInput as error:
                    problems += error.problems
            if problems:
                raise BadInput(problems)
        # Whole sources, since two cases that begin alike must both be weighed.
        conditions = {
            f"cases[{source}]": case[1] for source, case in zip(options.cases, self._conditions, strict=False)
        }
        super().__init__({"selector": self._selector} if self._selector else conditions, environment)
        self.ports = frozenset(filter(None, (*options.cases.values(), options.default_port)))

    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]:
        options = self._options
        if self._selector is None:
            ports = list(dict.fromkeys(self._matching_ports(variables)))
            subject = "the message"
        else:
            value = value_of("selector", self._selector, variables)
            try:
                key = value if isinstance(value, str) else payloads.encode(value).decode()
            except payloads.NotJson as error:
                raise NodeError(f"selector: its value is not JSON: {error}") from None
            port = options.cases.get(key)
            if port is None and type(value) in (int, float):
                port = self._ports_by_number.get(Decimal(key))
            ports = [port] if port else []
            subject = f"the selector's value {key[:80]!r}"
        if ports:
            return [Output(json, port) for port in ports]
        if options.default_port:
            return (Output(json, options.default_port),)
        if options.strict_mode:
            raise NodeError(f"no case matches {subject}: add a case or a defaultPort, or set strictMode: false")
        return ()

    def _matching_ports(self, variables: dict[str, Any]) -> Iterator[str]:
        for option, condition, port in self._conditions:
            if holds(option, condition, variables):
                yield port
                if not self._options.allow_multiple_matches:
                    return
