"""Passes on a value that may change far more often than it is worth storing."""

import asyncio
from collections.abc import Callable

_PAUSE_S = 0.25


class Latest:
    """A value is passed on at once, unless one has just been. Then the newest follows after a pause."""

    def __init__(self, pass_on: Callable[[bytes], object]) -> None:
        self._pass_on = pass_on
        self._value: bytes | None = None
        self._pausing = False

    def put(self, value: bytes) -> None:
        self._value = value
        if not self._pausing:
            self._end_pause()

    def flush(self) -> None:
        if self._value is not None:
            value, self._value = self._value, None
            self._pass_on(value)

    def _end_pause(self) -> None:
        self._pausing = self._value is not None
        if self._pausing:
            asyncio.get_running_loop().call_later(_PAUSE_S, self._end_pause)
            self.flush()
