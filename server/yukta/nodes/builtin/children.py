"""SUB_WORKFLOW."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from yukta.contracts import payloads
from yukta.contracts.base import Id, Model
from yukta.contracts.errors import BadInput
from yukta.contracts.statuses import Status
from yukta.expressions.placeholders import Fillable, Scope
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.protocol import Attempt, NodeError, Output, Processor, output

TYPE = "SUB_WORKFLOW"


class SubWorkflowOptions(Model):
    workflow_id: Id
    """A workflow of the same session."""
    payload: Any = "${payload}"
    """The child's start payload. Takes placeholders at any depth, but no secrets."""
    concurrency: int = Field(default=1, ge=1, le=16, strict=True)
    """Children that run at once in each run."""


class SubWorkflow(Processor):
    """Runs another workflow for each message, on this run's slot, and emits its results."""

    side_effects = True

    def __init__(self, options: SubWorkflowOptions, environment: NodeEnvironment) -> None:
        try:
            self._payload = Fillable(options.payload)
        except ValueError as error:
            raise BadInput.at("payload", str(error)) from None
        if self._payload.has_secrets:
            raise BadInput.at("payload", "a start payload is stored: name the secret in the child's node that needs it")
        self.calls = self._workflow_id = options.workflow_id
        self.sources = {"payload": self._payload}
        self._max_bytes = environment.max_message_bytes
        self.concurrency = options.concurrency

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        try:
            payload = payloads.encode(self._payload.fill(Scope(json, attempt)))
        except payloads.NotJson as error:
            raise NodeError(f"payload: {error}") from None
        if len(payload) > self._max_bytes:
            raise NodeError(f"payload: it is {len(payload)} bytes; yukta.limits.max-message allows {self._max_bytes}")
        child = await attempt.run_child(self._workflow_id, payload)
        if child.status != Status.SUCCESS:
            cause = f": {child.error}" if child.error else ""
            raise NodeError(
                f"the child run {child.run_id} of {self._workflow_id!r} ended {child.status}{cause}", kind="ChildError"
            )
        return (output({"executionId": child.run_id, "status": child.status, "results": child.results}),)
