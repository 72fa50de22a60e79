"""Fetches the peers once, into the tests' cache folder. It needs pip, npm and micromamba."""

import os
import shutil
import sys
from pathlib import Path

from tests.support.postgres import postgres_programs
from tests.support.tools import CACHE, conda_programs, made_once, run

HERE = Path(__file__).parent
RESTATE = "@restatedev/restate-server@1.8.1"


def python_with(requirements):
    folder = CACHE / f"peers-{Path(requirements).stem}"

    def install():
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin" / "pip", "install", "--quiet", "--requirement", HERE / requirements)

    return made_once(folder, (HERE / requirements).read_text(), install) / "bin" / "python"


def restate_server():
    folder = CACHE / "peers-restate"
    made_once(folder, RESTATE, lambda: run("npm", "install", "--ignore-scripts", "--prefix", folder, RESTATE))
    return next(folder.glob("node_modules/@restatedev/restate-server-*/bin/restate-server"))


def environment(systems):
    """For the processes that measure these systems."""
    env = os.environ | {"PG_BIN": str(postgres_programs()), "YUKTA_PYTHON": sys.executable}
    if "restate" in systems:
        env["RESTATE_BIN"] = str(restate_server())
    if "temporal" in systems:
        env["TEMPORAL_BIN"] = str(conda_programs(CACHE / "peers-temporal", "temporalio-cli") / "temporal")
    if "wrk" in systems and not shutil.which("wrk"):
        env["PATH"] += os.pathsep + str(conda_programs(CACHE / "peers-wrk", "wrk"))
    return env
