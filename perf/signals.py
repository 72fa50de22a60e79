"""How soon a signal wakes its run among a million that wait. It exits with 1 if the target is missed.

    .venv/bin/python -m perf.signals [--database postgres] [--parked N]

One run that waits with a key is copied, with its entries in the indexes of approvals and keys, as in `perf.parked`.
The runs that are signalled are started as usual. The time is from sending the signal until the client has the
ended run, so it is more than the waking alone.
"""

import argparse
import statistics
import sys
import time

import uvloop

from perf.harness import DATABASES, bench, machine, verdict
from perf.parked import copy, lead, p99, paced, run_script
from tests.support.server import chain, eventually, session
from tests.support.term import wait_for_signal

SIGNALS, SIGNALS_A_SECOND = 1000, 100


async def park(api, key):
    run_id = await api.started("shop", "ask", {"key": key})

    async def parked():
        return (await api.run(run_id))["parked"]

    await eventually(parked, interval_s=0.002)
    return run_id


def index_copies(it, run_id):
    address = "md5(id)" if it.postgres else "lower(hex(randomblob(16)))"
    for kind, key in (("approvals", "'shop/' || id"), ("awaited", f"{address} || '/' || id")):
        run_script(
            it,
            f"""INSERT INTO yukta_documents (kind, key, body)
            SELECT '{kind}', {key}, (SELECT body FROM yukta_documents WHERE kind = '{kind}' AND key LIKE '%{run_id}')
            FROM yukta_runs WHERE id <> '{run_id}' ORDER BY 2""",
        )


async def latencies_ms(api, by_key):
    waiting = [(key, await park(api, key)) for key in (f"{by_key}-{number}" for number in range(SIGNALS))]

    async def one():
        (key, run_id), began = waiting.pop(), time.monotonic()
        path = "/api/sessions/shop" if by_key else f"/api/executions/{run_id}"
        assert (await api.post(f"{path}/signals/go", {"key": key})).data["delivered"] == 1
        assert (await api.finished(run_id))["status"] == "SUCCESS"
        return (time.monotonic() - began) * 1000

    return await paced(SIGNALS_A_SECOND, one, lambda sent: sent < SIGNALS)


async def measure(options):
    async with bench(options.database, connections=0) as it:
        api = it.server.api
        await api.apply(session("shop", ask=chain(wait_for_signal(signal="go", key="payload.key"))))
        first = await park(api, "copied")
        await it.server.terminate()
        copy(it, first, options.parked - 1, days_earlier=2, spread_ms=0)
        index_copies(it, first)
        await lead(it.server)
        assert (await api.limits())["parked"] == options.parked
        met = []
        for name, by_key in (("to a run", False), ("to a key", True)):
            times = await latencies_ms(api, by_key)
            figures = f"{statistics.median(times):.0f} ms at the median, {p99(times):.0f} ms at p99"
            met.append(
                verdict(p99(times) < 50, f"a signal {name} among {options.parked:,}: {figures} (target: under 50)")
            )
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--parked", type=int, default=1_000_000)
    arguments = parser.parse_args()
    print(f"{arguments.database}, {machine()}", flush=True)
    sys.exit(not all(uvloop.run(measure(arguments))))
