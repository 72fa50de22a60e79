"""Yukta and its peers side by side, interleaved, each repetition on fresh servers. Exits with 1 on a missed target.

    .venv/bin/python -m perf.peers [--repeats 5] [SYSTEM:VARIANT ...]

Not in the default set, being slow: dbos:default, temporal:default and prefect:default. For yukta:release, install
the version to compare with in a virtualenv, and name its interpreter in YUKTA_RELEASE_PYTHON.
"""

import argparse
import json
import sys

from perf.harness import machine
from perf.peers import tools
from perf.peers.report import report
from tests.support.tools import REPOSITORY, run

DEFAULT = [
    "yukta:local",
    "restate:tuned",
    "yukta:remote",
    "restate:default",
    "wrk:yukta",
    "wrk:floor",
    "dbos:5",
    "temporal:tuned",
]

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("names", nargs="*", default=DEFAULT, metavar="SYSTEM:VARIANT")
parser.add_argument("--repeats", type=int, default=5)
options = parser.parse_args()

env = tools.environment({name.partition(":")[0] for name in options.names})
print(f"{options.repeats} repeats, {machine()}", flush=True)
rows = []
for name in options.names * options.repeats:
    system, _, variant = name.partition(":")
    python = tools.python_with("requirements-prefect.txt" if system == "prefect" else "requirements.txt")
    arguments = ("perf.peers.floor", variant) if system == "wrk" else ("perf.peers.measure", name)
    line = run(python, "-m", *arguments, env=env, cwd=REPOSITORY).stdout.splitlines()[-1]
    print(line, file=sys.stderr, flush=True)
    rows.append(json.loads(line))
sys.exit(not report(rows))
