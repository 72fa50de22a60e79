"""Files in and out, through both clients and the command line."""

import asyncio
import inspect
import io
import os
import pty
import random
import sys

import pytest

from tests.support.server import chain, session
from yukta.client import AsyncClient, Client, InvalidRequest, NotFound, ServerError

DATA = random.Random(1).randbytes(9_000_000)


@pytest.fixture
async def server(serve, tmp_path):
    server = await serve({"yukta.blobs.url": str(tmp_path / "blobs"), "yukta.blobs.max-size": "10MB"})
    await server.api.apply(session("shop", keep=chain()))
    return server


@pytest.fixture(params=[Client, AsyncClient])
async def call(request):
    async def call(url, name, *arguments, retries=0, **options):
        client = request.param(url, retries=retries)
        if not inspect.iscoroutinefunction(client._run):
            return await asyncio.to_thread(getattr(client, name), *arguments, **options)
        async with client:
            return await getattr(client, name)(*arguments, **options)

    return call


async def test_a_file_goes_in_and_comes_out(server, call, tmp_path):
    (source := tmp_path / "film.mp4").write_bytes(DATA)
    seen, target = [], tmp_path / "out"
    blob = await call(server.url, "put_blob", "shop", source, progress=lambda *both: seen.append(both))
    assert (blob["size"], blob["contentType"], seen[-1]) == (len(DATA), "video/mp4", (len(DATA), len(DATA)))
    await call(server.url, "get_blob", "shop", blob, target)
    assert target.read_bytes() == DATA

    empty = await call(server.url, "put_blob", "shop", b"")
    await call(server.url, "get_blob", "shop", empty["$blob"], target)
    assert target.read_bytes() == b""


async def test_what_goes_wrong_is_named_and_leaves_the_target_alone(server, call, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (target := folder / "out").write_text("before")
    with pytest.raises(InvalidRequest, match=r"cannot read .*absent: No such file"):
        await call(server.url, "put_blob", "shop", folder / "absent")
    with pytest.raises(InvalidRequest, match=r"yukta\.blobs\.max-size"):
        await call(server.url, "put_blob", "shop", DATA * 2)
    with pytest.raises(NotFound):
        await call(server.url, "get_blob", "shop", "blob_1", target)

    (growing := tmp_path / "growing").write_bytes(DATA)
    with pytest.raises(InvalidRequest, match="its size changed"):
        await call(server.url, "put_blob", "shop", growing, progress=lambda *_: os.truncate(growing, 10))

    blob = await call(server.url, "put_blob", "shop", b"true")
    with pytest.raises(InvalidRequest, match="No space left"):
        await call(server.url, "get_blob", "shop", blob, "/dev/full")
    next((tmp_path / "blobs").rglob(blob["$blob"])).write_text("fals")
    with pytest.raises(ServerError, match="does not have its hash"):
        await call(server.url, "get_blob", "shop", blob, target)
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("out", "before")]


async def test_a_download_goes_on_where_it_broke_off(server, call):
    blob, heads = await call(server.url, "put_blob", "shop", DATA), []

    async def pass_on_four_megabytes(reader, writer):
        answer, request = await asyncio.open_connection("127.0.0.1", int(server.url.rpartition(":")[2]))
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        request.write(heads[-1][:-2] + b"Connection: close\r\n\r\n")
        writer.write((await answer.read())[:4_000_000])
        request.close()
        writer.close()

    async with await asyncio.start_server(pass_on_four_megabytes, "127.0.0.1") as relay:
        url, target = f"http://127.0.0.1:{relay.sockets[0].getsockname()[1]}", io.BytesIO()
        await call(url, "get_blob", "shop", blob, target, retries=8)
    assert target.getvalue() == DATA
    assert [b"Range: bytes=" in head for head in heads[:3]] == [False, True, True]


async def test_a_start_takes_files(server, yukta, tmp_path):
    yukta.aim_at(server)
    (file := tmp_path / "a=b.txt").write_text("hello")
    run = await yukta.data("workflow start shop keep --wait --payload", '{"n": 1}', "--file", f"note={file}")
    result = (await yukta("result", run["executionId"])).data
    assert (result["n"], result["note"]["size"]) == (1, 5)
    assert (await yukta("blob get shop", result["note"]["$blob"], tmp_path / "copy")).text == ""
    assert (tmp_path / "copy").read_text() == "hello"

    start = "workflow start shop keep --file"
    assert "expected NAME=PATH" in (await yukta(start, "note")).error
    assert "there is no file" in (await yukta(start, f"a={file}", "--file", "b=absent")).error
    assert "already has a field 'a'" in (await yukta(start, f"a={file}", "--payload", '{"a": 1}')).error
    assert len(list((tmp_path / "blobs").rglob("blob_*"))) == 1


async def test_a_pipe_is_uploaded_with_progress_on_a_terminal(server):
    terminal, device = pty.openpty()
    command = [sys.executable, "-m", "yukta", "blob", "put", "shop", "-", "--url", server.url]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=device)
    out, _ = await process.communicate(DATA)
    assert b'"size": 9000000' in out
    assert b"-: 1.0 MiB" in os.read(terminal, 10_000)
    os.close(terminal), os.close(device)
