import asyncio
import threading

import pytest

from tests.support.nodes import FakeAttempt, build, process, result, until
from yukta.nodes import threads
from yukta.workflow.protocol import NodeError


def plain(body):
    def mine(payload, ctx):
        return body(payload, ctx)

    return mine


def coroutine(body):
    async def mine(payload, ctx):
        return body(payload, ctx)

    return mine


def generator(body):
    def mine(payload, ctx):
        yield body(payload, ctx)

    return mine


def async_generator(body):
    async def mine(payload, ctx):
        yield body(payload, ctx)

    return mine


every_kind = pytest.mark.parametrize("kind", [plain, coroutine, generator, async_generator])


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@every_kind
async def test_the_context(environment, kind):
    def body(payload, ctx):
        ctx.log("first")
        ctx.log(2, "warning")
        ctx.config["seen"].append(payload)
        return [ctx.config, ctx.metadata["sessionId"], ctx.message_id, ctx.attempt, ctx.epoch]

    processor = build(environment, kind(body), {"seen": [], "engine": {"onError": "CONTINUE"}})
    for payload in (1, 2):
        attempt = FakeAttempt()
        expected = [{"seen": [payload]}, "shop", "message-1", 2, 7]
        assert await process(processor, payload, attempt) == [("default", expected)]
        assert attempt.lines == [("INFO", "first"), ("WARNING", "2")]
        assert attempt.logging_threads == {threading.current_thread()}


@every_kind
async def test_only_none_emits_nothing(environment, kind):
    echo = build(environment, kind(lambda payload, ctx: payload))
    assert await process(echo, None) == []
    for falsy in (0, False, "", [], {}):
        assert await result(echo, falsy) == falsy


@every_kind
async def test_choosing_a_port(environment, kind):
    router = build(environment, kind(lambda payload, ctx: ctx.output(None, port=payload)))
    assert await process(router, "big") == [("big", None)]
    with pytest.raises(NodeError, match="cannot be emitted on"):
        await process(router, "error")


async def test_adding_metadata(environment):
    tagger = build(environment, coroutine(lambda payload, ctx: ctx.output(1, metadata={"k": "v"})))
    [output] = await tagger.process(b"null", FakeAttempt())
    assert output.metadata == {"k": "v"}


@every_kind
@pytest.mark.parametrize(
    "error",
    [
        ValueError("bad \ud800"),
        SystemExit(3),
        KeyboardInterrupt(),
        asyncio.CancelledError(),
        GeneratorExit(),
        StopIteration(),
        StopAsyncIteration(),
        TimeoutError(),
        Unprintable(),
    ],
    ids=lambda error: type(error).__name__,
)
async def test_whatever_is_raised_fails_only_the_attempt(environment, kind, error):
    def body(payload, ctx):
        raise error

    attempt = FakeAttempt()
    with pytest.raises(NodeError, match=f"MINE raised .*{type(error).__name__}") as failure:
        await process(build(environment, kind(body)), None, attempt)
    [(level, trace)] = attempt.lines
    assert level == "ERROR"
    assert "raise error" in trace
    assert (str(failure.value) + trace).encode()


@every_kind
async def test_an_output_that_is_not_json(environment, kind):
    with pytest.raises(NodeError, match=r"not JSON.*set"):
        await process(build(environment, kind(lambda payload, ctx: {1})))


def test_side_effects_unless_pure(environment):
    assert build(environment, plain(max)).side_effects
    assert not build(environment, plain(max), pure=True).side_effects


async def test_the_engines_timeout_gets_through(environment):
    async def waits(payload, ctx):
        await asyncio.Event().wait()

    async def streams(payload, ctx):
        yield await asyncio.Event().wait()

    for function in (waits, streams):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                await process(build(environment, function))


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_generator_waits_for_room_and_is_closed_on_cancel(environment, is_async):
    made, closed = [], threading.Event()

    def counts(payload, ctx):
        try:
            for number in range(100):
                made.append(number)
                yield number
        finally:
            closed.set()

    async def counts_async(payload, ctx):
        try:
            for number in range(100):
                made.append(number)
                yield number
        finally:
            closed.set()

    attempt = FakeAttempt()
    attempt.room.clear()
    task = asyncio.create_task(process(build(environment, counts_async if is_async else counts), None, attempt))
    await until(lambda: attempt.emitted)
    task.cancel()
    await until(lambda: closed.is_set() and environment.abandoned_threads == 0)
    assert made == [0]
    await asyncio.wait([task])
    assert task.cancelled()


async def test_a_waiting_generator_keeps_its_thread_but_not_its_slot(environment):
    def where(payload, ctx):
        for _ in range(3):
            yield [threading.get_ident(), threading.current_thread().daemon]

    environment.function_threads.slots.capacity = 1
    attempt = FakeAttempt()
    attempt.room.clear()
    producer = asyncio.create_task(process(build(environment, where), None, attempt))
    await until(lambda: attempt.emitted)
    consumer_thread = await result(build(environment, plain(lambda payload, ctx: threading.get_ident())))
    attempt.room.set()
    [(thread, daemon)] = {tuple(value) for _, value in await producer}
    assert daemon
    assert len({thread, consumer_thread, threading.get_ident()}) == 3


async def test_busy_threads_are_bounded(environment):
    release, entered = threading.Event(), []

    def blocks(payload, ctx):
        entered.append(threading.get_ident())
        return release.wait(60)

    environment.function_threads.slots.capacity = 3  # One session never gets the last.
    processor = build(environment, blocks)
    calls = asyncio.gather(*(result(processor) for _ in range(10)))
    await until(lambda: len(entered) >= 2)
    release.set()
    assert await calls == [True] * 10
    assert len(set(entered)) == 2


async def test_abandoned_threads_are_counted_and_bounded_for_each_type(environment, monkeypatch):
    release, entered = threading.Event(), []

    def hangs(payload, ctx):
        entered.append(payload)
        return release.wait(60)

    monkeypatch.setattr(threads, "MAX_ABANDONED", 2)
    environment.function_threads.slots.capacity = 1
    processor = build(environment, hangs)
    for count in (1, 2):
        task = asyncio.create_task(process(processor, count))
        await until(lambda count=count: count in entered)
        task.cancel()
        await asyncio.wait([task])
        assert environment.abandoned_threads == count

    with pytest.raises(NodeError, match="2 threads of HANGS still run"):
        await process(processor)
    assert await result(build(environment, plain(lambda payload, ctx: "fine"))) == "fine"
    other = asyncio.create_task(process(processor, 3, FakeAttempt("bank")))
    await until(lambda: 3 in entered)
    release.set()
    await other
    await until(lambda: environment.abandoned_threads == 0)
    assert await result(processor) is True
