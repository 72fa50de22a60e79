"""Builds the query that lists runs.

It is a merge of index ranges, each read newest first and cut off at the limit, so that the cost follows the size of
the page and not that of the table.
"""

from yukta.contracts.statuses import Status
from yukta.store.interface import RunFilter
from yukta.store.statements import RUN_COLUMNS

# The conditions of the partial indexes, word for word.
_FINISHED = "status NOT IN ('QUEUED', 'RUNNING')"
_UNFINISHED = "status IN ('QUEUED', 'RUNNING')"
_UNSUCCESSFUL = "status <> 'SUCCESS'"

_MAX_MERGED_SESSIONS = 32


def listing_query(where: RunFilter, limit: int) -> tuple[str, list[object]] | None:
    """The statement and its arguments; None if nothing can match."""
    arguments: list[object] = [limit]

    def bind(value: object) -> str:
        arguments.append(value)
        return f"${len(arguments)}"

    comparisons = {
        "workflow_id =": where.workflow_id,
        "submitted_at_ms >=": where.since_ms,
        "submitted_at_ms <": where.until_ms,
        "parent_id =": where.parent_id,
        "id <": where.before_id,
        "id >": where.after_id,
    }
    common = [f"{comparison} {bind(value)}" for comparison, value in comparisons.items() if value is not None]
    if where.is_child is not None:
        common.append(f"parent_id IS {'NOT ' * where.is_child}NULL")
    if where.parked is not None:
        common.append(f"wake_at_ms IS {'NOT ' * where.parked}NULL")
    # Only the enum's own words reach the text: a parameter would hide from the planner which index applies.
    statuses = None if where.statuses is None else [status for status in Status if status in where.statuses]
    if where.parked:
        statuses = [Status.RUNNING] * (statuses is None or Status.RUNNING in statuses)
    sessions = None if where.session_ids is None else [bind(session) for session in set(where.session_ids)]

    if sessions is not None and len(sessions) <= _MAX_MERGED_SESSIONS:
        ranges = [f"session_id = {session} AND {part}" for session in sessions for part in _session_ranges(statuses)]
    else:
        ranges = ["TRUE"] if statuses is None else [_status_range(status) for status in statuses]
        if sessions is not None:
            common.append(f"session_id IN ({', '.join(sessions)})")
    if not ranges:
        return None

    pages = (
        f"SELECT * FROM (SELECT {RUN_COLUMNS} FROM yukta_runs WHERE {' AND '.join([condition, *common])} "
        "ORDER BY id DESC LIMIT $1) AS page"
        for condition in ranges
    )
    return f"{' UNION ALL '.join(pages)} ORDER BY id DESC LIMIT $1", arguments


def _status_range(status: Status) -> str:
    return f"status = '{status}'" if status is Status.SUCCESS else f"status = '{status}' AND {_UNSUCCESSFUL}"


def _session_ranges(statuses: list[Status] | None) -> list[str]:
    if statuses is None:
        return [_FINISHED, _UNFINISHED]
    return [
        f"{_status_range(status)} AND {_UNFINISHED if status in (Status.QUEUED, Status.RUNNING) else _FINISHED}"
        for status in statuses
    ]
