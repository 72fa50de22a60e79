"""Throttles on a clock that the test moves, and simulated services behind them."""

import heapq
import random
from dataclasses import dataclass, field
from itertools import count

from yukta.admission.throttles.permit import Permit
from yukta.admission.throttles.throttles import Throttles
from yukta.contracts.limits import Demand, Limits


class Bench:
    def __init__(self, *throttles, **limits):
        self.now_ms = 1_000_000
        self.throttles = Throttles()
        self.granted, self.refused = [], []
        self._numbers = count()
        self.define(*throttles, **limits)

    def define(self, *throttles, **limits):
        self.throttles.set_limits(Limits.model_validate({"throttles": throttles, **limits}), self.now_ms)
        return self.decide()

    def ask(self, *demands, session="shop", run=None, priority=0):
        """A demand is a name, or (name, key, units)."""
        run = run or f"run{next(self._numbers)}"
        asked = [Demand(each) if isinstance(each, str) else Demand(*each) for each in demands]
        permit = Permit(run, session, "work", priority, self.now_ms, family_id=run, demands=asked)
        self.throttles.ask(permit)
        self.decide()
        return permit

    def decide(self):
        """Begins all that is granted now, and returns it."""
        begun = []
        while (permit := self.throttles.next_decided(self.now_ms)) is not None:
            if permit.granted:
                self.throttles.begin(permit, self.now_ms)
                begun.append(permit)
            else:
                self.refused.append(permit)
        self.granted += begun
        return begun

    def end(self, permit):
        self.throttles.leave(permit, self.now_ms)
        return self.decide()

    def wait(self, ms):
        until_ms, begun = self.now_ms + ms, []
        while self.now_ms < until_ms:
            self.now_ms = min(max(self.throttles.next_due_ms(), self.now_ms + 1), until_ms)
            begun += self.decide()
        return begun


@dataclass
class Outcome:
    began_s: float
    latency_ms: int
    result: str
    limit: int


@dataclass
class Traffic:
    """Calls a service through one adaptive throttle.

    The service is a function of the time in seconds, the calls that it is serving and a random source. It gives the
    call's latency and its result: "ok", "refused" or "timeout". `callers` says how many want to call at a time.
    """

    service: object
    seed: int
    most: int = 200
    callers: object = lambda now_s: 300
    outcomes: list = field(default_factory=list)

    def run(self, seconds):
        bench = Bench({"name": "api", "maxConcurrent": self.most, "adaptive": True})
        chance, zero_ms, ends, order = random.Random(self.seed), bench.now_ms, [], count()
        present = serving = 0
        while (now_s := (bench.now_ms - zero_ms) / 1000) < seconds:
            while present < self.callers(now_s):
                present += 1
                bench.ask("api")
            for permit in bench.granted:
                latency_ms, result = self.service(now_s, serving, chance)
                serving += result != "refused"
                limit = bench.throttles.by_name["api"].gates[None].limit
                self.outcomes.append(Outcome(now_s, round(latency_ms), result, limit))
                heapq.heappush(ends, (bench.now_ms + round(latency_ms), next(order), permit, result))
            bench.granted.clear()
            next_ms = min(ends[0][0] if ends else bench.now_ms + 100, bench.throttles.next_due_ms())
            bench.now_ms = max(bench.now_ms, next_ms)
            if ends and ends[0][0] <= bench.now_ms:
                _, _, permit, result = heapq.heappop(ends)
                serving -= result != "refused"
                present -= 1
                bench.throttles.report(permit, permit.began_ms, result != "ok", bench.now_ms)
                if result == "refused":
                    bench.throttles.pause(permit, permit.began_ms, 0, bench.now_ms)
                bench.throttles.leave(permit, bench.now_ms)
            bench.decide()
        return self

    def between(self, from_s, to_s):
        return [each for each in self.outcomes if from_s <= each.began_s < to_s]

    def served(self, from_s, to_s):
        """The mean number of calls in flight that succeeded."""
        return (
            sum(each.latency_ms for each in self.between(from_s, to_s) if each.result == "ok") / 1000 / (to_s - from_s)
        )

    def failed_share(self, from_s, to_s):
        outcomes = self.between(from_s, to_s)
        return sum(each.result != "ok" for each in outcomes) / len(outcomes)

    def limits(self, from_s, to_s):
        return [each.limit for each in self.between(from_s, to_s)]
