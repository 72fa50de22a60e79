import asyncio
import json
import os
import sys
from dataclasses import dataclass

import pytest


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def text(self):
        """What a success printed. Fails the test on any other exit."""
        assert self.code == 0, self.err
        return self.out

    @property
    def data(self):
        return json.loads(self.text)

    @property
    def error(self):
        """The one line of a failure."""
        assert self.code == 1, self.out
        [line] = self.err.splitlines()
        return line


class Cli:
    """Runs the real program. It keeps each command line, so that a test can tell which commands have run."""

    def __init__(self):
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("YUKTA_")}
        self.history = []

    def aim_at(self, server):
        self.env["YUKTA_SERVER_URL"] = server.url

    async def __call__(self, words, *more, env=None):
        arguments = [*words.split(), *map(str, more)]
        self.history.append(arguments)
        process = await asyncio.create_subprocess_exec(
            os.path.join(os.path.dirname(sys.executable), "yukta"),
            *arguments,
            env=self.env | (env or {}),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate()
        return Outcome(process.returncode, out.decode(), err.decode())

    async def data(self, words, *more):
        return (await self(words, *more, "-o", "json")).data


@pytest.fixture
def yukta():
    return Cli()
