"""Spares a start the read for its Idempotency-Key when no stored run can have that key, which is nearly always."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import NoReturn

from yukta.store.interface import Store
from yukta.store.retry import retry_until_available

_BITS = 26
"""A filter takes 8 MiB. It mistakes 0.1% of new keys for known ones at a million keys, and 7% at ten million."""
_MASK = 2**_BITS // 8 - 1
_RENEW_AFTER = 4_000_000
_PAGE = 2000


class _Filter:
    """A Bloom filter with two bits for a key. Python salts its hash, so no caller can choose keys that collide."""

    def __init__(self) -> None:
        self.added = 0
        self._bytes = bytearray(2**_BITS // 8)

    def add(self, key: str) -> bool:
        """True if it is certainly new."""
        number, bits = hash(key), self._bytes
        one, other = number >> 3 & _MASK, number >> _BITS + 3 & _MASK
        one_bit, other_bit = 1 << (number & 7), 1 << (number >> _BITS & 7)
        is_new = not (bits[one] & one_bit and bits[other] & other_bit)
        bits[one] |= one_bit
        bits[other] |= other_bit
        self.added += 1
        return is_new


class SeenKeys:
    """Every key of a term's new runs must pass through `is_new`."""

    def __init__(self, store: Store, uncommitted: Callable[[], Iterable[str]]) -> None:
        self._store = store
        self._uncommitted = uncommitted
        self._whole: _Filter | None = None
        self._filling: _Filter | None = None
        self._renew_at = 0
        self._wanted = asyncio.Event()

    def is_new(self, key: str) -> bool:
        """False means that only the store can tell."""
        if self._filling is not None:
            self._filling.add(key)
        elif self._whole is None or self._whole.added > self._renew_at:
            self._wanted.set()
        return self._whole is not None and self._whole.add(key)

    async def run(self) -> NoReturn:
        """Fills a filter at the term's first keyed start, and again now and then to forget the deleted runs."""
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            self._filling = filling = _Filter()
            keys, after = list(self._uncommitted()), ""
            while True:
                for key in keys:
                    filling.add(key)
                if not (keys := await retry_until_available(partial(self._store.idempotency_keys, after, _PAGE))):
                    break
                after = keys[-1]
            self._whole, self._filling, self._renew_at = filling, None, 2 * filling.added + _RENEW_AFTER
