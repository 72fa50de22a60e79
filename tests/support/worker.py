"""Real `yukta worker` processes.

async def test_it(serve, worker, ledger):
    server = await serve()
    await worker(server, capacity=1)
    await server.api.apply(session("shop", work=chain(placed(ledger.gate()))))
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.ledger import NODES
from tests.support.server import eventually

_REPOSITORY = Path(__file__).parents[2]


def placed(node, pool="default", **engine):
    """The node, on a worker and with these further engine options."""
    config = node.get("config", {})
    return node | {"config": config | {"engine": config.get("engine", {}) | engine | {"placement": {"pool": pool}}}}


class WorkerProcess:
    def __init__(self, log_file, urls, settings=None, *, pool="default", capacity=4, nodes=(NODES,), env=None):
        self._log_file = log_file
        command = [sys.executable, "-m", "yukta", "worker", f"--server={','.join(urls)}"]
        command += [f"--pool={pool}", f"--capacity={capacity}", *(f"--nodes={module}" for module in nodes)]
        command += [f"-D{key}={value}" for key, value in (settings or {}).items()]
        env = {name: value for name, value in os.environ.items() if not name.startswith("YUKTA_")} | (env or {})
        with log_file.open("ab") as log:
            self.process = subprocess.Popen(command, cwd=_REPOSITORY, env=env, stdout=log, stderr=log)
        self.pid = self.process.pid

    @property
    def log(self):
        """Standard output and error."""
        return self._log_file.read_text(errors="replace")

    async def connected(self, times=1):
        def welcomed():
            if self.process.poll() is not None:
                pytest.fail(f"the worker exited with {self.process.returncode}:\n{self.log}")
            return self.log.count('"Connected to ') >= times

        await eventually(welcomed)

    async def exited(self):
        """Its exit code."""
        await eventually(lambda: self.process.poll() is not None)
        return self.process.returncode

    async def kill(self):
        self.process.kill()
        await self.exited()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


@pytest.fixture
async def worker(tmp_path):
    """Starts workers for these servers (or relays), taking the keywords of `WorkerProcess`.

    `until` is "connected" or "spawned". Their logs are shown when the test fails.
    """
    workers = []

    async def start(*servers, settings=None, until="connected", **options):
        urls = [server.url for server in servers]
        started = WorkerProcess(tmp_path / f"worker{len(workers)}.log", urls, settings, **options)
        workers.append(started)
        if until == "connected":
            await started.connected()
        return started

    yield start
    for started in workers:
        await started.kill()
        print(f"--- log of worker {started.pid}\n{started.log[-20_000:]}")
