"""Timers that stand still while their run is paused."""

import asyncio
from collections.abc import Callable


class Timer:
    __slots__ = ("_callback", "_due", "_handle", "_remaining_s")

    def __init__(self, delay_s: float, callback: Callable[[], None]) -> None:
        self._remaining_s = delay_s
        self._callback = callback
        self._handle: asyncio.TimerHandle | None = None
        self._due = 0.0

    def go(self) -> None:
        loop = asyncio.get_running_loop()
        self._due = loop.time() + self._remaining_s
        self._handle = loop.call_later(self._remaining_s, self._callback)

    def halt(self) -> None:
        if self._handle is not None:
            self._handle.cancel()
            self._handle = None
            self._remaining_s = max(0.0, self._due - asyncio.get_running_loop().time())


class RunClock:
    __slots__ = ("_paused", "_timers")

    def __init__(self) -> None:
        self._paused = False
        self._timers: dict[Timer, None] = {}

    def after(self, delay_ms: int, callback: Callable[[], None]) -> Timer:
        def fire() -> None:
            del self._timers[timer]
            callback()

        timer = Timer(delay_ms / 1000, fire)
        self._timers[timer] = None
        if not self._paused:
            timer.go()
        return timer

    def cancel(self, timer: Timer) -> None:
        timer.halt()
        self._timers.pop(timer, None)

    def cancel_all(self) -> None:
        self.pause()
        self._timers.clear()

    def pause(self) -> None:
        self._paused = True
        for timer in self._timers:
            timer.halt()

    def resume(self) -> None:
        if self._paused:
            self._paused = False
            for timer in self._timers:
                timer.go()
