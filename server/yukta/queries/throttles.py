"""What the throttles are doing. Nothing here looks at single keys, of which there may be very many."""

from collections.abc import Callable, Collection, Mapping

from yukta.admission.throttles.gate import Gate, Throttle
from yukta.contracts.limits import Limits
from yukta.contracts.times import format_time
from yukta.engine.permits import Permits
from yukta.metrics import Metrics
from yukta.queries.views import View


def usable_throttles(limits: Limits, visible: Collection[str] | None) -> list[str]:
    """The names of those that one of the `visible` sessions may use. None is all sessions."""
    return sorted(
        throttle.name
        for throttle in limits.throttles
        if visible is None or not throttle.sessions or any(each in visible for each in throttle.sessions)
    )


def throttle_view(permits: Permits, name: str) -> View:
    throttle = permits.throttles.by_name[name]
    per_key = throttle.limits.per_key
    paused_until_ms = throttle.paused_until_ms if per_key else _only_gate(throttle).paused_until_ms
    return {
        "name": name,
        "inFlight": throttle.in_flight,
        "waiting": throttle.waiting,
        "limit": _limit(throttle),
        "held": throttle.limits.hold,
        "pausedUntil": format_time(paused_until_ms) if paused_until_ms > permits.now_ms() else None,
        "keys": len(throttle.gates) if per_key else None,
    }


def show_throttles(permits: Permits, metrics: Metrics) -> None:
    def reading(figure: Callable[[Throttle], int]) -> Callable[[], Mapping[str, float]]:
        return lambda: {name: figure(each) for name, each in permits.throttles.by_name.items() if each.is_defined}

    metrics.throttle_in_flight.read = reading(lambda throttle: throttle.in_flight)
    metrics.throttle_waiting.read = reading(lambda throttle: throttle.waiting)
    metrics.throttle_attempts.read = reading(lambda throttle: throttle.begun)
    metrics.throttle_limit.read = reading(_limit)


def _limit(throttle: Throttle) -> int:
    return throttle.most if throttle.limits.per_key else _only_gate(throttle).limit


def _only_gate(throttle: Throttle) -> Gate:
    return throttle.gates.get(None) or Gate(throttle, None)
