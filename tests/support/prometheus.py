"""Prometheus's own programs, and the files that Yukta ships for them."""

import functools
import json
import shutil
from pathlib import Path

import yaml

from tests.support.tools import CACHE, REPOSITORY, CannotHost, made_once, run

RULES = REPOSITORY / "monitoring/rules.yaml"
DASHBOARD = REPOSITORY / "monitoring/dashboard.json"


@functools.cache
def prometheus_program(name):
    """An installed one, or else Debian's, unpacked into the cache. conda-forge's build lacks promtool."""
    if installed := shutil.which(name):
        return Path(installed)
    folder = CACHE / "prometheus-deb"

    def fetch():
        if not shutil.which("apt-get"):
            raise CannotHost(f"{name} is needed, or apt-get to fetch it")
        # Package lists of its own, so that this needs no root.
        (folder / "lists/partial").mkdir(parents=True)
        apt = ("apt-get", "-qq", "-o", f"Dir::State::lists={folder}/lists", "-o", f"Dir::Cache={folder}/lists")
        run(*apt, "update")
        has_own_package = run("apt-cache", *apt[2:], "show", "promtool", check=False).stdout
        run(*apt, "download", "prometheus", *(["promtool"] if has_own_package else []), cwd=folder)
        for package in folder.glob("*.deb"):
            run("dpkg", "-x", package, folder)
            package.unlink()
        shutil.rmtree(folder / "lists")

    return made_once(folder, "prometheus promtool", fetch) / "usr/bin" / name


def alerts():
    return {rule["alert"]: rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]}


def dashboard():
    return json.loads(DASHBOARD.read_text())
