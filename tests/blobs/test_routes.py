"""Blobs through a real server and a real worker, in a folder and in S3."""

import asyncio
import hashlib
import random
import subprocess

import aiohttp
import pytest

from tests.support.hooks import hooked
from tests.support.server import chain, eventually, session
from tests.support.tools import CannotHost
from tests.support.worker import placed

NODES = ["tests.blobs.nodes"]
BLOBS = "/api/sessions/shop/blobs"
DATA = random.Random(1).randbytes(9 * 2**20 + 1)


async def upload(api, data=DATA, path=BLOBS, kind="text/html"):
    reply = await api.post(path, data=data, headers={"Content-Type": kind})
    assert reply.status == 201, reply.text
    return reply.data


async def fetch(server, path, **headers):
    async with aiohttp.ClientSession() as http, http.get(server.url + path, headers=headers) as answer:
        return answer, await answer.read()


async def pieces(data):
    for start in range(0, len(data), 2**20):
        yield data[start : start + 2**20]


async def test_bytes_go_in_through_every_kind_of_function_and_out_again(serve, worker, place):
    server = await serve(place.settings, env=place.env, nodes=NODES)
    api = server.api
    await worker(server, nodes=NODES, env=place.env)
    steps = [{"type": "COPY"}, {"type": "COPY_ASYNC"}]
    await api.apply(session("shop", work=chain(*steps, *map(placed, steps))))
    for data in (DATA * 2, b""):
        blob = await upload(api, pieces(data))
        assert blob == blob | {
            "size": len(data),
            "contentType": "text/html",
            "sha256": hashlib.sha256(data).hexdigest(),
        }
        run = await api.finished(await api.started("shop", "work", {"file": blob}))
        assert run["status"] == "SUCCESS", run["error"]
        [result] = await api.results("shop", run["executionId"])
        assert result["file"] == blob | {"$blob": result["file"]["$blob"]} != blob
        answer, body = await fetch(server, f"{BLOBS}/{result['file']['$blob']}")
        assert (answer.status, body == data, answer.content_type) == (200, True, "text/html")
        assert answer.headers["Content-Disposition"].startswith("attachment")
        assert "sandbox" in answer.headers["Content-Security-Policy"]
    assert len(place.objects()) == 10
    assert await api.metric("yukta_blob_bytes") == 10 * len(DATA)
    await server.restart()

    async def counted_again():
        return await api.metric("yukta_blob_bytes") == 10 * len(DATA)

    await eventually(counted_again)


async def test_an_upload_that_is_cut_off_or_too_large_leaves_nothing(serve, place, request):
    server = await serve(place.settings | {"yukta.blobs.max-size": "20MB"}, env=place.env)
    await server.api.apply(session("shop", work=chain()))
    for data in (DATA * 3, pieces(DATA * 3)):
        refusal = await server.api.post(BLOBS, data=data)
        assert (refusal.status, "yukta.blobs.max-size allows, which is 20Mi" in refusal.text) == (413, True)

    async def writers():
        usage = (await server.api.get("/api/scheduler/usage?idle=true")).text
        return "blob writers" in usage

    async def has_ended():
        return not await writers()

    host, port = server.url.removeprefix("http://").split(":")
    _, connection = await asyncio.open_connection(host, port)
    connection.write(f"POST {BLOBS} HTTP/1.1\r\nHost: {host}\r\nContent-Length: 20000000\r\n\r\n".encode() + DATA * 2)
    await connection.drain()
    await eventually(writers)
    connection.close()
    await eventually(has_ended)
    assert place.objects() == []
    if place.env:
        assert request.getfixturevalue("s3").unfinished_uploads() == []
    assert "Traceback" not in server.log


async def test_a_full_disk_is_named_and_keeps_nothing(serve, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], capture_output=True).returncode:
        raise CannotHost("mounting a tmpfs is not allowed here")
    try:
        api = (await serve({"yukta.blobs.url": str(disk)})).api
        await api.apply(session("shop", work=chain()))
        refusal = await api.post(BLOBS, data=DATA)
        assert (refusal.status, refusal.json["message"]) == (507, "the disk of the blobs' folder is full")
        assert list(disk.glob("*/*/*")) == []
        await upload(api, b"small")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


