"""A session whose runs book something and ask for an approval. Signals race with timeouts, and failures are undone."""

import asyncio
import json
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from tests.support.term import graph, ms, wait_for_signal
from yukta.contracts.documents import SessionDocument
from yukta.contracts.errors import Conflict
from yukta.contracts.statuses import Decision, StopMode
from yukta.contracts.times import NEVER_MS
from yukta.run.facts import Kind
from yukta.runtime.signals import SignalRequest
from yukta.runtime.starts import StartRequest

TIMEOUT_S = 2


@dataclass
class _Saga:
    status: str | None = None
    detail: dict = field(default_factory=dict)
    due_ms: int | None = None
    signals: dict = field(default_factory=dict)
    """The time of each that was committed, by its id."""
    answers: list = field(default_factory=list)
    children: dict = field(default_factory=dict)
    """The workflow of each."""
    calls: Counter = field(default_factory=Counter)
    """By workflow, the calls of its step that began."""


class Sagas:
    session_id = "saga"

    def __init__(self, world):
        self._world, self._record = world, world.record
        self._sagas = defaultdict(_Saga)
        self._parents = {}
        self._clients = []
        self._blamed = False

    async def step(self, payload, ctx):
        run_id, workflow_id = ctx.metadata["executionId"], ctx.metadata["workflowId"]
        self._sagas[self._parents.get(run_id, run_id)].calls[workflow_id] += 1
        await asyncio.sleep(self._world.rng.random() / 2)
        return payload

    def plan(self, until_s):
        loop, rng = self._world.loop, self._world.rng
        book = {"type": "STEP", "config": {"engine": {"compensate": "undo"}}}
        order = graph("in>book>ask>out", book=book, ask=wait_for_signal(timeoutSeconds=TIMEOUT_S)) | {"finally": "last"}
        others = {name: graph("in>step>out", step={"type": "STEP"}) for name in ("undo", "last")}
        document = SessionDocument.model_validate(
            {"sessionId": self.session_id, "workflows": {"order": order, **others}}
        )
        loop.create_task(self._world.until_answered(lambda term: term.sessions.apply(document, "admin")))
        self._clients = [loop.create_task(self._client(f"s{n}", rng.uniform(0, until_s))) for n in range(5)]

    async def _client(self, key, at_s):
        rng, ask = self._world.rng, self._world.until_answered
        await asyncio.sleep(at_s)
        request = StartRequest(self.session_id, "order", b"{}", idempotency_key=key)
        run_id = (await ask(lambda term: term.starts.start(request))).run_id
        saga, signal = self._sagas[run_id], SignalRequest("ask", "ada", rng.choice(list(Decision)), idempotency_key=key)

        async def came_too_late(term):
            """Then the batch that brings it may also throw it away, with the run's mailbox."""
            entries, _ = await term.audit.page(2, None, lambda entry: entry["detail"].get("executionId") == run_id)
            sent_ms = [ms(entry["timestamp"]) for entry in entries if entry["action"] == "run.signal"]
            return len(sent_ms) == 1 and sent_ms[0] >= (saga.due_ms or NEVER_MS)

        async def send(term):
            with suppress(Conflict):
                await term.signals.to_run(await term.reads.find(run_id), signal)
                is_once = len(saga.signals) == 1 or (not saga.signals and await came_too_late(term))
                self._record.require(is_once, "signalled once", f"{key} has {saga.signals}")
            return True

        async def stop(term):
            return await term.steering.stop(await term.reads.find(run_id), StopMode.CANCEL, "admin")

        await asyncio.sleep(rng.uniform(0, 2 * TIMEOUT_S))
        await ask(stop if rng.random() < 0.2 else send)
        while saga.status in ("QUEUED", "RUNNING") or (saga.detail.get("undoes") and saga.status == "ABORTED"):
            await (ask(stop) if saga.status == "ABORTED" else asyncio.sleep(0.5))

    def committed(self, runs, journal):
        for row in runs:
            self._blamed |= b"max-resumes" in row.detail
            if row.parent_id is not None:
                self._parents[row.id] = row.parent_id
                self._sagas[row.parent_id].children[row.id] = row.workflow_id
                continue
            saga = self._sagas[row.id]
            saga.status, saga.detail = str(row.status), json.loads(row.detail)
            saga.signals |= {signal[0]: signal[5] for signal in saga.detail.get("mailbox", [[]])[0]}
        for run_id, entry in journal:
            saga = self._sagas.get(run_id)
            if saga and entry["kind"] == Kind.WAIT and entry["node"] == "ask":
                saga.due_ms = entry["due"]
            elif saga and entry["kind"] == Kind.ANSWER:
                self._check_answer(saga, entry.get("signal"), entry["at"])

    def _check_answer(self, saga, signal, at_ms):
        if signal is not None:
            saga.signals[signal[0]] = signal[5]
        saga.answers.append(signal[2] if signal else "TIMEOUT")
        in_time = any(sent_ms < saga.due_ms for sent_ms in saga.signals.values())
        is_right = len(saga.answers) == 1 and in_time == (signal is not None) and (signal or at_ms >= saga.due_ms)
        self._record.require(is_right, "one winner", f"{saga}")
        self._record.count("signals in time" if signal else "timeouts that won", saga.answers)

    def unsettled(self):
        return [f"saga {number} is not over" for number, client in enumerate(self._clients) if not client.done()]

    def check_endings(self):
        for saga in () if self._blamed else self._sagas.values():
            if saga.answers and saga.status in ("SUCCESS", "FAILURE"):
                self._record.require(
                    (saga.status == "SUCCESS") == (saga.answers == ["APPROVE"]), "one winner", f"{saga}"
                )
            called = list(saga.children.values())
            if saga.calls["order"]:
                wanted = ["last"] if saga.status == "SUCCESS" else ["undo", "last"]
                is_done = saga.detail.get("compensation") == "DONE" and all(map(saga.calls.get, wanted))
                self._record.require(called == wanted and is_done, "undone once", f"{saga}")
            if "undo" in called:
                self._record.count("runs undone", saga.status)
