"""The commands of the README and the main guide, as they are printed."""

import json
import os
import shlex
import shutil
import signal
import subprocess

import pytest

from perf.k6.run import k6_program
from tests.docs.pages import Step, follow, steps
from tests.support.ports import free_port
from tests.support.tools import REPOSITORY, CannotHost

README, GUIDE = steps("README.md"), steps("docs/tuning.md")
ENV = {
    name: value for name, value in os.environ.items() if not name.startswith(("YUKTA_SERVER", "YUKTA_TOKEN", "MAKE"))
}


@pytest.fixture
def clone(tmp_path):
    """The checkout, without what a reader has left in it."""
    if not (REPOSITORY / ".venv/.run").exists():
        raise CannotHost("the manual's commands need the .venv that `make test` creates")
    for name in (".venv", "Makefile", "charts", "examples", "perf", "tests"):
        (tmp_path / name).symlink_to(REPOSITORY / name)
    for name in ("constraints.txt", "pyproject.toml"):  # Dated so that make does not install into the shared .venv.
        os.utime(shutil.copy(REPOSITORY / name, tmp_path), (0, 0))
    return tmp_path


@pytest.fixture
def make_run(clone):
    """The README's first command, moved to a free port. Gives what follows pages against that server."""
    port = str(free_port())
    env = ENV | {"YUKTA_SERVER_PORT": port, "YUKTA_SERVER_URL": f"http://127.0.0.1:{port}", "REPORTS": str(clone)}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(README[0].script, shell=True, cwd=clone, env=env, start_new_session=True, **output) as make:
        try:
            printed = ""
            while "Serving on" not in printed:
                line = make.stdout.readline()
                assert line, printed
                printed += line
            yield printed, lambda steps: follow(steps, clone, env, {":9858": f":{port}"})
        finally:
            os.killpg(make.pid, signal.SIGKILL)


def aimed_at(cluster, folder):
    """An environment whose `kubectl` and `helm` use this cluster and namespace."""
    env = cluster.environment or ENV
    for name, command in {"kubectl": cluster.kubectl_command(), "helm": cluster.helm_command()}.items():
        words = shlex.join(map(str, [*cluster.launcher, *command]))
        (folder / name).write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        (folder / name).chmod(0o755)
    return env | {"PATH": f"{folder}{os.pathsep}{env['PATH']}"}


def test_the_readme_and_make_run_each_print_a_request_that_finishes_a_run(make_run):
    printed, follow_steps = make_run
    hint = next(line for line in printed.splitlines() if "curl" in line)
    for step in (README[1], Step(hint, "")):
        (output,) = follow_steps([Step(step.script.replace("curl ", "curl -s "), "")])
        assert json.loads(output)["data"]["status"] == "SUCCESS"


@pytest.mark.long
def test_the_guide_caps_overloads_previews_and_load_tests(make_run):
    k6_program()
    *_, override = make_run[1]([step for step in GUIDE if not step.needs_cluster])
    assert "maxConcurrent=50" in override


def test_the_readme_installs_and_the_guide_applies_its_limits(node_cluster, clone):
    (install,) = (step for step in README if step.needs_cluster)
    # The cluster has no registry: it was given the image that the same Dockerfile builds.
    build, _, rest = install.script.partition("\n")
    assert build.startswith("docker build")
    manifest = [step for step in GUIDE if step.script.startswith("cat > limits.yaml")][-1]
    repository, _, tag = node_cluster.image.rpartition(":")
    image = {"registry.example/yukta": f"{repository} --set image.tag={tag}"}

    with node_cluster.release() as release:
        release.provide_volume()
        env = aimed_at(release.cluster, clone)
        try:
            follow([Step(rest, ""), manifest, *(step for step in GUIDE if step.needs_cluster)], clone, env, image)
            assert release.cluster.get("schedulerlimits", "yukta")["status"]["maxConcurrent"] == 40
        finally:
            release.cluster.helm("uninstall", "yukta", "--ignore-not-found")
