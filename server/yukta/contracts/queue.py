"""The queue and the use of slots as the REST API shows them."""

from datetime import datetime

from yukta.contracts.wire import Answer, Waiting


class QueuedRun(Answer):
    execution_id: str
    session_id: str
    workflow_id: str
    priority: int
    """As given, without what it has gained by aging."""
    concurrency_key: str | None
    submit_time: datetime
    waiting: Waiting


class Usage(Answer):
    session_id: str
    workflow_id: str | None
    """Null for the session as a whole."""
    running: int
    queued: int
    parked: int = 0
    cap: int
    """0 is no limit, unless it is held."""
    held: bool
