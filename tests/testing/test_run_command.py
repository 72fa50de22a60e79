"""`yukta run`, as a program."""

import json
import signal
import subprocess
import sys

import pytest

from tests.support.term import graph, sleep, wait_for_signal

NODES = """
import logging, subprocess
from yukta import node

print("importing")

@node("COUNT")
def count(payload, ctx):
    logging.info("counting")
    subprocess.run(["echo", "a program"])
    print("printed")
    yield from range(payload["to"])
"""
COUNT = {"type": "COUNT", "config": {"engine": {"placement": {}}}}
WORKFLOWS = {
    "count": graph("in>count>nap>out", count=COUNT, nap=sleep("1200ms")),
    "nap": graph("in>nap>out", nap=sleep("3d")) | {"finally": "tidy"},
    "tidy": graph("in>swept"),
    "ask": graph("in>boss>out", boss=wait_for_signal()),
    "ticking": graph("tick>ticked", tick={"type": "SCHEDULE_TRIGGER", "config": {"intervalMs": 1000}}),
}


@pytest.fixture
def launch(tmp_path):
    (tmp_path / "my_nodes.py").write_text(NODES)
    (tmp_path / "shop.json").write_text(json.dumps({"sessionId": "shop", "workflows": WORKFLOWS}))
    command = [sys.executable, "-m", "yukta", "run", "shop.json", "--nodes", "my_nodes"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda *arguments: subprocess.Popen([*command, *arguments], cwd=tmp_path, **pipes)


def test_results_alone_are_on_standard_output(launch):
    with launch("count", "--payload", '{"to": 3}') as program:
        results, progress = program.communicate()
    assert (program.returncode, results) == (0, "0\n1\n2\n"), progress
    assert {"importing", "count: INFO counting", "nap: SUCCESS", "The run ended SUCCESS"} <= set(progress.splitlines())
    assert "ticked" not in progress and progress.count("printed") == 1


@pytest.mark.parametrize(
    ("workflow", "cause"),
    [("count", "COUNT raised KeyError: 'to'"), ("ask", "no signal can reach"), ("cuont", "did you mean 'count'")],
)
def test_any_other_end_is_explained(launch, workflow, cause):
    with launch(workflow) as program:
        results, progress = program.communicate()
    assert (program.returncode, results) == (1, "")
    assert cause in progress


def test_ctrl_c_cancels_the_run_and_its_finally_is_called(launch):
    with launch("nap") as program:
        next(line for line in program.stderr if "node 'nap'" in line)
        program.send_signal(signal.SIGINT)
        progress = program.stderr.read().splitlines()
    assert (program.returncode, progress[-1]) == (130, "The run ended CANCELLED")
    assert "tidy/swept: SUCCESS" in progress
