"""The query that chooses runs, to list them or to act on them."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from yukta.api.call import Call
from yukta.api.routes.paging import PageQuery
from yukta.contracts.base import Id
from yukta.contracts.statuses import Status
from yukta.contracts.wire import MAX_LABELS, Key, check_label
from yukta.store.interface import RunFilter

ANY_CASE = BeforeValidator(str.upper)
_EPOCH = datetime.fromtimestamp(0, UTC)


def _label(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise ValueError("write a label as NAME=VALUE")
    return check_label(name, value)


def _check_label(text: str) -> str:
    _label(text)
    return text


class SearchQuery(PageQuery):
    session_id: Id | None = None
    workflow_id: Id | None = None
    status: tuple[Annotated[Status, ANY_CASE], ...] = ()
    since: datetime | None = None
    """Submitted at or after. A time with no zone is UTC."""
    until: datetime | None = None
    """Submitted before."""
    label: tuple[Annotated[str, AfterValidator(_check_label)], ...] = Field(default=(), max_length=MAX_LABELS)
    """NAME=VALUE. Given several, a run must have them all."""
    concurrency_key: Key | None = None
    idempotency_key: Key | None = None
    """The Idempotency-Key of the start that made the run."""
    parent_execution_id: Id | None = None
    """Only the children of this run."""
    child: bool | None = None
    """Only runs that a SUB_WORKFLOW node started, or only the others."""
    parked: bool | None = None
    """Only runs that are parked, or only the others."""

    def filter_for(self, call: Call) -> RunFilter:
        """Within the sessions that the caller sees."""
        session_ids = call.visible
        if self.session_id is not None:
            session_ids = frozenset({self.session_id} if call.caller.sees(self.session_id) else ())
        return RunFilter(
            session_ids=session_ids,
            workflow_id=self.workflow_id,
            statuses=frozenset(self.status) or None,
            since_ms=_epoch_ms(self.since),
            until_ms=_epoch_ms(self.until),
            parent_id=self.parent_execution_id,
            is_child=self.child,
            parked=self.parked,
            before_id=self.cursor,
            labels=tuple(map(_label, self.label)),
            concurrency_key=self.concurrency_key,
            idempotency_key=self.idempotency_key,
        )


def _epoch_ms(moment: datetime | None) -> int | None:
    if moment is None:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
