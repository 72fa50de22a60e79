"""The spans of a run: itself, its time in the queue, its attempts and its waits."""

from yukta.contracts.statuses import Status
from yukta.contracts.traces import Trace
from yukta.engine.host import Host
from yukta.run.job import Job
from yukta.run.record import Run
from yukta.tracing import Attributes, span_id
from yukta.workflow.plan import PlannedNode


def of_attempt(run: Run, job: Job) -> Trace | None:
    """The same after a takeover, so that what the interrupted attempt has called still finds its parent."""
    name = f"{run.id}/{job.planned.node_id}/{job.call_key}/{job.number}"
    return run.trace and run.trace.below(span_id(name), job.is_traced(run.depth))


def within(
    host: Host,
    run: Run,
    name: str,
    since_ms: int,
    attributes: Attributes,
    error: str | None = None,
    own_id: str | None = None,
) -> None:
    """A part of the run that ends now."""
    if host.tracer is not None and run.trace is not None:
        at = run.trace.below(span_id(run.id))
        host.tracer.span(at, own_id or span_id(), name, (since_ms, host.now_ms()), attributes, error)


def waited(host: Host, run: Run, planned: PlannedNode, limit: str, since_ms: int) -> None:
    within(host, run, f"wait for {limit}", since_ms, {"node.id": planned.node_id, "limit": limit})


def queued(host: Host, run: Run) -> None:
    if run.trace is not None and (run.trace.held_by or run.arrival):
        within(host, run, "queue", run.submitted_at_ms, {"limit": run.trace.held_by or "start_at"})


def ended(host: Host, run: Run) -> None:
    if run.started_at_ms is None:
        queued(host, run)
    if host.tracer is not None and run.trace is not None:
        ids = {"execution.id": run.id, "session.id": run.session_id, "workflow.id": run.workflow_id}
        attributes = ids | {"status": run.status.value, "restart_of": run.restart_of}
        error = None if run.status in (Status.SUCCESS, Status.STOPPED, Status.CANCELLED) else run.status.value
        times_ms = run.submitted_at_ms, host.now_ms()
        host.tracer.span(run.trace, span_id(run.id), f"run {run.workflow_id}", times_ms, attributes, error)
