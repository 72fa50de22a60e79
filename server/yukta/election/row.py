"""The lease as a row in PostgreSQL."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from yukta.election.lease import Holder, LeaseRecord, LeaseUnavailable
from yukta.store.interface import LeaseRow, SharedStore, StoreUnavailable

T = TypeVar("T")


class RowLease:
    def __init__(self, store: SharedStore, deadline_s: float) -> None:
        self._store = store
        self._deadline_s = deadline_s

    async def read(self) -> LeaseRecord:
        row = await self._call(self._store.read_lease())
        holder = Holder(row.holder, row.advertise_url, row.duration_ms / 1000) if row.holder else None
        return LeaseRecord(str(row.version), holder)

    async def swap(self, seen: LeaseRecord, holder: Holder | None) -> LeaseRecord | None:
        named = holder or Holder("", "", 0)
        row = LeaseRow(int(seen.version), named.identity, named.advertise_url, round(named.duration_s * 1000))
        version = await self._call(self._store.swap_lease(row))
        return None if version is None else LeaseRecord(str(version), holder)

    async def _call(self, call: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._deadline_s):
                return await call
        except (StoreUnavailable, TimeoutError) as error:
            raise LeaseUnavailable(str(error) or "PostgreSQL did not answer in time") from None
