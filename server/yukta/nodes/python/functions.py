"""Runs users' `@node` functions. Whatever one raises fails its attempt and nothing else."""

import asyncio
import inspect
import traceback
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from math import ceil
from typing import Any

from pydantic import ConfigDict, ValidationError

from yukta.blobs.errors import BlobError
from yukta.contracts import payloads
from yukta.contracts.base import Model
from yukta.nodes.engine_parts import OWN_CODE
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python import capture
from yukta.nodes.python.config import Config, misfit
from yukta.nodes.python.context import NodeContext
from yukta.nodes.python.declaration import Declaration, PermanentError, Throttled
from yukta.nodes.python.signature import Signature
from yukta.nodes.threads import BorrowedThread
from yukta.workflow.limits import storable
from yukta.workflow.names import Named
from yukta.workflow.protocol import (
    MAX_RETRY_AFTER_MS,
    Attempt,
    NodeError,
    Output,
    Processor,
)

MAX_ERROR_CHARACTERS = 1000
MAX_TRACEBACK_FRAMES = 20

_EXHAUSTED = object()


class AnyOptions(Model):
    """Any options: the function reads them from `ctx.config`."""

    model_config = ConfigDict(extra="allow")


class _Function(Processor):
    ports = None
    is_users_code = True

    def __init__(
        self, declared: Declaration, signature: Signature, options: AnyOptions, environment: NodeEnvironment
    ) -> None:
        self.side_effects = not declared.pure
        self._name = declared.name
        self._function = declared.function
        self._payload_type = signature.payload
        self._config = Config(options.model_extra or {}, signature.config, declared.placeholders)
        self._environment, self._threads = environment, environment.function_threads
        self.sources = {**self._config.sources, OWN_CODE: Named(signature.paths, is_certain=False)}

    async def process(self, json: bytes, attempt: Attempt) -> Sequence[Output]:
        capture.install()
        ctx = NodeContext(attempt, json, self._config, self._environment, self.streams)
        try:
            return await self._run(ctx, json, attempt)
        finally:
            ctx.end()

    @abstractmethod
    async def _run(self, ctx: NodeContext, json: bytes, attempt: Attempt) -> Sequence[Output]: ...

    def _failure(self, error: BaseException, ctx: NodeContext) -> NodeError:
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
        text = storable(ctx.redacted(f"{self._name} raised {summary}")[:MAX_ERROR_CHARACTERS])
        if isinstance(error, Throttled):
            wait_ms = ceil(min((error.retry_after_s or 0) * 1000, MAX_RETRY_AFTER_MS))
            return NodeError(text, retry_after_ms=wait_ms, overload="pushed_back", kind=type(error).__name__)
        return NodeError(
            text,
            overload="timed_out" if isinstance(error, TimeoutError) else None,
            kind=type(error).__name__,
            permanent=isinstance(error, PermanentError) or (isinstance(error, BlobError) and error.permanent),
        )

    def _outputs(self, ctx: NodeContext, result: object) -> Sequence[Output]:
        if result is None:
            return ()
        try:
            message = result if type(result) is Output else Output(ctx.output_json(result))
            return (message._replace(progress=ctx.progress_json) if self.streams and ctx.progress_json else message,)
        except NodeError:
            raise
        except BaseException as error:  # Encoding a subclass of dict or list runs the user's code.
            raise self._failure(error, ctx) from None

    def _begin(self, ctx: NodeContext, json: bytes) -> Any:
        return self._call(ctx, self._function, self._payload(ctx, json), ctx)

    def _payload(self, ctx: NodeContext, json: bytes) -> Any:
        try:
            if self._config.fillables is not None:
                ctx.fill_config()
            return self._payload_type.validate_json(json) if self._payload_type else payloads.decode(json)
        except (ValidationError, NodeError) as error:
            cause = misfit(error, "payload") if isinstance(error, ValidationError) else error
            text = storable(ctx.redacted(str(cause))[:MAX_ERROR_CHARACTERS])
            raise NodeError(text, kind=cause.kind, permanent=cause.permanent) from None
        except BaseException as error:
            raise self._failure(error, ctx) from None

    def _call(self, ctx: NodeContext, function: Callable[..., Any], *arguments: object) -> Any:
        token = capture.LISTENER.set(ctx)
        try:
            return function(*arguments)
        except BaseException as error:
            raise self._failure(error, ctx) from None
        finally:
            capture.LISTENER.reset(token)

    async def _await(self, ctx: NodeContext, step: Callable[..., Awaitable[Any]], *arguments: object) -> Any:
        capture.LISTENER.set(ctx)
        try:
            return await step(*arguments)
        except BaseException as error:
            if _is_our_cancellation(error):
                raise
            raise self._failure(error, ctx) from None
        finally:
            capture.LISTENER.set(None)


class _Coroutine(_Function):
    async def _run(self, ctx: NodeContext, json: bytes, attempt: Attempt) -> Sequence[Output]:
        return self._outputs(ctx, await self._await(ctx, self._function, self._payload(ctx, json), ctx))


class _AsyncGenerator(_Function):
    streams = True

    async def _run(self, ctx: NodeContext, json: bytes, attempt: Attempt) -> Sequence[Output]:
        generator = self._begin(ctx, json)
        try:
            while (item := await self._await(ctx, anext, generator, _EXHAUSTED)) is not _EXHAUSTED:
                for message in self._outputs(ctx, item):
                    await attempt.emit(message)
        finally:
            with suppress(NodeError):  # It is logged, and must not hide what ended the attempt.
                await self._await(ctx, generator.aclose)
        return ()


class _Plain(_Function):
    async def _run(self, ctx: NodeContext, json: bytes, attempt: Attempt) -> Sequence[Output]:
        return await self._threads.run(self._name, attempt, lambda: self._outputs(ctx, self._begin(ctx, json)))


class _Generator(_Function):
    """Stays on one thread, as a database cursor may demand, and takes a step only when the last output is sent."""

    streams = True

    async def _run(self, ctx: NodeContext, json: bytes, attempt: Attempt) -> Sequence[Output]:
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
    capture.install()
    ctx = NodeContext(attempt, json, processor._config, processor._environment, processor.streams, on_loop=False)
    try:
        result = processor._begin(ctx, json)
        if isinstance(processor, _Plain):
            return processor._outputs(ctx, result)
        return _run_generator(processor, ctx, result, emit)
    finally:
        ctx.end()


def _run_generator(
    processor: _Generator, ctx: NodeContext, result: Any, emit: Callable[[Output], None]
) -> Sequence[Output]:
    try:
        while (item := processor._call(ctx, next, result, _EXHAUSTED)) is not _EXHAUSTED:
            for message in processor._outputs(ctx, item):
                emit(message)
    finally:
        with suppress(NodeError):  # It is logged, and must not hide what ended the attempt.
            processor._call(ctx, result.close)
    return ()


def build(declared: Declaration, signature: Signature, options: AnyOptions, environment: NodeEnvironment) -> Processor:
    if inspect.iscoroutinefunction(declared.function):
        return _Coroutine(declared, signature, options, environment)
    if inspect.isasyncgenfunction(declared.function):
        return _AsyncGenerator(declared, signature, options, environment)
    if inspect.isgeneratorfunction(declared.function):
        return _Generator(declared, signature, options, environment)
    return _Plain(declared, signature, options, environment)


def _is_our_cancellation(error: BaseException) -> bool:
    """A function may raise CancelledError of its own, say by awaiting a task that it cancelled."""
    if not isinstance(error, asyncio.CancelledError):
        return False
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
