"""How much of a core a leader uses with nothing to do. It exits with 1 if the target is missed.

.venv/bin/python -m perf.idle
"""

import asyncio
import sys

from perf.harness import DATABASES, bench, machine, verdict
from tests.support.server import chain, session

SECONDS = 20


async def measure(database):
    async with bench(database, {"yukta.api-key": "benchmark"}) as it:
        api = it.server.api
        await api.apply(session("shop", work=chain()))
        await api.finished(await api.started("shop", "work"))
        before = it.cpu_seconds()
        await asyncio.sleep(SECONDS)
        share = (it.cpu_seconds() - before) / SECONDS
    return verdict(share < 0.01, f"on {database}, an idle leader uses {share:.2%} of a core (target: under 1%)")


if __name__ == "__main__":
    print(machine(), flush=True)
    verdicts = [asyncio.run(measure(database)) for database in DATABASES]
    sys.exit(not all(verdicts))
