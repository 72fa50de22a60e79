"""Runs users' `@node` functions. Whatever one raises fails its attempt and nothing else."""

import asyncio
import inspect
import threading
import time
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from math import ceil
from typing import Any

from pydantic import ConfigDict

from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python.declaration import Declaration, Throttled
from yukta.nodes.threads import BorrowedThread, call_on_loop
from yukta.workflow.limits import storable
from yukta.workflow.protocol import (
    DEFAULT_PORT,
    ERROR_PORT,
    MAX_RETRY_AFTER_MS,
    Attempt,
    NodeError,
    Output,
    Processor,
    output,
)

MAX_ERROR_CHARACTERS = 1000
MAX_TRACEBACK_FRAMES = 20
MAX_WAITING_LOG_LINES = 10_000

_EXHAUSTED = object()


class AnyOptions(Model):
    """Any options: the function reads them from `ctx.config`."""

    model_config = ConfigDict(extra="allow")


class _Context:
    """One is made for each attempt, so it does nothing until it is asked."""

    _waiting_lines: deque[tuple[str, str]]
    _flood: str | None = None

    def __init__(self, attempt: Attempt, config_json: bytes, on_loop: bool = True) -> None:
        """Off an event loop, `attempt.log` must take calls from any thread."""
        self._attempt = attempt
        self._config_json = config_json
        self._loop = asyncio.get_running_loop() if on_loop else None
        self._loop_thread = threading.get_ident()
        self._flush_due = False
        self.attempt = attempt.number

    @cached_property
    def config(self) -> Any:
        return payloads.decode(self._config_json)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return self._attempt.metadata

    @property
    def message_id(self) -> str:
        return self._attempt.message_id

    @property
    def epoch(self) -> int:
        return self._attempt.epoch

    def log(self, line: object, level: str = "INFO") -> None:
        entry = storable(str(line)), storable(str(level)).upper()
        if self._loop is None or threading.get_ident() == self._loop_thread:
            self._attempt.log(*entry)
            return
        # Lines cross in batches, so that a thread which logs in a tight loop cannot flood the event loop.
        if self._flood is not None:
            raise NodeError(self._flood)
        waiting = vars(self).setdefault("_waiting_lines", deque(maxlen=MAX_WAITING_LOG_LINES))
        waiting.append(entry)
        if len(waiting) > MAX_WAITING_LOG_LINES // 10:
            time.sleep(0.001)  # The event loop needs the interpreter to catch up.
        if not self._flush_due:
            self._flush_due = True
            call_on_loop(self._loop, self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        try:
            for _ in range(len(self._waiting_lines)):
                self._attempt.log(*self._waiting_lines.popleft())
        except NodeError as error:
            self._flood = str(error)

    def output(self, payload: object, *, port: str = DEFAULT_PORT, metadata: Mapping[str, Any] | None = None) -> Output:
        if not isinstance(port, str) or not 0 < len(port) <= 256 or not port.isprintable() or port in (ERROR_PORT, "*"):
            raise ValueError(f"{port!r} cannot be emitted on: a port is a short name other than 'error' and '*'")
        # A copy, checked to be JSON while the function that made it can still be blamed.
        added = None if metadata is None else payloads.decode(payloads.encode(dict(metadata)))
        return output(payload, port, added)


class _Function(Processor):
    ports = None
    is_users_code = True

    def __init__(self, declared: Declaration, options: AnyOptions, environment: NodeEnvironment) -> None:
        self.side_effects = not declared.pure
        self._name = declared.name
        self._function = declared.function
        self._config_json = payloads.encode(options.model_extra)
        self._threads = environment.function_threads

    def _failure(self, error: BaseException, ctx: _Context) -> NodeError:
        own_frames = error.__traceback__
        while own_frames and own_frames.tb_frame.f_code.co_filename == __file__:
            own_frames = own_frames.tb_next
        lines = traceback.format_exception(type(error), error, own_frames, limit=-MAX_TRACEBACK_FRAMES)
        if not isinstance(error, Throttled):
            with suppress(NodeError):
                ctx.log("".join(lines).rstrip(), "ERROR")
        summary = type(error).__name__
        with suppress(Exception):  # Even its `__str__` is the user's code.
            summary = f"{summary}: {error}".removesuffix(": ")
        text = storable(f"{self._name} raised {summary}"[:MAX_ERROR_CHARACTERS])
        if isinstance(error, Throttled):
            wait_ms = ceil(min((error.retry_after_s or 0) * 1000, MAX_RETRY_AFTER_MS))
            return NodeError(text, retry_after_ms=wait_ms, overload="pushed_back")
        return NodeError(text, overload="timed_out" if isinstance(error, TimeoutError) else None)

    def _outputs(self, ctx: _Context, result: object) -> Sequence[Output]:
        if result is None:
            return ()
        try:
            return (result if type(result) is Output else output(result),)
        except NodeError:
            raise
        except BaseException as error:  # Encoding a subclass of dict or list runs the user's code.
            raise self._failure(error, ctx) from None

    def _begin(self, ctx: _Context, json: bytes) -> Any:
        return self._call(ctx, self._function, payloads.decode(json), ctx)

    def _call(self, ctx: _Context, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            raise self._failure(error, ctx) from None

    async def _await(self, ctx: _Context, step: Awaitable[Any]) -> Any:
        try:
            return await step
        except BaseException as error:
            if _is_our_cancellation(error):
                raise
            raise self._failure(error, ctx) from None


class _Coroutine(_Function):
    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        ctx = _Context(attempt, self._config_json)
        return self._outputs(ctx, await self._await(ctx, self._begin(ctx, json)))


class _AsyncGenerator(_Function):
    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        ctx = _Context(attempt, self._config_json)
        generator = self._begin(ctx, json)
        try:
            while (item := await self._await(ctx, anext(generator, _EXHAUSTED))) is not _EXHAUSTED:
                for message in self._outputs(ctx, item):
                    await attempt.emit(message)
        finally:
            with suppress(NodeError):  # It is logged, and must not hide what ended the attempt.
                await self._await(ctx, generator.aclose())
        return ()


class _Plain(_Function):
    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        ctx = _Context(attempt, self._config_json)
        return await self._threads.run(self._name, attempt, lambda: self._outputs(ctx, self._begin(ctx, json)))


class _Generator(_Function):
    """Stays on one thread, as a database cursor may demand, and takes a step only when the last output is sent."""

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        ctx = _Context(attempt, self._config_json)
        generator = self._begin(ctx, json)

        def step() -> Sequence[Output] | None:
            item = self._call(ctx, next, generator, _EXHAUSTED)
            return None if item is _EXHAUSTED else self._outputs(ctx, item)

        thread = BorrowedThread(self._threads, self._name, attempt)
        try:
            while (messages := await thread.call(step)) is not None:
                for message in messages:
                    await attempt.emit(message)
        except BaseException:
            thread.end(clean_up=partial(self._call, ctx, generator.close))
            raise
        thread.end()
        return ()


def run_blocking(
    processor: Processor, json: bytes, attempt: Attempt, emit: Callable[[Output], None]
) -> Sequence[Output]:
    """`process` for a plain function or generator, on this thread and with no event loop."""
    assert isinstance(processor, _Plain | _Generator)
    ctx = _Context(attempt, processor._config_json, on_loop=False)
    result = processor._begin(ctx, json)
    if isinstance(processor, _Plain):
        return processor._outputs(ctx, result)
    try:
        while (item := processor._call(ctx, next, result, _EXHAUSTED)) is not _EXHAUSTED:
            for message in processor._outputs(ctx, item):
                emit(message)
    finally:
        with suppress(NodeError):  # It is logged, and must not hide what ended the attempt.
            processor._call(ctx, result.close)
    return ()


def build(declared: Declaration, options: AnyOptions, environment: NodeEnvironment) -> Processor:
    if inspect.iscoroutinefunction(declared.function):
        return _Coroutine(declared, options, environment)
    if inspect.isasyncgenfunction(declared.function):
        return _AsyncGenerator(declared, options, environment)
    if inspect.isgeneratorfunction(declared.function):
        return _Generator(declared, options, environment)
    return _Plain(declared, options, environment)


def _is_our_cancellation(error: BaseException) -> bool:
    """A function may raise CancelledError of its own, say by awaiting a task that it cancelled."""
    if not isinstance(error, asyncio.CancelledError):
        return False
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
