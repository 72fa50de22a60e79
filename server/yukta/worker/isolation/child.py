"""One child process as its worker sees it, from its start to the end of its process group.

A thread starts it and waits for it: uvloop would fork the whole worker on the event loop.
"""

import asyncio
import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from yukta.contracts import frames, payloads
from yukta.nodes.threads import call_on_loop
from yukta.worker.isolation import channel
from yukta.worker.isolation.channel import Kind, Setup
from yukta.workflow.protocol import Attempt, NodeError, Output

_COMMAND = (sys.executable, "-P", "-u", "-m", "yukta.worker.isolation")


class Child:
    def __init__(self, setup: Setup, out_of_memory: str) -> None:
        """Starts the process. `out_of_memory` is the error to give for that."""
        self.pid: int | None = None
        self.killed = False
        self.in_call = False
        """If so after `call`, the process is of no more use."""
        self.began = False
        """Whether the last call may have reached the user's function."""
        self.ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Says how, once the process is dead."""
        self._setup = setup
        self._out_of_memory = out_of_memory
        self._cause: str | None = None
        self._writer: asyncio.StreamWriter | None = None
        try:
            self._socket, theirs = socket.socketpair()
            threading.Thread(target=self._tend, args=(theirs,), name="yukta-child", daemon=True).start()
        except (OSError, RuntimeError) as error:
            raise NodeError(f"the node's process cannot start: {error}") from None

    async def call(self, type_name: str, options_json: bytes, json: bytes, attempt: Attempt) -> Sequence[Output]:
        self.in_call, self.began = True, False
        if self._writer is None:
            self._reader, self._writer = await asyncio.open_unix_connection(sock=self._socket)
            self._send(Kind.SETUP, payloads.encode_stored(self._setup))
        call = channel.Call(type_name, attempt.number, attempt.message_id, attempt.epoch, attempt.metadata)
        self._send(Kind.CALL, payloads.encode_stored(call), options_json, json)
        while True:
            kind, parts = await self._receive()
            match kind:
                case Kind.BEGUN:
                    self.began = True
                case Kind.LOGGED:
                    attempt.log(parts[0].decode(errors="replace"), parts[1].decode(errors="replace"))
                case Kind.YIELDED:
                    await attempt.emit(channel.output_of(*parts))
                    self._send(Kind.CONTINUE)
                case Kind.RETURNED:
                    self.in_call = False
                    return (channel.output_of(*parts),) if parts[0] else ()
                case Kind.FAILED:
                    self.in_call = False
                    raise NodeError(parts[0].decode())
                case Kind.UNFIT:
                    raise NodeError(f"the node's process cannot start: {parts[0].decode()}")
                case Kind.OUT_OF_MEMORY:
                    raise NodeError(self._out_of_memory)

    def kill(self, cause: str | None = None) -> None:
        """At any time: a process that is only just starting is killed by its thread."""
        self._cause = self._cause or cause
        self.killed = True
        if (pid := self.pid) is not None:
            _kill_group(pid)

    async def end(self) -> None:
        """Kills it. Even when cancelled, returns only once it is dead."""
        self.kill()
        cancellation = None
        while not self.ended.done():
            try:
                await asyncio.shield(self.ended)
            except asyncio.CancelledError as error:
                cancellation = error
        if self._writer is None:
            self._socket.close()
        elif not self._writer.is_closing():
            self._writer.transport.abort()
        if cancellation is not None:
            raise cancellation

    def _send(self, kind: Kind, *parts: bytes) -> None:
        assert self._writer is not None
        if not self._writer.is_closing():  # If it is, the next read says why.
            self._writer.write(channel.encode(kind, *parts))

    async def _receive(self) -> tuple[int, list[bytes]]:
        try:
            kind, *sizes = channel.HEADER.unpack(await self._reader.readexactly(channel.HEADER.size))
            if not Kind.BEGUN <= kind <= Kind.OUT_OF_MEMORY:
                raise NodeError("the node's process wrote to a file descriptor that belongs to the worker")
            if sum(sizes) > self._setup.max_message_bytes + frames.FRAME_OVERHEAD_BYTES:
                raise NodeError(
                    f"the node's output and its metadata are {sum(sizes)} bytes together; "
                    f"yukta.limits.max-message allows {self._setup.max_message_bytes}"
                )
            return kind, [await self._reader.readexactly(size) for size in sizes]
        except (asyncio.IncompleteReadError, ConnectionError):
            how = await asyncio.shield(self.ended)
            raise NodeError(self._cause or f"the node's process {how}") from None

    def _tend(self, theirs: socket.socket) -> None:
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
            # In a session of its own, signals meant for the worker do not reach it.
            process = subprocess.Popen(
                [*_COMMAND, str(descriptor)],
                stdin=subprocess.DEVNULL,
                pass_fds=(descriptor, lifeline),
                start_new_session=True,
            )
            self.pid = process.pid
            _kill_group_on_hang_up(lifeline, process.pid)
            if self.killed:
                _kill_group(process.pid)
            code = process.wait()
            self.pid = None
            _kill_group(process.pid)
            return code
        finally:
            os.close(lifeline)
            os.close(held)


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _kill_group_on_hang_up(pipe: int, leader: int) -> None:
    """The worker holds the pipe's other end, so the kernel kills the group however the worker dies."""
    if sys.platform == "linux":
        with suppress(OSError):  # A sandbox may lack this; then a child ends when it next reads its socket.
            fcntl.fcntl(pipe, fcntl.F_SETOWN, -leader)
            fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _describe(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    if code == -signal.SIGKILL:
        return "was killed by SIGKILL, from outside the worker or by the kernel for lack of memory"
    try:
        return f"was killed by {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    except ValueError:
        return f"was killed by signal {-code}"
