"""Slows the guessing of keys, by client address.

An address that has guessed too often must be refused right keys too, or the answers would still tell right from wrong.
Two rules keep that from hurting those who share the address: a wrong key counts once however often it comes, and a key
that has already worked from an address keeps working there.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from ipaddress import IPv6Address, IPv6Network
from typing import TypeVar

from yukta.contracts.errors import YuktaError

MAX_WRONG_KEYS = 10
WINDOW_S = 60
MAX_ADDRESSES = 4096
"""Of those with wrong keys, and of those that each right key has come from. The oldest is forgotten first."""

_Value = TypeVar("_Value")


class TooManyWrongKeys(YuktaError):
    def __init__(self, retry_after_s: int) -> None:
        super().__init__(
            f"{MAX_WRONG_KEYS} different wrong keys came from this address within {WINDOW_S} s; "
            "for now it may use only keys that have worked from it before"
        )
        self.retry_after_s = retry_after_s


class WrongKeys:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._proven: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """By the key's name, so that a rotation keeps them."""
        self._wrong: dict[str, dict[bytes, float]] = {}
        """By network: the digest of each wrong key, and when it stops counting."""

    def allow(self, address: str, digest: bytes, name: str | None) -> None:
        """`name` is None for a wrong key. Raises TooManyWrongKeys if the client may not learn which it is."""
        if name is not None and address in self._proven[name]:
            return
        network, now_s = _network(address), self._clock()
        wrong = {tried: until_s for tried, until_s in self._wrong.get(network, {}).items() if until_s > now_s}
        if len(wrong) >= MAX_WRONG_KEYS and digest not in wrong:
            raise TooManyWrongKeys(math.ceil(min(wrong.values()) - now_s))
        if name is None:
            wrong.setdefault(digest, now_s + WINDOW_S)
            _remember(self._wrong, network, wrong)
        else:
            _remember(self._proven[name], address, None)


def _network(address: str) -> str:
    """One IPv6 machine can use every address of its /64."""
    if ":" not in address:
        return address
    parsed = IPv6Address(address)
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))


def _remember(table: dict[str, _Value], address: str, value: _Value) -> None:
    table.pop(address, None)
    table[address] = value
    if len(table) > MAX_ADDRESSES:
        del table[next(iter(table))]
