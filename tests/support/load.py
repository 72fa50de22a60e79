"""Steady starts from the client pod, and what became of each."""

import json
import subprocess
import threading
from contextlib import contextmanager
from typing import NamedTuple

from tests.support.cluster import wait_for

PER_SECOND = 100


class Start(NamedTuple):
    sent_at: float
    answered_at: float
    reused_connection: bool
    status: int | None
    """None if no answer came."""
    detail: str
    """The run's id, or else the refusal or the error."""


class Load:
    def __init__(self):
        self.starts = []
        """In the order of their answers. It grows while the load runs."""

    @property
    def accepted(self):
        return [start for start in self.starts if start.status == 202]

    @property
    def failed(self):
        return [start for start in self.starts if start.status != 202]

    def wait_until_served(self, count=PER_SECOND):
        """Wait for this many more answers in a row that accept their start."""
        known = len(self.starts)

        def served():
            latest = self.starts[known:][-count:]
            return len(latest) == count and all(start.status == 202 for start in latest)

        try:
            wait_for(served, f"{count} accepted starts in a row", 60, 0.05)
        except AssertionError as error:
            error.add_note(f"the last answers were {self.starts[-5:]}")
            raise


@contextmanager
def running_load(cluster, *command):
    """`command` is kubectl's, and runs in_pod/load.py. Leaving waits for the answers that are still due."""
    load = Load()
    words = [*cluster.launcher, *cluster.kubectl_command(*command)]
    with subprocess.Popen(words, env=cluster.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def collect():
            for line in process.stdout:
                load.starts.append(Start(*json.loads(line)))

        collector = threading.Thread(target=collect)
        collector.start()
        try:
            load.wait_until_served()
            yield load
            assert process.poll() is None, "the load ended early"
        finally:
            process.stdin.close()
            collector.join()
    assert process.returncode == 0
