"""One program, from its start to the end of its process group.

It is tended by a thread, not by the event loop: uvloop would fork the whole server on the loop, and would give the
program sockets in place of pipes, on which `/dev/stdin` and `/dev/stderr` cannot be opened.
"""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, cast

_CHUNK_BYTES = 64 * 1024
_POLL_S = 0.05
_LAST_WORDS_S = 1


@dataclass(slots=True, repr=False)
class Capture:
    """The start of a stream. The rest is read and dropped, so that the program is never held up."""

    max_bytes: int
    data: bytearray = field(default_factory=bytearray)
    truncated: bool = False

    def add(self, chunk: bytes) -> None:
        room = self.max_bytes - len(self.data)
        self.data += chunk[:room]
        self.truncated |= len(chunk) > room


class Program:
    def __init__(self, stdin: bytes, max_stdout_bytes: int, max_stderr_bytes: int) -> None:
        self.stdout = Capture(max_stdout_bytes)
        self.stderr = Capture(max_stderr_bytes)
        self.timed_out = False
        self.duration_ms = 0
        self._unwritten = memoryview(stdin)
        self._process: subprocess.Popen[bytes] | None = None
        self._killed = False

    def run(self, command: Sequence[str], env: Mapping[str, str], folder: str | None, timeout_s: float) -> int:
        """Blocks. Returns the exit code, or minus the signal. Raises OSError if the program cannot start."""
        began, pipe = time.monotonic(), subprocess.PIPE
        with (
            selectors.PollSelector() as pipes,
            subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=env, start_new_session=True
            ) as process,
        ):
            self._process = process
            try:
                assert process.stdin and process.stdout and process.stderr
                os.set_blocking(process.stdin.fileno(), False)
                pipes.register(process.stdin, selectors.EVENT_WRITE)
                pipes.register(process.stdout, selectors.EVENT_READ, self.stdout)
                pipes.register(process.stderr, selectors.EVENT_READ, self.stderr)
                while process.poll() is None and not self._killed:
                    if time.monotonic() - began > timeout_s:
                        self.timed_out = True
                        break
                    if pipes.get_map():
                        self._pump(pipes, _POLL_S)
                    else:
                        with suppress(subprocess.TimeoutExpired):
                            process.wait(_POLL_S)
            finally:
                self.kill()  # Also after a clean exit: nothing that it left behind outlives the attempt.
            # A process that left the group may hold the pipes open, so their end is not awaited.
            due = time.monotonic() + _LAST_WORDS_S
            while self._pump(pipes, 0) and time.monotonic() < due:
                pass
        self.duration_ms = round((time.monotonic() - began) * 1000)
        return process.returncode

    def kill(self) -> None:
        """From any thread, at any time: a program that is only just starting is killed by `run`."""
        self._killed = True
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    def _pump(self, pipes: selectors.BaseSelector, wait_s: float) -> bool:
        """Whether any pipe was ready."""
        ready = pipes.select(wait_s)
        for key, _ in ready:
            if key.data is None:
                more = self._write(key.fd)
            else:
                key.data.add(chunk := os.read(key.fd, _CHUNK_BYTES))
                more = bool(chunk)
            if not more:
                pipes.unregister(key.fileobj)
                cast(IO[bytes], key.fileobj).close()
        return bool(ready)

    def _write(self, stdin: int) -> bool:
        """Whether there is more to write."""
        try:
            self._unwritten = self._unwritten[os.write(stdin, self._unwritten[:_CHUNK_BYTES]) :]
        except BrokenPipeError:
            return False
        return bool(self._unwritten)
