"""Looks host names up for HTTP nodes, on threads that sessions share.

The event loop's own few threads also find the database and Kubernetes, so slow names must stay off them. The client
library's cache is not used either: it would make one session wait for a lookup that stands in another's line.
"""

import socket
import time
from collections import deque
from typing import NamedTuple

from aiohttp.abc import AbstractResolver, ResolveResult

from yukta.nodes.places import CLAIMANT
from yukta.nodes.threads import ThreadPool

KEPT_S = 10
MAX_KEPT = 1000

_Question = tuple[str, int, socket.AddressFamily]


class _Answer(NamedTuple):
    addresses: deque[ResolveResult]
    good_until: float


class Lookups(AbstractResolver):
    def __init__(self, threads: ThreadPool) -> None:
        self._threads = threads
        self._answers: dict[_Question, _Answer] = {}

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        question = host, port, family

        def look_up() -> _Answer:
            # Another may have got the answer while this one waited for its thread.
            return self._kept(question) or _Answer(deque(system_addresses(*question)), time.monotonic() + KEPT_S)

        if (answer := self._kept(question)) is None:
            answer = self._answers[question] = await self._threads.run("DNS", CLAIMANT.get(), look_up)
            if len(self._answers) > MAX_KEPT:
                del self._answers[next(iter(self._answers))]
        addresses = list(answer.addresses)
        answer.addresses.rotate(-1)  # Connections are spread over a name's addresses.
        return addresses

    async def close(self) -> None:
        self._answers.clear()

    def _kept(self, question: _Question) -> _Answer | None:
        answer = self._answers.get(question)
        return answer if answer is not None and time.monotonic() < answer.good_until else None


def system_addresses(host: str, port: int, family: socket.AddressFamily) -> list[ResolveResult]:
    """Blocks."""
    results, flags = [], socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
    for kind, _, proto, _, address in socket.getaddrinfo(
        host, port, family, socket.SOCK_STREAM, flags=socket.AI_ADDRCONFIG
    ):
        text = f"{address[0]}%{address[3]}" if len(address) == 4 and address[3] else str(address[0])
        results.append(ResolveResult(hostname=host, host=text, port=port, family=kind, proto=proto, flags=flags))
    return results
