"""Compiles a workflow's `start`."""

from yukta.contracts.documents import StartDocument
from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput
from yukta.nodes.builtin.formulas import BEFORE_A_RUN, Formula, before_run
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.plan import StartRule
from yukta.workflow.protocol import NodeError


class _Key(Formula):
    async def of(self, json: bytes, session_id: str, workflow_id: str) -> str:
        try:
            return await self.key(json, before_run(session_id, workflow_id))
        except NodeError as error:
            raise BadInput.at("payload", str(error)) from None


def start_rule(document: StartDocument, environment: NodeEnvironment) -> StartRule:
    """Raises BadInput."""
    key = None if document.key is None else _Key("start.key", document.key, environment, names=BEFORE_A_RUN)
    if key is not None and key.objections:
        raise BadInput(key.objections)
    return StartRule(document.on_conflict, key, millis(document.debounce), millis(document.max_delay))
