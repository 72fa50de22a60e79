"""What the throttles know about one attempt."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from yukta.admission.throttles.window import Window
from yukta.admission.ticket import Ticket
from yukta.contracts.limits import Demand
from yukta.contracts.times import NEVER_MS


@dataclass(slots=True, eq=False)
class Permit(Ticket):
    """A claim on all of an attempt's throttles at once. With an `arrival`, it goes back to that place in the line."""

    family_id: str = ""
    """The root of its run. Families take turns."""
    demands: Sequence[Demand] = ()
    is_new_call: bool = True
    """If not, it carries on a call that the windows have counted, and needs only a place among those in flight."""

    owner: str = field(default="", init=False)
    """Its session, or its session's team."""
    granted: bool = field(default=False, init=False)
    refusal: str | None = field(default=None, init=False)
    """Why it can never be granted."""
    began_ms: int | None = field(default=None, init=False)
    _counted_ms: int = field(default=NEVER_MS, init=False)
    _uses: Sequence[tuple[Window, int]] = field(default=(), init=False)
    _lines: tuple[int, ...] = field(default=(), init=False)
    """Indexes of the demands in whose lines it stands."""
    _won: tuple[int, ...] = field(default=(), init=False)
    """And of those in whose lines it has been first."""

    @property
    def is_counted(self) -> bool:
        """By a window."""
        return bool(self._uses)

    def count_at(self, at_ms: int, now_ms: int) -> None:
        for window, amount in self._uses:
            window.add(-amount, self._counted_ms, now_ms)
            window.add(amount, at_ms, now_ms)
        self._counted_ms = at_ms
