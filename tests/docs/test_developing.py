"""The page about working without a server, as it is printed."""

import os
import re
import sys

from tests.docs.pages import follow, steps
from tests.support.tools import REPOSITORY

PAGE = "docs/developing.md"


def test_its_command_runs():
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
    follow(steps(PAGE), REPOSITORY, os.environ | {"PATH": path}, {})


def test_its_tests_pass(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    for source in re.findall(r"^```python\n(.*?)^```", (REPOSITORY / PAGE).read_text(), re.MULTILINE | re.DOTALL):
        exec(source, names := {})
        (test,) = (value for name, value in names.items() if name.startswith("test_"))
        test()
