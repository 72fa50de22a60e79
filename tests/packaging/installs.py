"""Builds the checkout as it is now, and installs it where nothing else of the checkout can be imported."""

import shutil
import sys
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.tools import REPOSITORY, run

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
_OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")


def committed_copy(folder):
    """A repository with one commit: what `git add --all` would leave in the checkout."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).stdout
    for name in filter(None, listed.split("\0")):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.test")
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Everything")
    return folder


def build(source, target, folder):
    """`target` is wheel or sdist."""
    run(sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder, cwd=source)
    [built] = folder.iterdir()
    return built


def install(requirement, folder):
    """A new environment, and its `bin`. The declared dependencies are linked from this one, and no other package."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").stdout.strip())
    # pip builds with the environment that it installs into, so the build backend is there until it is done.
    backend = _link(packages, ["hatchling"])
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *_OFFLINE, requirement)
    for link in backend:
        link.unlink()
    _link(packages, PROJECT["dependencies"])
    return folder / "bin"


def add_pytest(programs, folder):
    """A `pytest` in `folder` that runs in the environment of `programs`, which itself stays without it."""
    (packages := folder / "packages").mkdir(parents=True)
    _link(packages, ["pytest"])
    (folder / "pytest").write_text(f'#!/bin/sh\nPYTHONPATH={packages} exec {programs}/python -P -m pytest "$@"\n')
    (folder / "pytest").chmod(0o755)
    return folder


def _link(packages, requirements):
    links = {
        packages / file.parts[0]: needed.locate_file(file.parts[0])
        for needed in _with_theirs(requirements)
        for file in needed.files
        if file.parts[0] not in ("..", "__pycache__")
    }
    for link, target in links.items():
        link.symlink_to(target)
    return list(links)


def _with_theirs(requirements):
    found, pending = {}, list(map(Requirement, requirements))
    while pending:
        requirement = pending.pop()
        needed = distribution(requirement.name)
        assert requirement.specifier.contains(needed.version, prereleases=True), f"{needed.version} is no {requirement}"
        for extra in ("", *requirement.extras):
            if (needed.name, extra) not in found:
                found[needed.name, extra] = needed
                theirs = map(Requirement, needed.requires or ())
                pending += (each for each in theirs if not each.marker or each.marker.evaluate({"extra": extra}))
    return found.values()
