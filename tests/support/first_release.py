"""The server as it was first released, with the dependencies that it had then."""

import subprocess
import sys

from tests.support.server import Server
from tests.support.tools import CACHE, REPOSITORY, CannotHost, made_once, run

COMMIT = "167b194"


def install_first_release():
    """Its Python, built once from the repository's history."""
    folder = CACHE / "first-release"
    python = folder / "venv/bin/python"

    def install():
        if run("git", "-C", REPOSITORY, "cat-file", "-e", COMMIT, check=False).returncode:
            raise CannotHost(f"the checkout lacks the commit {COMMIT}: run git fetch --unshallow")
        folder.mkdir()
        run("git", "-C", REPOSITORY, "archive", "--prefix=source/", f"--output={folder}/source.tar", COMMIT)
        run("tar", "-xf", "source.tar", cwd=folder)
        run(sys.executable, "-m", "venv", folder / "venv")
        run(python, "-Im", "pip", "install", "--no-compile", "-c", "constraints.txt", ".", cwd=folder / "source")

    made_once(folder, f"{COMMIT} {sys.version}", install)
    return python


class FirstRelease(Server):
    def _launch(self, arguments):
        command = [install_first_release(), "-m", "yukta", *arguments]
        env = {name: value for name, value in self._env.items() if name != "PYTHONPATH"}
        with self._log_file.open("ab") as log:
            self.process = subprocess.Popen(command, cwd=REPOSITORY, env=env, stdout=log, stderr=log)
