"""Starting runs, one at a time or many in a request."""

import os
import random
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from yukta.client import answers
from yukta.client.calls import Calls
from yukta.client.errors import ClientError
from yukta.client.servers import encoded, header_value
from yukta.client.steps import Sleep, Steps, operation

_BATCH_STARTS = 1000
_BATCH_BYTES = 2**19
"""Half of what a server takes by default."""
_REFUSED = (429, 503)


class StartCalls(Calls):
    @operation
    def start(
        self,
        session_id: str,
        workflow_id: str,
        payload: object = ...,
        *,
        idempotency_key: str | None = None,
        priority: int | None = None,
        concurrency_key: str | None = None,
        start_at: datetime | str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Steps[answers.Accepted]:
        """Start one run, however many attempts it takes. A payload that is left out is an empty object."""
        time = start_at.isoformat() if isinstance(start_at, datetime) else start_at
        labels = dict(labels) if labels else None
        options = {"priority": priority, "concurrencyKey": concurrency_key, "startAt": time, "labels": labels}
        body = {
            "sessionId": session_id,
            "workflowId": workflow_id,
            "payload": {} if payload is ... else payload,
            "options": {name: value for name, value in options.items() if value is not None},
        }
        return self._data("POST", "/api/workflow/start", body=body, headers=self._once(idempotency_key))

    @operation
    def start_batch(self, starts: Iterable[Mapping[str, Any]]) -> Steps[list[answers.StartOutcome]]:
        """Start any number of runs, and give each one's outcome, in order. A start that fails raises nothing.

        Each is a start's body, such as `{"sessionId": "shop", "workflowId": "greet"}`, and may have an
        `idempotencyKey`. Those that are refused are sent again as often as `retries` says.
        """
        bodies = [dict(start) for start in starts]
        for body in bodies:
            if self._servers.may_repeat and body.get("idempotencyKey") is None:
                body["idempotencyKey"] = os.urandom(16).hex()
        outcomes: list[answers.StartOutcome] = []
        for batch in list(_batches(bodies)):
            try:
                outcomes += yield from self._start_each(batch)
            except ClientError as error:
                if not outcomes:
                    raise
                # The caller must still learn of the runs that have been started.
                outcomes += [_not_started(error)] * (len(bodies) - len(outcomes))
                break
        return outcomes

    def _start_each(self, batch: list[dict[str, Any]]) -> Steps[list[answers.StartOutcome]]:
        route = "/api/workflow/start-batch"
        outcomes: list[answers.StartOutcome] = yield from self._data("POST", route, body={"starts": batch})
        for _ in range(self._servers.retries):
            if not (refused := [place for place, outcome in enumerate(outcomes) if outcome["status"] in _REFUSED]):
                break
            yield Sleep(max(outcomes[place].get("retryAfter", 1) for place in refused) + random.uniform(0, 0.25))
            try:
                again = yield from self._data("POST", route, body={"starts": [batch[place] for place in refused]})
            except ClientError as error:
                again = [_not_started(error)] * len(refused)
            for place, outcome in zip(refused, again, strict=True):
                outcomes[place] = outcome
        return outcomes

    def _once(self, idempotency_key: str | None) -> dict[str, str]:
        """The headers with which all attempts of a call take effect once."""
        if idempotency_key is not None:
            return {"Idempotency-Key": header_value("an idempotency key", idempotency_key)}
        return {"Idempotency-Key": os.urandom(16).hex()} if self._servers.may_repeat else {}


def _batches(bodies: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    size_bytes = 0
    for body in bodies:
        size_bytes += (own_bytes := len(encoded(body) or b""))
        if batch and (len(batch) == _BATCH_STARTS or size_bytes > _BATCH_BYTES):
            yield batch
            batch, size_bytes = [], own_bytes
        batch.append(body)
    if batch:
        yield batch


def _not_started(error: ClientError) -> answers.StartOutcome:
    """With no answer at all, the outcome is unknown, as after a gateway's timeout."""
    outcome: answers.StartOutcome = {"status": error.status or 504, "message": str(error)}
    if error.reason is not None:
        outcome["reason"] = error.reason
    return outcome
