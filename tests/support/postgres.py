"""A real, throw-away PostgreSQL server."""

import functools
import hashlib
import os
import pwd
import secrets
import shutil
import tempfile
from pathlib import Path

from tests.support.ports import free_port
from tests.support.tools import CACHE, conda_programs, made_once, run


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

    `settings` are lines for postgresql.conf. `network` is the `Cluster` in whose network `host` lies. With
    `replica_of`, it begins as a copy of that running server and streams from it, under the name `replica`.
    """

    def __init__(self, *, host="127.0.0.1", settings=None, network=None, replica_of=None):
        self.host = host
        self.port = free_port()
        self._programs = postgres_programs()
        self._launch = network.run if network else run
        self._password = replica_of._password if replica_of else secrets.token_hex(8)
        self._folder = Path(tempfile.mkdtemp(prefix="yukta-pg-"))
        self._data = self._folder / "data"
        self.log = self._folder / "log"
        self._as_owner = ()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner = ("setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups")
        if replica_of:
            source = f"--dbname={replica_of.url()}?application_name=replica"
            self._run("pg_basebackup", source, "-D", self._data, "--write-recovery-conf", "-c", "fast", "--no-sync")
        else:
            self._initialize()
        self._configure(settings or {})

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

    def promote(self):
        self._run("pg_ctl", "promote", "--wait", "-D", self._data)

    def close(self):
        self._run("pg_ctl", "stop", "--wait", "-D", self._data, "-m", "immediate", check=False)
        shutil.rmtree(self._folder)

    def sql(self, statement, database="postgres"):
        """Run one statement and return its rows as text."""
        return self._run("psql", "-XAtq", "-c", statement, self.url(database)).stdout.strip()

    def create_database(self):
        """Make an empty database and return its name."""
        name = f"test_{secrets.token_hex(6)}"
        has_strategy = int((self._data / "PG_VERSION").read_text()) >= 15  # Copying files is the faster one.
        self.sql(f"CREATE DATABASE {name} {'STRATEGY FILE_COPY' if has_strategy else ''}")
        return name

    def drop_database(self, name):
        self.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def _initialize(self):
        """A copy of one data folder that is made once, since initdb takes several times longer."""
        initdb = self._programs / "initdb"
        options = ("--username=yukta", "--encoding=UTF8", "--locale=C", "--no-sync")
        recipe = f"{initdb} {initdb.stat().st_mtime_ns} {options}"
        template = CACHE / f"postgres-data-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"

        def make():
            self._run("initdb", "-D", self._data, *options)
            (self._data / "pg_hba.conf").write_text("host all,replication all all scram-sha-256\n")
            template.mkdir()
            shutil.move(self._data, template / "data")

        run("cp", "-Rp", made_once(template, recipe, make) / "data", self._data)
        if self._as_owner:
            run("chown", "-R", f"--reference={self._folder}", self._data)
        alone = ("--single", "-F", "-D", self._data, "-c", "exit_on_error=on", "postgres")
        self._run("postgres", *alone, input=f"ALTER ROLE yukta PASSWORD '{self._password}'")

    def _configure(self, settings):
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

    def _run(self, program, *arguments, **options):
        return self._launch(*self._as_owner, self._programs / program, *arguments, cwd=self._folder, **options)
