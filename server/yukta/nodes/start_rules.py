"""Compiles a workflow's `start`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, cast

from yukta.contracts.documents import StartDocument
from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput
from yukta.nodes.builtin.formulas import Formula
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.plan import StartRule
from yukta.workflow.protocol import Attempt, NodeError


@dataclass(frozen=True, slots=True)
class _Start:
    """All that a formula uses of an attempt, where there is no run yet."""

    session_id: str
    metadata: dict[str, Any]

    def waiting(self, lack: tuple[str, str]) -> AbstractContextManager[object]:
        return nullcontext()

    async def hold(self, size_bytes: int, on_wait: Callable[[], object] | None = None) -> None:
        """The payload is counted with its request, and a formula asks for no more."""


class _Key(Formula):
    async def of(self, json: bytes, session_id: str, workflow_id: str) -> str:
        start = _Start(session_id, {"sessionId": session_id, "workflowId": workflow_id})
        try:
            return await self.key(json, cast(Attempt, start))
        except NodeError as error:
            raise BadInput.at("payload", str(error)) from None


def start_rule(document: StartDocument, environment: NodeEnvironment) -> StartRule:
    """Raises BadInput."""
    key = None if document.key is None else _Key("start.key", document.key, environment)
    if key is not None and key.objections:
        raise BadInput(key.objections)
    return StartRule(document.on_conflict, key, millis(document.debounce), millis(document.max_delay))
