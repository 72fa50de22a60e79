"""Reads the manual's commands, and runs them."""

import re
import subprocess
from dataclasses import dataclass

from tests.support.tools import REPOSITORY

_STEP = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


@dataclass
class Step:
    script: str
    shown: str
    """Lines that the page says it prints."""

    @property
    def needs_cluster(self):
        return "kubectl " in self.script


def steps(page):
    return [Step(*found) for found in _STEP.findall((REPOSITORY / page).read_text())]


def follow(steps, folder, env, replace):
    """In one shell, as a reader would. `replace` holds what a reader has to fill in. Returns each step's output."""
    script = "echo NEXT STEP\n".join(step.script for step in steps)
    for theirs, ours in replace.items():
        assert theirs in script
        script = script.replace(theirs, ours)
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    outputs = done.stdout.split("NEXT STEP\n")
    for step, output in zip(steps, outputs, strict=True):
        assert set(step.shown.splitlines()) <= set(map(str.strip, output.splitlines())), output
    return outputs
