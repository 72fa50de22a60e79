"""One program, from its start to the end of its process group.

A thread watches it, not the event loop: uvloop would fork the whole server on the loop, and would give the
program sockets in place of pipes, on which `/dev/stdin` and `/dev/stderr` cannot be opened.
"""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

from yukta.nodes.subprocesses.child import signal_group

_CHUNK_BYTES = 64 * 1024
_POLL_S = 0.05
_FIRST_PAUSE_S = 0.0005
_FINAL_READ_S = 1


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
    def __init__(self, stdin: Iterator[bytes], max_stdout_bytes: int, max_stderr_bytes: int) -> None:
        self.stdout = Capture(max_stdout_bytes)
        self.stderr = Capture(max_stderr_bytes)
        self.timed_out = False
        self.duration_ms = 0
        self.cpu_s = 0.0
        """Once it has ended: its own, that of the children it waited for, and that of reading its output."""
        self.stdout_to: int = subprocess.PIPE
        """Or a file descriptor, and then nothing is captured."""
        self._stdin, self._unwritten = stdin, memoryview(b"")
        self._stopping = False

    def run(
        self, command: Sequence[str], env: Mapping[str, str], folder: str | None, timeout_s: float, grace_s: float
    ) -> int:
        """Blocks. Returns the exit code, or minus the signal. Raises OSError if the program cannot start."""
        began, cpu_before_s, pipe = time.monotonic(), time.thread_time(), subprocess.PIPE
        with (
            selectors.PollSelector() as pipes,
            subprocess.Popen(
                command,
                bufsize=0,
                stdin=pipe,
                stdout=self.stdout_to,
                stderr=pipe,
                cwd=folder,
                env=env,
                start_new_session=True,
            ) as process,
        ):
            try:
                assert process.stdin and process.stderr
                os.set_blocking(process.stdin.fileno(), False)
                pipes.register(process.stdin, selectors.EVENT_WRITE)
                if process.stdout is not None:
                    pipes.register(process.stdout, selectors.EVENT_READ, self.stdout)
                pipes.register(process.stderr, selectors.EVENT_READ, self.stderr)
                while self._lives(process) and not (self._stopping or self.timed_out):
                    self._wait_briefly(process, pipes)
                    self.timed_out = time.monotonic() - began > timeout_s and self._lives(process)
                if process.returncode is None:
                    self._terminate(process, pipes, grace_s)
            finally:
                # Also after a clean exit: nothing that it left behind outlives the attempt.
                signal_group(process.pid, signal.SIGKILL)
                self._reap(process, 0)
            # A process that left the group may hold the pipes open, so their end is not awaited.
            due = time.monotonic() + _FINAL_READ_S
            while self._transfer(pipes, 0) and time.monotonic() < due:
                pass
        self.cpu_s += time.thread_time() - cpu_before_s
        self.duration_ms = round((time.monotonic() - began) * 1000)
        return process.returncode

    def stop(self) -> None:
        """From any thread, at any time. `run` then ends the program as it does at a timeout."""
        self._stopping = True

    def _terminate(self, process: subprocess.Popen[bytes], pipes: selectors.BaseSelector, grace_s: float) -> None:
        """The grace is the whole group's: a shell dies at once, while the program that it started cleans up."""
        due = time.monotonic() + grace_s
        signal_group(process.pid, signal.SIGTERM)
        while time.monotonic() < due and (self._lives(process) or _group_lives(process)):
            self._wait_briefly(process, pipes)

    def _wait_briefly(self, process: subprocess.Popen[bytes], pipes: selectors.BaseSelector) -> None:
        if pipes.get_map() or process.returncode is not None:
            self._transfer(pipes, _POLL_S)
        else:
            pause_s = _FIRST_PAUSE_S
            while pause_s < _POLL_S and self._lives(process):
                time.sleep(pause_s)
                pause_s *= 2

    def _lives(self, process: subprocess.Popen[bytes]) -> bool:
        self._reap(process, os.WNOHANG)
        return process.returncode is None

    def _reap(self, process: subprocess.Popen[bytes], flags: int) -> None:
        """`Popen` would not say what it has used."""
        if process.returncode is None:
            pid, status, usage = os.wait4(process.pid, flags)
            if pid:
                process.returncode = os.waitstatus_to_exitcode(status)
                self.cpu_s += usage.ru_utime + usage.ru_stime

    def _transfer(self, pipes: selectors.BaseSelector, wait_s: float) -> bool:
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
        self._unwritten = self._unwritten or memoryview(next(self._stdin, b""))
        if not self._unwritten:
            return False
        try:
            self._unwritten = self._unwritten[os.write(stdin, self._unwritten[:_CHUNK_BYTES]) :]
        except BrokenPipeError:
            return False
        return True


def _group_lives(process: subprocess.Popen[bytes]) -> bool:
    """A zombie still takes signals, and in a container it may never be reaped."""
    if not signal_group(process.pid, 0):
        return False
    processes = list(Path("/proc").glob("[0-9]*"))
    for folder in processes:
        with suppress(OSError, ValueError):
            state, _, group, *_ = (folder / "stat").read_bytes().rpartition(b") ")[2].split()
            if int(group) == process.pid and state != b"Z":
                return True
    return not processes
