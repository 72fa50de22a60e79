"""When a run was queued, running and parked, and when its nodes made their attempts."""

from contextlib import aclosing

from yukta.contracts.messages import SpanKind
from yukta.contracts.times import format_time
from yukta.queries.attempts import Scan, attempt_of, is_last_attempt
from yukta.queries.views import View
from yukta.run.facts import Kind
from yukta.run.record import Run
from yukta.store.interface import Store


def run_spans(run: Run) -> list[View]:
    spans = [_span(SpanKind.QUEUED, run.submitted_at_ms, run.started_at_ms or run.ended_at_ms)]
    if (since_ms := run.started_at_ms) is None:
        return spans
    for parked_at_ms, woken_at_ms in run.parked_spans():
        spans += _span(SpanKind.RUNNING, since_ms, parked_at_ms), _span(SpanKind.PARKED, parked_at_ms, woken_at_ms)
        if woken_at_ms in (None, run.ended_at_ms):
            return spans
        since_ms = woken_at_ms or since_ms
    return [*spans, _span(SpanKind.RUNNING, since_ms, run.ended_at_ms)]


async def attempt_spans(store: Store, run: Run, after: int, limit: int) -> tuple[list[View], int | None]:
    """In the order of their ends, and the sequence after which more may follow."""
    scan, spans = Scan(store, run.id), list[View]()
    shown: set[tuple[str, str]] = set()
    async with aclosing(scan.entries(after)) as entries:
        async for entry in entries:
            attempt = attempt_of(entry)
            if attempt is not None and entry["kind"] != Kind.RESULT and "/" not in entry["node"]:
                name = entry["node"], entry.get("key") or entry["took"][0][2]
                if name not in shown:
                    if len(spans) >= limit:
                        return spans, after
                    end_ms, duration_ms, error = attempt
                    spans.append(_span(SpanKind.ATTEMPT, end_ms - duration_ms, end_ms, entry["node"], error))
                if is_last_attempt(entry):
                    shown.add(name)
            after = entry["seq"]
    return spans, None if scan.at_end else after


def _span(kind: SpanKind, start_ms: int, end_ms: int | None, node: str | None = None, error: str | None = None) -> View:
    times = {"startTime": format_time(start_ms), "endTime": format_time(end_ms)}
    return {"kind": kind, "nodeId": node, **times, "error": error}
