"""A session whose starts replace and debounce each other while the faults strike."""

import asyncio
import json

from tests.support.term import graph, sleep
from yukta.contracts.documents import SessionDocument
from yukta.runtime.starts import StartRequest

_STARTS = 5


class Replacing:
    session_id = "replacing"

    def __init__(self, world):
        self._world, self._record = world, world.record
        self._statuses, self._payloads = {}, {}
        self._last_id = self._client = None

    def plan(self, until_s):
        self._client = self._world.loop.create_task(self._play(until_s))

    async def _play(self, until_s):
        rng, ask = self._world.rng, self._world.until_answered
        rule = {"key": "payload.doc", "onConflict": "REPLACE", "debounce": rng.choice(["0", "4s"])}
        work = graph("in>nap>out", nap=sleep("${payload.nap}")) | {"start": rule}
        document = SessionDocument.model_validate({"sessionId": self.session_id, "workflows": {"work": work}})
        await ask(lambda term: term.sessions.apply(document, "admin"))
        for number in range(1, _STARTS + 1):
            await asyncio.sleep(rng.uniform(0, until_s / _STARTS))
            # All but the last would outlast the simulation, so they end only if they are replaced.
            payload = json.dumps({"doc": "a", "nap": "0" if number == _STARTS else "1d", "n": number}).encode()
            request = StartRequest(self.session_id, "work", payload, idempotency_key=f"edit {number}")
            self._last_id = (await ask(lambda term, request=request: term.starts.start(request))).run_id

    def accepted(self, row, payload):
        number = json.loads(payload)["n"]
        self._record.require(number > max(self._payloads.values(), default=0), "started once", f"edit {number}")
        if row.id in self._payloads:
            self._record.count("debounced starts", number)
        self._payloads[row.id] = number

    def committed(self, runs, journal):
        for row in runs:
            self._statuses[row.id] = str(row.status)
            if row.status == "CANCELLED":
                self._record.count("replaced runs", row.id)
        running = [run_id for run_id, status in self._statuses.items() if status == "RUNNING"]
        self._record.require(len(running) <= 1, "one run a key", f"{running} are running")

    def unsettled(self):
        left = [f"{run_id} is {status}" for run_id, status in self._statuses.items() if status in ("QUEUED", "RUNNING")]
        return left if self._client.done() else ["edits are left"]

    def check_endings(self):
        found = self._payloads.get(self._last_id), self._statuses.get(self._last_id)
        self._record.require(found[0] == _STARTS and found[1] != "CANCELLED", "the last start wins", found)
