"""The only ways in which a run's state may change. docs/architecture.md draws this table."""

from yukta.contracts.statuses import Status

PARKED = "PARKED"
"""Users see it as RUNNING, with `parked`."""

TRANSITIONS: dict[tuple[str, str], str] = {
    (Status.QUEUED, Status.RUNNING): "gets a slot",
    (Status.QUEUED, Status.CANCELLED): "stop",
    (Status.QUEUED, Status.TIMED_OUT): "queueTimeout",
    (Status.QUEUED, Status.FAILURE): "cannot be stored",
    (Status.RUNNING, PARKED): "only waits",
    (Status.RUNNING, Status.SUCCESS): "all nodes end",
    (Status.RUNNING, Status.FAILURE): "a node fails",
    (Status.RUNNING, Status.STOPPED): "stop with a drain",
    (Status.RUNNING, Status.CANCELLED): "stop",
    (Status.RUNNING, Status.TIMED_OUT): "timeout",
    (Status.RUNNING, Status.ABORTED): "its server dies",
    (PARKED, Status.RUNNING): "is due, and gets a slot",
    (PARKED, Status.STOPPED): "stop with a drain",
    (PARKED, Status.CANCELLED): "stop",
    (PARKED, Status.FAILURE): "cannot be read or stored",
    (PARKED, Status.SUCCESS): "KILL in its finally",
    (PARKED, Status.TIMED_OUT): "KILL while it is undone",
    (PARKED, Status.ABORTED): "KILL while it is undone",
    (Status.ABORTED, PARKED): "is to be undone",
    (Status.CANCELLED, PARKED): "a recovery that never began is to be undone",
    (Status.TIMED_OUT, PARKED): "a recovery that never began is to be undone",
}
