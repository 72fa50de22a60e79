"""Programs that the tests fetch once and keep in the user's cache directory."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("YUKTA_TEST_CACHE") or _USER_CACHE / "yukta-tests")


class CannotHost(Exception):
    """This machine cannot run a tier of tests. Any other failure to start one is a test failure."""


def run(*command, check=True, **options):
    """Run a program to its end. A failure shows everything that it printed."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, **options)
    if check and result.returncode:
        raise RuntimeError(f"{' '.join(words)} exited with {result.returncode}\n{result.stdout}{result.stderr}")
    return result


@contextmanager
def locked(name):
    """Exclude every other test process that shares the cache."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def made_once(folder, recipe, make):
    """Call `make` unless `folder` was completely made from the same recipe before."""
    stamp = folder / ".recipe"
    with locked(folder.name):
        if not stamp.exists() or stamp.read_text() != recipe:
            shutil.rmtree(folder, ignore_errors=True)
            make()
            stamp.write_text(recipe)
    return folder


def conda_programs(prefix, *packages):
    """The folder with the programs of these conda-forge packages, fetched if need be."""

    def fetch():
        if not shutil.which("micromamba"):
            raise CannotHost(f"micromamba is needed to fetch {', '.join(packages)}")
        run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *packages)

    return made_once(prefix, " ".join(packages), fetch) / "bin"
