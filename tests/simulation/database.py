"""PostgreSQL as the servers see it: tables in memory, behind connections that delay, fail and lose replies."""

import asyncio
from collections import Counter

from tests.simulation.loop import Process
from yukta.store.interface import ROW_BYTES, Fenced, LeaseRow, RunSize, SharedStore, StoreError, StoreUnavailable
from yukta.store.reads import DEADLINE_S
from yukta.store.records import from_row

_CHANGING = ("status", "ended_at_ms", "wake_at_ms", "parked_key", "detail")


class Database:
    """Each method is one atomic statement, named after the method of the store that sends it."""

    def __init__(self, record):
        self._record = record
        self._epoch = self._batch = self._heartbeat = 0
        self._lease = LeaseRow(0, "", "", 0)
        self._standby, self._standby_until = None, 0
        self._runs, self._payloads, self._journals, self._documents = {}, {}, {}, {}

    def take_epoch(self, sender):
        self._epoch, self._batch = self._epoch + 1, 0
        self._record.epoch_taken(sender, self._epoch)
        return self._epoch

    def fences(self, epoch):
        return epoch != self._epoch

    def commit(self, sender, epoch, number, batch):
        if self.fences(epoch):
            self._record.count("fenced commits", f"{sender.name}, batch {epoch}.{number}")
            raise Fenced(f"epoch {epoch} is over")
        if number <= self._batch:
            self._record.count("repeated commits", f"{sender.name}, batch {epoch}.{number}")
            return
        assert not batch.deleted_runs and not batch.deleted_journal, "nothing lives long enough for retention"
        self._batch = number
        for row, payload in batch.runs:
            known = self._runs.get(row.id, row)
            self._runs[row.id] = known._replace(**{name: getattr(row, name) for name in _CHANGING})
            self._payloads[row.id] = payload or self._payloads.get(row.id)
        for row in batch.journal:
            self._journals.setdefault(row.run_id, []).append(row)
        for kind, key, body in batch.documents:
            self._documents[kind, key] = body
        self._record.committed(sender, epoch, number, batch)

    def read_epoch(self):
        return self._epoch

    def check_schema(self):
        pass

    def run(self, run_id):
        return self._runs.get(run_id)

    def payload(self, run_id):
        return self._payloads.get(run_id)

    def run_with_key(self, session_id, workflow_id, key, since_ms):
        wanted = (key, session_id, workflow_id)
        rows = [row for row in self._runs.values() if (row.idempotency_key, row.session_id, row.workflow_id) == wanted]
        return max((row for row in rows if (row.ended_at_ms or since_ms) >= since_ms), default=None)

    def idempotency_keys(self, after, limit):
        return sorted(row.idempotency_key for row in self._runs.values() if (row.idempotency_key or "") > after)[:limit]

    def running_runs(self, after_id, limit):
        return [row for row in self._after(after_id) if row.status == "RUNNING" and row.wake_at_ms is None][:limit]

    def queued_lanes(self):
        firsts = {lane: row.id for lane, row in reversed(self._queued())}
        return [(lane, runs, firsts[lane]) for lane, runs in Counter(lane for lane, _ in self._queued()).items()]

    def queued_runs(self, lane, after_id, limit):
        return [row for its_lane, row in self._queued() if (its_lane, row.id) > (lane, after_id)][:limit]

    def _queued(self):
        rows = (row for row in self._runs.values() if row.status == "QUEUED" and row.wake_at_ms is None)
        return sorted(((row.session_id, row.workflow_id, from_row(row).priority), row) for row in rows)

    def parked_workflows(self):
        times = {}
        for row in self._parked():
            times.setdefault((row.session_id, row.workflow_id), []).append(row.wake_at_ms)
        return [(*scope, len(each), min(each)) for scope, each in times.items()]

    def parked_keys(self, after_id, limit):
        keyed = (row for row in self._after(after_id) if row.parked_key is not None)
        return [(row.id, row.session_id, row.workflow_id, row.parked_key) for row in keyed][:limit]

    def due_runs(self, session_id, workflow_id, after, now_ms, limit):
        rows = [row for row in self._parked() if (row.session_id, row.workflow_id) == (session_id, workflow_id)]
        due = [row for row in rows if (row.wake_at_ms, row.id) > after and row.wake_at_ms <= now_ms]
        return due[:limit] + [row for row in rows if row.wake_at_ms > now_ms][:1]

    def _parked(self):
        parked = (row for row in self._runs.values() if row.wake_at_ms is not None and row.parent_id is None)
        return sorted(parked, key=lambda row: (row.wake_at_ms, row.id))

    def oldest_definition_in_use(self, session_id):
        return min(
            (row.definition_version for row in self._runs.values() if row.session_id == session_id), default=None
        )

    def newest_run_id(self):
        return max(self._runs, default=None)

    def starts_after(self, after_id, limit):
        return [(row.id, row.session_id, row.workflow_id, row.submitted_at_ms) for row in self._after(after_id)][:limit]

    def _after(self, run_id):
        return sorted(row for row in self._runs.values() if row.id > run_id)

    def journal(self, run_id, kinds, after_sequence, max_bytes):
        rows = self._journals.get(run_id, ())
        return sorted(row for row in rows if row.kinds & kinds and row.last_sequence > after_sequence)

    def last_sequence(self, run_id):
        return max((row.last_sequence for row in self._journals.get(run_id, ())), default=0)

    def document(self, kind, key):
        return self._documents.get((kind, key))

    def documents(self, kind, limit, before_key=None):
        found = [(key, body) for (its_kind, key), body in self._documents.items() if its_kind == kind and body]
        return sorted((each for each in found if before_key is None or each[0] < before_key), reverse=True)[:limit]

    def document_keys(self, kind, from_key, before_key, limit):
        return sorted(key for key, _ in self.documents(kind, None, before_key) if key >= from_key)[:limit]

    def expired_runs(self, session_id, retention, limit):
        return []

    def run_sizes(self, session_id, after_id, limit, through_sequence):
        def size(row):
            own = ROW_BYTES + len(self._payloads[row.id] or b"") + (len(row.detail) if row.ended_at_ms else 0)
            return RunSize(row.id, own + self.journal_bytes(row.id, 0, through_sequence), self.last_sequence(row.id))

        return [size(row) for row in self._after(after_id) if row.session_id == session_id][:limit]

    def journal_bytes(self, run_id, after_sequence, through_sequence):
        rows = self._journals.get(run_id, ())
        return sum(
            ROW_BYTES + len(row.entries) for row in rows if after_sequence < row.last_sequence <= through_sequence
        )

    def expired_logs(self, written_before_ms, limit):
        return []

    def read_lease(self):
        return self._lease

    def swap_lease(self, lease):
        if lease.version != self._lease.version:
            return None
        self._lease = lease._replace(version=lease.version + 1)
        return self._lease.version

    def offer_standby(self, identity, valid_s):
        self._standby, self._standby_until = identity, asyncio.get_running_loop().time() + valid_s
        return self._heartbeat

    def heartbeat(self, epoch):
        self._heartbeat += epoch == self._epoch
        return self._epoch, self.standing_by() not in (None, self._lease.holder)

    def withdraw_standby(self, identity):
        if identity == self._standby:
            self._standby_until = 0

    def standing_by(self):
        return self._standby if asyncio.get_running_loop().time() < self._standby_until else None


