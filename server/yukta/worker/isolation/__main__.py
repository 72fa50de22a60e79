"""The child process: runs one call at a time on its main thread, for as long as its worker wants."""

import errno
import faulthandler
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, NoReturn

from yukta.contracts import payloads
from yukta.contracts.blobs import Blob, BlobAccess
from yukta.contracts.errors import BadInput
from yukta.contracts.grants import Access
from yukta.contracts.traces import Trace
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python import functions
from yukta.nodes.registry import load_registry
from yukta.nodes.subprocesses import memory
from yukta.nodes.subprocesses.channel import Parent
from yukta.worker.isolation.calls import Call, Kind, Setup, error_part, parts_of
from yukta.workflow import limits
from yukta.workflow.protocol import ChildOutcome, NodeError, Output, Processor

_CACHED_PROCESSORS = 256
_CUT_LINE_CHARS = limits.MAX_LINE_CHARS - 64
"""Leaves room to say how much was cut, so that the worker does not cut the line again."""


class _Attempt:
    """The child's side of `yukta.workflow.protocol.Attempt`, as far as a function's `ctx` uses it."""

    def __init__(self, call: Call, worker: Parent) -> None:
        self.number, self.message_id, self.epoch = call.number, call.message_id, call.epoch
        self.metadata: dict[str, Any] = call.metadata
        self.start_json, self.nodes_json = call.start_json.encode(), call.nodes_json.encode()
        self.run_json, self.progress_json = call.run_json.encode(), call.progress_json.encode() or None
        self.throttled, self.blobs = False, BlobAccess(**call.blobs)
        self.access = Access(**_with_tuples(call.access))
        self.trace = Trace(*call.trace) if call.trace else None
        self._worker = worker
        self._ended = False
        self._sending = threading.RLock()

    def log(self, line: str, level: str = "INFO") -> None:
        if len(line) > limits.MAX_LINE_CHARS:
            line = limits.printable(line, _CUT_LINE_CHARS)
        self._tell(Kind.LOGGED, line.encode(), level[: limits.MAX_LINE_CHARS].encode())

    def keep_progress(self, json: bytes) -> None:
        self._tell(Kind.PROGRESSED, json)

    def made(self, blob: Blob) -> None:
        self._tell(Kind.MADE, payloads.encode(blob))

    def _tell(self, kind: Kind, *parts: bytes) -> None:
        with self._sending:
            if not self._ended:  # A thread that was left behind must not speak for the next attempt.
                self._worker.send(kind, *parts)

    def end(self, kind: Kind, *parts: bytes) -> None:
        with self._sending:
            self._ended = True
            self._worker.send(kind, *parts)

    def yielded(self, *parts: bytes) -> None:
        """Returns once the worker has sent it on."""
        with self._sending:
            self._worker.send(Kind.YIELDED, *parts)
        self._worker.receive()

    @property
    def session_id(self) -> str:
        return str(self.metadata["sessionId"])

    def waiting(self, lack: tuple[str, str]) -> AbstractContextManager[object]:
        return nullcontext()

    async def hold(self, size_bytes: int, on_wait: Callable[[], object] | None = None) -> None:
        """The process has a bound of its own."""

    async def emit(self, output: Output) -> None:
        raise NodeError("a plain function emits by yielding")

    async def run_child(self, workflow_id: str, payload: bytes) -> ChildOutcome:
        raise NodeError("a worker cannot start a sub-workflow")


class _Runner:
    def __init__(self, worker: Parent, setup: Setup) -> None:
        self._worker = worker
        self._registry = load_registry(setup.modules)
        self._environment = NodeEnvironment(setup.max_message_bytes, None, ())
        self._processor = lru_cache(_CACHED_PROCESSORS)(self._build)

    def run(self, call_json: bytes, options_json: bytes, json: bytes) -> None:
        call = Call(*payloads.decode(call_json))
        attempt = _Attempt(call, self._worker)
        self._worker.send(Kind.BEGUN)
        try:
            processor = self._processor(call.type_name, options_json)
            outputs = functions.run_blocking(processor, json, attempt, lambda item: attempt.yielded(*self._parts(item)))
            attempt.end(Kind.RETURNED, *(self._parts(outputs[0]) if outputs else ()))
        except (NodeError, MemoryError) as error:
            if _is_out_of_memory(error):
                attempt.end(Kind.OUT_OF_MEMORY)
            else:
                attempt.end(Kind.FAILED, _text(error), error_part(error))

    def _build(self, type_name: str, options_json: bytes) -> Processor:
        node_type = self._registry.get(type_name)
        if node_type is None or not node_type.blocking:
            raise NodeError(f"the worker's modules have changed since it started: {type_name} is no plain function")
        try:
            return node_type.build(node_type.options.model_validate(payloads.decode(options_json)), self._environment)
        except BadInput as error:
            raise NodeError(f"the worker refuses the node's options: {error}") from None

    def _parts(self, output: Output) -> tuple[bytes, ...]:
        limits.check_size(output, self._environment.max_message_bytes)
        return parts_of(output)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON has made lists of them."""
    return {
        name: tuple(it) if isinstance(it, list) else _with_tuples(it) if isinstance(it, dict) else it
        for name, it in fields.items()
    }


def _is_out_of_memory(error: BaseException) -> bool:
    """Of the error itself, or of the user's error that it stands for."""
    return any(
        isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno == errno.ENOMEM)
        for cause in (error, error.__context__)
    )


def _text(error: BaseException) -> bytes:
    return limits.printable(str(error), limits.MAX_ERROR_CHARS).encode()


def _serve(worker: Parent) -> NoReturn:
    faulthandler.enable()  # A crash leaves its Python stack in the worker's log.
    setup = Setup(*payloads.decode(worker.receive()[0]))
    sys.path[:] = setup.path
    memory.be_killed_first()
    if setup.max_data_bytes is not None:
        memory.limit_data(setup.max_data_bytes)
    try:
        runner = _Runner(worker, setup)
    except BadInput as error:
        worker.send(Kind.OUT_OF_MEMORY if _is_out_of_memory(error) else Kind.UNFIT, _text(error))
        while True:
            worker.receive()  # The worker reads the reason, and then ends this process.
    while True:
        runner.run(*worker.receive())


if __name__ == "__main__":
    _serve(Parent())
