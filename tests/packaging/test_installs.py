import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import pytest

from tests.docs.pages import follow, steps
from tests.kube_operator.harness import IMAGE, server, until
from tests.packaging.installs import PROJECT, add_pytest, build, committed_copy, install
from tests.support.ports import free_port
from tests.support.server import Api, chain, eventually, session
from tests.support.tools import REPOSITORY, run
from tests.support.worker import placed

# One process builds the installs, and it is the one that has the API server.
pytestmark = pytest.mark.xdist_group("api-cluster")

NODES = """
import yukta

@yukta.node("WHERE")
def where(payload, ctx):
    return yukta.__file__
"""
FIRST_WORKFLOW = [step for step in steps("README.md") if "shop_nodes" in step.script]
MISTAKES = """
from shop_nodes import Order, Prices, price
from yukta.testing import Harness, make_context

total: int = price(Order(quantity=1), make_context(config=Prices(each=2)))["total"]
make_context(config=Prices(each=2)).config.eahc
Harness("shop.yaml").advance(3)
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return committed_copy(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    litter = source / "server/yukta/__pycache__/server.cpython-311.pyc"
    litter.parent.mkdir()
    litter.touch()
    return build(source, "wheel", tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.long)])
def programs(request, source, wheel, tmp_path_factory):
    return install(wheel if request.param == "wheel" else f"git+{source.as_uri()}", tmp_path_factory.mktemp("env"))


@pytest.fixture
def launch(programs, tmp_path):
    """Starts an installed program in an empty folder, with none of this process's variables."""

    def start(program, *arguments, **env):
        env |= {"PATH": os.defpath, "HOME": str(tmp_path)}
        process = stack.enter_context(subprocess.Popen([programs / program, *arguments], cwd=tmp_path, env=env))
        stack.callback(process.kill)

    with ExitStack() as stack:
        yield start


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_wheel_holds_the_two_packages_and_the_licence_and_no_more(source, wheel):
    files, info = contents(wheel), f"yukta-{PROJECT['version']}.dist-info"
    packaged = {
        name.partition("/")[2] for name in run("git", "ls-files", "server", "operator", cwd=source).stdout.split()
    }
    about = {f"{info}/{name}" for name in ("METADATA", "RECORD", "WHEEL", "entry_points.txt", "licenses/LICENSE")}
    assert files.keys() == packaged | about
    assert {Path(name).suffix for name in packaged} == {".py", ".typed", ".sql", ".html", ".css", ".js", ".svg"}
    assert {"yukta/py.typed", "yukta_operator/py.typed"} <= packaged
    assert b"Apache License" in files[f"{info}/licenses/LICENSE"]
    assert b"License-Expression: Apache-2.0" in files[f"{info}/METADATA"]


def test_the_sdist_builds_the_same_wheel(source, wheel, tmp_path):
    shutil.unpack_archive(build(source, "sdist", tmp_path / "sdist"), tmp_path)
    assert contents(build(tmp_path / f"yukta-{PROJECT['version']}", "wheel", tmp_path / "wheel")) == contents(wheel)


@pytest.mark.parametrize("programs", ["wheel"], indirect=True)
def test_every_module_imports_with_the_declared_dependencies_alone(programs, tmp_path):
    script = """
import importlib.metadata, importlib.util
assert not importlib.util.find_spec("pytest") and not importlib.util.find_spec("tests")
for file in importlib.metadata.files("yukta"):
    if file.suffix == ".py" and file.stem != "__main__":
        print(importlib.import_module(".".join(file.with_suffix("").parts).removesuffix(".__init__")).__file__)
"""
    files = run(programs / "python", "-Ic", script, cwd=tmp_path).stdout.splitlines()
    assert files and all(Path(file).is_relative_to(programs.parent) for file in files)


async def test_the_server_its_ui_and_a_worker_run(programs, launch, source, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    (tmp_path / "my_nodes.py").write_text(NODES)
    launch("yukta", "serve", f"--port={port}", "--data-dir=data")
    launch("yukta-cli", "worker", f"--server={url}", "--nodes=my_nodes")
    async with aiohttp.ClientSession() as http:
        api = Api(http, url)
        await eventually(api.is_leader)
        await api.apply(session("shop", work=chain(placed({"type": "WHERE"}))))
        done = await api.finished(await api.started("shop", "work"))
        assert done["status"] == "SUCCESS", done
        [imported] = await api.results("shop", done["executionId"])
        assert Path(imported).is_relative_to(programs.parent)

        static = source / "server/yukta/ui/static"
        assert (await api.get("/")).text == (static / "index.html").read_text()
        for file in static.rglob("*.*"):
            assert (await api.get(f"/ui/{file.relative_to(static)}")).text == file.read_text()


@pytest.mark.parametrize("programs", ["wheel"], indirect=True)
def test_the_readme_writes_tests_and_runs_a_workflow(programs, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    path = os.pathsep.join(map(str, [programs, add_pytest(programs, tmp_path / "pytest"), os.defpath]))
    env = {"PATH": path, "HOME": str(tmp_path)}
    _, tested, _ = follow(FIRST_WORKFLOW, folder, env, {})
    assert "1 passed" in tested


@pytest.mark.long
@pytest.mark.parametrize("programs", ["wheel"], indirect=True)
def test_strict_mypy_passes_a_user_s_node_and_test_and_finds_mistakes(programs, tmp_path):
    env = {"PATH": os.defpath, "HOME": str(tmp_path)}
    follow(FIRST_WORKFLOW[:2], tmp_path, env, {"pytest -q": ""})
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", programs / "python", "."]
    checked = subprocess.run(mypy, cwd=tmp_path, env=env, text=True, capture_output=True)
    errors = [line.partition(": error")[0] for line in checked.stdout.splitlines() if ": error" in line]
    assert errors == ["mistakes.py:6", "mistakes.py:7"], checked.stdout + checked.stderr


def test_the_operator_installs_its_crds_and_makes_a_server(programs, launch, api_namespace, tmp_path):
    cluster, kubeconfig = api_namespace, {"KUBECONFIG": str(api_namespace.kubeconfig)}
    run(programs / "yukta-operator", "apply-crds", env=kubeconfig, cwd=tmp_path)
    cluster.kubectl("wait", "--for=condition=Established", "--timeout=60s", "-f", REPOSITORY / "crds")
    flags = [f"--namespace={cluster.namespace}", f"--image={IMAGE}", "--metrics-host=127.0.0.1", "--metrics-port=0"]
    launch("yukta-operator", *flags, **kubeconfig)
    cluster.apply(server())
    [stateful_set] = until(lambda: cluster.list("statefulsets"), "the server's StatefulSet")
    assert stateful_set["spec"]["template"]["spec"]["containers"][0]["image"] == IMAGE
