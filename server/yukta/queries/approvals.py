"""The messages that wait for a signal, read from the store's index of them."""

from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing

import orjson

from yukta.queries.views import View, approval_view
from yukta.run.mailbox import Approval
from yukta.runtime.mailboxes import APPROVALS
from yukta.store.interface import Store

_RUNS_AT_ONCE = 25
_LAST = "\U0010ffff"


async def list_approvals(
    store: Store, session_ids: Collection[str] | None, after: str, limit: int, now_ms: int
) -> tuple[list[View], str | None]:
    """By session, and in each the newest run first. `after` is empty, or what the page before has returned."""
    views: list[View] = []
    last_key, _, last_id = after.rpartition("/")
    async with aclosing(_documents(store, session_ids, f"{last_key} " if after else _LAST * 2)) as documents:
        async for key, body in documents:
            (session_id, run_id), (workflow_id, stored) = key.split("/"), orjson.loads(body)
            approvals = [Approval(*each) for each in stored]
            seen = [each.id for each in approvals] if key == last_key else []
            for approval in approvals[seen.index(last_id) + 1 if last_id in seen else 0 :]:
                if approval.until_ms > now_ms:
                    if len(views) == limit:
                        return views, after
                    after = f"{key}/{approval.id}"
                    views.append(approval_view(run_id, session_id, workflow_id, approval))
    return views, None


async def _documents(
    store: Store, session_ids: Collection[str] | None, before: str
) -> AsyncGenerator[tuple[str, bytes], None]:
    for prefix in [""] if session_ids is None else sorted((f"{name}/" for name in session_ids), reverse=True):
        before = min(before, prefix + _LAST * 2)
        while before > prefix and (page := await store.documents(APPROVALS, _RUNS_AT_ONCE, before)):
            for key, body in page:
                if key.startswith(prefix):
                    yield key, body
            before = page[-1][0] if page[-1][0].startswith(prefix) else prefix
