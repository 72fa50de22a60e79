"""Single expressions that options other than a mapper's have: a key, a condition, a time."""

from collections.abc import Sequence
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any, cast

from yukta.contracts import payloads
from yukta.contracts.base import MAX_ID_LENGTH
from yukta.nodes.builtin.evaluation import Evaluator, compile_condition, compile_expression, holds, value_of
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.names import NAMES
from yukta.workflow.protocol import Attempt, NodeError, Output, output

BEFORE_A_RUN = ("payload", "metadata")


class Formula(Evaluator):
    """Raises BadInput at `option` when it is made, and NodeError when it is evaluated."""

    def __init__(
        self,
        option: str,
        source: str,
        environment: NodeEnvironment,
        is_condition: bool = False,
        names: tuple[str, ...] = NAMES,
    ) -> None:
        self._option, self._is_condition = option, is_condition
        self._expression = (compile_condition if is_condition else compile_expression)(
            option, source, environment, names
        )
        super().__init__({option: self._expression}, environment)

    async def value(self, json: bytes, attempt: Attempt) -> Any:
        [result] = await self.process(json, attempt)
        return payloads.decode(result.json)

    async def holds(self, json: bytes, attempt: Attempt) -> bool:
        return bool(await self.value(json, attempt))

    async def key(self, json: bytes, attempt: Attempt) -> str:
        return key_of(self._option, await self.value(json, attempt))

    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]:
        return (output((holds if self._is_condition else value_of)(self._option, self._expression, variables)),)


def key_of(option: str, value: object) -> str:
    """A number and its digits are one key, whichever way a payload has it."""
    key = str(value) if type(value) is int else value
    if not isinstance(key, str) or not 0 < len(key) <= MAX_ID_LENGTH or not key.isprintable():
        wanted = f"a whole number, or 1 to {MAX_ID_LENGTH} printable characters"
        raise NodeError(f"{option}: it must give {wanted}, but gave {repr(value)[:80]}")
    return key


def before_run(session_id: str, workflow_id: str) -> Attempt:
    """What a formula needs of an attempt, for one that decides on a start."""
    metadata = {"sessionId": session_id, "workflowId": workflow_id}
    return cast(Attempt, SimpleNamespace(session_id=session_id, metadata=metadata, waiting=nullcontext, hold=_hold))


async def _hold(size_bytes: int, on_wait: object = None) -> None:
    """There is no run yet whose memory it could be."""
