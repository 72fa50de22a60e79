"""Runs the failover simulation: many seeds, or one with its trace."""

import argparse
import sys
from collections import Counter

from tests.simulation.world import simulate, verdict


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--seeds", type=int, default=1000, metavar="N", help="how many seeds to run (default: 1000)")
    choice.add_argument("--seed", type=int, metavar="S", help="run this seed alone, and print its trace")
    parser.add_argument("--first", type=int, default=0, metavar="S", help="the first of the N seeds (default: 0)")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")

    seeds = range(options.first, options.first + options.seeds) if options.seed is None else [options.seed]
    counts, failed = Counter(), 0
    for seed in seeds:
        record = simulate(seed)
        counts += record.counts
        if options.seed is not None:
            print(*record.trace, sep="\n")
        if record.violations:
            failed += 1
            print(verdict(seed, record), flush=True)
    for what, count in sorted(counts.items()):
        print(f"{count:9}  {what}")
    print(f"{failed} of {len(seeds)} seeds failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
