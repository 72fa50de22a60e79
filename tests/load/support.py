"""Runs the k6 scripts and perf/run.sh as a user does."""

import asyncio
import json
import os
import subprocess
import sys
from dataclasses import dataclass

from perf.k6.run import OFFLINE, QUIETLY, SCRIPTS, k6_program
from tests.support.server import session
from tests.support.tools import REPOSITORY

KEY = "a-key-for-the-load-tests"
KEYED = {"yukta.api-key": KEY, "yukta.rate-limit-per-minute": 0}
BRIEFLY = {"RATE": "10", "RAMP": "0", "HOLD": "1s", "DURATION": "1s", "VUS": "20"}
_INHERITED = ("PATH", "HOME", "PYTHONPATH", "XDG_CACHE_HOME", "YUKTA_TEST_CACHE")


@dataclass
class Result:
    code: int
    output: str
    summary: dict | None

    @property
    def failed_checks(self):
        assert self.summary, self.output
        failed = {check["metric"] for check in self.summary["checks"] if check["verdict"] == "FAIL"}
        assert bool(failed) == bool(self.code) != self.summary["passed"], self.output
        return failed


async def _run(command, folder, env):
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {"PWD": str(folder)} | BRIEFLY | env
    process = await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    try:
        output = (await process.communicate())[0].decode()
    finally:
        if process.returncode is None:
            process.terminate()
    print(output)
    summary = next(folder.rglob("summary.json"), None)
    return Result(process.returncode, output, summary and json.loads(summary.read_text()))


async def k6(test, url, folder, **env):
    given = {"BASE_URL": url, "API_KEY": KEY, "SUMMARY_FILE": str(folder / "summary.json")}
    return await _run([k6_program(), "run", *QUIETLY, *OFFLINE, SCRIPTS / f"{test}.js"], folder, given | env)


async def run_sh(folder, *arguments, **env):
    k6_program()  # Skips the test if there is none.
    given = {"PYTHON": sys.executable, "REPORTS": str(folder / "reports")}
    return await _run([REPOSITORY / "perf" / "run.sh", *arguments], folder, given | env)


def session_file(folder, **workflows):
    """Its name, relative to the folder."""
    (folder / "mine.json").write_text(json.dumps(session("mine", **workflows)))
    return "mine.json"
