"""The streams of `yukta run`: standard output has the results alone, and no line is shown twice."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from yukta.nodes.python.capture import LISTENER


class _OutsideNodes:
    """What a node writes is shown from its run's log."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(text) if LISTENER.get() is None else len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def results_alone() -> Iterator[TextIO]:
    """Gives the stream for the results. All else goes to standard error, even from a program that a node starts."""
    rest, output = cast(TextIO, _OutsideNodes(sys.stderr)), sys.stdout.fileno()
    handler = logging.StreamHandler(rest)
    handler.setLevel(logging.WARNING)
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s", handlers=[handler])
    with open(os.dup(output), "w", encoding=sys.stdout.encoding, errors="backslashreplace") as results:
        os.dup2(sys.stderr.fileno(), output)
        try:
            with redirect_stdout(rest), redirect_stderr(rest):
                yield results
        finally:
            os.dup2(results.fileno(), output)
