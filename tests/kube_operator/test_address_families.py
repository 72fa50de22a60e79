"""What pods listen on and how they are addressed, with IPv6 and without."""

import asyncio
import errno
import json
import socket
from types import SimpleNamespace

import aiohttp
import pytest
import yaml

from tests.kube_operator.test_manifests import template
from tests.support.ports import free_port
from tests.support.tools import REPOSITORY, CannotHost
from yukta.api.http.listener import bind
from yukta.contracts.setting_keys import settings_from_keys
from yukta.election.connect import advertise_url
from yukta.worker.probes import serving_probes
from yukta_operator.leader import Leader
from yukta_operator.manifests.config import build_worker_config
from yukta_operator.resources.server import ServerSpec

IMAGE_COMMAND = json.loads((REPOSITORY / "Dockerfile").read_text().rpartition("\nCMD ")[2])
POD_COMMAND = template()["spec"]["containers"][0]["command"]


def host_of(command):
    return command[command.index("--host") + 1]


@pytest.fixture(params=["both families", "a kernel without IPv6"])
def addresses(request, monkeypatch):
    """Those at which this machine can be reached."""
    if request.param == "both families":
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            raise CannotHost("this machine has no IPv6") from None
        return ["127.0.0.1", "::1"]

    class Ipv4Socket(socket.socket):
        def __init__(self, family=-1, *arguments, **options):
            if family == socket.AF_INET6:
                raise OSError(errno.EAFNOSUPPORT, "Address family not supported by protocol")
            super().__init__(family, *arguments, **options)

    monkeypatch.setattr(socket, "socket", Ipv4Socket)
    return ["127.0.0.1"]


@pytest.mark.parametrize("command", [POD_COMMAND, IMAGE_COMMAND], ids=["pod", "image"])
def test_a_server_listens_on_every_family(addresses, command, monkeypatch):
    if command is POD_COMMAND:
        monkeypatch.setenv("POD_IP", "fd00::7")
    with bind(host_of(command), 0) as bound:
        for address in addresses:
            with socket.create_connection((address, bound.getsockname()[1])) as client, bound.accept()[0] as accepted:
                assert accepted.getpeername()[1] == client.getsockname()[1]


@pytest.mark.parametrize("given", [{}, {"yukta.server.host": "::"}], ids=["pod", "by hand"])
async def test_a_worker_answers_probes_on_every_family(addresses, given):
    spec, port = ServerSpec.model_validate({"workerPools": [{"name": "gpu"}]}), free_port()
    settings = settings_from_keys(yaml.safe_load(build_worker_config(spec, *spec.worker_pools).text) | given)
    async with serving_probes(settings.server.host, port, lambda: True), aiohttp.ClientSession() as http:
        for address in addresses:
            async with http.get(f"http://{f'[{address}]' if ':' in address else address}:{port}/readyz") as answer:
                assert await answer.text() == "ok"


@pytest.mark.parametrize(
    ("pod_ip", "url"), [("fd00::7", "http://[fd00::7]:9858"), ("10.0.0.7", "http://10.0.0.7:9858")]
)
async def test_peers_and_the_operator_address_a_pod_alike(pod_ip, url, monkeypatch):
    monkeypatch.setenv("POD_IP", pod_ip)
    assert advertise_url(settings_from_keys({"yukta.server.host": host_of(POD_COMMAND)})) == url
    kube = SimpleNamespace(get=lambda *_: asyncio.sleep(0, {"data": {"token": "a2V5"}}))
    pod = template() | {"metadata": {"name": "main-0", "namespace": "shop"}, "status": {"podIP": pod_ip}}
    assert str((await Leader.at(kube, None, pod, pod)).url) == url
