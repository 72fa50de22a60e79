"""The server that a k6 test is aimed at: the user's own, a container, or a local process."""

import http.client
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

from tests.support.ports import free_port
from tests.support.tools import REPOSITORY, run

_NO_REQUEST_LIMIT = "-Dyukta.rate-limit-per-minute=0"
_IMAGE = "localhost/yukta-perf"
_READY_WITHIN_S = 60


class CannotRun(Exception):
    pass


@dataclass
class Target:
    description: str
    env: dict = field(default_factory=dict)
    """What k6 needs to reach it."""
    k6_prefix: tuple = ()
    """Keeps k6 off the server's core."""


def server(arguments, log_file):
    """A context manager that gives a `Target`. `arguments` are for `yukta serve`."""
    if os.environ.get("BASE_URL"):
        if arguments:
            raise CannotRun(f"with BASE_URL no server is started, so {arguments[0]} would have no effect")
        return _given()
    if engine := _container_engine():
        return _container(engine, arguments, log_file)
    return _process(arguments, log_file)


def _container_engine():
    for engine in filter(shutil.which, ("docker", "podman")):
        with suppress(subprocess.TimeoutExpired):
            if run(engine, "info", check=False, timeout=20).returncode == 0:
                return engine
    return None


def _setting(name, default, pattern, expected):
    value = os.environ.get(name) or default
    if not re.fullmatch(pattern, value):
        raise CannotRun(f"{name}={value}: expected {expected}")
    return value


def _wait_until_ready(port, is_alive, log_file):
    deadline = time.monotonic() + _READY_WITHIN_S
    while is_alive() and time.monotonic() < deadline:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
        with suppress(OSError, http.client.HTTPException), closing(connection):
            connection.request("GET", "/readyz")
            if connection.getresponse().status == 200:
                return
        time.sleep(0.1)
    raise CannotRun(f"the server did not become ready. Its log ends:\n{log_file.read_text(errors='replace')[-2000:]}")


@contextmanager
def _child(command, log_file, env=None):
    # In a session of its own, so that Ctrl-C leaves it up for k6's last checks.
    with log_file.open("wb") as log:
        process = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def _given():
    yield Target("the server at BASE_URL")


@contextmanager
def _container(engine, arguments, log_file):
    cpus = _setting("CPUS", "1", r"(?=.*[1-9])\d+(\.\d+)?", "a number of cores, such as 1 or 0.5")
    memory = _setting("MEMORY", "512m", r"[1-9]\d*[mgMG]", "a size such as 512m or 2g")
    print(f"Building the image with {engine}", flush=True)
    run(engine, "build", "--tag", _IMAGE, REPOSITORY)
    port, key = free_port(), secrets.token_urlsafe()
    container = run(
        *(engine, "create", f"--cpus={cpus}", f"--memory={memory}", f"--memory-swap={memory}"),
        *(f"--publish=127.0.0.1:{port}:9858", "--env=YUKTA_API_KEY", _IMAGE),
        *("yukta", "serve", "--host=0.0.0.0", _NO_REQUEST_LIMIT, *arguments),
        env=os.environ | {"YUKTA_API_KEY": key},
    ).stdout.strip()
    try:
        with _child([engine, "start", "--attach", container], log_file) as attached:
            _wait_until_ready(port, lambda: attached.poll() is None, log_file)
            access = {"BASE_URL": f"http://127.0.0.1:{port}", "API_KEY": key}
            yield Target(f"a {engine} container with {cpus} CPU and {memory} of memory", access)
    finally:
        run(engine, "rm", "--force", container, check=False)


@contextmanager
def _process(arguments, log_file):
    for name in filter(os.environ.get, ("CPUS", "MEMORY")):
        raise CannotRun(f"{name} needs a container, and neither docker nor podman runs here")
    if not shutil.which("taskset"):
        raise CannotRun("neither docker nor podman runs here, and there is no taskset: start a server and set BASE_URL")
    *others, core = sorted(os.sched_getaffinity(0))
    port, key = free_port(), secrets.token_urlsafe()
    # The user's own settings could name a real database.
    env = {name: value for name, value in os.environ.items() if not name.startswith("YUKTA_")} | {"YUKTA_API_KEY": key}
    # Beside the report, since the temporary folder may be in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(prefix="data-", dir=log_file.parent) as data:
        serve = [sys.executable, "-m", "yukta", "serve", f"--port={port}", f"--data-dir={data}", _NO_REQUEST_LIMIT]
        with _child(["taskset", "-c", str(core), *serve, *arguments], log_file, env) as process:
            _wait_until_ready(port, lambda: process.poll() is None, log_file)
            yield Target(
                f"a local process pinned to core {core}, with no memory limit (no container engine runs here)",
                {"BASE_URL": f"http://127.0.0.1:{port}", "API_KEY": key},
                ("taskset", "-c", ",".join(map(str, others))) if others else (),
            )
