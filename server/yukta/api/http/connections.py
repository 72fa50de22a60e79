"""Bounds a port's connections: how many there are, how long a client may stall, and how much they hold together.

All are looked over now and then, so that a good request needs no timer.
"""

import resource
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

MAX_CONNECTIONS = 10_000
MAX_HELD_BYTES = 128 * 2**20
HEAD_TIMEOUT_S = 30
STALLED_READER_S = 60

_FILES_PER_CONNECTION = 3
"""A third for each of the two ports. The rest is for the database, the lease, nodes and programs."""
_LIGHT_BYTES = 8 * 1024
_EVICTION_CANDIDATES = 100


class Connection(Protocol):
    @property
    def requests(self) -> int:
        """How many have begun."""

    @property
    def idle(self) -> bool:
        """No request is under way, and no answer is left to send."""

    @property
    def owes_head(self) -> bool:
        """It is new, in its handshake, part of the way through a head, or sending a body that was refused."""

    @property
    def unsent_bytes(self) -> int: ...

    @property
    def held_bytes(self) -> int:
        """What is kept for the client's sake: requests that are not being served, and answers that it has not read."""

    def drop(self, status: int, message: str) -> None:
        """Closes it at once, with this answer if the client can still be given one."""


@dataclass(slots=True)
class _Sighting:
    since: float
    state: tuple[int, bool, int] = (0, True, 0)


def connection_limit() -> int:
    """Raises the limit on open files first: many systems start a process with 1024."""
    wanted = MAX_CONNECTIONS * _FILES_PER_CONNECTION
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0] // _FILES_PER_CONNECTION
    return MAX_CONNECTIONS


class Connections:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._open: dict[Connection, _Sighting] = {}
        self._received_bytes = 0

    def add(self, connection: Connection) -> None:
        """When the port is full an idle connection makes way, so that silent clients cannot lock others out."""
        if len(self._open) >= self._limit:
            dropped = self._oldest_idle() or connection
            self._drop(dropped, 503, f"the server has {self._limit} connections, which is its limit; try again")
            if dropped is connection:
                return
        self._open[connection] = _Sighting(time.monotonic())

    def discard(self, connection: Connection) -> None:
        self._open.pop(connection, None)

    def received(self, size_bytes: int) -> None:
        """A fast network could fill the memory between two regular sweeps."""
        self._received_bytes += size_bytes
        if self._received_bytes > MAX_HELD_BYTES // 4:
            self.sweep()

    def sweep(self) -> None:
        self._received_bytes, now = 0, time.monotonic()
        for connection, sighting in list(self._open.items()):
            _, owes_head, unsent_bytes = state = connection.requests, connection.owes_head, connection.unsent_bytes
            if state != sighting.state:
                sighting.state, sighting.since = state, now
            elif unsent_bytes:
                if now - sighting.since > STALLED_READER_S:
                    self._drop(connection, 408, f"the client read nothing for {STALLED_READER_S}s")
            elif owes_head and now - sighting.since > HEAD_TIMEOUT_S:
                self._drop(connection, 408, f"the request line and headers took longer than {HEAD_TIMEOUT_S}s")
        self._shed_memory()

    def _shed_memory(self) -> None:
        heavy = {connection: held for connection in self._open if (held := connection.held_bytes) > _LIGHT_BYTES}
        # The largest is not counted, so that one body or answer always fits, whatever size the settings allow.
        excess_bytes = sum(heavy.values()) - max(heavy.values(), default=0) - MAX_HELD_BYTES
        for connection in sorted(heavy, key=lambda connection: self._open[connection].since):
            if excess_bytes <= 0:
                return
            excess_bytes -= heavy[connection]
            self._drop(connection, 503, f"slow clients hold {MAX_HELD_BYTES} bytes, which is the limit; try again")

    def _oldest_idle(self) -> Connection | None:
        for connection in list(islice(self._open, _EVICTION_CANDIDATES)):
            if connection.idle:
                return connection
            self._open[connection] = self._open.pop(connection)  # The next search begins after it.
        return None

    def _drop(self, connection: Connection, status: int, message: str) -> None:
        self.discard(connection)
        connection.drop(status, message)
