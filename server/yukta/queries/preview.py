"""Previews a change to the limits, in small steps, so that the leader goes on serving."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeVar

from yukta.admission.arrivals import Arrival
from yukta.admission.preview import Forecast, Preview, Sample
from yukta.admission.replay import Outcome, Steps, Tally
from yukta.contracts.errors import YuktaError
from yukta.contracts.limits import Limits
from yukta.contracts.preview import ASSUMPTIONS, REASONS
from yukta.contracts.times import format_time
from yukta.runtime.runs import Runs

LONGEST_WINDOW_MS = 3_600_000
MAX_UNFINISHED = 200_000
"""Newer runs than these are left out, unless they hold a slot."""
MAX_IN_LINE = 4
LONGEST_WAIT_S = 30.0

_Result = TypeVar("_Result")


class TooManyPreviews(YuktaError):
    pass


class Previews:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._place = runs.host.shares.among_keys("previews", 1)

    async def of(self, proposed: Limits, owner: str) -> dict[str, Any]:
        async with self._turn(owner):
            runs, now_ms = self._runs, self._runs.host.now_ms()
            runs.require_open()
            current = runs.scheduler.limits
            since_ms = min(now_ms, max(runs.arrivals.complete_since_ms, now_ms - LONGEST_WINDOW_MS))
            preview = Preview(since_ms, now_ms, runs.scheduler.teams)
            try:
                left_out = await self._in_steps(self._snapshot(preview, now_ms), runs.require_open)
                forecast = await self._in_steps(preview.forecast(current, proposed), runs.require_open)
            finally:
                await self._in_steps(preview.discard())
        return _view(forecast, since_ms, now_ms, left_out)

    @asynccontextmanager
    async def _turn(self, owner: str) -> AsyncIterator[None]:
        if self._place.waiting(owner) >= MAX_IN_LINE:
            raise TooManyPreviews(f"Previews run one at a time, and {MAX_IN_LINE} of this key are waiting already")
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(LONGEST_WAIT_S):
                    await held.enter_async_context(self._place.hold(owner))
            except TimeoutError:
                raise TooManyPreviews(f"Previews run one at a time, and this one waited {LONGEST_WAIT_S:g} s") from None
            yield

    async def _in_steps(self, steps: Steps[_Result], check: Callable[[], None] = lambda: None) -> _Result:
        while True:
            try:
                next(steps)
            except StopIteration as end:
                result: _Result = end.value
                return result
            if self._runs.host.shares.processor.step_is_long():
                await asyncio.sleep(0)
                check()

    def _snapshot(self, preview: Preview, now_ms: int) -> Steps[int]:
        """The first step fixes who is running, waiting and gone. Gives the number of runs that are left out."""
        runs = self._runs
        closed, running = list(runs.arrivals.closed), runs.running.copy()
        oldest = list(islice(runs.live.values(), MAX_UNFINISHED))
        left_some = len(oldest) < len(runs.live)
        unfinished = runs.scheduler.running + runs.scheduler.queued + runs.scheduler.woken
        yield
        closed.sort(key=itemgetter(0, 1))
        yield
        claims = {fields[:2] for fields in closed}
        taken = 0
        recorded = deque(closed)
        last = oldest[-1].arrival(now_ms)[:2] if left_some else None
        beyond = sorted(
            (claim, live) for live in running.values() if last and (claim := live.arrival(now_ms)[:2]) > last
        )
        for live in chain(oldest, (live for _, live in beyond)):
            ticket, arrival = live.ticket, Arrival._make(live.arrival(now_ms))
            wants_slot = ticket is not None and (ticket.waits or not ticket.parked)
            if wants_slot and arrival[:2] not in claims and (live.run.ended_at_ms or now_ms) >= now_ms:
                began_ms = arrival.started_at_ms if live.run.id in running else None
                arrival = arrival._replace(
                    started_at_ms=began_ms, ended_at_ms=None, paused_ms=arrival.paused_ms if began_ms else 0
                )
                while recorded and recorded[0][:2] < arrival[:2]:
                    preview.arrivals.append(Arrival._make(recorded.popleft()))
                    yield
                preview.arrivals.append(arrival)
                taken += 1
                if ticket and ticket.waits and (key := ticket.concurrency_key) is not None:
                    parked = runs.scheduler.scope_of(ticket).parked_by_key.get(key)
                    if parked:
                        preview.parked_keys[ticket.session_id, ticket.workflow_id, key] = parked
            yield
        for fields in recorded:
            preview.arrivals.append(Arrival._make(fields))
            yield
        return max(0, unfinished - taken)


def _view(forecast: Forecast, since_ms: int, now_ms: int, left_out: int) -> dict[str, Any]:
    return {
        "wouldStartNow": _sample(forecast.starting_now),
        "wouldExpireNow": _sample(forecast.expiring_now),
        "window": {
            "since": format_time(since_ms),
            "until": format_time(now_ms),
            "arrivals": forecast.arrivals,
            "sessions": forecast.sessions,
            "assumedDurations": forecast.assumed_durations,
            "leftOut": left_out,
        },
        "current": _outcome(forecast.current),
        "proposed": _outcome(forecast.proposed),
        "assumptions": ASSUMPTIONS,
    }


def _sample(sample: Sample) -> dict[str, Any]:
    return {"count": sample.count, "executionIds": sample.run_ids}


def _outcome(outcome: Outcome) -> dict[str, Any]:
    sessions = [{"sessionId": session_id, **_tally(tally)} for session_id, tally in outcome.sessions.items()]
    return {**_tally(outcome.overall), "sessions": sessions}


def _tally(tally: Tally) -> dict[str, Any]:
    return {
        "started": len(tally.waits_ms),
        "refusals": {reason.value: tally.refusals[reason] for reason in REASONS},
        "timedOut": tally.timed_out,
        "neverStarted": tally.never_started,
        "queueWaitP50Ms": tally.p50_ms,
        "queueWaitP95Ms": tally.p95_ms,
        "peakRunning": tally.peak_running,
    }
