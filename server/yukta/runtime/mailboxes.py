"""Keeps runs' mailboxes findable in the store, by session and by key, and holds signals whose key nobody waits for."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import orjson

from yukta.contracts.errors import Refused
from yukta.contracts.limits import GREED
from yukta.contracts.statuses import RefusalReason
from yukta.engine.host import Host
from yukta.run.mailbox import Mailbox, Signal
from yukta.run.record import Run
from yukta.runtime.receipts import digest
from yukta.runtime.reminders import Reminders

APPROVALS, AWAITED, _KEPT = "approvals", "awaited", "kept-signal"
"""Kinds of documents. Their keys are `SESSION/RUN`, `ADDRESS/RUN` and `ADDRESS/SIGNAL`."""
_HELD_BYTES, _SIGNAL_BYTES = 64 * 2**20, 1024

_Kept = tuple[str, int, Signal]
"""With its session, and until when it is kept."""


def address_of(session_id: str, name: str, key: str | None) -> str:
    return digest(session_id, name, key)


class Mailboxes:
    def __init__(self, host: Host, reminders: Reminders) -> None:
        self._host = host
        self._reminders = reminders
        self._kept: dict[str, dict[str, _Kept]] = {}
        """By address and id, the oldest first."""
        self._held_bytes: Counter[str] = Counter()
        """By session: those, and the signals in the mailboxes of runs that are in memory."""
        self._bytes_by_run: dict[str, int] = {}
        self._newcomers: dict[str, list[str]] = {}
        reminders.handlers[_KEPT] = self._expire

    async def load(self) -> None:
        for key, body in reversed(await self._host.store.documents(_KEPT, _HELD_BYTES // _SIGNAL_BYTES)):
            session_id, until_ms, signal = orjson.loads(body)
            self._hold(key.partition("/")[0], (session_id, until_ms, Signal(*signal)))

    def change(self, run: Run, mailbox: Mailbox) -> None:
        """Save the run before the next await."""
        before, after, writer = run.mailbox.unanswered(), mailbox.unanswered(), self._host.writer
        run.mailbox = mailbox
        self._held_bytes -= Counter({run.session_id: self._bytes_by_run.pop(run.id, 0)})
        if mailbox.signals and run.parking is None and not run.finished:
            self._bytes_by_run[run.id] = sum(map(_size, mailbox.signals))
            self._held_bytes[run.session_id] += self._bytes_by_run[run.id]
        if before == after:
            return
        body = orjson.dumps([run.workflow_id, after], default=tuple) if after else None
        writer.put_document(APPROVALS, f"{run.session_id}/{run.id}", body)
        old, new = ({(each.signal, each.key) for each in side if each.key is not None} for side in (before, after))
        for name, key in sorted(old ^ new):
            address, waits = address_of(run.session_id, name, key), (name, key) in new
            writer.put_document(AWAITED, f"{address}/{run.id}", b"{}" if waits else None)
            if waits and address in self._newcomers:
                self._newcomers[address].append(run.id)

    @contextmanager
    def newcomers(self, address: str) -> Iterator[list[str]]:
        """The runs that begin to wait at this address, which a read of the store may miss. For one caller at a time."""
        try:
            yield self._newcomers.setdefault(address, [])
        finally:
            del self._newcomers[address]

    def require_room(self, session_id: str, signal: Signal) -> None:
        """For a signal that nothing waits for yet."""
        held, free = self._held_bytes[session_id] + _size(signal), _HELD_BYTES - self._held_bytes.total()
        if held > GREED * (free - _size(signal)):
            message = f"Nothing waits for that signal, and session {session_id!r} has no room to keep another"
            raise Refused(RefusalReason.MEMORY, message, 5)

    def keep(self, session_id: str, signal: Signal, until_ms: int) -> None:
        self.require_room(session_id, signal)
        address, kept = address_of(session_id, signal.name, signal.key), (session_id, until_ms, signal)
        self._hold(address, kept)
        self._host.writer.put_document(_KEPT, f"{address}/{signal.id}", orjson.dumps(kept, default=tuple))
        self._reminders.add(until_ms, _KEPT, f"{address}/{signal.id}")

    def take_kept(self, run: Run, mailbox: Mailbox) -> list[Signal]:
        """One for each of its messages for whose key there is one."""
        taken = []
        for approval in mailbox.unanswered() if self._kept else ():
            address = address_of(run.session_id, approval.signal, approval.key)
            for _, until_ms, signal in self._kept.get(address, {}).values():
                if self._host.now_ms() < until_ms and signal.answers(approval):
                    taken.append(signal)
                    self._drop(address, signal.id)
                    break
        return taken

    def _hold(self, address: str, kept: _Kept) -> None:
        self._kept.setdefault(address, {})[kept[2].id] = kept
        self._held_bytes[kept[0]] += _size(kept[2])

    async def _expire(self, name: str) -> None:
        address, _, signal_id = name.partition("/")
        if signal_id in self._kept.get(address, ()):
            self._drop(address, signal_id)

    def _drop(self, address: str, signal_id: str) -> None:
        session_id, _, signal = self._kept[address].pop(signal_id)
        if not self._kept[address]:
            del self._kept[address]
        self._held_bytes -= Counter({session_id: _size(signal)})
        self._host.writer.put_document(_KEPT, f"{address}/{signal_id}", None)


def _size(signal: Signal) -> int:
    return _SIGNAL_BYTES + len(signal.data_json)
