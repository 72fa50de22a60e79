"""Bounds the bodies of requests that wait for their turn, so that no key can take all the room."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

from yukta.api.call import Call
from yukta.sharing.resource import Resource

_ASSURED_BYTES = 2**16
"""A key may have this much waiting, even when one body of another has overrun the capacity."""


class Backlog:
    def __init__(self, what: str, capacity_bytes: int) -> None:
        self._bytes = Resource(what, capacity_bytes, assured=_ASSURED_BYTES)

    @contextmanager
    def holding(self, call: Call) -> Iterator[None]:
        """A body must fit in its key's share, except that a key's only body fits while anything is free."""
        owner, size_bytes, held = call.owner, len(call.body), self._bytes
        is_only = owner not in held.used and held.total < held.capacity
        if not is_only and size_bytes > held.room(owner):
            own = f"{held.used.get(owner, 0)} of them from the key {call.caller.name!r}"
            message = f"{held.name} of {held.total} bytes wait to be checked, {own}; try again"
            raise HTTPException(503, message, {"Retry-After": "5"})
        held.add(owner, size_bytes)
        try:
            yield
        finally:
            held.add(owner, -size_bytes)
