"""Answers a start: with a new run, with the run of an earlier request, or with a refusal."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakValueDictionary

from yukta.contracts import payloads
from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput, KeyReused, Refused
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import RefusalReason, Status
from yukta.control.definitions import Definition
from yukta.control.drain import Drain
from yukta.control.sessions import Sessions
from yukta.metrics import OTHER
from yukta.run.record import Run, Trigger
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.live import LiveRun
from yukta.runtime.storage_limit import StorageLimit
from yukta.store.commit import Commit
from yukta.store.interface import RunRow, StoreUnavailable
from yukta.store.writer import STALL_S
from yukta.workflow.plan import Plan

_Key = tuple[str, str, str]


@dataclass(slots=True)
class StartRequest:
    session_id: str
    workflow_id: str
    payload: bytes
    """JSON from `payloads.encode`."""
    priority: int = 0
    concurrency_key: str | None = None
    idempotency_key: str | None = None
    trigger: str | None = None
    """The id of the node at which the run begins."""
    on_conflict: object = None
    on_accepted: object = None


class Accepted(NamedTuple):
    run_id: str
    status: Status
    """A committed one."""
    replayed: bool
    skipped: bool = False


class Starts:
    def __init__(
        self, lifecycle: Lifecycle, sessions: Sessions, drain: Drain, storage: StorageLimit, settings: Settings
    ) -> None:
        self.storage = storage
        self.shutting_down = False
        self.has_successor = False
        self._lifecycle = lifecycle
        self._runs = lifecycle.runs
        self._host = lifecycle.runs.host
        self._sessions = sessions
        self._drain = drain
        self._key_ttl_ms = millis(settings.start.idempotency_ttl)
        # Keys live in the store, so they cost no memory. These two cover the time until they get there.
        self._key_locks: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()
        self._uncommitted_keys: dict[_Key, tuple[Commit, str]] = {}

    async def start(self, request: StartRequest) -> Accepted:
        """Returns once the run is committed."""
        with self.counting_refusals(request.session_id):
            if not self._host.shares.writes.has_room(request.session_id):
                await self._let_the_store_catch_up(request.session_id)
            if request.idempotency_key is not None:
                return await self._start_once(request, request.idempotency_key)
            return await self.confirm(await self._accept(request))

    async def _let_the_store_catch_up(self, session_id: str) -> None:
        self._host.writer.require_available()
        try:
            async with asyncio.timeout(STALL_S):
                await self._host.shares.writes.wait_for_room(session_id)
        except TimeoutError:
            message = f"The store has not caught up with the writes of session {session_id!r} in {STALL_S:g} s"
            raise Refused(RefusalReason.STORE_UNAVAILABLE, message) from None

    @contextmanager
    def counting_refusals(self, session_id: str) -> Iterator[None]:
        try:
            yield
        except StoreUnavailable as error:
            self._count_refusal(RefusalReason.STORE_UNAVAILABLE, session_id)
            raise Refused(RefusalReason.STORE_UNAVAILABLE, f"The leader cannot read its store: {error}") from None
        except Refused as refusal:
            self._count_refusal(refusal.reason, session_id)
            raise

    def _count_refusal(self, reason: RefusalReason, session_id: str) -> None:
        self._host.metrics.count_refusal(reason, session_id if session_id in self._sessions.stored else OTHER)

    def admit(self, run: Run, definition: Definition, payload: bytes, full: Refused | None) -> LiveRun:
        """The checks that every kind of start passes, in the order of their reasons. `full` is `storage.refusal`."""
        self._runs.require_open()
        self._host.writer.require_available()
        if self.has_successor:
            raise Refused(RefusalReason.NOT_LEADER, "This server is handing over to another")
        if self.shutting_down:
            raise Refused(RefusalReason.SHUTDOWN, "The server is shutting down and takes no new runs", 5)
        if self._drain.active:
            raise Refused(RefusalReason.DRAINING, "An admin has started a drain; the server takes no new runs", 30)
        if full is not None:
            raise full
        live = self._lifecycle.accept(run, definition, payload)
        self._host.metrics.accepted.inc()
        return live

    async def confirm(self, live: LiveRun) -> Accepted:
        status = live.run.status
        await self._host.writer.confirm(live.commit, live.run.id)
        return Accepted(live.run.id, status, False)

    def new_run(self, definition: Definition, workflow_id: str, priority: int, concurrency_key: str | None) -> Run:
        definition.plan(workflow_id)
        now_ms = self._host.now_ms()
        run_id = self._runs.ids.next(now_ms)
        return Run(
            run_id,
            definition.session_id,
            workflow_id,
            definition.version,
            now_ms,
            priority=priority,
            concurrency_key=concurrency_key,
        )

    async def _accept(self, request: StartRequest) -> LiveRun:
        full = await self.storage.refusal(request.session_id)
        definition = await self._sessions.startable(request.session_id)
        run = self.new_run(definition, request.workflow_id, request.priority, request.concurrency_key)
        run.idempotency_key = request.idempotency_key
        plan = definition.plans[request.workflow_id]
        if request.trigger is not None or plan.begins_elsewhere:
            run.trigger = _trigger(plan, request.trigger or plan.entrances[0].node_id)
        live = self.admit(run, definition, request.payload, full)
        if request.on_accepted:
            request.on_accepted(run.id)
        return live

    async def _start_once(self, request: StartRequest, idempotency_key: str) -> Accepted:
        key = (request.session_id, request.workflow_id, idempotency_key)
        store, writer = self._host.store, self._host.writer
        lock = self._key_locks.setdefault(key, asyncio.Lock())
        async with lock:
            writer.require_available()
            if key in self._uncommitted_keys:
                await writer.confirm(*self._uncommitted_keys[key])
            first = await self._first_run_with(key)
            if first is None:
                live = await self._accept(request)
                self._uncommitted_keys[key] = live.commit, live.run.id
                live.commit.then(lambda: self._forget_key(key))
        if first is None:
            return await self.confirm(live)
        payload = await store.payload(first.id) or request.payload
        if payload != request.payload and not payloads.same_value(*map(payloads.decode, (payload, request.payload))):
            raise KeyReused(f"This Idempotency-Key was used for run {first.id}, with a different payload")
        return Accepted(first.id, Status(first.status), True)

    async def _first_run_with(self, key: _Key) -> RunRow | None:
        try:
            async with asyncio.timeout(STALL_S):
                return await self._host.store.run_with_key(*key, self._host.now_ms() - self._key_ttl_ms + 1)
        except TimeoutError:
            raise StoreUnavailable(f"no answer in {STALL_S:g} s") from None

    def _forget_key(self, key: _Key) -> None:
        del self._uncommitted_keys[key]


def _trigger(plan: Plan, node_id: str) -> Trigger:
    for node in plan.entrances:
        if node.node_id == node_id:
            return Trigger(node.type, node_id)
    names = ", ".join(repr(node.node_id) for node in plan.entrances[:10]) or "none"
    raise BadInput.at("options.trigger", f"a run of {plan.workflow_id!r} cannot begin at {node_id!r}; it has {names}")
