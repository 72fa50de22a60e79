"""Bounds a run's unfinished descendants.

A child starts only if there is room for it and for one chain of descendants below it. So the child that started last
can always end, and parents cannot fill the bound and wait for each other.
"""

import asyncio
from bisect import insort
from itertools import count
from typing import NamedTuple

from yukta.contracts.times import NEVER_MS
from yukta.run.node import CHILDREN
from yukta.runtime.live import LiveRun
from yukta.runtime.runs import Runs
from yukta.sharing.resource import Lack, Waiting


class _Waiter(NamedTuple):
    """Those that need the fewest places go first, and of those the deepest."""

    places: int
    rank: int
    number: int
    turn: asyncio.Event


class ChildPlaces:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._lines: dict[LiveRun, list[_Waiter]] = {}
        self._numbers = count()

    async def wait(self, parent: LiveRun, workflow_id: str, waiting: Waiting) -> None:
        """Start the child before the next await."""
        root, places = self._runs.root_of(parent), parent.definition.levels(workflow_id)
        if root not in self._lines and self._fits(root, places):
            return
        line = self._lines.setdefault(root, [])
        insort(line, waiter := _Waiter(places, -parent.run.depth, next(self._numbers), asyncio.Event()))
        most = self._runs.host.shares.limits.max_children_per_run
        try:
            with waiting(Lack(CHILDREN, f"{CHILDREN} is {most}, and run {root.run.id} has no room for another")):
                while line[0] is not waiter or not self._fits(root, places):
                    waiter.turn.clear()
                    await waiter.turn.wait()
        finally:
            line.remove(waiter)
            if not line:
                del self._lines[root]
            self.review(root)

    def review(self, root: LiveRun | None = None) -> None:
        """Call it when a descendant has ended or, with no root, when the limit has changed."""
        for line in self._lines.values() if root is None else [self._lines.get(root)]:
            if line:
                line[0].turn.set()

    def _fits(self, root: LiveRun, places: int) -> bool:
        most = self._runs.host.shares.limits.max_children_per_run or NEVER_MS
        return root.descendants + places <= max(most, root.definition.levels(root.run.workflow_id) - 1)