class _Connection:
    """A request that is on its way arrives even if its sender has given up, frozen or died."""

    def __init__(self, database, network, record, rng):
        self._database = database
        self._network = network
        self._record = record
        self._rng = rng

    async def call(self, name, *arguments):
        loop, sender = asyncio.get_running_loop(), Process.current()
        if name in ("take_epoch", "commit"):
            arguments = (sender, *arguments)
        reply = loop.create_future()
        delay_s = self._latency_s()
        if name in ("take_epoch", "commit", "swap_lease") and self._network.has("slow writes", sender.host):
            delay_s += self._rng.uniform(0, 1.2 * DEADLINE_S) if self._rng.random() < 0.6 else self._rng.random()
            self._record.count("slow writes", f"{sender.name}, {name}, {delay_s:.3f} s")
        loop.call_outside(delay_s, self._arrive, sender.host, name, arguments, reply)
        try:
            async with asyncio.timeout(DEADLINE_S):
                outcome = await reply
        except TimeoutError:
            raise StoreUnavailable("no answer in time") from None
        if isinstance(outcome, StoreError):
            raise outcome
        return outcome

    def _arrive(self, host, name, arguments, reply):
        has = self._network.has
        if has("database silent", host):
            return
        if has("database down", host):
            outcome = StoreUnavailable("connection refused")
        elif name == "commit" and has("failing commits", host) and self._rng.random() < 0.7:
            self._record.count("failed commits", host)
            outcome = StoreUnavailable("no space left on device")
        else:
            try:
                outcome = getattr(self._database, name)(*arguments)
            except Fenced as fenced:
                outcome = fenced
            if has("lossy", host) and self._rng.random() < 0.4:
                self._record.count("lost replies", f"{host}, {name}")
                if self._rng.random() < 0.1:
                    return
                outcome = StoreUnavailable("connection reset")
        asyncio.get_running_loop().call_outside(self._latency_s(), lambda: reply.done() or reply.set_result(outcome))

    def _latency_s(self):
        return self._rng.uniform(0.0002, 0.004)

    async def close(self):
        pass


def _sending(name):
    return lambda self, *arguments, **named: self.call(name, *arguments, *named.values())


SimulatedStore = type(
    "SimulatedStore",
    (_Connection, SharedStore),
    {name: _sending(name) for name in SharedStore.__abstractmethods__ - {"close"}},
)
