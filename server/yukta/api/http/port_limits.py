"""Bounds a port's connections: how many there are, how long a client may stall, and how much they hold together.

A periodic sweep checks them all, so that a good request needs no timer.
"""

import resource
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from yukta.api.http.connection import Connection

MAX_CONNECTIONS = 10_000
MAX_HELD_BYTES = 128 * 2**20
HEAD_TIMEOUT_S = 30
STALLED_READER_S = 60

_FILES_PER_CONNECTION = 3
"""The API port may use a third of the open files, and the other ports another. The rest is for the store and nodes."""
_LIGHT_BYTES = 8 * 1024
_EVICTION_CANDIDATES = 100


@dataclass(slots=True)
class _Progress:
    unchanged_since: float
    state: tuple[int, bool, int] = (0, True, 0)


def _connection_limit() -> int:
    """Raises the limit on open files first: many systems start a process with 1024."""
    wanted = MAX_CONNECTIONS * _FILES_PER_CONNECTION
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0] // _FILES_PER_CONNECTION
    return MAX_CONNECTIONS


class PortLimits:
    def __init__(self, share: float = 1) -> None:
        """`share` is its part of the connections that one port may have."""
        self._limit = int(_connection_limit() * share)
        self._open: dict[Connection, _Progress] = {}
        self._received_bytes = 0

    def add(self, connection: Connection) -> None:
        """When the port is full an idle connection makes way, so that silent clients cannot lock others out."""
        if len(self._open) >= self._limit:
            dropped = self._oldest_idle() or connection
            self._drop(dropped, 503, f"the server has {self._limit} connections, which is its limit; try again")
            if dropped is connection:
                return
        self._open[connection] = _Progress(time.monotonic())

    def discard(self, connection: Connection) -> None:
        self._open.pop(connection, None)

    def received(self, size_bytes: int) -> None:
        """A fast network could fill the memory between two regular sweeps."""
        self._received_bytes += size_bytes
        if self._received_bytes > MAX_HELD_BYTES // 4:
            self.sweep()

    def sweep(self) -> None:
        self._received_bytes, now = 0, time.monotonic()
        for connection, progress in list(self._open.items()):
            owes_head, unsent_bytes = connection.owes_head(), connection.unsent_bytes()
            state = connection.requests_begun, owes_head, unsent_bytes
            if state != progress.state:
                progress.state, progress.unchanged_since = state, now
            elif unsent_bytes:
                if now - progress.unchanged_since > STALLED_READER_S:
                    self._drop(connection, 408, f"the client read nothing for {STALLED_READER_S}s")
            elif owes_head and now - progress.unchanged_since > HEAD_TIMEOUT_S:
                self._drop(connection, 408, f"the request line and headers took longer than {HEAD_TIMEOUT_S}s")
        self._shed_memory()

    def _shed_memory(self) -> None:
        held = {connection: connection.unserved_bytes() + connection.unsent_bytes() for connection in self._open}
        heavy = {connection: size_bytes for connection, size_bytes in held.items() if size_bytes > _LIGHT_BYTES}
        # The largest is not counted, so that one body or answer always fits, whatever size the settings allow.
        excess_bytes = sum(heavy.values()) - max(heavy.values(), default=0) - MAX_HELD_BYTES
        for connection in sorted(heavy, key=lambda connection: self._open[connection].unchanged_since):
            if excess_bytes <= 0:
                return
            excess_bytes -= heavy[connection]
            self._drop(connection, 503, f"slow clients hold {MAX_HELD_BYTES} bytes, which is the limit; try again")

    def _oldest_idle(self) -> Connection | None:
        for connection in list(islice(self._open, _EVICTION_CANDIDATES)):
            if connection.is_answered() and not connection.unsent_bytes():
                return connection
            self._open[connection] = self._open.pop(connection)  # The next search begins after it.
        return None

    def _drop(self, connection: Connection, status: int, message: str) -> None:
        self.discard(connection)
        connection.drop(status, message)
