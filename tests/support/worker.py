"""Real `yukta worker` processes.

async def test_it(serve, worker, ledger):
    server = await serve()
    await worker(server, capacity=1)
    await server.api.apply(session("shop", work=chain(placed(ledger.gate()))))
"""

import pytest

from tests.support.ledger import NODES
from tests.support.server import Process, eventually


def placed(node, pool="default", **engine):
    """The node, on a worker and with these further engine options."""
    config = node.get("config", {})
    return node | {"config": config | {"engine": config.get("engine", {}) | engine | {"placement": {"pool": pool}}}}


class WorkerProcess(Process):
    def __init__(
        self, log_file, urls, settings=None, *, pool="default", capacity=4, nodes=(NODES,), env=None, forked=False
    ):
        super().__init__(log_file, env, forked)
        command = ["worker", f"--server={','.join(urls)}"]
        command += [f"--pool={pool}", f"--capacity={capacity}", *(f"--nodes={module}" for module in nodes)]
        command += [f"-D{key}={value}" for key, value in (settings or {}).items()]
        self._launch(command)
        self.pid = self.process.pid

    async def connected(self, times=1):
        def welcomed():
            if self.process.poll() is not None:
                pytest.fail(f"the worker exited with {self.process.returncode}:\n{self.log}")
            return self.log.count('"Connected to ') >= times

        await eventually(welcomed)


@pytest.fixture
async def worker(tmp_path):
    """Starts workers for these servers (or relays), taking the keywords of `WorkerProcess`.

    `until` is "connected" or "spawned". Their logs are shown when the test fails.
    """
    workers = []

    async def start(*servers, settings=None, until="connected", forked=True, **options):
        urls = [server.url for server in servers]
        started = WorkerProcess(tmp_path / f"worker{len(workers)}.log", urls, settings, forked=forked, **options)
        workers.append(started)
        if until == "connected":
            await started.connected()
        return started

    yield start
    for started in workers:
        await started.kill()
        print(f"--- log of worker {started.pid}\n{started.log[-20_000:]}")
