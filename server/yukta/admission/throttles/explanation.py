"""Why an attempt waits for its throttles."""

from collections.abc import Collection, Iterable
from itertools import islice

from yukta.admission.bounds import Bound
from yukta.admission.explanation import MAX_HOLDERS, Blocker
from yukta.admission.throttles.gate import Gate, Obstacle
from yukta.admission.throttles.throttles import Throttles
from yukta.admission.ticket import Ticket
from yukta.contracts.limits import Demand
from yukta.contracts.times import format_time


def throttle_blockers(
    throttles: Throttles, demands: Iterable[Demand], visible: Collection[str] | None, now_ms: int
) -> list[Blocker]:
    """Holders come from the `visible` sessions; None is all."""
    gates = {gate: demand.units for demand in demands if (gate := throttles.find_gate(demand))}
    full = [(gate, obstacle) for gate, units in gates.items() if (obstacle := gate.obstacle(units, now_ms))]
    lines = [(gate, Obstacle("turn", len(gate.holders), gate.limit)) for gate in gates if gate.has_waiters]
    return [_blocker(gate, obstacle, visible) for gate, obstacle in full or lines]


def _blocker(gate: Gate, obstacle: Obstacle, visible: Collection[str] | None) -> Blocker:
    name, (field, used, most, until_ms) = gate.throttle.name, obstacle
    scope = f"throttle {name!r}" if gate.key is None else f"key {gate.key!r} of throttle {name!r}"
    state = {
        "hold": "is on hold",
        "turn": "is keeping room for an attempt that is ahead",
        "paused": f"was pushed back, and is paused until {format_time(gate.paused_until_ms)}",
        "adaptive": f"has {used} in flight, and its adaptive limit is {most} for now",
        "maxConcurrent": f"has {used} in flight, and its maxConcurrent is {most}",
    }.get(field, f"has used {used}, and its {field} is {most}")
    seen = (each for each in islice(gate.holders, 1000) if visible is None or each.session_id in visible)
    holders: list[Ticket] = list(islice({each.run_id: each for each in seen}.values(), MAX_HOLDERS))
    bound = Bound("throttle", most, scope, f"{scope} {state}", name, until_ms if field == "paused" else None)
    return Blocker(bound, used, holders)
