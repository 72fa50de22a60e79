"""An event loop with a virtual clock, shared by simulated processes that can each be suspended."""

import asyncio
import contextvars
import heapq
import itertools
from collections import deque

_PROCESS = contextvars.ContextVar("process", default=None)
_MOST_CALLBACKS_AT_ONE_TIME = 200_000


class Stuck(Exception):
    pass


class Process:
    """Owns every task and timer that descends from `spawn`."""

    def __init__(self, name):
        self.name = name
        self.held = None
        """While it is suspended, the callbacks that have come due."""

    @staticmethod
    def current():
        return _PROCESS.get()

    def spawn(self, coroutine):
        context = contextvars.Context()
        context.run(_PROCESS.set, self)
        return asyncio.get_running_loop().create_task(coroutine, context=context)

    def suspend(self):
        if self.held is None:
            self.held = []

    def resume(self):
        held, self.held = self.held or [], None
        asyncio.get_running_loop().ready.extend(held)


class _Task(asyncio.Task):
    """A task group cancels its set of tasks in hash order, which must not depend on addresses."""

    def __init__(self, coroutine, serial, **options):
        self._serial = serial
        super().__init__(coroutine, **options)

    def __hash__(self):
        return self._serial


class VirtualLoop(asyncio.AbstractEventLoop):
    """Time moves only when nothing is ready, and then straight to the next timer."""

    def __init__(self, on_error):
        self.ready = deque()
        self._on_error = on_error
        self._now = 0.0
        self._timers = []
        self._serials = itertools.count()
        # Kept, or the garbage collector would run a killed process's `finally` blocks.
        self._tasks = {}

    def run(self, coroutine):
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        try:
            task = self.create_task(coroutine, context=contextvars.Context())
            while not task.done():
                self._run_instant(task)
            return task.result()
        finally:
            asyncio._set_running_loop(outer)

    def _run_instant(self, main):
        if not self.ready:
            if not self._timers:
                raise Stuck("everything waits, and no timer is set")
            self._now = max(self._now, self._timers[0][0])
        while self._timers and self._timers[0][0] <= self._now:
            self.ready.append(heapq.heappop(self._timers)[2])
        for _ in range(_MOST_CALLBACKS_AT_ONE_TIME):
            if not self.ready or main.done():
                return
            handle = self.ready.popleft()
            if handle.cancelled():
                continue
            process = handle._context.get(_PROCESS)
            if process is not None and process.held is not None:
                process.held.append(handle)
            else:
                handle._run()
        raise Stuck("something spins without letting time pass")

    async def cancel_the_rest(self):
        for _ in range(100):
            if not (others := [task for task in self._tasks if task is not asyncio.current_task()]):
                return
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=1)
        raise Stuck(f"tasks outlive their cancellation: {others}")

    def time(self):
        return self._now

    def call_soon(self, callback, *args, context=None):
        handle = asyncio.Handle(callback, args, self, context)
        self.ready.append(handle)
        return handle

    def call_at(self, when, callback, *args, context=None):
        handle = asyncio.TimerHandle(when, callback, args, self, context)
        heapq.heappush(self._timers, (when, next(self._serials), handle))
        return handle

    def call_later(self, delay, callback, *args, context=None):
        return self.call_at(self._now + delay, callback, *args, context=context)

    def call_outside(self, delay, callback, *args):
        """It happens whatever becomes of the process that asked."""
        return self.call_later(delay, callback, *args, context=contextvars.Context())

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coro, *, name=None, context=None):
        task = _Task(coro, next(self._serials), loop=self, name=name, context=context)
        self._tasks[task] = None
        task.add_done_callback(self._tasks.pop, context=contextvars.Context())
        return task

    def run_in_executor(self, executor, func, *args):
        """No threads: they would finish in an order of their own."""

        async def work():
            await asyncio.sleep(0.001)
            return func(*args)

        return self.create_task(work())

    def call_exception_handler(self, context):
        self._on_error(context)

    def get_debug(self):
        return False

    def is_closed(self):
        return False

    def _timer_handle_cancelled(self, handle):
        pass
