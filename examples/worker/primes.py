"""A node that keeps a core busy, and so belongs on a worker."""

import socket
from math import isqrt
from typing import Any

from yukta import Context, node

_REPORTS = 10


@node("COUNT_PRIMES", pure=True)
def count_primes(payload: dict[str, Any], ctx: Context) -> dict[str, Any]:
    """Counts the primes under `payload.below`, by trial division."""
    below, host, primes = payload["below"], socket.gethostname(), 0
    ctx.log(f"counting on {host}")
    for part in range(_REPORTS):
        start, stop = below * part // _REPORTS, below * (part + 1) // _REPORTS
        primes += sum(map(_is_prime, range(start, stop)))
        ctx.log(f"{primes} primes under {stop}")
    return {"primes": primes, "host": host}


def _is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, isqrt(number) + 1))
