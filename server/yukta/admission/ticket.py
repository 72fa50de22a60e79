"""What the scheduler knows about one run."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from yukta.admission.line import Entry
    from yukta.admission.scopes import WorkflowScope


@dataclass(slots=True, eq=False)
class Ticket:
    """A claim on one slot. While a scheduler holds it, only that scheduler may change it."""

    run_id: str
    session_id: str
    workflow_id: str
    priority: int
    """As given; aging never changes it."""
    accepted_at_ms: int
    concurrency_key: str | None = None

    set_aside: bool = field(default=False, init=False)
    """It keeps its place in the queue, but is never started."""
    _arrival: int = field(default=0, init=False, repr=False)
    _workflow: "WorkflowScope | None" = field(default=None, init=False, repr=False)
    """Set while it waits or runs."""
    _entry: "Entry | None" = field(default=None, init=False, repr=False)
    """Set while it waits."""
    _started_at_ms: int | None = field(default=None, init=False, repr=False)

    @property
    def waits(self) -> bool:
        return self._entry is not None
