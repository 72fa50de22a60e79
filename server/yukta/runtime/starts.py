"""Answers a start: with a new run, with the run of an earlier request, or with a refusal."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from yukta.contracts import payloads
from yukta.contracts.blobs import MARK, ids_in
from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput, KeyReused, Refused
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import OnConflict, RefusalReason, Status
from yukta.contracts.times import NEVER_MS
from yukta.contracts.traces import Trace
from yukta.control.definitions import Definition
from yukta.control.drain import Drain
from yukta.control.sessions import Sessions
from yukta.eventloop.locks import Locks
from yukta.metrics import OTHER
from yukta.run.record import Run, Trigger
from yukta.runtime.key_lines import LineName, line_name
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.live import LiveRun
from yukta.runtime.receipts import Receipt, Receipts
from yukta.runtime.replacing import Replacing
from yukta.runtime.seen_keys import SeenKeys
from yukta.runtime.storage_limit import StorageLimit
from yukta.runtime.unread import until_read
from yukta.store.commit import Commit
from yukta.store.interface import RunRow, StoreUnavailable
from yukta.store.records import from_row
from yukta.store.writer import STALL_S
from yukta.workflow.plan import Plan, StartRule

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
    start_at_ms: int | None = None
    rule: StartRule | None = None
    """In place of the workflow's."""
    on_accepted: Callable[[str], object] | None = None
    """Is given the run's id, unless the start is skipped. What it writes is committed with the run."""
    labels: Mapping[str, str] | None = None
    trace: Trace | None = None


class Accepted(NamedTuple):
    run_id: str
    status: Status | None
    """A committed one. None for a replay whose run is no longer stored."""
    replayed: bool
    skipped: bool = False


class Answer(NamedTuple):
    """It may be given once the commit is done."""

    accepted: Accepted
    commit: Commit


