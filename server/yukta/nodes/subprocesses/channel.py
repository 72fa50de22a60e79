"""What a process and its child say to each other over their socket: a header, and the three parts that it measures."""

import os
import socket
import struct
import sys

HEADER = struct.Struct("!B3Q")
"""The frame's kind, and the size of each part."""


def encode(kind: int, first: bytes = b"", second: bytes = b"", third: bytes = b"") -> bytes:
    return b"".join((HEADER.pack(kind, len(first), len(second), len(third)), first, second, third))


class Parent:
    """The child's end of the socket, whose descriptor is its last argument. It blocks."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=int(sys.argv.pop()))
        self._socket.set_inheritable(False)
        self._reader = self._socket.makefile("rb")

    def send(self, kind: int, *parts: bytes) -> None:
        self._socket.sendall(encode(kind, *parts))

    def receive(self) -> list[bytes]:
        """Ends this process if the parent has gone."""
        if not (header := self._reader.read(HEADER.size)):
            os._exit(0)
        _, *sizes = HEADER.unpack(header)
        return [self._reader.read(size) for size in sizes]
