"""Takes signals to runs. Each call returns once its signal is committed."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from yukta.contracts.blobs import ids_in
from yukta.contracts.durations import millis
from yukta.contracts.errors import BadInput, Conflict, KeyReused, NotFound, Refused
from yukta.contracts.settings import Settings
from yukta.contracts.statuses import Decision, RefusalReason
from yukta.contracts.times import NEVER_MS
from yukta.control.audit import Audit
from yukta.control.sessions import Sessions
from yukta.eventloop.locks import Locks
from yukta.run.events import Tick
from yukta.run.mailbox import Signal
from yukta.run.record import Run
from yukta.runtime.lifecycle import Lifecycle
from yukta.runtime.live import LiveRun
from yukta.runtime.mailboxes import AWAITED, address_of
from yukta.runtime.receipts import Receipts, digest
from yukta.workflow.validation import suggestion

MAX_UNUSED = 100
_PAGE = 500


@dataclass(frozen=True, slots=True)
class SignalRequest:
    name: str | None
    """None is the one that `node_id` waits for."""
    actor: str
    decision: Decision = Decision.APPROVE
    data: bytes = b"null"
    """JSON from `payloads.encode`."""
    key: str | None = None
    node_id: str | None = None
    approval_id: str | None = None
    idempotency_key: str | None = None


@dataclass(slots=True)
class Sent:
    delivered: int = 0
    """The runs that have been given it."""
    kept: bool = False
    first_ms: int = NEVER_MS
    """When a request that is repeated was first made."""

    @property
    def replayed(self) -> bool:
        return self.first_ms != NEVER_MS


class Signals:
    def __init__(
        self, lifecycle: Lifecycle, sessions: Sessions, receipts: Receipts, audit: Audit, settings: Settings
    ) -> None:
        self._parked, self._mailboxes = lifecycle.parked, lifecycle.mailboxes
        self._runs, self._host = lifecycle.runs, lifecycle.runs.host
        self._sessions = sessions
        self._receipts = receipts
        self._audit = audit
        self._key_ttl_ms = millis(settings.start.idempotency_ttl)
        self._address_locks: Locks[str] = Locks()

    async def to_run(self, run: Run, request: SignalRequest) -> Sent:
        definitions = self._sessions.definitions
        definition = await definitions.load(definitions.get(run.session_id, run.definition_version))
        nodes = [node for node in definition.plan(run.workflow_id).nodes if request.node_id in (None, node.node_id)]
        names = [node.signal for node in nodes if node.signal]
        request = replace(request, name=(name := request.name or next(iter(names), "")))
        if name not in names:
            whose = (
                f"No node of workflow {run.workflow_id!r}"
                if request.node_id is None
                else f"No node {request.node_id[:300]!r}"
            )
            raise NotFound(f"{whose} waits for a signal {name[:300]!r}{suggestion(name, names)}")
        async with self._once(run.id, request) as (sent, note):
            if not sent.replayed:
                live = await self._parked.load(run)
                run = live.run if live else await self._runs.find(run.id)
                if live is None or run.finished or run.ending or run.stopping:
                    raise Conflict(
                        f"The run {f'has ended {run.status}' if run.finished else 'is ending'}, so it takes no signal"
                    )
                self._post(live, self._new_signal(request), sent, note)
        await self._host.writer.confirm(self._host.writer.latest, run.id)
        return sent

    async def to_key(self, session_id: str, request: SignalRequest, keep_ms: int) -> Sent:
        """To every run that waits with its key. A repeated request reaches those that a takeover kept it from."""
        self._sessions.get(session_id)
        address = address_of(session_id, request.name or "", request.key)
        async with self._once(address, request) as (sent, note), self._address_locks.holding(address):
            signal, reached = self._new_signal(request), set[str]()
            with self._mailboxes.newcomers(address) as newcomers:
                async for run_id in self._waiting_at(address, newcomers):
                    with suppress(NotFound):
                        live = await self._parked.load(await self._runs.find(run_id))
                        waits = live.run.mailbox.unanswered() if live and run_id not in reached else ()
                        # A wait that began after the first request is none that it was meant for.
                        if live and any(signal.answers(each) and each.since_ms < sent.first_ms for each in waits):
                            reached.add(run_id)
                            self._post(live, signal, sent, note)
            if not (sent.delivered or sent.replayed) and keep_ms:
                self._mailboxes.keep(session_id, signal, signal.at_ms + keep_ms)
                sent.kept = True
                self._record(session_id, signal, None)
                note()
        await self._host.writer.confirm(self._host.writer.latest)
        return sent

    async def _waiting_at(self, address: str, newcomers: list[str]) -> AsyncIterator[str]:
        """Nothing is awaited after the last newcomer."""
        await self._host.writer.confirm(self._host.writer.latest)
        keys = [f"{address}/"]
        while keys := list(await self._host.store.document_keys(AWAITED, f"{keys[-1]} ", f"{address}0", _PAGE)):
            for key in keys:
                yield key.partition("/")[2]
            if len(keys) < _PAGE:
                break
        while newcomers:
            yield newcomers.pop(0)

    @asynccontextmanager
    async def _once(self, target: str, request: SignalRequest) -> AsyncIterator[tuple[Sent, Callable[[], None]]]:
        """What has been done for this request so far, and how to note more."""
        self._host.writer.require_available()
        if len(request.data) > (most := self._host.max_message_bytes):
            raise BadInput.at("data", f"it is {len(request.data)} bytes; yukta.limits.max-message allows {most}")
        if request.idempotency_key is None:
            yield Sent(), lambda: None
            return
        content = digest(request.decision, request.data.decode(), request.key, request.node_id, request.approval_id)
        async with self._receipts.holding(["signal", target, request.name or "", request.idempotency_key]) as receipt:
            earlier_content, *earlier = receipt.value or (content,)
            if earlier_content != content:
                raise KeyReused("This Idempotency-Key was used for a different signal")
            sent = Sent(*earlier)
            first_ms = min(sent.first_ms, self._host.now_ms())
            yield (
                sent,
                lambda: self._receipts.write(receipt, [content, sent.delivered, sent.kept, first_ms], self._key_ttl_ms),
            )

    def _new_signal(self, request: SignalRequest) -> Signal:
        now_ms = self._host.now_ms()
        told = request.name or "", request.decision, request.data.decode(), request.actor, now_ms
        return Signal(self._runs.ids.next(now_ms), *told, request.key, request.node_id, request.approval_id)

    def _check_room(self, run: Run, signal: Signal, is_awaited: bool) -> None:
        if signal.approval_id is not None and not is_awaited:
            raise Conflict("That approval no longer waits: it has been answered, or its time is up")
        unused, most = [*run.mailbox.signals, signal], self._host.max_message_bytes
        if (len(unused) > MAX_UNUSED and not is_awaited) or sum(len(each.data_json.encode()) for each in unused) > most:
            message = f"The run keeps at most {MAX_UNUSED} signals that it has yet to use, with {most} bytes of data"
            raise Refused(RefusalReason.LIMIT, message, 5)
        if not is_awaited:
            self._mailboxes.require_room(run.session_id, signal)

    def _post(self, live: LiveRun, signal: Signal, sent: Sent, note: Callable[[], None]) -> None:
        run = live.run
        self._host.writer.require_available()
        is_awaited = any(map(signal.answers, run.mailbox.unanswered()))
        self._check_room(run, signal, is_awaited)
        self._mailboxes.change(run, run.mailbox._replace(signals=[*run.mailbox.signals, signal]))
        self._host.blobs.hold(run, ids_in(signal.data_json.encode()))
        if run.parking is None:
            self._runs.save(live)
        else:
            self._parked.save(self._runs.root_of(live), due=live if is_awaited else None)
        sent.delivered += 1
        self._record(run.session_id, signal, run.id)
        note()
        if live.execution is not None:
            live.execution.handle(Tick())

    def _record(self, session_id: str, signal: Signal, run_id: str | None) -> None:
        self._host.metrics.signals.labels(signal.decision).inc()
        detail = {"executionId": run_id, "signal": signal.name, "key": signal.key, "decision": signal.decision}
        self._audit.record(signal.actor, "run.signal" if run_id else "signal.keep", session_id, detail)
