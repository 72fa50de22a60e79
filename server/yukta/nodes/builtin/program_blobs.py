"""Streams a program's standard output into a blob."""

import os
import selectors
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from yukta.blobs.files import CHUNK_BYTES
from yukta.contracts.blobs import Blob
from yukta.nodes.blobs import Blobs
from yukta.nodes.builtin.program import Program

_POLL_S = 0.05


def run_into_blob(program: Program, run: Callable[[], int], blobs: Blobs, content_type: str) -> tuple[int, Blob]:
    """Blocks. Returns the exit code too."""
    reading, program.stdout_to = os.pipe()
    has_ended = threading.Event()

    def write() -> Blob:
        try:
            return blobs.put(_output(reading, has_ended), content_type)
        except BaseException:
            program.stop()
            raise
        finally:
            os.close(reading)

    with ThreadPoolExecutor(1, "yukta-program-output") as thread:
        writing = thread.submit(write)
        try:
            exit_code = run()
        finally:
            has_ended.set()
            os.close(program.stdout_to)
    return exit_code, writing.result()


def _output(pipe: int, has_ended: threading.Event) -> Iterator[bytes]:
    """A process that left the program's group may hold the pipe open, so its end is not awaited."""
    with selectors.PollSelector() as pipes:
        pipes.register(pipe, selectors.EVENT_READ)
        while True:
            had_ended = has_ended.is_set()
            if pipes.select(_POLL_S):
                if not (chunk := os.read(pipe, CHUNK_BYTES)):
                    return
                yield chunk
            elif had_ended:
                return
