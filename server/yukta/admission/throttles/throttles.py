"""Decides which attempts may begin. Pure: no I/O, and time is an argument that never falls.

Waiters go in the order of runs. Of one family's attempts that ask for the same, only the oldest stands in the line,
and the next then joins at the back. So a run with many messages takes turns with one that has a single message.

An attempt with several throttles waits at one that stops it, and holds none. When it is first there and another is
full, this one stays free for it about as long as it takes to free a permit, after which the attempt moves on to the
other's line. So it cannot starve between two busy throttles, and they lose little by it.
"""

from collections import OrderedDict
from collections.abc import Mapping
from heapq import heappop, heappush
from itertools import count

from yukta.admission.throttles.adaptive import Call
from yukta.admission.throttles.gate import UNITS, Gate, Obstacle, Throttle
from yukta.admission.throttles.permit import Permit
from yukta.contracts.durations import millis
from yukta.contracts.limits import Demand, Limits
from yukta.contracts.times import NEVER_MS

ON_THE_WAY_MS, _MOST_ON_THE_WAY_MS = 50, 500
"""The other side counts a call when it arrives. That is taken to be this long after it began, or when it ended if
that is sooner. A call that took longer than usual may have been late by as much, up to the second figure."""

_Family = tuple[str, tuple[Gate, ...]]


