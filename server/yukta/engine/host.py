"""What a running graph needs from the leader around it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from yukta.contracts.statuses import Status
from yukta.contracts.traces import Trace
from yukta.dispatch.dispatcher import Dispatcher
from yukta.engine.blobs import BlobRecords
from yukta.engine.memory import MemoryGate
from yukta.engine.permits import Permits
from yukta.metrics import Metrics
from yukta.nodes.grants import Grants
from yukta.run.mailbox import Mailbox
from yukta.sharing.resource import Waiting
from yukta.sharing.shares import Shares
from yukta.store.interface import Store
from yukta.store.writer import Writer
from yukta.tracing import Tracer
from yukta.workflow.protocol import ChildOutcome

if TYPE_CHECKING:
    from yukta.containers.jobs import Jobs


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
    shares: Shares
    memory_gate: MemoryGate
    permits: Permits
    blobs: BlobRecords
    jobs: "Jobs | None"
    """Set if container steps are on."""
    grants: Grants
    tracer: Tracer | None


class Supervisor(Protocol):
    """Owns one run's record and slot."""

    def changed(self) -> None:
        """Those who watch the run have something new to see."""

    def may_be_idle(self) -> None:
        """The run may have come to a point at which it only waits."""

    def store_mailbox(self, mailbox: Mailbox) -> bool:
        """True if signals that were kept for a key have been put in."""

    def ended(self, status: Status, error: str | None) -> None:
        """Called once, when no node is at work any more."""

    async def clear_suspicion(self, node_id: str) -> None:
        """Returns when a run that a crash has interrupted may make an attempt on this server."""

    async def start_child(
        self,
        workflow_id: str,
        payload: bytes,
        origin: str,
        earlier_id: str | None,
        waiting: Waiting,
        trace: Trace | None,
    ) -> str:
        """Start a run on this run's slot, or carry on the one that was started earlier. Returns its id."""

    async def child_outcome(self, child_id: str) -> ChildOutcome:
        """Wait for the child's end. Cancelling the wait stops the child, unless that is parked."""
