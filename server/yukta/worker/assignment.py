"""One attempt on a worker. It keeps what it has made until the leader has committed that."""

import asyncio
import logging
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from yukta.contracts import frames, payloads
from yukta.contracts.base import MAX_ID_LENGTH
from yukta.contracts.blobs import THE_SERVER, Blob, BlobAccess
from yukta.contracts.grants import Access
from yukta.contracts.times import now_ms
from yukta.contracts.traces import Trace
from yukta.eventloop.latest import Latest
from yukta.tracing import Tracer, span_id
from yukta.workflow import limits
from yukta.workflow.protocol import ChildOutcome, NodeError, Output, Processor

log = logging.getLogger(__name__)


class Assignment:
    """The worker's side of `yukta.workflow.protocol.Attempt`."""

    def __init__(
        self, order: frames.Order, bodies: Sequence[bytes], send: Callable[[bytes], bool], max_message_bytes: int
    ) -> None:
        """`send` is False while there is no leader."""
        self.order = order
        self.number, self.message_id, self.epoch = order.attempt, order.message_id, order.epoch
        self.throttled = order.throttled
        self._options_json, self._json, self._metadata_json, self.start_json = bodies
        self.run_json, self.nodes_json = order.run_json.encode(), order.nodes_json.encode()
        self.progress_json = order.progress.encode() if order.progress else None
        self._progress = Latest(self._send_progress)
        self._progress_frame: bytes | None = None
        self.server: tuple[str, str | None] = "", None
        """Its URL, and the file of authorities for it."""
        self.access = Access()
        self.trace = order.trace and Trace(*order.trace)
        self.tracer: Tracer | None = None
        self._made: list[bytes] = []
        self.lack: tuple[str, str] | None = None
        self.on_waiting: Callable[[Assignment], None] = lambda assignment: None
        self._handed_back = False
        self._send = send
        self._max_message_bytes = max_message_bytes
        self._cancelled = False
        self._emitted = order.first
        self._committed_place = order.skip
        self._uncommitted: deque[bytes] = deque()
        self._room: asyncio.Future[None] | None = None
        self._unsent_lines: list[bytes] = []
        self._log_lines = self._log_chars = self._dropped_lines = 0
        self._end: bytes | None = None

    @property
    def running(self) -> bool:
        return not self._task.done() and not self._cancelled

    def start(self, processor_for: Callable[[str, bytes], Processor]) -> None:
        self._began_ms = now_ms()
        if self.tracer is not None and self.trace is not None:
            self.trace = self.trace.below(span_id())

        async def process() -> Sequence[Output]:
            return await processor_for(self.order.type, self._options_json).process(self._json, self)

        self._task = asyncio.get_running_loop().create_task(process())
        self._task.add_done_callback(self._report)

    def cancel(self, hand_back: bool = False) -> None:
        if self.running:
            self._cancelled, self._handed_back = True, hand_back
            self._task.cancel()

    def abandon(self) -> None:
        """Stop, and say nothing more."""
        self._send = lambda _: True
        self.on_waiting = lambda assignment: None
        self.cancel()

    def held(self) -> frames.Held:
        return frames.Held(self.order.work, self.order.key, self.order.run, self._committed_place)

    def send_again(self) -> None:
        for frame in (
            *self._unsent_lines,
            *self._made,
            *self._uncommitted,
            *filter(None, [self._progress_frame, self._end]),
        ):
            self._send(frame)
        self._unsent_lines.clear()

    def committed(self, place: int) -> None:
        while self._uncommitted and self._committed_place < place:
            self._uncommitted.popleft()
            self._committed_place += 1
        if self._room is not None and not self._room.done():
            self._room.set_result(None)

    @property
    def metadata(self) -> dict[str, Any]:
        metadata: dict[str, Any] = payloads.decode(self._metadata_json)
        return metadata

    @cached_property
    def session_id(self) -> str:
        return str(self.metadata["sessionId"])

    @contextmanager
    def waiting(self, lack: tuple[str, str]) -> Iterator[None]:
        self.lack = lack[0], lack[1]
        self.on_waiting(self)
        try:
            yield
        finally:
            self.lack = None
            self.on_waiting(self)

    async def hold(self, size_bytes: int, on_wait: Callable[[], object] | None = None) -> None:
        """A worker's memory is bounded by its capacity."""

    def log(self, line: str, level: str = "INFO") -> None:
        if self._end is None and self._log_lines < limits.MAX_LOG_LINES and self._log_chars <= limits.MAX_LOG_CHARS:
            line = limits.printable(line, limits.MAX_LINE_CHARS)
            self._log_lines += 1
            self._log_chars += len(line)
            frame = frames.encode(frames.Logged(self.order.work, line, limits.printable(level, 16)))
            if not self._send(frame):
                self._unsent_lines.append(frame)
            return
        self._dropped_lines += 1
        if self._dropped_lines >= limits.FLOOD_LINES:
            raise NodeError(limits.FLOODED)

    @property
    def blobs(self) -> BlobAccess:
        access = self.order.blobs or BlobAccess("", refusal="the server is of a release that has no blobs")
        return replace(access, url=self.server[0], ca_file=self.server[1]) if access.url == THE_SERVER else access

    def made(self, blob: Blob) -> None:
        if self._end is None:
            made = frames.Made(self.order.work, blob["$blob"], blob["size"], blob["contentType"], blob["sha256"])
            self._made.append(frames.encode(made))
            self._send(self._made[-1])

    def keep_progress(self, json: bytes) -> None:
        if self.order.progress is not None and self._end is None:
            self._progress.put(json)

    def _send_progress(self, json: bytes) -> None:
        self._progress_frame = frames.encode(frames.Progressed(self.order.work, json.decode()))
        self._send(self._progress_frame)

    async def emit(self, output: Output) -> None:
        if self._cancelled or self._end is not None:
            raise asyncio.CancelledError  # It ignored its cancellation.
        place, self._emitted = self._emitted, self._emitted + 1
        if place < self.order.skip:
            await asyncio.sleep(0)
            return
        progress = None if output.progress is None else output.progress.decode()
        frame = frames.encode(frames.Emitted(self.order.work, place, output.port, progress), self._bodies([output]))
        self._uncommitted.append(frame)
        self._send(frame)
        while len(self._uncommitted) >= frames.WINDOW:
            self._room = asyncio.get_running_loop().create_future()
            await self._room

    async def run_child(self, workflow_id: str, payload: bytes) -> ChildOutcome:
        raise NodeError("a worker cannot start a sub-workflow")

    def _bodies(self, outputs: Sequence[Output]) -> list[bytes]:
        bodies: list[bytes] = []
        for output in outputs:
            limits.check_size(output, self._max_message_bytes)
            bodies += (output.json, payloads.encode_stored(output.metadata) if output.metadata else b"null")
        if (size_bytes := sum(map(len, bodies))) > self._max_message_bytes + frames.FRAME_OVERHEAD_BYTES // 2:
            raise NodeError(
                f"the node's outputs and their metadata are {size_bytes} bytes together; "
                f"from a worker, yukta.limits.max-message allows {self._max_message_bytes}"
            )
        return bodies

    def _report(self, task: asyncio.Task[Sequence[Output]]) -> None:
        self._progress.flush()
        ended, bodies = frames.Ended(self.order.work, dropped_lines=self._dropped_lines), []
        try:
            outputs = task.result()
            bodies = self._bodies(outputs)
            ended.ports = [output.port for output in outputs]
        except asyncio.CancelledError:
            ended.error = "the node was cancelled" if self._cancelled else "the node cancelled its own task"
        except NodeError as error:
            ended.error = limits.printable(str(error), limits.MAX_ERROR_CHARS)
            ended.retry_after_ms, ended.error_metadata, ended.overload = (
                error.retry_after_ms,
                error.metadata,
                error.overload,
            )
            ended.error_kind, ended.permanent = error.kind[:MAX_ID_LENGTH], error.permanent
        except Exception as error:
            log.exception("A %s node raised an unexpected error", self.order.type)
            ended.error = limits.printable(f"{type(error).__name__}: {error}", limits.MAX_ERROR_CHARS)
        ended.handed_back = self._handed_back
        if self.tracer is not None and self.trace is not None and self.order.trace is not None:
            at, times_ms, kind = Trace(*self.order.trace), (self._began_ms, now_ms()), ended.error and ended.error_kind
            self.tracer.span(at, self.trace.parent, self.order.type, times_ms, {"worker": socket.gethostname()}, kind)
        self._end = frames.encode(ended, bodies)
        self._send(self._end)
