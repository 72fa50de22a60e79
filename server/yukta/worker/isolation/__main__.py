"""The child process: runs one call at a time on its main thread, for as long as its worker wants."""

import errno
import faulthandler
import os
import socket
import sys
import threading
from functools import lru_cache
from typing import Any, NoReturn

from yukta.contracts import payloads
from yukta.contracts.errors import BadInput
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python import functions
from yukta.nodes.registry import load_registry
from yukta.worker.isolation import channel, memory
from yukta.worker.isolation.channel import Call, Kind, Setup
from yukta.workflow import limits
from yukta.workflow.protocol import ChildOutcome, NodeError, Output, Processor

_CACHED_PROCESSORS = 256
_CUT_LINE_CHARS = limits.MAX_LINE_CHARS - 64
"""Leaves room to say how much was cut, so that the worker does not cut the line again."""


class _Worker:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)
        self._reader = self._socket.makefile("rb")
        self.sending = threading.RLock()

    def send(self, kind: Kind, *parts: bytes) -> None:
        with self.sending:
            self._socket.sendall(channel.encode(kind, *parts))

    def receive(self) -> list[bytes]:
        if not (header := self._reader.read(channel.HEADER.size)):
            os._exit(0)
        _, *sizes = channel.HEADER.unpack(header)
        return [self._reader.read(size) for size in sizes]


class _Attempt:
    """The child's side of `yukta.workflow.protocol.Attempt`, as far as a function's `ctx` uses it."""

    start_json = b"null"

    def __init__(self, call: Call, worker: _Worker) -> None:
        self.number, self.message_id, self.epoch = call.number, call.message_id, call.epoch
        self.metadata: dict[str, Any] = call.metadata
        self._worker = worker
        self._ended = False

    def log(self, line: str, level: str = "INFO") -> None:
        if len(line) > limits.MAX_LINE_CHARS:
            line = limits.printable(line, _CUT_LINE_CHARS)
        with self._worker.sending:
            if not self._ended:  # A thread that was left behind must not write to the next attempt's log.
                self._worker.send(Kind.LOGGED, line.encode(), level[: limits.MAX_LINE_CHARS].encode())

    def end(self, kind: Kind, *parts: bytes) -> None:
        with self._worker.sending:
            self._ended = True
            self._worker.send(kind, *parts)

    async def emit(self, output: Output) -> None:
        raise NodeError("a plain function emits by yielding")

    async def run_child(self, workflow_id: str, payload: bytes) -> ChildOutcome:
        raise NodeError("a worker cannot start a sub-workflow")


class _Runner:
    def __init__(self, worker: _Worker, setup: Setup) -> None:
        self._worker = worker
        self._registry = load_registry(setup.modules)
        self._environment = NodeEnvironment(setup.max_message_bytes, None, ())
        self._processor = lru_cache(_CACHED_PROCESSORS)(self._build)

    def run(self, call_json: bytes, options_json: bytes, json: bytes) -> None:
        call = Call(*payloads.decode(call_json))
        attempt = _Attempt(call, self._worker)
        self._worker.send(Kind.BEGUN)
        try:
            outputs = functions.run_blocking(self._processor(call.type_name, options_json), json, attempt, self._emit)
            attempt.end(Kind.RETURNED, *(self._parts(outputs[0]) if outputs else ()))
        except (NodeError, MemoryError) as error:
            if _is_out_of_memory(error):
                attempt.end(Kind.OUT_OF_MEMORY)
            else:
                attempt.end(Kind.FAILED, _text(error))

    def _build(self, type_name: str, options_json: bytes) -> Processor:
        node_type = self._registry.get(type_name)
        if node_type is None or not node_type.blocking:
            raise NodeError(f"the worker's modules have changed since it started: {type_name} is no plain function")
        return node_type.build(node_type.options.model_validate(payloads.decode(options_json)), self._environment)

    def _emit(self, output: Output) -> None:
        self._worker.send(Kind.YIELDED, *self._parts(output))
        self._worker.receive()

    def _parts(self, output: Output) -> tuple[bytes, ...]:
        limits.check_size(output, self._environment.max_message_bytes)
        return channel.parts_of(output)


def _is_out_of_memory(error: BaseException) -> bool:
    """Of the error itself, or of the user's error that it stands for."""
    return any(
        isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno == errno.ENOMEM)
        for cause in (error, error.__context__)
    )


def _text(error: BaseException) -> bytes:
    return limits.printable(str(error), limits.MAX_ERROR_CHARS).encode()


def _serve(worker: _Worker) -> NoReturn:
    faulthandler.enable()  # A crash leaves its Python stack in the worker's log.
    setup = Setup(*payloads.decode(worker.receive()[0]))
    sys.path[:] = setup.path
    memory.confine_this_process(setup.max_data_bytes)
    try:
        runner = _Runner(worker, setup)
    except BadInput as error:
        worker.send(Kind.OUT_OF_MEMORY if _is_out_of_memory(error) else Kind.UNFIT, _text(error))
        while True:
            worker.receive()  # The worker reads the reason, and then ends this process.
    while True:
        runner.run(*worker.receive())


if __name__ == "__main__":
    _serve(_Worker(int(sys.argv.pop())))
