"""A real PgBouncer in transaction mode."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.cluster import wait_for
from tests.support.ports import free_port
from tests.support.tools import CACHE, CannotHost, made_once, run

PACKAGES = ("pgbouncer", "libevent-2.1-7", "libc-ares2")


def pgbouncer_command():
    """The machine's own, or else Debian's, unpacked and not installed."""
    if found := shutil.which("pgbouncer"):
        return [found]
    folder = CACHE / "pgbouncer"

    def fetch():
        if not shutil.which("apt-get") or run("apt-cache", "show", *PACKAGES, check=False).returncode:
            raise CannotHost("PgBouncer is not installed, and apt does not offer it")
        folder.mkdir()
        run("apt-get", "download", *PACKAGES, cwd=folder)
        for package in list(folder.glob("*.deb")):
            run("dpkg", "-x", package, folder)

    made_once(folder, " ".join(PACKAGES), fetch)
    libraries = ":".join(str(each) for each in folder.glob("usr/lib/*-gnu"))
    return ["env", f"LD_LIBRARY_PATH={libraries}", folder / "usr/sbin/pgbouncer"]


@pytest.fixture
def pooled_url(postgres_url, tmp_path):
    with pooler(postgres_url, tmp_path) as url:
        yield url


@contextmanager
def pooler(url, folder, size=2):
    """The URL of the same database, through a pool of `size` server connections."""
    target, port = urlsplit(url), free_port()
    (folder / "pgbouncer.ini").write_text(f"""
[databases]
pooled = host={target.hostname} port={target.port} dbname={target.path[1:]} user=yukta password={target.password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {size}
; Whatever relies on the state of a session fails at once.
server_reset_query_always = 1
{"user = nobody" if os.geteuid() == 0 else ""}
""")
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen([*pgbouncer_command(), folder / "pgbouncer.ini"], stderr=output)
    try:
        wait_for(lambda: "process up" in log.read_text() or process.poll() is not None, "PgBouncer", 30, 0.02)
        assert process.poll() is None, log.read_text()
        yield f"postgresql://yukta@127.0.0.1:{port}/pooled"
    finally:
        process.kill()
        process.wait()
