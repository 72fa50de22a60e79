"""How long a client command takes, from starting the program to its exit, against a real server."""

import asyncio
import statistics
import subprocess
import sys
import time
from pathlib import Path

from perf.harness import bench, machine, verdict

TARGET_S = 0.4
COMMANDS = ("--help", "whoami", "scheduler limits", "workflow executions search")


def seconds(arguments):
    began = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("yukta"), *arguments], check=True, capture_output=True)
    return time.perf_counter() - began


async def main():
    print(machine())
    async with bench() as lab:
        medians = [
            statistics.median(seconds(["--url", lab.server.url, *command.split()]) for _ in range(15))
            for command in COMMANDS
        ]
    for command, median in zip(COMMANDS, medians, strict=True):
        print(f"  {median:.3f} s  yukta {command}")
    return verdict(max(medians) < TARGET_S, f"each takes under {TARGET_S} s")


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
