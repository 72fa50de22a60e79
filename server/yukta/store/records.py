"""How a run is stored. Keys of the detail are part of the storage format: add, but never rename.

The schema expects the priority first, and the statement `mark_keys` the concurrency key among the first two.
"""

from itertools import compress
from operator import attrgetter, ne

import orjson

from yukta.contracts.statuses import Compensation, ControlState, OnConflict, Status, StopMode
from yukta.contracts.traces import Trace
from yukta.run.crashes import Suspicion
from yukta.run.mailbox import EMPTY, Approval, Mailbox, Signal
from yukta.run.record import Arrival, Ending, Inheritance, Parking, Run, Task, Trigger
from yukta.store.interface import RunRow

_RARE_DEFAULTS = {
    "priority": 0,
    "concurrency_key": None,
    "error": None,
    "attempt": 1,
    "control_state": None,
    "paused_at_ms": None,
    "paused_ms": 0,
    "stopping": None,
    "root_id": None,
    "depth": 0,
    "recovered_as": None,
    "origin": None,
    "inherits": None,
    "parking": None,
    "parked_ms": 0,
    "parkings": (),
    "suspicion": None,
    "large_payload_bytes": 0,
    "trigger": None,
    "mailbox": EMPTY,
    "undoes": False,
    "ending": None,
    "compensation": None,
    "on_conflict": None,
    "debounced_bytes": 0,
    "arrival": None,
    "labels": None,
    "trace": None,
}
_DETAIL_KEYS = {*_RARE_DEFAULTS, "started_at_ms", "tasks", "timeout_ms"}
_NOTHING_RARE = tuple(_RARE_DEFAULTS.values())
_rare_values = attrgetter(*_RARE_DEFAULTS)


def to_row(run: Run) -> RunRow:
    detail: dict[str, object] = {}
    if (values := _rare_values(run)) != _NOTHING_RARE:
        detail.update(compress(zip(_RARE_DEFAULTS, values, strict=True), map(ne, values, _NOTHING_RARE)))
    if run.started_at_ms is not None:
        detail["started_at_ms"] = run.started_at_ms
    if run.tasks is not None:
        detail["tasks"] = run.tasks
    if run.timeout_ms:
        detail["timeout_ms"] = run.timeout_ms
    return RunRow(
        run.id,
        run.session_id,
        run.workflow_id,
        run.definition_version,
        run.status,
        run.submitted_at_ms,
        run.ended_at_ms,
        run.parent_id,
        run.restart_of,
        run.idempotency_key,
        run.wake_at_ms,
        None if run.parking is None or run.deferred else run.concurrency_key,
        orjson.dumps(detail, default=tuple),
    )


def from_row(row: RunRow) -> Run:
    run = Run(
        row.id,
        row.session_id,
        row.workflow_id,
        row.definition_version,
        row.submitted_at_ms,
        Status(row.status),
        ended_at_ms=row.ended_at_ms,
        parent_id=row.parent_id,
        restart_of=row.restart_of,
        idempotency_key=row.idempotency_key,
        wake_at_ms=row.wake_at_ms,
    )
    for name, value in orjson.loads(row.detail).items():
        if name in _DETAIL_KEYS:  # After a rollback, a later release's keys are passed over.
            setattr(run, name, value)
    if run.tasks is not None:
        run.tasks = [Task(task[0], task[1], Status(task[2]), task[3], task[4], task[5]) for task in run.tasks]
    if run.control_state is not None:
        run.control_state = ControlState(run.control_state)
    if run.stopping is not None:
        run.stopping = StopMode(run.stopping)
    if run.inherits is not None:
        run.inherits = Inheritance(run.inherits[0], run.inherits[1])
    if run.parking is not None:
        run.parking = Parking(*run.parking)
    if run.suspicion is not None:
        run.suspicion = Suspicion(*run.suspicion)
    if run.trigger is not None:
        run.trigger = Trigger(*run.trigger)
    if run.mailbox is not EMPTY:
        signals, approvals = run.mailbox
        run.mailbox = Mailbox([Signal(*each) for each in signals], [Approval(*each) for each in approvals])
    if run.ending is not None:
        run.ending = Ending(Status(run.ending[0]), run.ending[1])
    if run.compensation is not None:
        run.compensation = Compensation(run.compensation)
    if run.on_conflict is not None:
        run.on_conflict = OnConflict(run.on_conflict)
    if run.arrival is not None:
        run.arrival = Arrival(*run.arrival)
    if run.trace is not None:
        run.trace = Trace(*run.trace)
    return run
