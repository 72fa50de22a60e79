"""What each session and API key uses of all that they share, for the API and the metrics."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from heapq import nlargest, nsmallest

from yukta.admission.scopes import SessionScope
from yukta.contracts.limits import TEAM
from yukta.contracts.queue import UsageOrder
from yukta.queries.views import Usage, View, usage_view
from yukta.runtime.runs import Runs
from yukta.sharing.resource import Resource
from yukta.sharing.turns import key_owner

_KEY = key_owner("")
"""Begins the name of an owner that is an API key."""


class Uses:
    """The figures of one moment. Make one for each answer."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._scheduler = runs.scheduler
        self._shares = runs.host.shares
        self._accounts = runs.host.shares.accounts

    @cached_property
    def cores(self) -> dict[str, float]:
        return self._runs.host.metrics.recent_cpu.rates()

    @cached_property
    def children(self) -> Counter[str]:
        children = Counter[str]()
        for live in self._runs.running.values():
            if live.descendants:
                children[live.run.session_id] += live.descendants
        return children

    @cached_property
    def resources(self) -> dict[str, Resource]:
        others = self._shares.writes, self._shares.readers, *self._shares.of_keys, *self._accounts.resources
        return {"memory": self._shares.memory} | {resource.name: resource for resource in others}

    @cached_property
    def _loads(self) -> dict[str, tuple[float, str]]:
        """Each owner's largest part of anything that is shared, if that is 1% or more, and what it is of."""
        loads = {owner: (cores, "cpu") for owner, cores in self.cores.items()}
        for name, resource in self.resources.items():
            for owner, held in resource.used.items():
                loads[owner] = max(loads.get(owner, (0.0, "")), (held / max(resource.capacity, 1), name))
        return {owner: (round(part, 2), name) for owner, (part, name) in loads.items() if part >= 0.01}

    @cached_property
    def _stored_caps(self) -> dict[str, int]:
        exceptions = self._shares.limits.sessions
        return {each.session_id: each.max_stored_bytes for each in exceptions if each.max_stored_bytes is not None}

    def _owners(self) -> set[str]:
        owners = {*self._scheduler.sessions, *self._accounts.cpu_seconds, *self._shares.stored_bytes}
        for resource in self.resources.values():
            owners.update(resource.used, resource.turns.lines)
        return owners

    def sessions(self, among: frozenset[str] | None) -> list[str]:
        """Those that use or have used anything, with or without an unfinished run."""
        return [name for name in self._owners() if "/" not in name and (among is None or name in among)]

    def heaviest(self, among: frozenset[str] | None, order: UsageOrder, limit: int) -> list[Usage]:
        def load(name: str) -> tuple[float, ...]:
            scope = self._scheduler.sessions.get(name)
            counts = (scope.running, scope.queued, scope.parked) if scope else (0, 0, 0)
            return self._loads.get(name, (0, ""))[0], *counts

        weights: dict[UsageOrder, Callable[[str], tuple[float, ...]]] = {
            UsageOrder.LOAD: load,
            UsageOrder.CPU: lambda name: (self.cores.get(name, 0), self._accounts.cpu_seconds.get(name, 0)),
            UsageOrder.MEMORY: lambda name: (self._shares.memory.used.get(name, 0),),
            UsageOrder.STORED: lambda name: (self._shares.stored_bytes.get(name, 0),),
        }
        return [self._row(name) for name in nlargest(limit, sorted(self.sessions(among)), key=weights[order])]

    def idle(self, among: frozenset[str] | None, after: str, limit: int) -> list[Usage]:
        """By name, the sessions that have no unfinished run."""
        names = (name for name in self.sessions(among) if name > after and name not in self._scheduler.sessions)
        return [self._row(name) for name in nsmallest(limit, names)]

    def _row(self, name: str) -> Usage:
        scope = self._scheduler.sessions.get(name) or SessionScope(self._scheduler.rules.session(name))
        return Usage(name, None, scope)

    def view(self, row: Usage) -> View:
        if row.workflow_id is not None:
            return usage_view(row)
        name, shares = row.session_id, self._shares
        team = self._accounts.weights.teams.get(name)
        return usage_view(row) | {
            **self._owner_view(name),
            "memoryBytes": shares.memory.used.get(name, 0),
            "maxMemoryBytes": self.memory_bound(name),
            "storedBytes": shares.stored_bytes.get(name, 0),
            "maxStoredBytes": self._stored_caps.get(
                self._accounts.weights.share(name), shares.limits.max_stored_bytes_per_session
            ),
            "team": team and team.removeprefix(TEAM),
            "attempts": self._accounts.attempts[name],
            "children": self.children[name],
        }

    def key_views(self) -> list[View]:
        """The heaviest first."""
        owners = sorted(owner for owner in self._owners() if owner.startswith(_KEY))
        views = [{"key": owner.removeprefix(_KEY), **self._owner_view(owner)} for owner in owners]
        return sorted(views, key=lambda view: (view["load"], view["cpuSeconds"]), reverse=True)

    def memory_bound(self, session_id: str) -> int:
        memory = self._shares.memory
        return min(memory.cap(session_id) or memory.most_bytes, memory.most_bytes)

    def _owner_view(self, owner: str) -> View:
        load, load_of = self._loads.get(owner, (0.0, None))
        return {
            "load": load,
            "loadOf": load_of,
            "cpuCores": round(self.cores.get(owner, 0.0), 3),
            "cpuSeconds": round(self._accounts.cpu_seconds.get(owner, 0.0), 3),
            "resources": list(self._holdings(owner)),
        }

    def _holdings(self, owner: str) -> Iterator[View]:
        for name, resource in self.resources.items():
            held, waiting = resource.used.get(owner, 0), resource.waiting(owner)
            if held or waiting:
                yield {"name": name, "held": held, "waiting": waiting, "capacity": resource.capacity}


def show_shares(runs: Runs) -> None:
    metrics, shares = runs.host.metrics, runs.host.shares
    cpu_seconds, memory = shares.accounts.cpu_seconds, shares.memory

    def by_resource(figures: Callable[[Resource], Mapping[str, float]]) -> dict[str, Mapping[str, float]]:
        return {name: _of_sessions(figures(resource)) for name, resource in Uses(runs).resources.items()}

    def memory_bounds() -> dict[str, int]:
        uses = Uses(runs)
        return {name: uses.memory_bound(name) for name in _of_sessions(memory.used)}

    metrics.recent_cpu.follow(cpu_seconds)
    metrics.session_cpu.read = lambda: _of_sessions(cpu_seconds)
    metrics.session_cores.read = lambda: _of_sessions(metrics.recent_cpu.rates())
    metrics.key_cpu.read = lambda: _of_keys(cpu_seconds)
    metrics.session_memory.read = lambda: _of_sessions(memory.used)
    metrics.session_memory_limit.read = memory_bounds
    metrics.session_stored.read = lambda: shares.stored_bytes
    metrics.session_attempts.read = lambda: shares.accounts.attempts
    metrics.session_children.read = lambda: Uses(runs).children
    metrics.session_held.read = lambda: by_resource(lambda resource: resource.used)
    metrics.session_waiting.read = lambda: by_resource(
        lambda resource: {owner: resource.waiting(owner) for owner in resource.turns.lines}
    )


def _of_sessions(figures: Mapping[str, float]) -> dict[str, float]:
    return {owner.removeprefix(TEAM): figure for owner, figure in figures.items() if not owner.startswith(_KEY)}


def _of_keys(figures: Mapping[str, float]) -> dict[str, float]:
    return {owner.removeprefix(_KEY): figure for owner, figure in figures.items() if owner.startswith(_KEY)}
