"""Attempts that run as Kubernetes Jobs. One that finds its Job goes on with it, after parking as after a takeover."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from typing import TYPE_CHECKING

import orjson

from yukta.containers.logs import Position
from yukta.containers.manifests import Origin, Step
from yukta.contracts.blobs import BlobAccess
from yukta.engine.attempt import Attempt
from yukta.engine.errand import Owner
from yukta.engine.permits import JOBS
from yukta.expressions.placeholders import Scope
from yukta.nodes.builtin.containers import Container
from yukta.run import events
from yukta.run.attempts import MAX_WORKERS_LOST
from yukta.run.effects import Begin
from yukta.workflow.limits import MAX_ERROR_CHARS, printable
from yukta.workflow.protocol import NodeError

if TYPE_CHECKING:
    from yukta.containers.jobs import Jobs, Tracked

_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 5.0
_LAST_PAGES = 8
_MAX_QUOTED_CHARS = 500


class ContainerAttempt(Attempt):
    def __init__(self, owner: Owner, order: Begin) -> None:
        super().__init__(owner, order)
        assert owner.host.jobs is not None and isinstance(self.job.planned.processor, Container)
        self._jobs: Jobs = owner.host.jobs
        self._node: Container = self.job.planned.processor
        self._scope = Scope(self.job.message.json, self)
        self._key = blake2b(f"{self._job_key}/{self.number}".encode(), digest_size=10).hexdigest()
        key, pods_lost, *position = orjson.loads(self.progress_json or b'["", 0]')
        self._pods_lost: int = pods_lost if key == self._key else 0
        self._position = Position(*position) if key == self._key else Position()
        self._tracked: Tracked | None = None
        self._step: Step | None = None
        self._last_line = self._last_cause = ""
        self._log_is_full = False

    async def run(self) -> events.JobEvent:
        event = await super().run()
        if not self.over:
            self.withdraw(timed_out=False)
        return event

    def withdraw(self, timed_out: bool) -> None:
        if self._tracked is not None:
            self._jobs.end(self._tracked.name)

    async def _process(self) -> events.JobEvent:
        jobs = self._jobs
        self._node.variables(self._scope)
        if not jobs.is_listed:
            with self.waiting(("container", jobs.trouble or "the leader has yet to list its Jobs")):
                await jobs.listed()
        name = f"{jobs.offer.owner['name'][:30].rstrip('-')}-step-{self._key}-{self._pods_lost}"
        tracked = self._tracked = jobs.tracked.get(name) or await self._admit(name)
        self._tell("its pod starts")
        await self._follow(tracked)
        return await self._outcome(tracked)

    async def _admit(self, name: str) -> Tracked:
        run, permits = self._owner.run, self._owner.host.permits
        await self._make_step()
        while True:
            if (permit := self.permit) is not None:
                await self._wait_for_permit(permit)
            async with self._jobs.places.hold(self.session_id, self.waiting):
                noted = permit and permits.note_work(permit, name, JOBS)
                await self._will_call()
                if noted:
                    await noted.wait()
                if permit is None or permits.begin(permit):
                    if permit is not None:
                        permits.with_jobs[name], self.permit = permit, None
                    origin = run.id, run.root_id or run.id, run.session_id, run.workflow_id, self.job.planned.node_id
                    return self._jobs.expect(name, Origin(*origin))

    async def _make_step(self) -> Step:
        if self._step is None:
            json, timeout_ms = self.job.message.json, self.job.planned.attempt_timeout_ms
            self._step = await self._node.step(json, self._scope, self, self._jobs.offer, timeout_ms)
        return self._step

    async def _follow(self, tracked: Tracked) -> None:
        pause_s, has_waited = _SHORTEST_PAUSE_S, False
        while not tracked.standing.is_over:
            tracked.changed.clear()
            refusal = await self._create(tracked)
            has_news = await self._read_log(tracked)
            standing = tracked.standing
            if standing.phase == "waiting":
                cause = refusal or standing.cause or self._jobs.trouble
                cause = cause or (await self._jobs.latest_warning(tracked) if has_waited else "")
                self._note_cause(cause)
            state = "its container runs" if standing.phase != "waiting" else self._last_cause or "its pod starts"
            # It rests only when it has looked twice, so that a short step is not parked.
            self._tell(state, rests=has_waited and not tracked.changed.is_set())
            pause_s = _SHORTEST_PAUSE_S if has_news else pause_s
            with suppress(TimeoutError):
                async with asyncio.timeout(pause_s):
                    await tracked.changed.wait()
            has_waited = not tracked.changed.is_set()
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S) if has_waited else _SHORTEST_PAUSE_S
            self._tell(state)

    async def _create(self, tracked: Tracked) -> str:
        """Why Kubernetes does not take it yet."""
        if tracked.has_secret or tracked.standing.phase != "waiting":
            return ""
        try:
            return await self._jobs.create(tracked, await self._make_step(), self._access)
        except NodeError as error:
            raise NodeError(self._scope.redact(str(error)), permanent=error.permanent) from None

    @property
    def _access(self) -> BlobAccess:
        offer, access = self._jobs.offer, self._owner.host.blobs.remote_access(self._owner.run, through_server=True)
        return replace(access, url=offer.server_url, ca_file=offer.ca_file)

    async def _read_log(self, tracked: Tracked) -> bool:
        if self._log_is_full:
            return False
        lines, self._position = await self._jobs.log(tracked, self._position)
        for line in self._scope.redact(lines):
            self._last_line = line.strip()[:_MAX_QUOTED_CHARS] or self._last_line
            self._log_is_full |= not self._owner.journal.log(self.job.planned.node_id, line, "INFO")
            if self._log_is_full:
                self._last_line = ""
                break
        if lines:
            self._owner.supervisor.changed()
            self._keep()
        return bool(lines)

    def _note_cause(self, cause: str) -> None:
        if cause and (cause := printable(self._scope.redact(cause), MAX_ERROR_CHARS)) != self._last_cause:
            self._last_cause = cause
            self._owner.journal.log(self.job.planned.node_id, f"Its pod waits: {cause}", "WARN")

    def _tell(self, state: str, rests: bool = False) -> None:
        if self.job.outside != (outside := (state, rests and self.job.planned.releases)):
            self._owner.handle(events.Outside(self.job, *outside))

    def _keep(self) -> None:
        self._tell_progress(orjson.dumps([self._key, self._pods_lost, *self._position]))

    async def _outcome(self, tracked: Tracked) -> events.JobEvent:
        standing = tracked.standing
        for _ in range(_LAST_PAGES):
            if not await self._read_log(tracked):
                break
        if standing.phase == "lost":
            self._pods_lost, self._position = self._pods_lost + 1, Position()
            if self._pods_lost > MAX_WORKERS_LOST:
                raise NodeError(f"{standing.cause}; that makes {self._pods_lost} pods lost on this message")
            self._keep()
            return events.Interrupted(self.job, standing.cause, lost=False)
        if standing.phase == "broken":
            raise NodeError(self._scope.redact(f"its pod failed: {standing.cause}"))
        if standing.phase == "timed out":
            cause = f"timed out after {self._node.timeout_s(self.job.planned.attempt_timeout_ms):g}s"
            if not self._position.second and (why := self._last_cause or await self._jobs.latest_warning(tracked)):
                cause = f"{cause}; it had waited with {why}"
            standing = standing._replace(cause=cause)
        output = await self._node.outcome(standing, self._last_line, self._scope, self)
        return events.Succeeded(self.job, [self._checked(output)])
