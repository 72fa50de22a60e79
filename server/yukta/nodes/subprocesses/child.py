"""One child process as its parent sees it, from its start to the end of its process group.

A thread starts it and waits for it: uvloop would fork the whole parent on the event loop.
"""

import asyncio
import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import Any

from yukta.nodes.subprocesses import channel
from yukta.nodes.threads import call_on_loop
from yukta.workflow.protocol import NodeError


class Died(NodeError):
    """The process ended, or never started, while an answer was due."""


class Child:
    def __init__(self, module: str, niceness: int = 0, **options: Any) -> None:
        """Starts `python -m module`. The `options` for `Popen` must make it the leader of a process group."""
        loop = asyncio.get_running_loop()
        self.pid: int | None = None
        self.killed = False
        self.ended: asyncio.Future[str] = loop.create_future()
        """Says how, once the process is dead."""
        self.exit_code: int | None = None
        self.final_cpu_s = 0.0
        self._command = (sys.executable, "-P", "-u", "-m", module)
        self._niceness = niceness
        self._options = options
        self._cause: str | None = None
        try:
            ours, theirs = socket.socketpair()
            threading.Thread(target=self._supervise, args=(theirs,), name="yukta-child", daemon=True).start()
        except (OSError, RuntimeError) as error:
            raise NodeError(f"the node's process cannot start: {error}") from None
        self._streams = loop.create_task(asyncio.open_unix_connection(sock=ours))

    async def send(self, kind: int, *parts: bytes) -> None:
        _, writer = await asyncio.shield(self._streams)
        if not writer.is_closing():  # If it is, the next read says why.
            writer.write(channel.encode(kind, *parts))

    async def receive(self) -> tuple[int, list[bytes]]:
        reader, _ = await asyncio.shield(self._streams)
        try:
            kind, *sizes = channel.HEADER.unpack(await reader.readexactly(channel.HEADER.size))
            self._check_header(kind, sum(sizes))
            return kind, [await reader.readexactly(size) for size in sizes]
        except (asyncio.IncompleteReadError, ConnectionError):
            how = await asyncio.shield(self.ended)
            raise Died(self._cause or f"the node's process {how}") from None

    def kill(self, cause: str | None = None) -> None:
        """At any time: a process that is only just starting is killed by its thread."""
        self._cause = self._cause or cause
        self.killed = True
        if (pid := self.pid) is not None:
            signal_group(pid, signal.SIGKILL)

    def close(self) -> None:
        """Kills it and closes its socket, without waiting."""
        self.kill()
        self._streams.add_done_callback(_close_streams)

    async def end(self) -> None:
        """Even when cancelled, returns only once it is dead."""
        self.close()
        cancellation = None
        while not self.ended.done():
            try:
                await asyncio.shield(self.ended)
            except asyncio.CancelledError as error:
                cancellation = error
        if cancellation is not None:
            raise cancellation

    def _check_header(self, kind: int, size_bytes: int) -> None:
        """Raises NodeError for a frame that must not be read."""

    def _supervise(self, theirs: socket.socket) -> None:
        try:
            how = _describe(self._run(theirs.fileno()))
        except OSError as error:
            how = f"cannot start: {error}"
        with theirs, suppress(OSError):
            theirs.shutdown(socket.SHUT_RDWR)  # Even if a fork that left the group still holds it.
        call_on_loop(self.ended.get_loop(), partial(self.ended.set_result, how))

    def _run(self, descriptor: int) -> int:
        lifeline, held = os.pipe()
        try:
            command = [*self._command, str(descriptor)]
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=(descriptor, lifeline), **self._options
            )
            self.pid = process.pid
            _kill_group_on_hang_up(lifeline, process.pid)
            with suppress(OSError):  # A sandbox may forbid it.
                os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + self._niceness)
            if self.killed:
                signal_group(process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(process.pid, 0)
            self.pid = None
            signal_group(process.pid, signal.SIGKILL)
            self.final_cpu_s = usage.ru_utime + usage.ru_stime
            self.exit_code = process.returncode = os.waitstatus_to_exitcode(status)
            return self.exit_code
        finally:
            os.close(lifeline)
            os.close(held)


def _close_streams(opening: asyncio.Task[tuple[asyncio.StreamReader, asyncio.StreamWriter]]) -> None:
    if not opening.cancelled() and not (writer := opening.result()[1]).is_closing():
        writer.transport.abort()


def signal_group(leader: int, number: int) -> bool:
    """Whether any of the group was there."""
    try:
        os.killpg(leader, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _kill_group_on_hang_up(pipe: int, leader: int) -> None:
    """The parent holds the pipe's other end, so the kernel kills the group however the parent dies."""
    if sys.platform == "linux":
        with suppress(OSError):  # A sandbox may lack this; then a child ends when it next reads its socket.
            fcntl.fcntl(pipe, fcntl.F_SETOWN, -leader)
            fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _describe(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    if code == -signal.SIGKILL:
        return "was killed by SIGKILL, from outside or by the kernel for lack of memory"
    try:
        return f"was killed by {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    except ValueError:
        return f"was killed by signal {-code}"
