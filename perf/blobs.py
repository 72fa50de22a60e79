"""How fast a large file goes in, through a Python node on a worker, and out again, and what memory that takes.

    .venv/bin/python -m perf.blobs

Each of the three legs is set against hashing the same file while copying it to the same disk, with a sync. With S3,
SeaweedFS shares this machine's cores and disk, so the legs are also set against that: the same copy straight into the
bucket. Memory is each process's peak, less what it held after a small file had gone the same way.
"""

import argparse
import asyncio
import hashlib
import os
import re
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from perf.harness import MIB, bench, machine, rss_mib, verdict
from tests.support.s3 import BUCKET, running_s3
from tests.support.server import chain, session
from tests.support.worker import WorkerProcess, placed
from yukta.client import Client

NODES = ["tests.blobs.nodes"]
MAX_GROWTH_MIB, MIN_SPEED = 100, 0.7


def timed(work, *arguments):
    os.sync()
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def hashed(path, digest):
    with open(path, "rb") as file:
        for chunk in iter(partial(file.read, MIB), b""):
            digest.update(chunk)
            yield chunk


def hash_and_copy(source, target):
    with open(target, "wb") as file:
        file.writelines(hashed(source, digest := hashlib.sha256()))
        os.fsync(file.fileno())
    return digest.hexdigest()


def with_descendants(pid):
    children = (
        child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    )
    return [pid, *(each for child in children for each in with_descendants(int(child)))]


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def journey(client, source, target):
    """The blob that came out, and the seconds of each leg."""

    def through(blob):
        run = client.run(client.start("perf", "copy", {"file": blob}))
        assert (ended := client.wait(run.id))["status"] == "SUCCESS", ended["error"]
        return run.results()[0]["file"]

    given, in_s = timed(client.put_blob, "perf", source)
    made, through_s = timed(through, given)
    _, out_s = timed(client.get_blob, "perf", made, target)
    return made, {"in": in_s, "through": through_s, "out": out_s}


async def measure(place, source, folder):
    with ExitStack() as stack:
        s3 = stack.enter_context(running_s3(folder)) if place == "s3" else None
        os.environ.update(s3.env if s3 else {})
        url = f"s3://{BUCKET}/perf" if s3 else str(folder / "blobs")
        async with bench(settings={"yukta.blobs.url": url}, nodes=NODES) as subject:
            server = subject.server
            worker = WorkerProcess(folder / "worker.log", [server.url], nodes=NODES, capacity=1)
            try:
                await worker.connected()
                await server.api.apply(session("perf", copy=chain(placed({"type": "COPY"}))))
                await asyncio.to_thread(journey, Client(server.url), b"small", folder / "out")
                pids = {"client": [os.getpid()], "server": [server.process.pid], "worker": with_descendants(worker.pid)}
                before = {pid: rss_mib(pid) for some in pids.values() for pid in some}
                for pid in before:
                    Path(f"/proc/{pid}/clear_refs").write_text("5")
                made, legs = await asyncio.to_thread(journey, Client(server.url), source, folder / "out")
                growth = {name: max(peak_mib(pid) - before[pid] for pid in some) for name, some in pids.items()}
            finally:
                await worker.kill()
        digest, copy_s = timed(hash_and_copy, source, folder / "copy")
        size_mib = made["size"] / MIB
        print(f"{place}: hashing and copying {size_mib / copy_s:.0f} MiB/s")
        if s3:
            _, put_s = timed(s3.store().put, "straight", hashed(source, hashlib.sha256()))
            print(f"  the same straight into the bucket {size_mib / put_s:.0f} MiB/s")
    print(
        "  " + ", ".join(f"{leg} {size_mib / took_s:.0f} MiB/s ({copy_s / took_s:.0%})" for leg, took_s in legs.items())
    )
    print("  growth: " + ", ".join(f"{name} {mib:.0f} MiB" for name, mib in growth.items()))
    return all(
        [
            verdict(made["sha256"] == digest, "the hash is the same"),
            verdict(max(growth.values()) < MAX_GROWTH_MIB, f"no process grows by {MAX_GROWTH_MIB} MiB"),
            verdict(copy_s / max(legs.values()) >= MIN_SPEED, f"each leg has {MIN_SPEED:.0%} of the speed of copying"),
        ]
    )


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mib", type=int, default=2048, choices=range(1, 20_481), metavar="1..20480")
    parser.add_argument("--place", choices=("folder", "s3"), action="append")
    options, met = parser.parse_args(), []
    print(machine())
    with tempfile.NamedTemporaryFile(prefix="yukta-perf-") as source:
        source.writelines(os.urandom(MIB) for _ in range(options.mib))
        source.flush()
        for place in options.place or ("folder", "s3"):
            with tempfile.TemporaryDirectory(prefix="yukta-perf-") as folder:
                met.append(await measure(place, source.name, Path(folder)))
    return all(met)


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
