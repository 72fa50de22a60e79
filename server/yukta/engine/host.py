"""What a running graph needs from the leader around it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from yukta.contracts.statuses import Status
from yukta.dispatch.dispatcher import Dispatcher
from yukta.metrics import Metrics
from yukta.nodes.protocol import ChildOutcome
from yukta.store.interface import Store
from yukta.store.writer import Writer


@dataclass(frozen=True, slots=True)
class Host:
    """Shared by all runs of a term."""

    store: Store
    writer: Writer
    epoch: int
    now_ms: Callable[[], int]
    metrics: Metrics
    max_message_bytes: int
    dispatcher: Dispatcher


class Supervisor(Protocol):
    """Owns one run's record and slot."""

    def changed(self) -> None:
        """A node's status has changed, or there is a new log line."""

    def ended(self, status: Status, error: str | None) -> None:
        """Called once, when no node is at work any more."""

    async def start_child(self, workflow_id: str, payload: bytes, origin: str, earlier_id: str | None) -> str:
        """Start a run on this run's slot, or carry on the one that was started before a crash. Returns its id."""

    async def child_outcome(self, child_id: str) -> ChildOutcome:
        """Wait for the child's end. Cancelling the wait stops the child."""
