"""Builds the query that lists runs by session, status and time.

It is a merge of index ranges, each read newest first and cut off at the limit, so that the cost follows the size of
the page and not that of the table.
"""

from yukta.contracts.statuses import UNFINISHED, Status
from yukta.store.interface import RunFilter
from yukta.store.statements import RUN_COLUMNS

# The conditions of the partial indexes, word for word.
_FINISHED = "status NOT IN ('QUEUED', 'RUNNING')"
_UNFINISHED = "status IN ('QUEUED', 'RUNNING')"
_UNSUCCESSFUL = "status <> 'SUCCESS'"
_AWAKE = "status = 'RUNNING' AND wake_at_ms IS NULL"
_DUE = "status = 'QUEUED' AND wake_at_ms IS NULL"
_PARKED = "wake_at_ms IS NOT NULL"

MAX_MERGED_SESSIONS = 32

Query = tuple[str, list[object]]


class Arguments(list[object]):
    def bind(self, value: object) -> str:
        self.append(value)
        return f"${len(self)}"


def comparisons(where: RunFilter, arguments: Arguments) -> list[str]:
    """What the filter asks of a run's own row, apart from its session and its state."""
    values = {
        "workflow_id =": where.workflow_id,
        "submitted_at_ms >=": where.since_ms,
        "submitted_at_ms <": where.until_ms,
        "parent_id =": where.parent_id,
        "idempotency_key =": where.idempotency_key,
        "id <": where.before_id,
        "id >": where.after_id,
    }
    conditions = [f"{test} {arguments.bind(value)}" for test, value in values.items() if value is not None]
    if where.is_child is not None:
        conditions.append(f"parent_id IS {'NOT ' * where.is_child}NULL")
    return conditions


def listing_query(where: RunFilter, limit: int) -> Query | None:
    """None if nothing can match."""
    arguments = Arguments([limit])
    common = comparisons(where, arguments)
    sessions = None if where.session_ids is None else [arguments.bind(session) for session in set(where.session_ids)]

    if sessions is not None and len(sessions) <= MAX_MERGED_SESSIONS:
        ranges = [_in_session(session, part) for session in sessions for part in _ranges(where, True)]
    else:
        ranges = [(part, "id DESC") for part in _ranges(where, False)]
        if sessions is not None:
            common.append(f"session_id IN ({', '.join(sessions)})")
    if not ranges:
        return None

    pages = (
        f"SELECT * FROM (SELECT {RUN_COLUMNS} FROM yukta_runs WHERE {' AND '.join([condition, *common])} "
        f"ORDER BY {order} LIMIT $1) AS page"
        for condition, order in ranges
    )
    return f"{' UNION ALL '.join(pages)} ORDER BY id DESC LIMIT $1", arguments


def _in_session(session: str, condition: str) -> tuple[str, str]:
    """A condition and an order. The top of shared.sql says why finished runs have a form of their own."""
    if condition == _FINISHED:
        return f"session_id IN ({session}, {session}) AND {condition}", "session_id DESC, id DESC"
    return f"session_id = {session} AND {condition}", "id DESC"


def _ranges(where: RunFilter, in_session: bool) -> list[str]:
    """Conditions that each match an index, and together the filter's `statuses` and `parked`."""
    if where.statuses is None and where.parked is None:
        return [_FINISHED, _UNFINISHED] if in_session else ["TRUE"]
    queued = status_range(Status.QUEUED, in_session)
    if where.parked is not None:
        queued = f"{queued} AND {_PARKED}" if where.parked else _DUE
    if where.statuses is None and in_session:
        return [_PARKED] if where.parked else [_FINISHED, queued, _AWAKE]
    # Only the enum's own words reach the text: a parameter would hide from the planner which index applies.
    statuses = [status for status in Status if where.statuses is None or status in where.statuses]
    ranges = [status_range(status, in_session) for status in statuses if not (status in UNFINISHED or where.parked)]
    if Status.QUEUED in statuses:
        ranges.append(queued)
    if Status.RUNNING not in statuses:
        return ranges
    running = "status <> 'QUEUED'" if in_session else status_range(Status.RUNNING, in_session)
    parked = f"{running} AND {_PARKED}"
    return [*ranges, *{True: [parked], False: [_AWAKE], None: [_AWAKE, parked]}[where.parked]]


def status_range(status: Status, in_session: bool) -> str:
    condition = f"status = '{status}'" if status is Status.SUCCESS else f"status = '{status}' AND {_UNSUCCESSFUL}"
    return f"{condition} AND {_UNFINISHED if status is Status.QUEUED else _FINISHED}" if in_session else condition
