"""Works out what an attempt asks of the throttles that its node names."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from yukta.contracts import payloads
from yukta.contracts.base import MAX_INT32
from yukta.contracts.limits import Demand
from yukta.nodes.builtin.evaluation import Evaluator, compile_expression, value_of
from yukta.nodes.builtin.formulas import key_of
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.options import ThrottleUse
from yukta.workflow.protocol import Attempt, NodeError, Output, output


class ThrottleDemands(Evaluator):
    def __init__(self, uses: Sequence[ThrottleUse], environment: NodeEnvironment) -> None:
        self._fixed = [Demand(use.name, None, use.units if isinstance(use.units, int) else 1) for use in uses]
        self._expressions = {
            _place(use.name, field): compile_expression(_place(use.name, field), source, environment)
            for use in uses
            for field, source in (("key", use.key), ("units", use.units))
            if isinstance(source, str)
        }
        super().__init__(self._expressions, environment)

    async def of(self, json: bytes, attempt: Attempt) -> Sequence[Demand]:
        if not self._expressions:
            return self._fixed
        [demands] = await self.process(json, attempt)
        return [Demand(*each) for each in payloads.decode(demands.json)]

    def _evaluate(self, json: bytes, variables: dict[str, Any]) -> Sequence[Output]:
        values = {place: value_of(place, each, variables) for place, each in self._expressions.items()}
        demands = []
        for name, _, units in self._fixed:
            key, place = _place(name, "key"), _place(name, "units")
            demands.append(
                [name, key_of(key, values[key]) if key in values else None, _units(place, values.get(place, units))]
            )
        return (output(demands),)


def _place(name: str, field: str) -> str:
    return f"engine.throttle[{name}].{field}"


def _units(option: str, value: Any) -> int:
    if type(value) not in (int, float) or not 0 <= value <= MAX_INT32:
        raise NodeError(f"{option}: it must give a number from 0 to {MAX_INT32}, but gave {repr(value)[:80]}")
    return ceil(float(value))
