"""Run a k6 test against Yukta and keep a report. Environment variables shape it: see perf/README.md."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from perf.k6.report import page
from perf.k6.servers import CannotRun, server
from tests.support.tools import CACHE, REPOSITORY, CannotHost, conda_programs
from yukta.config.documents import read_document
from yukta.contracts.errors import BadInput

SCRIPTS = Path(__file__).parent
QUIETLY = ("--quiet", "--no-color", "--log-format=raw")
OFFLINE = ("--no-usage-report", "--address=")
_SAMPLE = "sample "


def k6_program():
    return shutil.which("k6") or str(conda_programs(CACHE / "k6", "k6=1.2.3") / "k6")


def as_json_files(workflows, folder):
    """WORKFLOWS, with each session file read as the server reads it and written out as plain JSON for k6."""
    entries = []
    for number, entry in enumerate(workflows.split(",")):
        name, mark, only = entry.strip().partition("#")
        if Path(name).suffix.lower() in (".json", ".yaml", ".yml"):
            copy = folder / f"{number}-{Path(name).stem}.json"
            copy.write_text(json.dumps(read_document(Path(name))))
            name = str(copy)
        entries.append(name + mark + only)
    return ",".join(entries)


def run_k6(command, env):
    """Its exit code, and the samples of the server that it logged."""
    samples = []
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True, start_new_session=True) as k6:
        # Told to stop, k6 still makes its last checks and its summary.
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, lambda *_: k6.terminate())
        for line in k6.stderr:
            if not line.startswith(_SAMPLE):
                print(line, end="", file=sys.stderr, flush=True)
                continue
            samples.append(json.loads(line.removeprefix(_SAMPLE)))
            if len(samples) % 10 == 0:
                progress = "{seconds:6.0f} s {endedPerSecond:8.1f} runs/s {rssMiB:7.1f} MiB {cpuCores:5.2f} cores"
                print(progress.format_map(samples[-1]), flush=True)
    return k6.returncode, samples


def measure(test, server_arguments, scratch):
    k6, script, summary_file = k6_program(), SCRIPTS / f"{test}.js", scratch / "summary.json"
    env = os.environ | {"SUMMARY_FILE": str(summary_file)}
    if env.get("WORKFLOWS"):
        env["WORKFLOWS"] = as_json_files(env["WORKFLOWS"], scratch)
    # A bad value shows now, and not after an image is built.
    inspect = [k6, "inspect", *QUIETLY, "--include-system-env-vars", script]
    if code := subprocess.run(inspect, env=env, stdout=subprocess.DEVNULL).returncode:
        return code

    reports = Path(env.get("REPORTS") or REPOSITORY / "perf" / "reports")
    reports.mkdir(parents=True, exist_ok=True)
    began = time.gmtime()
    folder = Path(tempfile.mkdtemp(prefix=time.strftime(f"{test}-%Y%m%d-%H%M%S-", began), dir=reports))
    folder.chmod(0o755)
    with server(server_arguments, folder / "server.log") as target:
        print(f"Testing {target.description}", flush=True)
        code, samples = run_k6([*target.k6_prefix, k6, "run", *QUIETLY, *OFFLINE, script], env | target.env)
    if not summary_file.exists():
        return code or 1

    summary = json.loads(summary_file.read_text())
    summary |= {"server": target.description, "began": time.strftime("%Y-%m-%d %H:%M UTC", began), "samples": samples}
    if code and summary["passed"]:
        summary["passed"] = False
        summary["advice"].append(f"k6 stopped early, with the exit code {code}. The figures cover part of the test.")
        print(summary["advice"][-1])
    (folder / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    (folder / "report.html").write_text(page(summary), encoding="utf-8")
    print(f"Report: {folder / 'report.html'}")
    return code


def main():
    parser = argparse.ArgumentParser(
        prog="perf/run.sh", description=__doc__, epilog="Further arguments go to `yukta serve`."
    )
    parser.add_argument("test", choices=("perf", "load", "soak"))
    options, server_arguments = parser.parse_known_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="yukta-k6-") as scratch:
            return measure(options.test, server_arguments, Path(scratch))
    except BadInput as error:
        return f"perf/run.sh: WORKFLOWS: {error}"
    except (CannotRun, CannotHost, RuntimeError, OSError) as error:
        return f"perf/run.sh: {error}"
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
