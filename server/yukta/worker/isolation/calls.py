"""The calls of plain functions that a worker has a child process make, and the frames that carry them."""

from collections.abc import Sequence
from dataclasses import asdict
from enum import IntEnum
from typing import Any, NamedTuple

from yukta.contracts import frames, payloads
from yukta.nodes.subprocesses.child import Child
from yukta.workflow.protocol import Attempt, NodeError, Output


class Kind(IntEnum):
    # From the worker.
    SETUP = 1
    """A `Setup`."""
    CALL = 2
    """A `Call`, the node's options, the payload."""
    CONTINUE = 3
    """What was yielded is sent."""
    # From the child.
    BEGUN = 4
    """From here on the function may have had effects."""
    LOGGED = 5
    """The line, the level."""
    YIELDED = 6
    """An output."""
    RETURNED = 7
    """An output, or nothing."""
    FAILED = 8
    """The error, and its other fields."""
    UNFIT = 9
    """Why the child can run nothing."""
    OUT_OF_MEMORY = 10
    PROGRESSED = 11
    """Its `ctx.progress`."""
    MADE = 12
    """A blob's reference."""


class Setup(NamedTuple):
    modules: list[str]
    path: list[str]
    max_message_bytes: int
    max_data_bytes: int | None


class Call(NamedTuple):
    type_name: str
    number: int
    message_id: str
    epoch: int
    metadata: dict[str, object]
    blobs: dict[str, Any]
    access: dict[str, Any]
    trace: Sequence[Any] | None
    start_json: str
    nodes_json: str
    run_json: str
    progress_json: str


class FunctionProcess(Child):
    def __init__(self, setup: Setup, out_of_memory: str) -> None:
        """Starts the process. `out_of_memory` is the error to give for that."""
        # In a session of its own, signals meant for the worker do not reach it.
        super().__init__("yukta.worker.isolation", start_new_session=True)
        self.in_call = False
        """If so after `call`, the process is of no more use."""
        self.began = False
        """Whether the last call may have reached the user's function."""
        self._setup = setup
        self._is_set_up = False
        self._out_of_memory = out_of_memory

    async def call(self, type_name: str, options_json: bytes, json: bytes, attempt: Attempt) -> Sequence[Output]:
        self.in_call, self.began = True, False
        if not self._is_set_up:
            self._is_set_up = True
            await self.send(Kind.SETUP, payloads.encode_stored(self._setup))
        texts = map(
            bytes.decode, (attempt.start_json, attempt.nodes_json, attempt.run_json, attempt.progress_json or b"")
        )
        call = Call(
            type_name,
            attempt.number,
            attempt.message_id,
            attempt.epoch,
            attempt.metadata,
            asdict(attempt.blobs),
            asdict(attempt.access),
            attempt.trace,
            *texts,
        )
        await self.send(Kind.CALL, payloads.encode_stored(call), options_json, json)
        while True:
            kind, parts = await self.receive()
            match kind:
                case Kind.BEGUN:
                    self.began = True
                case Kind.LOGGED:
                    attempt.log(parts[0].decode(errors="replace"), parts[1].decode(errors="replace"))
                case Kind.PROGRESSED:
                    attempt.keep_progress(parts[0])
                case Kind.MADE:
                    attempt.made(payloads.decode(parts[0]))
                case Kind.YIELDED:
                    await attempt.emit(_output_of(*parts))
                    await self.send(Kind.CONTINUE)
                case Kind.RETURNED:
                    self.in_call = False
                    return (_output_of(*parts),) if parts[0] else ()
                case Kind.FAILED:
                    self.in_call = False
                    raise NodeError(parts[0].decode(), **payloads.decode(parts[1] or b"{}"))
                case Kind.UNFIT:
                    raise NodeError(f"the node's process cannot start: {parts[0].decode()}")
                case Kind.OUT_OF_MEMORY:
                    raise NodeError(self._out_of_memory)

    def _check_header(self, kind: int, size_bytes: int) -> None:
        if not Kind.BEGUN <= kind <= Kind.MADE:
            raise NodeError("the node's process wrote to a file descriptor that belongs to the worker")
        if size_bytes > self._setup.max_message_bytes + frames.FRAME_OVERHEAD_BYTES:
            raise NodeError(
                f"the node's output and its metadata are {size_bytes} bytes together; "
                f"yukta.limits.max-message allows {self._setup.max_message_bytes}"
            )


def error_part(error: Exception) -> bytes:
    fields = ("overload", "retry_after_ms", "kind", "permanent") if isinstance(error, NodeError) else ()
    return payloads.encode({name: getattr(error, name) for name in fields})


def parts_of(output: Output) -> tuple[bytes, bytes, bytes]:
    metadata = b"" if output.metadata is None else payloads.encode_stored(output.metadata)
    return output.json, output.port.encode(), metadata + b"\t" + (output.progress or b"")


def _output_of(json: bytes, port: bytes, rest: bytes) -> Output:
    metadata, _, progress = rest.partition(b"\t")
    return Output(json, port.decode(), payloads.decode(metadata) if metadata else None, progress or None)