class Throttles:
    """A permit is granted or refused only when it is pulled: after each change, call `next_decided` until None."""

    def __init__(self, teams: Mapping[str, str] = {}) -> None:
        self._teams = teams
        self.by_name: dict[str, Throttle] = {}
        self.unstored: dict[Gate, bool] = {}
        """Those that a later leader must hear of. False for one that is gone."""
        self._gates: dict[Permit, tuple[Gate, ...]] = {}
        self._families: dict[_Family, OrderedDict[Permit, None]] = {}
        self._to_serve: OrderedDict[Gate, None] = OrderedDict()
        self._timers: list[tuple[int, int, Gate]] = []
        self._numbers = count()
        self._weights: dict[str, int] = {}
        self._aging_ms = 0

    def set_limits(self, limits: Limits, now_ms: int) -> None:
        self._weights = {each.session_id: each.weight for each in limits.sessions if each.weight != 1}
        self._aging_ms = millis(limits.priority_aging)
        defined = {each.name: each for each in limits.throttles}
        for name in defined.keys() | self.by_name.keys():
            throttle, new = self._throttle(name), defined.get(name)
            if new != (throttle.limits if throttle.is_defined else None):
                regrouped = throttle.limits.per_key != bool(new and new.per_key)
                users = [permit for permit, gates in self._gates.items() if regrouped and _uses(gates, throttle)]
                for permit in users:
                    self._detach(permit)
                throttle.define(new)
                for permit in users:
                    self._attach(permit)
                self._to_serve.update(dict.fromkeys(throttle.gates.values()))
            self._forget_if_unused(throttle)

    def ask(self, permit: Permit) -> None:
        """Sets its `refusal` instead, if it can never be granted."""
        permit.granted, permit.began_ms, permit.refusal = False, None, self._refusal(permit)
        if permit.refusal is None:
            self._attach(permit)

    def restore_holder(self, permit: Permit) -> None:
        """For an attempt that an earlier leader began, and that may still be in flight."""
        permit.granted = True
        self._attach(permit)

    def gate(self, name: str, key: str | None) -> Gate:
        throttle = self._throttle(name)
        gate = throttle.gates.get(key) or throttle.gates.setdefault(key, Gate(throttle, key))
        self._to_serve[gate] = None
        return gate

    def next_decided(self, now_ms: int) -> Permit | None:
        while self._timers and self._timers[0][0] <= now_ms:
            due_ms, _, gate = heappop(self._timers)
            if gate.due_ms == due_ms:
                gate.due_ms, self._to_serve[gate] = NEVER_MS, None
        while self._to_serve:
            gate = next(iter(self._to_serve))
            if (permit := self._serve(gate, now_ms)) is not None:
                return permit
            del self._to_serve[gate]
            if not gate.users:
                self._forget_when_idle(gate, now_ms)
        return None

    def next_due_ms(self) -> int:
        return self._timers[0][0] if self._timers else NEVER_MS

    def is_shut(self, permit: Permit, now_ms: int) -> bool:
        gates = self._gates[permit] if permit.is_new_call else ()
        return any(gate.throttle.limits.hold or now_ms < gate.paused_until_ms for gate in gates)

    def begin(self, permit: Permit, now_ms: int) -> None:
        permit.began_ms = now_ms
        for gate in self._gates[permit] if permit.is_new_call else ():
            gate.throttle.begun += 1
        permit.count_at(now_ms + ON_THE_WAY_MS, now_ms)
        if permit._uses:
            self._to_serve.update(dict.fromkeys(self._gates[permit]))
        self._store_windows(permit)

    def _store_windows(self, permit: Permit) -> None:
        """They were stored with it as not yet begun, which a later leader would count from its takeover."""
        if permit._uses:
            self.unstored.update((gate, True) for gate in self._gates[permit] if gate.windows)

    def report(self, permit: Permit, began_ms: int, overloaded: bool, now_ms: int) -> None:
        """Its call has succeeded, timed out or been pushed back. It has yet to leave."""
        for gate in self._gates.get(permit, ()) if permit.granted else ():
            limit = gate.limit
            gate.learn(Call(began_ms, now_ms, gate.holders[permit], overloaded))
            if gate.limit != limit:
                self.unstored[gate] = True

    def defined(self, permit: Permit) -> list[Demand]:
        return [each for each in permit.demands if each.name in self.by_name and self.by_name[each.name].is_defined]

    def pause(self, permit: Permit, began_ms: int, retry_after_ms: int, now_ms: int) -> None:
        for gate in map(self._gate_for, self.defined(permit)):
            gate.pause(began_ms, retry_after_ms, now_ms)
            self.unstored[gate] = True

    def leave(self, permit: Permit, now_ms: int) -> None:
        """Whether it waits, holds its throttles or does neither. If it has not begun, the windows do not count it."""
        if permit not in self._gates:
            return
        if permit.began_ms is None:
            for window, amount in permit._uses:
                window.add(-amount, NEVER_MS, now_ms)
            self._store_windows(permit)
        elif permit._uses:
            permit.count_at(self._arrival_ms(permit, permit.began_ms, now_ms), now_ms)
        self._detach(permit)
        permit.granted, permit._uses, permit._counted_ms = False, (), NEVER_MS

    def find_gate(self, demand: Demand) -> Gate | None:
        throttle = self.by_name.get(demand.name)
        return None if throttle is None else throttle.gates.get(demand.key if throttle.limits.per_key else None)

    def _serve(self, gate: Gate, now_ms: int) -> Permit | None:
        while gate.has_waiters:
            permit = gate.first(self._aging_ms, now_ms)
            if (refusal := self._refusal(permit)) is not None:
                self._detach(permit)
                permit.refusal = refusal
                return permit
            gates = self._gates[permit]
            here = gates.index(gate)
            if (obstacle := _obstacle(permit, here, gate, now_ms)) is not None:
                self._look_again(gate, obstacle.until_ms)
                return None
            if here not in permit._won:
                permit._won += (here,)
            for index, other in enumerate(gates):
                obstacle = None if other is gate else _obstacle(permit, index, other, now_ms)
                if obstacle is not None or (other.has_waiters and index not in permit._won):
                    self._join(permit, index)
                    if obstacle is not None and self._keeps(gate, permit, obstacle, now_ms):
                        return None
                    self._leave_line(permit, here)
                    break
            else:
                self._grant(permit, now_ms)
                return permit
        return None

    def _keeps(self, gate: Gate, permit: Permit, elsewhere: Obstacle, now_ms: int) -> bool:
        if gate.kept is None or gate.kept[0] is not permit:
            gate.kept = permit, 2 * now_ms - max(gate.granted_at_ms, permit.accepted_at_ms)
            gate.granted_at_ms = now_ms
        until_ms = gate.kept[1]
        if now_ms >= until_ms or not elsewhere.most or until_ms < elsewhere.until_ms < NEVER_MS:
            gate.granted_at_ms = now_ms
            return False
        self._look_again(gate, until_ms)
        return True

    def _grant(self, permit: Permit, now_ms: int) -> None:
        self._stop_waiting(permit)
        permit.granted, uses = True, []
        for demand, gate in zip(permit.demands, self._gates[permit], strict=True):
            gate.count_holder(permit, 1, self._weights.get(permit.owner, 1))
            gate.granted_at_ms = now_ms
            if permit.is_new_call and gate.throttle.rates:
                uses += gate.uses(demand.units)
                self.unstored[gate] = True
        permit._uses = uses
        for window, amount in uses:
            window.add(amount, NEVER_MS, now_ms)

    def _attach(self, permit: Permit) -> None:
        permit.owner = self._teams.get(permit.session_id, permit.session_id)
        gates = self._gates[permit] = tuple(map(self._gate_for, permit.demands))
        for gate in gates:
            gate.users += 1
            if permit.granted:
                gate.count_holder(permit, 1, self._weights.get(permit.owner, 1))
            else:
                gate.throttle.waiting += 1
        if not permit.granted:
            permit._won = ()
            if permit.arrival is None:
                family = self._families.setdefault((permit.family_id, gates), OrderedDict())
                family[permit] = None
                if len(family) > 1:
                    return
            self._join(permit, 0)

    def _detach(self, permit: Permit) -> None:
        if not permit.granted:
            self._stop_waiting(permit)
        for gate in self._gates.pop(permit):
            gate.users -= 1
            self._to_serve[gate] = None
            if permit.granted:
                gate.count_holder(permit, -1, self._weights.get(permit.owner, 1))

    def _stop_waiting(self, permit: Permit) -> None:
        gates = self._gates[permit]
        for gate in gates:
            gate.throttle.waiting -= 1
        for index in permit._lines:
            self._leave_line(permit, index)
        family = self._families.get((permit.family_id, gates))
        if family is not None and permit in family:
            del family[permit]
            if family:
                self._join(next(iter(family)), None)
            else:
                del self._families[permit.family_id, gates]

    def _join(self, permit: Permit, index: int | None) -> None:
        """With no index, it joins the first line unless it stands in one."""
        if index in permit._lines or (index is None and permit._lines):
            return
        if permit.arrival is None:
            permit.arrival = next(self._numbers)
        gate, permit._lines = self._gates[permit][index or 0], (*permit._lines, index or 0)
        gate.join((-permit.priority, permit.arrival, permit), self._weights.get(permit.owner, 1))
        self._to_serve[gate] = None

    def _leave_line(self, permit: Permit, index: int) -> None:
        gate, permit._lines = self._gates[permit][index], tuple(each for each in permit._lines if each != index)
        gate.leave((-permit.priority, permit.arrival or 0, permit), self._weights.get(permit.owner, 1))
        self._to_serve[gate] = None

    def _refusal(self, permit: Permit) -> str | None:
        for demand in permit.demands if permit.is_new_call else ():
            if (throttle := self.by_name.get(demand.name)) is None:
                continue
            if throttle.sessions and permit.session_id not in throttle.sessions:
                return f"throttle {demand.name!r} does not list session {permit.session_id!r} in its sessions"
            if demand.units > (most := throttle.rates.get(UNITS, NEVER_MS)):
                return f"this attempt needs {demand.units} units of throttle {demand.name!r}, whose {UNITS} is {most}"
        return None

    def _arrival_ms(self, permit: Permit, began_ms: int, now_ms: int) -> int:
        throttle, took_ms = self._gates[permit][0].throttle, now_ms - began_ms
        late_ms = min(max(round(took_ms - throttle.usual_call_ms), ON_THE_WAY_MS), _MOST_ON_THE_WAY_MS)
        throttle.usual_call_ms += (took_ms - throttle.usual_call_ms) / 20
        return began_ms + min(late_ms, took_ms + 1)

    def _throttle(self, name: str) -> Throttle:
        return self.by_name.get(name) or self.by_name.setdefault(name, Throttle(name))

    def _gate_for(self, demand: Demand) -> Gate:
        return self.gate(demand.name, demand.key if self._throttle(demand.name).limits.per_key else None)

    def _look_again(self, gate: Gate, due_ms: int) -> None:
        if due_ms < gate.due_ms:
            gate.due_ms = due_ms
            heappush(self._timers, (due_ms, next(self._numbers), gate))

    def _forget_when_idle(self, gate: Gate, now_ms: int) -> None:
        if (idle_at_ms := gate.forgettable_at_ms()) > now_ms:
            self._look_again(gate, idle_at_ms)
            return
        del gate.throttle.gates[gate.key]
        gate.due_ms = NEVER_MS
        if gate.windows or gate.paused_until_ms or gate.control:
            self.unstored[gate] = False
        self._forget_if_unused(gate.throttle)

    def _forget_if_unused(self, throttle: Throttle) -> None:
        if not throttle.is_defined and not throttle.gates:
            del self.by_name[throttle.name]


def _obstacle(permit: Permit, index: int, gate: Gate, now_ms: int) -> Obstacle | None:
    return gate.obstacle(permit.demands[index].units if permit.is_new_call else None, now_ms)


def _uses(gates: tuple[Gate, ...], throttle: Throttle) -> bool:
    return any(gate.throttle is throttle for gate in gates)
