"""One attempt of a placed node, as the leader sees it."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Protocol

from yukta.contracts import frames, payloads
from yukta.contracts.blobs import Blob
from yukta.contracts.frames import ProtocolError
from yukta.eventloop.waiters import wake
from yukta.workflow.protocol import ERROR_PORT, NodeError, Output

_UNCLAIMED_LINES = 100


class Outcome(Enum):
    DONE = auto()
    """It has `results` or an `error`."""
    HANDED_BACK = auto()
    LOST = auto()


class Holder(Protocol):
    """The worker that has a piece of work."""

    name: str

    def send(self, header: frames.FromLeader, bodies: Sequence[bytes] = ()) -> None: ...

    def forget(self, work: Work) -> None: ...


class Work:
    """Whoever submitted it reads it, and then releases it. Work from an earlier term has no reader until claimed."""

    def __init__(self, work_id: str, key: str, run_id: str, next_place: int, session_id: str = "") -> None:
        self.id = work_id
        self.key = key
        self.run_id = run_id
        self.session_id = session_id
        self.given_at: float | None = None
        """With `session_id`, known only of work that was given out in this term."""
        self.lack: tuple[str, str] | None = None
        """What it waits for on its worker."""
        self.worker: Holder | None = None
        self.on_assigned: Callable[[], None] | None = None
        self.committed_place = next_place
        self.emitted: deque[tuple[int, Output]] = deque()
        self.outcome: Outcome | None = None
        self.results: Sequence[Output] = ()
        self.error: NodeError | None = None
        self.dropped_lines = 0
        self.unsent = self.cancelled = False
        self.released = False
        self._next_place = next_place
        self._log: Callable[[str, str], None] | None = None
        self._unclaimed_lines: list[frames.Logged] = []
        self._progress: bytes | None = None
        self._on_progress: Callable[[bytes], None] | None = None
        self._unclaimed_blobs: dict[str, Blob] = {}
        self._on_made: Callable[[Blob], None] | None = None
        self._waiters: list[asyncio.Future[None]] = []

    def change(self) -> asyncio.Future[None]:
        """It has found a worker, begun or ceased to wait there, emitted, or ended."""
        self._waiters = [waiter for waiter in self._waiters if not waiter.done()]
        self._waiters.append(asyncio.get_running_loop().create_future())
        return self._waiters[-1]

    def log_to(self, log: Callable[[str, str], None]) -> None:
        self._log = log
        while self._unclaimed_lines:
            self.logged(self._unclaimed_lines.pop(0))

    def made(self, frame: frames.Made) -> None:
        blob: Blob = {"$blob": frame.id, "size": frame.size, "contentType": frame.content_type, "sha256": frame.sha256}
        if self._on_made is not None:
            self._on_made(blob)
        else:
            self._unclaimed_blobs[frame.id] = blob

    def report_to(self, on_progress: Callable[[bytes], None], on_made: Callable[[Blob], None]) -> None:
        self._on_progress, self._on_made = on_progress, on_made
        while self._unclaimed_blobs:
            on_made(self._unclaimed_blobs.popitem()[1])
        if self._progress is not None:
            on_progress(self._progress)

    def progressed(self, frame: frames.Progressed) -> None:
        self._progress = _progress(frame.progress)
        if self._on_progress is not None:
            self._on_progress(self._progress)

    def assign(self, worker: Holder) -> None:
        self.worker = worker
        if self.on_assigned is not None:
            self.on_assigned()
        wake(self._waiters)

    def waits_for(self, lack: tuple[str, str] | None) -> None:
        self.lack = lack
        wake(self._waiters)

    def logged(self, frame: frames.Logged) -> None:
        if self._log is not None:
            with suppress(NodeError):  # A flood, which has already failed its node.
                self._log(frame.line, frame.level)
        elif len(self._unclaimed_lines) < _UNCLAIMED_LINES:
            self._unclaimed_lines.append(frame)

    def add(self, frame: frames.Emitted, bodies: Sequence[bytes]) -> None:
        if frame.place < self._next_place or self.cancelled or self.outcome:
            return  # A worker that reconnects sends again all that is not committed.
        if frame.place > self._next_place or frame.place >= self.committed_place + frames.WINDOW:
            raise ProtocolError(f"output {frame.place} of work {self.id} is out of turn")
        (output,) = _outputs([frame.port], bodies)
        if frame.progress is not None:
            output = output._replace(progress=_progress(frame.progress))
        self._next_place += 1
        self.emitted.append((frame.place, output))
        wake(self._waiters)

    def finish(self, frame: frames.Ended, bodies: Sequence[bytes]) -> None:
        self.results, self.dropped_lines = _outputs(frame.ports, bodies), frame.dropped_lines
        if frame.error is not None:
            self.error = NodeError(
                frame.error,
                retry_after_ms=frame.retry_after_ms,
                metadata=frame.error_metadata,
                overload=frame.overload,
                kind=frame.error_kind,
                permanent=frame.permanent,
            )
        self.end(Outcome.HANDED_BACK if frame.handed_back else Outcome.DONE)

    def end(self, outcome: Outcome) -> None:
        self.outcome = self.outcome or outcome
        wake(self._waiters)


def _progress(text: str) -> bytes:
    try:
        payloads.decode_checked(text.encode())
    except payloads.NotJson as error:
        raise ProtocolError(f"malformed frame: the progress is not JSON: {error}") from None
    return text.encode()


def _outputs(ports: Sequence[str], bodies: Sequence[bytes]) -> list[Output]:
    """Checked, since they go into the journal as they are."""
    if len(bodies) != 2 * len(ports) or ERROR_PORT in ports:
        raise ProtocolError("malformed frame: each output needs a port other than 'error', a payload and metadata")
    outputs = []
    for port, json, metadata_json in zip(ports, bodies[::2], bodies[1::2], strict=True):
        try:
            metadata = None if metadata_json == b"null" else payloads.decode_checked(metadata_json)
            payloads.decode_checked(json)
        except payloads.NotJson as error:
            raise ProtocolError(f"malformed frame: an output is not JSON: {error}") from None
        if not isinstance(metadata, dict | None):
            raise ProtocolError("malformed frame: an output's metadata is not an object")
        outputs.append(Output(json, port, metadata))
    return outputs
