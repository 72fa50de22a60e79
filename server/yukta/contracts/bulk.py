"""What stopping or restarting many runs gives."""

from yukta.contracts.wire import Answer


class RefusedRun(Answer):
    execution_id: str
    reason: str
    """As for a start, or `conflict` or `not_found`."""
    message: str


class BulkOutcome(Answer):
    matched: int
    """The runs of this page that there was something to do for."""
    skipped: int
    """Those that had been restarted already, or had ended or were stopping."""
    accepted: int
    """0 in a dry run."""
    refused: list[RefusedRun]
    cursor: str
    """Where this page began. Pass that of the first dry run to act on the runs that were counted, and no later ones."""
    next_cursor: str | None
    """The cursor of the next page. Null after the last."""