async def test_ranges_links_and_other_sessions(serve):
    server = await serve({"yukta.api-key": "the-admin-s-key"}, nodes=NODES)
    api, key = server.api, {"Authorization": "Bearer the-admin-s-key"}
    await api.apply(session("shop", work=chain(), hook=hooked()))
    smuggle = {"type": "MAPPER", "config": {"mapping": {"file": "{'$blob': payload.id, 'contentType': 'a/b'}"}}}
    await api.apply(session("bank", work=chain(smuggle, {"type": "COPY"})))
    blob, other = await upload(api, b"0123456789"), await upload(api, b"other")
    path = f"{BLOBS}/{blob['$blob']}"
    for asked, status, body, told in [
        ("2-4", 206, b"234", "bytes 2-4/10"),
        ("7-", 206, b"789", "bytes 7-9/10"),
        ("-2", 206, b"89", "bytes 8-9/10"),
        ("8-99", 206, b"89", "bytes 8-9/10"),
        ("1-2,4-5", 200, b"0123456789", None),
        ("10-", 416, None, "bytes */10"),
    ]:
        answer, got = await fetch(server, path, Range=f"bytes={asked}", **key)
        assert (answer.status, body and got, answer.headers.get("Content-Range")) == (status, body, told)

    link = (await api.get(f"{path}/link")).data["path"]
    answer, body = await fetch(server, f"{link}&filename=a%22%0d%0ab.txt")
    assert (body, answer.headers["Content-Disposition"]) == (
        b"0123456789",
        "attachment; filename*=UTF-8''a%22%0D%0Ab.txt",
    )
    for wrong in (path, link[:-1], link.replace(blob["$blob"], other["$blob"]), link.partition("?")[0]):
        assert (await fetch(server, wrong))[0].status == 401, wrong
    async with aiohttp.ClientSession() as http:
        assert (await http.post(f"{server.url}/transfers/blobs?{link.partition('?')[2]}", data=b"x")).status == 401

    assert (await api.get(path.replace("shop", "bank"))).status == 404
    assert (await api.get(f"{BLOBS}/..%2F..%2Fyukta.db")).status == 404
    refusal = await api.start("bank", "work", {"file": blob})
    assert (refusal.status, "is not found in session 'bank'" in refusal.text) == (400, True)
    run = await api.finished(await api.started("bank", "work", {"id": blob["$blob"]}))
    assert "this session has no blob" in run["error"]
    assert (await api.start("shop", "work", {"$blob": "of another program"})).status == 202

    run = (await api.post("/hooks/shop/hook?wait=30s", data=b"\xff\x00", headers={"Content-Type": "image/png"})).data
    [delivered] = await api.results("shop", run["executionId"])
    assert (await fetch(server, f"{BLOBS}/{delivered['body']['$blob']}", **key))[1] == b"\xff\x00"


async def test_on_postgresql_there_is_no_place_by_default(serve, database_url):
    api = (await serve(database_url=database_url)).api
    await api.apply(session("shop", work=chain()))
    reply = await api.post(BLOBS, data=b"x")
    assert (reply.status, "Set yukta.blobs.url" in reply.text) == ((409, True) if database_url else (201, False))


@pytest.mark.parametrize("count", [3000, pytest.param(1_000_000, marks=[pytest.mark.long, pytest.mark.timeout(1500)])])
async def test_lines_are_split_mapped_and_gathered_once_across_a_kill(serve, database_url, tmp_path, count):
    if count > 3000 and database_url:
        pytest.skip("one database is enough at this size")
    settings = {"yukta.blobs.url": str(tmp_path / "blobs"), "yukta.restart.auto-resume": True, "yukta.ha.lease": "3s"}
    server = await serve(settings, database_url=database_url)
    api, padding = server.api, "x" * (1000 if count == 3000 else 0)
    split = {"type": "SPLITTER", "config": {"itemsPath": "payload", "format": "LINES"}}
    double = {"type": "MAPPER", "config": {"mapping": {"n": "int(payload) * 2", "pad": f"'{padding}'"}}}
    await api.apply(session("shop", work=chain(split, double, {"type": "AGGREGATE", "config": {"into": "BLOB"}})))
    run_id = await api.started("shop", "work", await upload(api, b"".join(b"%d\n" % n for n in range(count))))

    async def tasks():
        return {task["nodeId"]: task for task in (await api.run(run_id))["tasks"]}

    while (await tasks())["step3"]["metadata"].get("processed", 0) < count // 3:
        await asyncio.sleep(count / 10**6)
    await server.restart()
    while (run := (await api.get(f"/api/executions/{run_id}?wait=30s")).data)["status"] == "RUNNING":
        pass
    assert run["status"] == "SUCCESS", run
    [result] = await api.results("shop", run_id)
    _, body = await fetch(server, f"{BLOBS}/{result['items']['$blob']}")
    assert result["count"] == count
    assert body.decode().splitlines() == [f'{{"n":{2 * n},"pad":"{padding}"}}' for n in range(count)]
