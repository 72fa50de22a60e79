"""Turns a webhook's delivery into a start, once however often it is sent."""

from dataclasses import dataclass

from yukta.contracts.errors import BadInput, NotFound
from yukta.contracts.statuses import Status
from yukta.contracts.traces import Trace
from yukta.control.definitions import Definition
from yukta.engine.host import Host
from yukta.nodes.builtin.formulas import before_run
from yukta.nodes.builtin.webhook import WebhookTrigger
from yukta.runtime.receipts import Receipts
from yukta.runtime.starts import Accepted, StartRequest, Starts
from yukta.workflow.protocol import NodeError

KEEP_MS = 3 * 86_400_000


@dataclass(frozen=True, slots=True)
class Target:
    session_id: str
    path: str
    workflow_id: str
    node_id: str
    trigger: WebhookTrigger


def target_of(definition: Definition, path: str) -> Target:
    """Raises NotFound, or Conflict if this server cannot run its workflow."""
    if path not in definition.hooks:
        raise NotFound(f"Session {definition.session_id!r} has no hook {path[:300]!r}")
    workflow_id, node_id = definition.hooks[path]
    [trigger] = (node.processor for node in definition.plan(workflow_id).entrances if node.node_id == node_id)
    assert isinstance(trigger, WebhookTrigger)
    return Target(definition.session_id, path, workflow_id, node_id, trigger)


class Hooks:
    def __init__(self, host: Host, starts: Starts, receipts: Receipts) -> None:
        self._host = host
        self._starts = starts
        self._receipts = receipts

    async def deliver(
        self,
        target: Target,
        payload: bytes,
        delivery_id: str | None,
        idempotency_key: str | None = None,
        trace: Trace | None = None,
    ) -> Accepted | None:
        """None if the condition is false. A `delivery_id` is kept in a receipt, because it must outlive its run."""
        request = StartRequest(
            target.session_id,
            target.workflow_id,
            payload,
            idempotency_key=idempotency_key,
            trigger=target.node_id,
            trace=trace,
        )
        if not delivery_id:
            return await self._start(target, request)
        with self._starts.counting_refusals(target.session_id):
            self._host.writer.require_available()
        async with self._receipts.holding(("hook", target.session_id, target.path, delivery_id)) as receipt:
            if receipt.value is None:
                request.on_accepted = lambda run_id: self._receipts.write(receipt, run_id, KEEP_MS)
                accepted = await self._start(target, request)
                if accepted is not None and accepted.skipped:
                    self._receipts.write(receipt, accepted.run_id, KEEP_MS)
                    await self._host.writer.confirm(self._host.writer.latest)
                return accepted
        first = await self._host.store.run(receipt.value)
        return Accepted(receipt.value, Status(first.status) if first else None, True)

    async def _start(self, target: Target, request: StartRequest) -> Accepted | None:
        if condition := target.trigger.condition:
            try:
                if not await condition.holds(request.payload, before_run(target.session_id, target.workflow_id)):
                    return None
            except NodeError as error:
                raise BadInput.at("body", f"the hook cannot tell whether to take it: {error}") from None
        return await self._starts.start(request)
