"""Every call of the API, written once for both clients."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Unpack

from yukta.client import answers
from yukta.client.blobs import BlobCalls
from yukta.client.calls import PAGE
from yukta.client.errors import InvalidRequest
from yukta.client.filters import RunFilter, filter_query
from yukta.client.scheduler import SchedulerCalls
from yukta.client.servers import path
from yukta.client.starts import StartCalls
from yukta.client.steps import Emit, Feed, Steps, iteration, operation
from yukta.contracts.statuses import Status

StopMode = Literal["DRAIN", "CANCEL", "KILL"]
Decision = Literal["APPROVE", "REJECT"]

_DRAIN = "/api/admin/drain"
_LONGEST_HOLD_S = 30
_QUIET_POLL_S = 5
# These retries take about 30 s, so that following a run outlasts a takeover.
_FOLLOWER_RETRIES = 12


def is_finished(run: answers.Run) -> bool:
    return run["status"] not in (Status.QUEUED, Status.RUNNING)


class Operations(StartCalls, SchedulerCalls, BlobCalls):
    # Sessions

    @operation
    def apply_session(self, document: Mapping[str, Any]) -> Steps[answers.Session]:
        """Create or replace a session."""
        return self._data("POST", "/api/sessions", body=document)

    @operation
    def validate_workflow(
        self, workflow: Mapping[str, Any], *, session_id: str | None = None
    ) -> Steps[answers.Validation]:
        """With `session_id`, it also warns of throttles that do not list that session."""
        return self._data("POST", "/api/sessions/validate", {"sessionId": session_id}, body=workflow)

    @operation
    def sessions(self) -> Steps[list[str]]:
        return self._list("/api/sessions")

    @operation
    def session(self, session_id: str) -> Steps[answers.Session]:
        return self._data("GET", path("/api/sessions/{}", session_id))

    @operation
    def hooks(self, session_id: str) -> Steps[list[answers.Hook]]:
        """The session's webhooks, with their URLs."""
        return self._data("GET", path("/api/sessions/{}/hooks", session_id))

    @operation
    def session_document(self, session_id: str) -> Steps[dict[str, Any]]:
        """As it was applied."""
        return self._data("GET", path("/api/sessions/{}/config", session_id))

    @operation
    def delete_session(self, session_id: str) -> Steps[None]:
        return self._data("DELETE", path("/api/sessions/{}", session_id))

    @operation
    def node_types(self) -> Steps[list[answers.Plugin]]:
        return self._list("/api/plugins")

    # Runs

    @operation
    def execution(self, execution_id: str) -> Steps[answers.Run]:
        return self._execution(execution_id)

    @operation
    def executions(
        self,
        *,
        session_id: str | None = None,
        workflow_id: str | None = None,
        status: str | Sequence[str] = (),
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        labels: Mapping[str, str] | None = None,
        concurrency_key: str | None = None,
        idempotency_key: str | None = None,
        parent_execution_id: str | None = None,
        child: bool | None = None,
        parked: bool | None = None,
        limit: int | None = 100,
    ) -> Steps[list[answers.Run]]:
        """Newest first. `since` and `until` bound the submit time. `child` and `parked` keep or drop such runs."""
        where = RunFilter(
            session_id=session_id,
            workflow_id=workflow_id,
            status=status,
            since=since,
            until=until,
            labels=labels,
            concurrency_key=concurrency_key,
            idempotency_key=idempotency_key,
            parent_execution_id=parent_execution_id,
            child=child,
            parked=parked,
        )
        return self._list("/api/executions", filter_query(where), limit)

    @operation
    def stop_executions(
        self, *, mode: StopMode = "DRAIN", dry_run: bool = False, cursor: str | None = None, **where: Unpack[RunFilter]
    ) -> Steps[answers.BulkOutcome]:
        """Stop the unfinished runs that match the filters of `executions`. `dry_run` only counts them.

        With the `cursor` of an earlier answer, runs that have been started since are left alone.
        """
        return self._bulk("/api/executions/stop", filter_query(where) | {"mode": mode}, dry_run, cursor)

    @operation
    def restart_executions(
        self, *, dry_run: bool = False, cursor: str | None = None, **where: Unpack[RunFilter]
    ) -> Steps[answers.BulkOutcome]:
        """As `stop_executions`, for runs with no restart yet. With no `status`, those that ended without success."""
        return self._bulk("/api/executions/restart", filter_query(where), dry_run, cursor)

    @operation
    def wait(self, execution_id: str, timeout_s: int | None = None) -> Steps[answers.Run]:
        """The run once it has ended, or as it is after about `timeout_s`. A parked run has not ended."""
        return self._wait(execution_id, timeout_s)

    def _wait(self, execution_id: str, timeout_s: int | None) -> Steps[answers.Run]:
        run = yield from self._execution(execution_id)
        left_s = float("inf") if timeout_s is None else timeout_s
        while left_s > 0 and not is_finished(run):
            run = yield from self._await_end(execution_id, min(left_s, _LONGEST_HOLD_S))
            left_s -= _LONGEST_HOLD_S
        return run

    @iteration
    def watch(self, execution_id: str) -> Feed[answers.Run]:
        """The run now, when it is seen to have changed, and as soon as it ends."""
        run, hold_s = (yield from self._execution(execution_id)), 1
        yield Emit(run)
        while not is_finished(run):
            before, run = run, (yield from self._await_end(execution_id, hold_s))
            hold_s = min(hold_s + 1, _QUIET_POLL_S) if run == before else 1
            if run != before:
                yield Emit(run)

    @iteration
    def logs(self, execution_id: str, *, follow: bool = False) -> Feed[answers.LogLine]:
        """The lines so far or, with `follow`, until the run ends."""
        run = yield from self._execution(execution_id)
        route = path("/api/sessions/{}/executions/{}/logs", run["sessionId"], execution_id)
        query = {"limit": PAGE, "cursor": 0}
        while True:
            lines, more = yield from self._servers.ask("GET", route, query, min_retries=follow * _FOLLOWER_RETRIES)
            for line in lines:
                query["cursor"] = line["sequence"]
                yield Emit(line)
            if not more:
                if not follow or is_finished(run):
                    return
                run = yield from self._await_end(execution_id, _QUIET_POLL_S if run.get("parked") else 1)

    @operation
    def results(self, execution_id: str) -> Steps[answers.Results]:
        """All events so far, as one page."""
        return (yield from self._results((yield from self._execution(execution_id))))

    def _results(self, run: answers.Run) -> Steps[answers.Results]:
        route = path("/api/sessions/{}/executions/{}/results", run["sessionId"], run["executionId"])
        events: list[answers.ResultEvent] = []
        cursor = 0
        while True:
            page: answers.Results = yield from self._data("GET", route, {"afterCursor": cursor})
            events += page["events"]
            if page["complete"] or page["nextCursor"] == cursor:
                page["events"] = events
                return page
            cursor = page["nextCursor"]

    @operation
    def stop(self, execution_id: str, mode: StopMode = "DRAIN") -> Steps[answers.Run]:
        return self._data("POST", path("/api/executions/{}/stop", execution_id), {"mode": mode})

    @operation
    def stop_workflow(self, session_id: str, workflow_id: str, mode: StopMode = "DRAIN") -> Steps[answers.StoppedRuns]:
        """Stop every unfinished run of a workflow."""
        return self._data("POST", path("/api/workflow/{}/{}/stop", session_id, workflow_id), {"mode": mode})

    @operation
    def pause(self, execution_id: str) -> Steps[answers.Run]:
        return self._data("POST", path("/api/executions/{}/pause", execution_id))

    @operation
    def resume(self, execution_id: str) -> Steps[answers.Run | answers.Accepted]:
        """Resuming an ABORTED run recovers it, as a new run."""
        return self._data("POST", path("/api/executions/{}/resume", execution_id))

    @operation
    def restart(
        self, execution_id: str, node_id: str | None = None, *, from_failure: bool = False
    ) -> Steps[answers.Accepted]:
        """A new run with the same payload. It has no idempotency key, so an attempt in doubt is not retried.

        With `from_failure`, what has succeeded is kept, and the new run goes on with the input that failed.
        """
        if from_failure and node_id is not None:
            raise InvalidRequest("restart from a node or from the failure, not both")
        route = path("/api/executions/{}/restart", execution_id) + ("" if node_id is None else path("/{}", node_id))
        return self._data("POST", route, {"fromFailure": from_failure or None}, repeatable=False)

    @operation
    def recover(self, execution_id: str) -> Steps[answers.Accepted]:
        """Carry an ABORTED run on from its checkpoints, as a new run."""
        return self._data("POST", path("/api/executions/{}/recover", execution_id))

    @operation
    def set_priority(self, execution_id: str, priority: int) -> Steps[answers.Run]:
        return self._data("POST", path("/api/executions/{}/priority", execution_id), {"priority": priority})

    # Signals

    @operation
    def signal(
        self,
        execution_id: str,
        name: str,
        *,
        decision: Decision = "APPROVE",
        data: object = None,
        key: str | int | None = None,
        approval_id: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[answers.SignalSent]:
        """Release one message of a run, however many attempts it takes: the oldest, unless a key or an id names one."""
        route = path("/api/executions/{}/signals/{}", execution_id, name)
        body = {"decision": decision, "data": data, "key": key, "approvalId": approval_id}
        return self._data("POST", route, body=body, headers=self._once(idempotency_key))

    @operation
    def signal_key(
        self,
        session_id: str,
        name: str,
        key: str | int,
        *,
        decision: Decision = "APPROVE",
        data: object = None,
        keep: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[answers.SignalSent]:
        """To every run that waits with this key. If none does, it is kept for `keep`, such as "1h"."""
        route = path("/api/sessions/{}/signals/{}", session_id, name)
        body = {"key": key, "decision": decision, "data": data}
        return self._data("POST", route, {"keep": keep}, body, headers=self._once(idempotency_key))

    @operation
    def approvals(self, *, session_id: str | None = None, limit: int | None = 100) -> Steps[list[answers.Approval]]:
        """The messages that wait for a signal: by session, and in each the newest run first."""
        route = "/api/approvals" if session_id is None else path("/api/sessions/{}/approvals", session_id)
        return self._list(route, limit=limit)

    # Schedules

    @operation
    def schedules(self, *, session_id: str | None = None, limit: int | None = None) -> Steps[list[answers.Schedule]]:
        return self._list("/api/schedules", {"sessionId": session_id}, limit)

    @operation
    def pause_schedule(
        self, session_id: str, workflow_id: str, *, node_id: str | None = None
    ) -> Steps[list[answers.Schedule]]:
        """Every schedule of the workflow, unless `node_id` names one."""
        return self._data("POST", path("/api/schedules/{}/{}/pause", session_id, workflow_id), {"nodeId": node_id})

    @operation
    def resume_schedule(
        self, session_id: str, workflow_id: str, *, node_id: str | None = None
    ) -> Steps[list[answers.Schedule]]:
        return self._data("POST", path("/api/schedules/{}/{}/resume", session_id, workflow_id), {"nodeId": node_id})

    @operation
    def backfill(
        self,
        session_id: str,
        workflow_id: str,
        since: datetime | str,
        until: datetime | str,
        *,
        node_id: str | None = None,
    ) -> Steps[answers.Backfilled]:
        """Start a run for each tick from `since` until before `until` that has had none. It is safe to repeat."""
        times = {"from": since, "to": until}
        body = {name: time if isinstance(time, str) else time.isoformat() for name, time in times.items()}
        route = path("/api/schedules/{}/{}/backfill", session_id, workflow_id)
        return self._data("POST", route, {"nodeId": node_id}, body)

    # The server

    @operation
    def drain_status(self) -> Steps[answers.DrainState]:
        return self._data("GET", _DRAIN)

    @operation
    def start_drain(self) -> Steps[answers.DrainState]:
        return self._data("POST", _DRAIN)

    @operation
    def stop_drain(self) -> Steps[answers.DrainState]:
        return self._data("DELETE", _DRAIN)

    @operation
    def workers(self) -> Steps[list[answers.WorkerInfo]]:
        return self._list("/api/workers")

    @operation
    def pools(self) -> Steps[list[answers.PoolInfo]]:
        return self._list("/api/workers/pools")

    @operation
    def audit(self, *, session_id: str | None = None, limit: int | None = 100) -> Steps[list[answers.AuditEntry]]:
        """Newest first."""
        return self._list("/api/control/audit", {"sessionId": session_id}, limit)

    @operation
    def whoami(self) -> Steps[answers.Identity]:
        return self._data("GET", "/api/whoami")

    @operation
    def sign_in_offers(self) -> Steps[list[answers.SignInOffer]]:
        return self._data("GET", "/auth/issuers")

    @operation
    def sign_in(self, request: Mapping[str, str]) -> Steps[answers.SignedIn]:
        """`issuer`, with `code`, `codeVerifier` and `redirectUri`, or with `refreshToken`."""
        return self._data("POST", "/auth/token", body=request, repeatable=False)

    def _bulk(
        self, route: str, query: dict[str, object], dry_run: bool, cursor: str | None
    ) -> Steps[answers.BulkOutcome]:
        """All pages, as one."""
        if cursor is None and not dry_run:
            cursor = (yield from self._data("POST", route, query | {"dryRun": True, "limit": 1}))["cursor"]
        query = query | {"dryRun": dry_run}
        total: answers.BulkOutcome = yield from self._data("POST", route, query | {"cursor": cursor})
        while total["nextCursor"] is not None:
            page = yield from self._data("POST", route, query | {"cursor": total["nextCursor"]})
            for name in ("matched", "skipped", "accepted", "refused"):
                total[name] += page[name]
            total["nextCursor"] = page["nextCursor"]
        return total

    def _execution(self, execution_id: str) -> Steps[answers.Run]:
        return self._data("GET", path("/api/executions/{}", execution_id))

    def _await_end(self, execution_id: str, hold_s: float) -> Steps[answers.Run]:
        """The server answers when the run ends, or after `hold_s`."""
        route, query = path("/api/executions/{}", execution_id), {"wait": f"{round(hold_s * 1000)}ms"}
        return self._data("GET", route, query, held_s=hold_s, min_retries=_FOLLOWER_RETRIES)