class Starts:
    def __init__(
        self,
        lifecycle: Lifecycle,
        sessions: Sessions,
        drain: Drain,
        storage: StorageLimit,
        receipts: Receipts,
        settings: Settings,
    ) -> None:
        self.storage = storage
        self.replacing = Replacing(lifecycle)
        self._receipts = receipts
        self.shutting_down = False
        self.has_successor = False
        self._lifecycle = lifecycle
        self._runs = lifecycle.runs
        self._host = lifecycle.runs.host
        self._sessions = sessions
        self._drain = drain
        self._key_ttl_ms = millis(settings.start.idempotency_ttl)
        # Keys live in the store, so they cost no memory. These two cover the time until they get there.
        self._key_locks: Locks[_Key] = Locks()
        self._uncommitted_keys: dict[_Key, tuple[Commit, str]] = {}
        self.seen_keys = SeenKeys(
            self._host.store, lambda: (key[2] for key in [*self._key_locks, *self._uncommitted_keys])
        )

    async def start(self, request: StartRequest) -> Accepted:
        """Returns once the run is committed."""
        return await self.confirmed(request, await self.decide(request))

    async def confirmed(self, request: StartRequest, answer: Answer) -> Accepted:
        try:
            await self._host.writer.confirm(answer.commit, answer.accepted.run_id)
        except Refused as refusal:
            self._count(refusal, request.session_id)
            raise
        return answer.accepted

    async def decide(self, request: StartRequest) -> Answer:
        """The first half of `start`, for a caller that has many and wants them in one commit."""
        try:
            self._require_leader()  # First, because the store of a term that has ended seems to be away.
            if not self._host.shares.writes.has_room(request.session_id):
                await self._let_the_store_catch_up(request.session_id)
            accept = self._accept if request.idempotency_key is None else self._start_once
            if MARK not in request.payload:
                return await accept(request)
            async with self._host.blobs.requiring(request.session_id, request.payload, "payload"):
                return await accept(request)
        except (Refused, StoreUnavailable):
            # It is entered only here, so that an accepted start does not pay for it.
            with self.counting_refusals(request.session_id):
                raise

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
            refused = Refused(RefusalReason.STORE_UNAVAILABLE, f"The leader cannot read its store: {error}")
            raise self._count(refused, session_id) from None
        except Refused as refusal:
            self._count(refusal, session_id)
            raise

    def _count(self, refusal: Refused, session_id: str) -> Refused:
        refusal.session_id = session_id if session_id in self._sessions.stored else OTHER
        self._host.metrics.count_refusal(refusal.reason, refusal.session_id)
        return refusal

    async def prepare(self, session_id: str, workflow_id: str) -> Refused | None:
        """Waits for what `admit` has to know, and gives its `full`."""
        if not self._runs.earlier_starts.all_read.is_set():
            await self._runs.earlier_starts.wait_if_limited(session_id, workflow_id)
        return await self.storage.refusal(session_id)

    def admit(self, run: Run, definition: Definition, payload: bytes, full: Refused | None) -> LiveRun:
        """The checks that every kind of start passes, in the order of their reasons."""
        self._require_room(full)
        live = self._lifecycle.accept(run, definition, payload)
        self._host.metrics.accepted.inc()
        return live

    def _require_leader(self) -> None:
        self._runs.require_open()
        if self.has_successor:
            raise Refused(RefusalReason.NOT_LEADER, "This server is handing over to another")

    def _require_room(self, full: Refused | None) -> None:
        self._require_leader()
        self._host.writer.require_available()
        if self.shutting_down:
            raise Refused(RefusalReason.SHUTDOWN, "The server is shutting down and takes no new runs", 5)
        if self._drain.active:
            raise Refused(RefusalReason.DRAINING, "An admin has started a drain; the server takes no new runs", 30)
        if full is not None:
            raise full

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

    async def _accept(self, request: StartRequest) -> Answer:
        full = await self.prepare(request.session_id, request.workflow_id)
        definition = await self._sessions.startable_with(request.session_id, request.workflow_id, request.payload)
        rule = request.rule or definition.plan(request.workflow_id).start
        if rule is None:
            return self._begin(request, self._run_for(request, definition), definition, full)
        if self.lacks_lines(rule):
            await until_read(self._runs.key_lines.all_read, "the keys of the runs under start rules")
            return await self._accept(request)  # The session may have changed meanwhile.
        key = request.concurrency_key
        if rule.key is not None:
            key = await rule.key.of(request.payload, request.session_id, request.workflow_id)
        if request.idempotency_key is None or not _may_join_last(rule):
            return await self._follow_rule(request, definition, rule, key, full, None)
        names = "start", request.session_id, request.workflow_id, request.idempotency_key
        async with self._receipts.holding(names) as receipt:
            earlier = receipt.value and await self._host.store.run(receipt.value["run"])
            if earlier:
                accepted = Accepted(earlier.id, Status(earlier.status), True, receipt.value["skipped"])
                return Answer(accepted, Commit(done=True))
            return await self._follow_rule(request, definition, rule, key, full, receipt)

    def lacks_lines(self, rule: StartRule) -> bool:
        """The rule looks at its key's line, and this leader has yet to read them all."""
        looks = _may_join_last(rule) or rule.on_conflict is OnConflict.REPLACE
        return looks and not self._runs.key_lines.all_read.is_set()

    def _run_for(self, request: StartRequest, definition: Definition) -> Run:
        run = self.new_run(definition, request.workflow_id, request.priority, request.concurrency_key)
        run.idempotency_key, run.labels, run.trace = request.idempotency_key, request.labels, request.trace
        plan = definition.plans[request.workflow_id]
        if request.trigger is not None or plan.begins_elsewhere:
            run.trigger = _trigger(plan, request.trigger or plan.entrances[0].node_id)
        if request.start_at_ms is not None and request.start_at_ms > run.submitted_at_ms:
            run.defer(run.submitted_at_ms, request.start_at_ms)
        return run

    def _begin(self, request: StartRequest, run: Run, definition: Definition, full: Refused | None) -> Answer:
        live = self.admit(run, definition, request.payload, full)
        if request.on_accepted is not None:
            request.on_accepted(run.id)
        return Answer(Accepted(run.id, run.status, False), live.commit)

    async def _follow_rule(
        self,
        request: StartRequest,
        definition: Definition,
        rule: StartRule,
        key: str | None,
        full: Refused | None,
        receipt: Receipt | None,
    ) -> Answer:
        """A start that makes no run of its own leaves its Idempotency-Key in the receipt."""
        needs_last = _may_join_last(rule)
        last = await self._last_in_line((request.session_id, request.workflow_id, key)) if needs_last else None
        self._sessions.get(request.session_id)  # It may have been deleted meanwhile.
        run = self._run_for(request, definition)
        run.concurrency_key, run.on_conflict = key, rule.on_conflict
        if rule.debounce_ms and not run.deferred:
            run.debounced_bytes = len(request.payload)
            run.defer(run.submitted_at_ms, run.submitted_at_ms + rule.debounce_ms)
        if last is not None and _may_merge(run, last.run):
            self._require_room(full)
            self._merge(run, request, last, rule)
            accepted = Accepted(last.run.id, last.run.status, False)
        elif last is not None and rule.on_conflict is OnConflict.SKIP:
            self._require_room(None)
            self._host.metrics.start_conflicts.labels("skipped").inc()
            accepted = Accepted(last.run.id, last.run.status, False, skipped=True)
        else:
            replaced = self._runs.key_lines.of(line_name(run))[::-1] if rule.on_conflict is OnConflict.REPLACE else ()
            answer = self._begin(request, run, definition, full)
            if replaced:
                self._host.metrics.start_conflicts.labels("replaced").inc()
                self.replacing.cancel(replaced)
            return answer
        if receipt is not None:
            self._receipts.write(receipt, {"run": accepted.run_id, "skipped": accepted.skipped}, self._key_ttl_ms)
        return Answer(accepted, self._host.writer.latest)

    async def _last_in_line(self, name: LineName) -> LiveRun | None:
        """In memory, where it stays until the next await."""
        while line := self._runs.key_lines.of(name):
            last_id = line[-1]
            live = await self._lifecycle.parked.load(await self._runs.find(last_id))
            if last_id in self._runs.key_lines.of(name)[-1:]:
                return live
        return None

    def _merge(self, run: Run, request: StartRequest, into: LiveRun, rule: StartRule) -> None:
        held, now_ms = into.run, run.submitted_at_ms
        latest_ms = held.submitted_at_ms + rule.max_delay_ms if rule.max_delay_ms else NEVER_MS
        self._host.writer.replace_payload(held, request.payload, held.debounced_bytes)
        self._host.blobs.hold(held, ids_in(request.payload))
        held.debounced_bytes, held.trigger = run.debounced_bytes, run.trigger
        held.defer(now_ms, min(now_ms + rule.debounce_ms, latest_ms))
        self._lifecycle.parked.save(into)
        self._host.metrics.start_conflicts.labels("debounced").inc()
        if request.on_accepted is not None:
            request.on_accepted(held.id)

    async def _start_once(self, request: StartRequest) -> Answer:
        assert request.idempotency_key is not None
        key = (request.session_id, request.workflow_id, request.idempotency_key)
        store, writer = self._host.store, self._host.writer
        await self._key_locks.acquire(key)
        try:
            writer.require_available()
            if key in self._uncommitted_keys:
                await writer.confirm(*self._uncommitted_keys[key])
            first = None if self.seen_keys.is_new(request.idempotency_key) else await self._first_run_with(key)
            if first is None:
                answer = await self._accept(request)
                self._uncommitted_keys[key] = answer.commit, answer.accepted.run_id
                answer.commit.then(partial(self._uncommitted_keys.pop, key))
                return answer
        finally:
            self._key_locks.release(key)
        replay = Answer(Accepted(first.id, Status(first.status), True), Commit(done=True))
        if from_row(first).debounced_bytes:  # Its payload may be a later start's.
            return replay
        payload = await store.payload(first.id) or request.payload
        if payload != request.payload and not payloads.same_value(*map(payloads.decode, (payload, request.payload))):
            raise KeyReused(f"This Idempotency-Key was used for run {first.id}, with a different payload")
        return replay

    async def _first_run_with(self, key: _Key) -> RunRow | None:
        try:
            async with asyncio.timeout(STALL_S):
                return await self._host.store.run_with_key(*key, self._host.now_ms() - self._key_ttl_ms + 1)
        except TimeoutError:
            raise StoreUnavailable(f"no answer in {STALL_S:g} s") from None


def _may_join_last(rule: StartRule) -> bool:
    """A start may be answered with the last run of its key's line, and make none of its own."""
    return bool(rule.debounce_ms) or rule.on_conflict is OnConflict.SKIP


def _may_merge(run: Run, held: Run) -> bool:
    """The held run keeps its definition, which may lack the new start's trigger."""
    has_trigger = run.trigger == held.trigger or run.definition_version == held.definition_version
    return bool(run.debounced_bytes and held.debounced_bytes) and held.deferred and has_trigger


def _trigger(plan: Plan, node_id: str) -> Trigger:
    for node in plan.entrances:
        if node.node_id == node_id:
            return Trigger(node.type, node_id)
    names = ", ".join(repr(node.node_id) for node in plan.entrances[:10]) or "none"
    raise BadInput.at("options.trigger", f"a run of {plan.workflow_id!r} cannot begin at {node_id!r}; it has {names}")
