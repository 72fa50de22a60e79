"""Finds how many attempts a service can carry at once, from how they end.

The limit moves in rounds, each of which waits for the last change to take effect and then measures latency.

- It rises only after a round in which it was reached, by a step that doubles. So it cannot creep up while unused.
- A push-back or a timeout cuts it to just under what was in flight. All attempts that began before that cut are one
  burst, which can take at most half. It then rests at the last level that worked before it tries a higher one.
- Latency well above the baseline starts a descent, which goes on for as long as a lower limit makes calls quicker.
  Where it no longer does is the service's own latency, and the new baseline. So a service that is slow at any load
  gets its limit back, and a queue does not become the baseline. Nor do timeouts, which are never measured.
"""

from math import ceil, inf, sqrt
from typing import NamedTuple

FIRST_LIMIT = 4
_REST_MS, _REST_CALLS = 8000, 60
"""Both must pass before a level that has failed is tried again. They keep refusals rare."""
_SLOW = 1.5
_DESCENT, _WORTHWHILE = 0.7, 0.85
"""Each step of a descent multiplies the limit by the first, and must multiply latency by less than the second."""
_PRECISION = 0.07
_FEWEST_CALLS, _MOST_CALLS = 10, 500
_NOISE_MS = 5
"""Differences this small come from the leader and its clock, and not from the service."""


class Call(NamedTuple):
    began_ms: int
    ended_ms: int
    in_flight: int
    """When it began, itself included."""
    overloaded: bool
    """It was pushed back or timed out."""


class Latency(NamedTuple):
    calls: int = 0
    total_ms: float = 0
    squares: float = 0

    def plus(self, latency_ms: float) -> "Latency":
        return Latency(self.calls + 1, self.total_ms + latency_ms, self.squares + latency_ms**2)

    @property
    def mean_ms(self) -> float:
        return self.total_ms / self.calls if self.calls else inf

    @property
    def error_ms(self) -> float:
        """The standard error of the mean."""
        return sqrt(max(self.squares / self.calls - self.mean_ms**2, 0) / self.calls)

    @property
    def is_precise(self) -> bool:
        enough = self.calls >= _FEWEST_CALLS and self.error_ms <= _PRECISION * self.mean_ms
        return enough or self.calls >= _MOST_CALLS


class Control(NamedTuple):
    limit: int
    step: int = FIRST_LIMIT
    ceiling: int = 0
    """The last level that worked, or 0 once it has been passed."""
    rest_until_ms: int = 0
    rest_calls: int = 0
    cut_at_ms: int = -1
    floor: int = 1
    """Of the burst that the last cut belongs to."""
    settling: int = 0
    """Calls still to end before this round measures."""
    reached: bool = False
    latency: Latency = Latency()
    baseline: Latency = Latency()
    above: tuple[int, float, float] | None = None
    """During a descent: the limit and the latency of the round before, and the calls a millisecond before that."""


def adjusted(control: Control, call: Call, most: int) -> Control:
    if control.limit > most:
        control = _round_at(control, most)
    if call.overloaded:
        return _cut(control, call)
    control = control._replace(
        rest_calls=max(control.rest_calls - 1, 0), reached=control.reached or call.in_flight >= control.limit
    )
    if control.settling:
        return control._replace(settling=control.settling - 1)
    latency_ms = call.ended_ms - call.began_ms + _NOISE_MS
    baseline = control.baseline if control.baseline.is_precise else control.baseline.plus(latency_ms)
    control = control._replace(latency=control.latency.plus(latency_ms), baseline=baseline)
    if control.latency.calls < control.limit:
        return control
    if not control.reached:
        return _round_at(control._replace(above=None), control.limit)
    return _judged(control, call.ended_ms, most)


def _judged(control: Control, now_ms: int, most: int) -> Control:
    latency, slow_ms = control.latency, _SLOW * control.baseline.mean_ms
    if control.above is None and latency.mean_ms <= slow_ms:
        return _raised(control, now_ms, most)
    if not latency.is_precise:
        return control
    limit_above, latency_above_ms, rate = control.above or (control.limit, inf, 0.0)
    is_quicker = latency.mean_ms < _WORTHWHILE * latency_above_ms
    if is_quicker and control.limit > 1:
        above = control.limit, latency.mean_ms, limit_above / latency_above_ms
        return _round_at(control._replace(above=above), int(control.limit * _DESCENT))
    # The last step that helped may have gone too far. By Little's law, this many keep up the rate from before it.
    enough = min(int(rate * latency.mean_ms), int(limit_above / _DESCENT), most)
    limit = control.limit if is_quicker else max(limit_above, enough)
    return _round_at(_resting(control._replace(baseline=latency), limit, now_ms), limit)


def _raised(control: Control, now_ms: int, most: int) -> Control:
    limit, ceiling = control.limit, control.ceiling
    if limit < ceiling:
        return _round_at(control, min(limit + ceil((ceiling - limit) / 2), most))
    if now_ms < control.rest_until_ms or control.rest_calls:
        return _round_at(control, limit)
    step = min(control.step, ceil(limit / 2))
    return _round_at(control._replace(step=2 * step, ceiling=0), min(limit + step, most))


def _cut(control: Control, call: Call) -> Control:
    worked = max(min(call.in_flight, control.limit + 1) - 1, 1)
    if call.began_ms > control.cut_at_ms:
        control = control._replace(cut_at_ms=call.ended_ms, floor=ceil(control.limit / 2), ceiling=worked)
    limit = min(max(int(worked * 0.9), control.floor), control.limit)
    return _round_at(_resting(control, min(control.ceiling or worked, worked), call.ended_ms), limit)


def _resting(control: Control, ceiling: int, now_ms: int) -> Control:
    rest_until_ms = now_ms + _REST_MS
    return control._replace(ceiling=ceiling, step=1, rest_until_ms=rest_until_ms, rest_calls=_REST_CALLS, above=None)


def _round_at(control: Control, limit: int) -> Control:
    settling = max(limit, control.limit) if limit != control.limit else 0
    return control._replace(limit=limit, settling=settling, reached=False, latency=Latency())
