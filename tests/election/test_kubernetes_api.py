"""The client that the election and the operator share, against answers that a healthy API server never gives."""

import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as HttpServer

from yukta.kubernetes_api import KubeError, KubernetesApi, connect


@pytest.fixture
async def scripted(monkeypatch, tmp_path):
    """A client, and the answers that it will get. None is one that never comes."""
    answers = []

    async def answer(request):
        status, text = answers.pop(0) or await asyncio.Future()
        return web.Response(status=status, text=text)

    app = web.Application()
    app.router.add_get("/apis", answer)
    async with HttpServer(app) as server:
        document = {
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.port}"}}],
            "users": [{"name": "u", "user": {"token": "t"}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(document))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        async with await connect() as client:
            yield client, answers


async def failure(api):
    with pytest.raises(KubeError) as caught:
        await api.request("GET", "/apis")
    return caught.value.status, caught.value.cause


async def test_a_401_is_tried_again_once_for_each_pause(scripted):
    client, answers = scripted
    refused = (401, '{"message": "who?"}')
    answers += [refused, refused, (200, '{"a": 1}'), *[refused] * 4]
    retrying = KubernetesApi(client, 30, (0, 0))
    assert await retrying.request("GET", "/apis") == {"a": 1}
    assert (await failure(retrying), len(answers)) == ((401, "who?"), 1)
    assert (await failure(KubernetesApi(client, 30)), answers) == ((401, "who?"), [])


async def test_every_failure_is_a_kube_error_that_names_its_cause(scripted):
    client, answers = scripted
    answers += [(502, "no upstream"), (503, ""), (200, "<html>"), None]
    api = KubernetesApi(client, 30, (0,))
    assert await failure(api) == (502, "no upstream")
    assert await failure(api) == (503, "Service Unavailable")
    assert await failure(api) == (None, "GET /apis: Expecting value: line 1 column 1 (char 0)")
    assert await failure(KubernetesApi(client, 0.05)) == (None, "GET /apis: no answer in time")
