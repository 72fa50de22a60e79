"""The types that route, split and gather messages: BRANCH, SPLITTER, AGGREGATE and JOIN."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import StrEnum
from io import BytesIO
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from yukta.contracts import payloads
from yukta.contracts.base import MAX_INT32, Model
from yukta.contracts.documents import Name
from yukta.contracts.errors import BadInput, Problem
from yukta.expressions.cel import Expression
from yukta.nodes.builtin.evaluation import Evaluator, Source, compile_condition, compile_expression, holds, value_of
from yukta.nodes.builtin.formulas import Formula
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.options import OnUnmatched
from yukta.workflow.protocol import ERROR_PORT, Attempt, Batching, Joining, NodeError, Output, Processor, output

MAX_CASES = 1000
MAX_BATCH_SIZE = 100_000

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


class SplitterOptions(Model):
    items_path: Source
    """A CEL expression that gives a list, such as `payload.records`."""


class Splitter(Evaluator):
    """Emits each item of a list as a message, with `index` and `count` in its metadata."""

    streams = True

    def __init__(self, options: SplitterOptions, environment: NodeEnvironment) -> None:
        self._items = compile_expression("itemsPath", options.items_path, environment)
        super().__init__({"itemsPath": self._items}, environment)
        self._max_inline_bytes = min(self._max_inline_bytes, 8192)  # Each item costs far more than its few bytes.

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        [lines] = await super().process(json, attempt)
        await attempt.hold(len(lines.json))
        count = lines.json.count(b"\n")
        for index, line in enumerate(BytesIO(lines.json)):
            await attempt.emit(Output(line[:-1], metadata={"index": index, "count": count}))
        return ()

    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]:
        items = value_of("itemsPath", self._items, variables)
        if not isinstance(items, list):
            raise NodeError(f"itemsPath: it must give a list, but gave {repr(items)[:80]}")
        # While the nodes behind are full, the items wait as lines of JSON, which are far smaller than their values.
        return (Output(b"".join(output(item).json + b"\n" for item in items)),)


class AggregateOptions(Model):
    size: int | None = Field(default=None, ge=1, le=MAX_BATCH_SIZE, strict=True)
    """Messages in a full batch."""
    timeout_ms: int | None = Field(default=None, ge=1, le=MAX_INT32, strict=True)
    """How long a batch waits for more, from its first message."""
    emit_empty: bool = Field(default=False, strict=True)
    """Emit one batch with no items if no message came at all, so that the nodes behind still run."""


class Aggregate(Processor):
    """Gathers messages into batches. The last one is emitted when the input ends."""

    instant = True

    def __init__(self, options: AggregateOptions, environment: NodeEnvironment) -> None:
        self.batching = Batching(options.size or 0, options.timeout_ms or 0, options.emit_empty)

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        items = payloads.decode(json)
        try:
            payloads.check_nesting([items], json)
        except payloads.NotJson as error:
            raise NodeError(f"the node's output is not JSON: {error}") from None
        return (Output(b'{"items":%b,"count":%d}' % (json, len(items))),)


class JoinOptions(Model):
    key: Source | None = None
    """CEL that gives a text or a whole number. Only messages with the same key are joined."""
    on_unmatched: OnUnmatched = OnUnmatched.DROP
    """What becomes of messages that still wait when all parents have ended."""
    max_waiting: int = Field(default=10_000, ge=1, le=MAX_BATCH_SIZE, strict=True)
    """The node fails when more messages than this wait for their partners."""


class Join(Processor):
    """Waits for one message from each parent, and emits them as one object, by parent id."""

    instant = True

    def __init__(self, options: JoinOptions, environment: NodeEnvironment) -> None:
        self.joining = Joining(options.on_unmatched, options.max_waiting)
        self._key = None if options.key is None else Formula("key", options.key, environment)
        if self._key is not None:
            if self._key.objections:
                raise BadInput(self._key.objections)
            self.sources = self._key.sources

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        return (output(await self._key.key(json, attempt) if self._key else ""),)
