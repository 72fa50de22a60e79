"""A real, throw-away PostgreSQL server."""

import functools
import os
import pwd
import secrets
import shutil
import tempfile
from pathlib import Path

from tests.support.ports import free_port
from tests.support.tools import CACHE, conda_programs, run


@functools.cache
def postgres_programs():
    """The folder that holds initdb, pg_ctl and psql: the machine's own, or else a fetched one."""
    on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
    for initdb in [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]:
        if initdb.with_name("psql").exists():
            return initdb.parent
    # Under root the server runs as `nobody`, who cannot enter root's home.
    cache = Path("/var/cache/yukta-tests") if os.geteuid() == 0 else CACHE
    return conda_programs(cache / "postgres", "postgresql")


class Postgres:
    """A server with its own data folder and port. As a context manager it is started, then removed.

    `settings` are lines for postgresql.conf. `network` is the `Cluster` in whose network `host` lies.
    """

    def __init__(self, *, host="127.0.0.1", settings=None, network=None):
        self.host = host
        self.port = free_port()
        self._programs = postgres_programs()
        self._launch = network.run if network else run
        self._password = secrets.token_hex(8)
        self._folder = Path(tempfile.mkdtemp(prefix="yukta-pg-"))
        self._data = self._folder / "data"
        self.log = self._folder / "log"
        self._as_owner = ()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner = ("setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups")
        self._initialize(settings or {})

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def url(self, database="postgres"):
        return f"postgresql://yukta:{self._password}@{self.host}:{self.port}/{database}"

    def start(self):
        """Return once it accepts connections, on the same port and data as before."""
        if self._run("pg_ctl", "start", "--wait", "-D", self._data, "-l", self.log, check=False).returncode:
            raise RuntimeError(f"PostgreSQL did not start:\n{self.log.read_text()}")

    def stop(self, mode="fast"):
        """`fast` ends every connection and shuts down cleanly; `immediate` is a crash."""
        self._run("pg_ctl", "stop", "--wait", "-D", self._data, "-m", mode)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def close(self):
        self._run("pg_ctl", "stop", "--wait", "-D", self._data, "-m", "immediate", check=False)
        shutil.rmtree(self._folder)

    def sql(self, statement, database="postgres"):
        """Run one statement and return its rows as text."""
        return self._run("psql", "-XAtq", "-c", statement, self.url(database)).stdout.strip()

    def create_database(self):
        """Make an empty database and return its name."""
        name = f"test_{secrets.token_hex(6)}"
        self.sql(f"CREATE DATABASE {name}")
        return name

    def drop_database(self, name):
        self.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def _initialize(self, settings):
        password_file = self._folder / "password"
        password_file.write_text(self._password)
        password_file.chmod(0o644)  # Its folder is private.
        options = ("--username=yukta", f"--pwfile={password_file}", "--encoding=UTF8", "--locale=C", "--no-sync")
        self._run("initdb", "-D", self._data, *options)
        (self._data / "pg_hba.conf").write_text("host all all all scram-sha-256\n")
        settings = {
            "listen_addresses": self.host,
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "off",  # Tests kill processes, never the machine.
            "shared_buffers": "32MB",
            **settings,
        }
        with open(self._data / "postgresql.conf", "a") as configuration:
            configuration.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def _run(self, program, *arguments, check=True):
        return self._launch(*self._as_owner, self._programs / program, *arguments, check=check, cwd=self._folder)
