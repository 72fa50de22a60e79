"""The `ctx` of a user's function, and how what the function gives becomes JSON."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import date, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from yukta.contracts import payloads
from yukta.contracts.frames import MAX_PROGRESS_BYTES
from yukta.expressions.placeholders import Scope
from yukta.nodes.blobs import Blobs
from yukta.nodes.environment import NodeEnvironment
from yukta.nodes.python.capture import LISTENER
from yukta.nodes.python.config import Config
from yukta.nodes.threads import call_on_loop
from yukta.workflow.limits import MAX_LINE_CHARS, MAX_LOG_LINES, storable
from yukta.workflow.protocol import DEFAULT_PORT, ERROR_PORT, Attempt, NodeError, Output

MAX_WAITING_LOG_LINES = 10_000


def _plain(value: object) -> Any:
    has_json_form = isinstance(value, BaseModel | date | time_of_day | timedelta | Decimal | UUID | Enum)
    if has_json_form or (is_dataclass(value) and not isinstance(value, type)):
        return to_jsonable_python(value, by_alias=True)
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


_as_text = payloads.encoder(default=_plain).encode


class _Nodes(dict[str, Any]):
    def __missing__(self, node_id: str) -> Any:
        advice = f"if it is, add nodes.{node_id} to config.engine.needs"
        raise KeyError(f"{node_id} is not on this message's path; {advice}")


class NodeContext:
    """One is made for each attempt, so it does nothing until it is asked."""

    _waiting_lines: deque[tuple[str, str]]
    _flood: str | None = None
    _flush_due = _progress_due = ended = False
    _secrets: Scope | None = None
    _captured_lines = 0
    _unfinished_lines: dict[str, str] | None = None

    def __init__(
        self,
        attempt: Attempt,
        json: bytes,
        config: Config,
        environment: NodeEnvironment,
        streams: bool = False,
        on_loop: bool = True,
    ) -> None:
        """Off an event loop, the attempt must take calls from any thread."""
        self._attempt, self._json, self._config, self._streams = attempt, json, config, streams
        self._environment = environment
        self._loop = asyncio.get_running_loop() if on_loop else None
        self._loop_thread = threading.get_ident()
        self.attempt, self.progress_json = attempt.number, attempt.progress_json

    def fill_config(self) -> None:
        """Raises NodeError, or whatever the config's model raises."""
        scope = Scope(self._json, self._attempt)
        try:
            self.config = self._config.filled(scope)
        finally:
            self._secrets = scope if scope.has_secrets else None

    @cached_property
    def config(self) -> Any:
        return self._config.copy()

    @cached_property
    def payload(self) -> Any:
        return payloads.decode(self._json)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return self._attempt.metadata

    @cached_property
    def start(self) -> Any:
        if not self._attempt.start_json:
            raise LookupError("the worker was not sent the start payload: add start to config.engine.needs")
        return payloads.decode(self._attempt.start_json)

    @cached_property
    def nodes(self) -> Mapping[str, Any]:
        return _Nodes(payloads.decode(self._attempt.nodes_json))

    @cached_property
    def run(self) -> Any:
        return payloads.decode(self._attempt.run_json)

    @cached_property
    def blobs(self) -> Blobs:
        attempt = self._attempt
        return Blobs(attempt.blobs, attempt, self._environment, lambda blob: self._on_loop(lambda: attempt.made(blob)))

    @property
    def message_id(self) -> str:
        return self._attempt.message_id

    @property
    def traceparent(self) -> str | None:
        return None if (trace := self._attempt.trace) is None else trace.header

    @property
    def epoch(self) -> int:
        return self._attempt.epoch

    @property
    def progress(self) -> Any:
        return None if self.progress_json is None else payloads.decode(self.progress_json)

    @progress.setter
    def progress(self, value: object) -> None:
        if len(json := self._encode(value)) > MAX_PROGRESS_BYTES:
            raise ValueError(f"ctx.progress holds at most {MAX_PROGRESS_BYTES} bytes of JSON, and this is {len(json)}")
        self.progress_json = json
        # A generator's waits for its next output, or that could be lost.
        if not self._streams and not self._progress_due:
            self._progress_due = True
            self._on_loop(self._keep_progress)

    def _keep_progress(self) -> None:
        self._progress_due = False
        self._attempt.keep_progress(self.progress_json or b"null")

    def output(self, payload: object, *, port: str = DEFAULT_PORT, metadata: Mapping[str, Any] | None = None) -> Output:
        if not isinstance(port, str) or not 0 < len(port) <= 256 or not port.isprintable() or port in (ERROR_PORT, "*"):
            raise ValueError(f"{port!r} cannot be emitted on: a port is a short name other than 'error' and '*'")
        # A copy, checked to be JSON while the function that made it can still be blamed.
        added = None if metadata is None else payloads.decode(self._encode(dict(metadata)))
        return Output(self.output_json(payload), port, added)

    def output_json(self, payload: object) -> bytes:
        try:
            return self._encode(payload)
        except payloads.NotJson as error:
            raise NodeError(f"the node's output is not JSON: {self.redacted(str(error))}") from None

    def _encode(self, value: object) -> bytes:
        payloads.check_json_nesting(json := payloads.encode(value, _as_text))
        return json if self._secrets is None else payloads.encode_stored(self._secrets.redact(payloads.decode(json)))

    def redacted(self, text: str) -> str:
        return text if self._secrets is None else str(self._secrets.redact(text))

    def log(self, line: object, level: str = "INFO") -> None:
        # Lines cross in batches, so that a thread which logs in a tight loop cannot flood the event loop.
        if self._flood is not None:
            raise NodeError(self._flood)
        waiting = vars(self).setdefault("_waiting_lines", deque(maxlen=MAX_WAITING_LOG_LINES))
        waiting.append((storable(self.redacted(str(line))), storable(str(level)).upper()))
        if len(waiting) > MAX_WAITING_LOG_LINES // 10:
            time.sleep(0.001)  # The event loop needs the interpreter to catch up.
        if not self._flush_due:
            self._flush_due = True
            self._on_loop(self._flush)
        if self._flood is not None:
            raise NodeError(self._flood)

    def _flush(self) -> None:
        self._flush_due = False
        try:
            with suppress(IndexError):  # Off an event loop, another thread may have taken the line.
                for _ in range(len(self._waiting_lines)):
                    self._attempt.log(*self._waiting_lines.popleft())
        except NodeError as error:
            self._flood = str(error)

    def _on_loop(self, work: Callable[[], None]) -> None:
        """Whatever the server begins from here is not the function's, so it must not inherit the capture."""
        token = LISTENER.set(None)
        try:
            work() if self._loop is None or threading.get_ident() == self._loop_thread else call_on_loop(
                self._loop, work
            )
        finally:
            LISTENER.reset(token)

    def captured(self, line: str, level: str) -> None:
        """Unlike `log`, this never fails a node, however much it writes."""
        self._captured_lines += 1
        if self._captured_lines <= MAX_LOG_LINES and not self.ended:
            with suppress(NodeError):
                self.log(line, level)

    def printed(self, text: str, level: str) -> None:
        unfinished = self._unfinished_lines = self._unfinished_lines or {}
        *lines, rest = (unfinished.pop(level, "") + text).split("\n")
        if len(rest) > 2 * MAX_LINE_CHARS:
            lines.append(rest)
        elif rest:
            unfinished[level] = rest
        for line in filter(None, lines):
            self.captured(line, level)

    def end(self) -> None:
        if self._unfinished_lines:
            for level, line in list(self._unfinished_lines.items()):
                self.captured(line, level)
        self.ended = True
