"""One server for each SQLite folder."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from yukta.election.lease import CannotElect, Holder, LeaseRecord


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """The kernel gives the lock up when the process ends, however it ends."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context((folder / "yukta.lock").open("a+"))
            file.seek(0)
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CannotElect(
                    f"the data directory {folder} is in use by another server ({file.read(300) or 'starting'}): "
                    "stop it, choose another --data-dir, or use PostgreSQL to run several"
                ) from None
        except OSError as error:
            raise CannotElect(f"the data directory {folder} cannot be locked: {error.strerror}") from None
        with suppress(OSError):  # The name only improves a message. A full disk is the store's to report.
            os.ftruncate(file.fileno(), 0)
            os.write(file.fileno(), f"process {os.getpid()} on {socket.gethostname()}".encode())
        # Explicitly, since a forked child would keep the lock alive.
        stack.callback(fcntl.flock, file, fcntl.LOCK_UN)
        yield


class UncontestedLease:
    """For a server that holds the folder's lock, and so has no rival."""

    def __init__(self) -> None:
        self._record = LeaseRecord("0", None)

    async def read(self) -> LeaseRecord:
        return self._record

    async def swap(self, seen: LeaseRecord, holder: Holder | None) -> LeaseRecord | None:
        if seen != self._record:
            return None
        self._record = LeaseRecord(str(int(seen.version) + 1), holder)
        return self._record
