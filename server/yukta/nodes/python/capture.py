"""Copies what a user's function logs or prints to its run's log. It still goes where it would have gone."""

import inspect
import logging
import sys
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, Protocol, TextIO


class Listener(Protocol):
    def printed(self, text: str, level: str) -> None: ...

    def captured(self, line: str, level: str) -> None: ...

    def redacted(self, text: str) -> str: ...


LISTENER: ContextVar[Listener | None] = ContextVar("whose code runs", default=None)
_FORMATTER = logging.Formatter()


class _Tee:
    def __init__(self, stream: TextIO, level: str) -> None:
        self._stream, self._level = stream, level

    def write(self, text: str) -> int:
        if (listener := LISTENER.get()) is None:
            return self._stream.write(text)
        self._stream.write(listener.redacted(text))
        frame = inspect.currentframe()
        # A handler that writes a record here has had it copied already.
        if not (frame and frame.f_back and frame.f_back.f_globals is vars(logging)):
            listener.printed(text, self._level)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def install() -> None:
    """Before each call, since others replace the streams too."""
    if type(sys.stdout) is not _Tee and sys.stdout is not None:
        sys.stdout = _Tee(sys.stdout, "INFO")
    if type(sys.stderr) is not _Tee and sys.stderr is not None:
        sys.stderr = _Tee(sys.stderr, "WARN")
    _copy_records()


@cache
def _copy_records() -> None:
    """A handler would miss loggers that do not propagate, and would turn the user's `basicConfig` off."""
    make = logging.getLogRecordFactory()

    def make_and_copy(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make(*arguments, **keywords)
        if (listener := LISTENER.get()) is not None and record.levelno:
            with suppress(Exception):  # The handlers report a format that does not fit its arguments.
                _copy(record, listener)
        return record

    logging.setLogRecordFactory(make_and_copy)


def _copy(record: logging.LogRecord, listener: Listener) -> None:
    line = record.getMessage()
    if record.exc_info:
        line += "\n" + _FORMATTER.formatException(record.exc_info)
    if (redacted := listener.redacted(line)) != line:
        record.msg, record.args, record.exc_info = redacted, (), None
    listener.captured(line, "WARN" if record.levelno == logging.WARNING else record.levelname)
