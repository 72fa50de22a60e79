"""A session with a schedule, which is applied again and backfilled while the faults strike."""

import asyncio
import json
from collections import defaultdict

from tests.support.term import graph, ms
from yukta.contracts.documents import SessionDocument

INTERVAL_MS = 8000
_BACKFILLED = 2
_LONG_AGO_MS = 1000 * INTERVAL_MS


class Ticks:
    session_id = "ticks"

    def __init__(self, world):
        self._world, self._record = world, world.record
        self._statuses = {}
        self._runs = defaultdict(set)
        """By tick."""
        self._reached_ms = self._client = None

    def plan(self, until_s):
        self._client = self._world.loop.create_task(self._play(until_s))

    async def _play(self, until_s):
        rng, ask = self._world.rng, self._world.until_answered

        async def apply(term):
            config = {"intervalMs": INTERVAL_MS, "catchUp": "ALL", "payload": {"n": rng.randrange(9)}}
            work = graph("tick>out", tick={"type": "SCHEDULE_TRIGGER", "config": config})
            document = SessionDocument.model_validate({"sessionId": self.session_id, "workflows": {"work": work}})
            return await term.sessions.apply(document, "admin")

        async def backfill(term):
            schedules = term.sessions.schedules.of_workflow(self.session_id, "work", None)
            return await term.ticks.backfill(schedules, _LONG_AGO_MS, _LONG_AGO_MS + _BACKFILLED * INTERVAL_MS, "ada")

        async def pause(term):
            [schedule] = await term.sessions.schedules.set_paused(self.session_id, "work", None, True, "ada")
            return schedule.next_ms

        for call in (apply, backfill, apply, backfill):
            await ask(call)
            await asyncio.sleep(rng.uniform(0, until_s / 4))
        await asyncio.sleep(until_s - self._world.loop.time())
        self._reached_ms = await ask(pause)

    def accepted(self, row, payload):
        tick_ms = ms(json.loads(payload)["scheduledTime"])
        self._runs[tick_ms].add(row.id)
        self._record.require(len(self._runs[tick_ms]) == 1, "one run a tick", f"{tick_ms} has {self._runs[tick_ms]}")
        self._record.require(tick_ms <= row.submitted_at_ms, "one run a tick", f"{tick_ms} is early")
        self._record.count("ticks", tick_ms)

    def committed(self, runs, journal):
        self._statuses |= {row.id: str(row.status) for row in runs}

    def unsettled(self):
        left = [
            f"tick {run_id} is {status}" for run_id, status in self._statuses.items() if status in ("QUEUED", "RUNNING")
        ]
        return left if self._client.done() else ["the schedule is not paused"]

    def check_endings(self):
        past, live = sorted(self._runs)[:_BACKFILLED], sorted(self._runs)[_BACKFILLED:]
        wanted = range(live[0], max(self._reached_ms, live[-1] + 1), INTERVAL_MS) if live else []
        is_whole = past == [_LONG_AGO_MS + n * INTERVAL_MS for n in range(_BACKFILLED)] and live == list(wanted)
        self._record.require(is_whole, "no tick lost", f"{past} and {live} have runs, up to {self._reached_ms}")
