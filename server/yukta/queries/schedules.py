"""Schedules, as the API shows them."""

from collections.abc import Mapping
from itertools import islice

from yukta.contracts.times import NEVER_MS, format_time
from yukta.control.schedule import Schedule
from yukta.queries.views import View

_NEXT = 3
_LEFT_OUT = {"executionId": None, "reason": None, "message": None, "until": None, "backfill": False}


def schedule_view(schedule: Schedule) -> View:
    timetable = schedule.timetable
    coming = islice(timetable.between(schedule.next_ms, NEVER_MS), 0 if schedule.due_ms == NEVER_MS else _NEXT)
    return {
        "sessionId": schedule.session_id,
        "workflowId": schedule.workflow_id,
        "nodeId": schedule.node_id,
        "cron": timetable.cron,
        "intervalMs": timetable.interval_ms,
        "zone": timetable.zone,
        "paused": schedule.paused,
        "next": [format_time(tick_ms + schedule.delay_ms) for tick_ms in coming],
        "last": [_tick_view(tick) for tick in schedule.last],
        "lastRefused": schedule.last_refused and _tick_view(schedule.last_refused),
    }


def _tick_view(tick: Mapping[str, object]) -> View:
    return {**tick, **{name: value for name, value in _LEFT_OUT.items() if name not in tick}}
