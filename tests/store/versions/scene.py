"""What making a stored version and opening it have in common."""

import json
import sqlite3
from contextlib import closing

from tests.support.postgres import postgres_programs
from tests.support.server import eventually
from tests.support.tools import run

NODES = "tests.store.versions.nodes"
RESUMING = {"yukta.restart.auto-resume": True}
AWKWARD = {
    "nul": "a\0b",
    "big": [2**64 + 1, -(10**40)],
    "floats": [1.0, 0.1, 1e300],
    "text": 'it\'s "é" \\ 😀 \u2028\r\n',
    "": {"z": None, "a": [[], {}, True]},
}


class Scene:
    """A store, and the world outside it. With no `database_url`, the store is SQLite."""

    def __init__(self, folder, database_url):
        self.folder = folder
        self.database_url = database_url
        self.database = "postgres" if database_url else "sqlite"
        self.sqlite_file = folder / "data/yukta.db"
        self.sqlite_file.parent.mkdir(parents=True)
        (folder / "effects").touch()

    def server_options(self, **clock):
        """`frozen_ms` stops the server's wall clock at that time, and `shift_ms` moves it."""
        return {
            "database_url": self.database_url,
            "nodes": [NODES],
            "arguments": [f"--data-dir={self.sqlite_file.parent}"],
            "env": {f"SCENE_{name.upper()}": str(value) for name, value in {"folder": self.folder, **clock}.items()},
        }

    def execute(self, script):
        if self.database_url:
            run(postgres_programs() / "psql", "-Xq", "-vON_ERROR_STOP=1", self.database_url, input=script)
        else:
            with closing(sqlite3.connect(self.sqlite_file)) as connection:
                connection.executescript(script)

    def column(self, query):
        """As text."""
        if self.database_url:
            return run(postgres_programs() / "psql", "-XAtc", query, self.database_url).stdout.splitlines()
        with closing(sqlite3.connect(self.sqlite_file)) as connection:
            return [str(value) for (value,) in connection.execute(query)]

    @property
    def effects(self):
        """Each that has begun, as ["NODE NAME", message id]."""
        return [json.loads(line) for line in (self.folder / "effects").read_text().split("\n")[:-1]]

    async def begun(self, *effects):
        await eventually(lambda: set(effects) <= dict(self.effects).keys())

    def end_stalls(self):
        (self.folder / "go").touch()


async def answer(api, path):
    """Its status and what it carries, without the envelope."""
    reply = await api.get(path, headers={"Accept": "application/json"})
    return [reply.status, reply.json.get("data", reply.json) if reply.status == 200 else None]
