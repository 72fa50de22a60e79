"""Workers and pools as the REST API shows them."""

from datetime import datetime
from enum import StrEnum

from yukta.contracts.wire import Answer


class WorkerState(StrEnum):
    READY = "READY"
    DRAINING = "DRAINING"
    """It is shutting down, and takes nothing new."""
    AWAY = "AWAY"
    """Its connection has closed; its work goes elsewhere unless it is back at once."""


class WorkerInfo(Answer):
    worker_id: str
    """New for each process."""
    name: str
    """Its host's name; in Kubernetes, its pod's."""
    pool: str
    state: WorkerState
    capacity: int
    busy: int
    node_types: list[str]
    join_time: datetime


class PoolInfo(Answer):
    pool: str
    workers: int
    capacity: int
    busy: int
    backlog: int
    """Attempts that wait for a worker."""
    expected: int
    """Workers of the last leader that have yet to come back, and may be busy."""
