"""The operator on clusters that differ from the usual one. Every test's operator has a dead proxy and no user name."""

import asyncio
import ssl
import subprocess
import sys
from collections import Counter

import aiohttp
import pytest
from aiohttp import web

from tests.kube_operator.harness import account_kubeconfig, dead_proxy, loopback_address, server, until, verdict
from tests.support.ports import free_port
from tests.support.tools import REPOSITORY
from yukta_operator.main import _parser

OPENSHIFT = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "securitycontextconstraints.security.openshift.io"},
    "spec": {
        "group": "security.openshift.io",
        "scope": "Cluster",
        "names": {"kind": "SecurityContextConstraints", "plural": "securitycontextconstraints"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}


def test_pods_keep_their_user_unless_the_platform_or_a_flag_chooses(cluster, stopped_operator):
    def pods():
        return [each["spec"]["template"]["spec"] for each in cluster.list("statefulsets,deployments")]

    def ids():
        return [[pod["securityContext"].get(each) for each in ("runAsUser", "runAsGroup", "fsGroup")] for pod in pods()]

    def key_mode_with(uid, *flags):
        stopped_operator.start(*flags)
        until(lambda: ids() == [[uid] * 3] * 2, f"the server and its workers to have the ids {uid}")
        stopped_operator.stop()
        return next(each["projected"]["defaultMode"] for each in pods()[0]["volumes"] if each["name"] == "yukta-keys")

    def is_openshift():
        return "security.openshift.io" in cluster.kubectl("get", "--raw=/apis").stdout

    cluster.apply(server(workerPools=[{"name": "gpu"}]))
    assert key_mode_with(10001) == 0o440
    assert key_mode_with(None, "--pod-user=platform") == 0o444
    cluster.apply(OPENSHIFT, check=True)
    try:
        until(is_openshift, "OpenShift's API")
        assert key_mode_with(1000680000, "--pod-user=1000680000") == 0o440
        assert key_mode_with(None) == 0o444
    finally:
        cluster.kubectl("delete", "crd", OPENSHIFT["metadata"]["name"])
        until(lambda: not is_openshift(), "OpenShift's API to go")


@pytest.mark.parametrize("user", ["0", "-1", "root", "", str(2**31)])
def test_a_user_that_no_pod_could_have_is_refused(user, capsys):
    with pytest.raises(SystemExit):
        _parser().parse_args([f"--pod-user={user}"])
    assert f"--pod-user: {user!r} is not auto, platform or a uid" in capsys.readouterr().err


async def test_the_operator_outlasts_refusals_of_a_good_token(cluster, stopped_operator, tmp_path):
    """A relay in front of the API server refuses a few requests: at the start, for a watch, and for a write."""
    faults = {("GET", "apis"): [401, 503, 401], ("GET", "yuktaservers"): [401, 401], ("POST", "secrets"): [401]}
    seen = Counter()
    trust = ssl.create_default_context(cafile=cluster.state / "pki/ca.crt")

    async def relay(request):
        key = request.method, request.path.rpartition("/")[2]
        seen[key] += 1
        if statuses := faults.get(key, [])[seen[key] - 1 :]:
            return web.Response(status=statuses[0])
        url = f"https://127.0.0.1:{cluster.api_port}{request.raw_path}"
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers}
        body = await request.read() or None
        async with http.request(request.method, url, headers=headers, data=body, ssl=trust) as answer:
            response = web.StreamResponse(status=answer.status, headers={"Content-Type": answer.content_type})
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
        return response

    port, runner = free_port(), web.ServerRunner(web.Server(relay, handler_cancellation=True), shutdown_timeout=0.1)
    kubeconfig = account_kubeconfig(cluster, "test-operator", tmp_path / "relayed", server=f"http://127.0.0.1:{port}")
    await runner.setup()
    async with aiohttp.ClientSession() as http:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
            cluster.apply(server())
            await asyncio.to_thread(stopped_operator.start, KUBECONFIG=kubeconfig)
            await asyncio.to_thread(verdict, cluster, "yuktaserver/main", "Starting")
            assert [key for key, statuses in faults.items() if seen[key] <= len(statuses)] == []
            assert stopped_operator.process.poll() is None
        finally:
            stopped_operator.stop()
            await runner.cleanup()


async def test_helm_test_reaches_the_leader_whatever_the_proxy():
    async def limits(request):
        return web.json_response({"data": {"key": request.headers["X-API-Key"]}})

    address, port, runner = loopback_address(), free_port(), web.ServerRunner(web.Server(limits))
    env = dead_proxy() | {"YUKTA_SERVER_URL": f"http://{address}:{port}", "YUKTA_TOKEN": "admin"}
    await runner.setup()
    try:
        await web.TCPSite(runner, address, port).start()
        command = [sys.executable, REPOSITORY / "charts/yukta/files/check_leader.py"]
        output = await asyncio.to_thread(subprocess.check_output, command, env=env, text=True)
    finally:
        await runner.cleanup()
    assert output.endswith('Limits in force: {"key": "admin"}\n')
