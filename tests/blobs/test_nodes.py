"""The built-in types that read and write blobs."""

import gzip
import hashlib
import json
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.engine.test_reach import mapper, results_of
from tests.support.term import Valve, graph, sleep

DATA = bytes(range(256)) * 20_000


async def upload(leader, data, kind="text/plain"):
    if leader.term is None:
        await leader.apply(graph("in>out"))
    return await leader.term.uploads.upload("shop", data, kind)


def read(leader, blob):
    return leader.term.uploads.blobs("shop").open(blob).read()


def splitting(form, **config):
    return {"type": "SPLITTER", "config": {"itemsPath": "payload", "format": form, **config}}


ROWS = [{"name": "Zoë", "note": "a,b;\nc"}, {"name": "", "note": '"'}]


@pytest.mark.parametrize(
    ("form", "data", "config", "wanted"),
    [
        ("LINES", "a\n\nü\u2028\x85\n".encode(), {}, ["a", "", "ü\u2028\x85"]),
        ("LINES", b"\xef\xbb\xbfa\r\nb\rc", {}, ["a", "b", "c"]),
        ("LINES", b"", {}, []),
        ("LINES", b"caf\xe9", {"charset": "windows-1252"}, ["café"]),
        ("LINES", b"ok\ncaf\xe9", {}, "line 2 of the blob: it is not utf-8 text"),
        ("LINES", "a\n".encode("utf-16"), {}, "it is in UTF-16"),
        ("LINES", b"x" * 70_000, {}, "larger than yukta.limits.max-message"),
        ("JSONL", b'\xef\xbb\xbf{"n": 100000000000000000000}\r\n\r\nnull\n0', {}, [{"n": 10**20}, None, 0]),
        ("JSONL", b"1\n{\n", {}, "line 2 of the blob: it is not JSON"),
        ("CSV", 'name,note\nZoë,"a,b;\nc"\n,""""\n\n'.encode(), {}, ROWS),
        ("CSV", '\ufeffname;note\r\nZoë;"a,b;\nc"\r\n;""""'.encode(), {}, ROWS),
        ("CSV", b'"a,b"\tc\n1\t2', {}, [{"a,b": "1", "c": "2"}]),
        ("CSV", b"a,b;c\n1;2", {"delimiter": ";"}, [{"a,b": "1", "c": "2"}]),
        ("CSV", b"", {}, []),
        ("CSV", b"a,b;c\n", {}, "set delimiter"),
        ("CSV", b"a,a\n", {}, "names 'a' twice"),
        ("CSV", b"a,b\n1,2\n3\n", {}, "line 3 of the blob: it has 1 fields, and the header has 2"),
        ("CSV", b'a\n"open\n', {}, "it is not CSV"),
        (None, b"a", {}, "set format"),
    ],
    ids=lambda value: repr(value)[:24],
)
async def test_a_blob_is_split_as_users_save_it_or_the_fault_is_named(leader, form, data, config, wanted):
    leader.settings["yukta.limits.max-message"] = "64KB"
    blob, fails = await upload(leader, data), isinstance(wanted, str)
    work = graph("in>a>out", a=splitting(form, **config))
    run, results = await results_of(leader, work, blob, "FAILURE" if fails else "SUCCESS")
    assert wanted in run["error"] if fails else results == wanted


@pytest.mark.parametrize("placement", [None, {}])
async def test_splitting_goes_on_where_it_was(leader, placement, monkeypatch, tmp_path):
    leader.places, valve = placement is not None, Valve()
    leader.settings["yukta.restart.auto-resume"] = True
    slow = leader.step(valve.step)
    blob = await upload(leader, b"n\n" + b"".join(b'"%d\n"\n' % n for n in range(300)))
    records = leader.term.runs.host.blobs
    monkeypatch.setattr(type(records), "remote_access", lambda self, run: self.access(run.session_id, run.id))
    split = splitting("CSV", engine={"placement": placement})
    work = graph("in>a>slow>b>out", a=split, slow=slow, b=mapper(n="payload.n", index="metadata.index"))
    run_id = await leader.start(work, blob)
    valve.allow(100)
    await valve.reached(101)
    await leader.committed()
    # What was read before is not read again.
    [file] = tmp_path.glob("blobs/*/*/*")
    file.write_bytes(file.read_bytes().replace(b'"7\n"', b"\xff" * 4))
    await leader.take_over()
    valve.allow(300)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    assert await leader.results(run_id) == [{"n": f"{n}\n", "index": n} for n in range(300)]


async def test_batches_larger_than_a_message_are_gathered_across_parking(leader):
    leader.settings["yukta.limits.max-message"] = "128KB"
    lines = [f"{n}{'x' * 100_000}" for n in range(40)]
    blob = await upload(leader, "\n".join(lines).encode())
    gather = {"type": "AGGREGATE", "config": {"into": "BLOB", "size": 25}}
    last = mapper(batch="payload", size="nodes.first.size")
    nodes = {"first": {"type": "FILTER", "config": {"condition": "true"}}, "a": splitting("LINES"), "all": gather}
    work = graph("in>first>a>all>last>out", "first>nap>all", nap=sleep("1d"), last=last, **nodes)
    run_id = await leader.start(work, blob)
    await leader.parked(run_id)
    await leader.take_over()
    leader.step_clock(86_400_000)
    assert (await leader.finished(run_id))["status"] == "SUCCESS"
    results = await leader.results(run_id)
    assert [(each["batch"]["count"], each["size"]) for each in results] == [(25, blob["size"]), (16, blob["size"])]
    gathered = b"".join(read(leader, each["batch"]["items"]) for each in results)
    (items := [*map(json.loads, gathered.splitlines())]).remove(blob)
    assert items == lines


async def test_http_streams_a_body_a_form_s_file_and_an_answer(leader):
    async def echo(request):
        assert request.content_length
        if request.content_type != "multipart/form-data":
            return web.Response(body=await request.read(), content_type=request.content_type)
        form = await request.post()
        with form["file"].file as file:
            digest = hashlib.sha256(file.read()).hexdigest()
        return web.json_response([form["note"], form["file"].filename, form["file"].content_type, digest])

    async def moved(request):
        await request.read()
        raise web.HTTPTemporaryRedirect("/echo")

    app = web.Application(client_max_size=2**24)
    app.add_routes([web.post("/echo", echo), web.post("/moved", moved)])
    blob = await upload(leader, DATA, "image/png")
    async with TestServer(app, host="127.0.0.1") as site:

        async def call(path, status="SUCCESS", **config):
            config |= {"url": str(site.make_url(path)), "method": "POST"}
            return await results_of(
                leader, graph("in>a>out", a={"type": "HTTP_REQUEST", "config": config}), blob, status
            )

        _, [answer] = await call("/moved", body="${payload}", responseMode="BLOB")
        assert answer["body"] == blob | {"$blob": answer["body"]["$blob"]}
        assert read(leader, answer["body"]) == DATA
        form = {"note": "hi", "file": {"$blob": "${payload.$blob}", "filename": "a.png"}}
        _, [answer] = await call("/echo", body=form, headers={"Content-Type": "multipart/form-data"})
        assert answer["body"] == ["hi", "a.png", "application/octet-stream", blob["sha256"]]
        assert "HTTP 404" in (await call("/none", "FAILURE", responseMode="BLOB"))[0]["error"]
        gone = blob | {"$blob": blob["$blob"][:-8] + "0" * 8}
        assert "has no blob" in (await call("/echo", "FAILURE", body=gone))[0]["error"]


async def test_a_program_reads_and_writes_blobs(leader):
    leader.settings |= {"yukta.process.allowed-commands": ["gzip", sys.executable], "yukta.blobs.max-size": "8MB"}
    blob = await upload(leader, DATA)

    def running(*command):
        config = {"command": command, "inputMode": "BLOB", "outputFormat": "BLOB", "contentType": "application/gzip"}
        return graph("in>a>out", a={"type": "PROCESS_EXECUTOR", "config": config})

    _, [packed] = await results_of(leader, running("gzip"), blob)
    assert (gzip.decompress(read(leader, packed)), packed["contentType"]) == (DATA, "application/gzip")
    run, _ = await results_of(leader, running("gzip"), {"not": "a blob"}, "FAILURE")
    assert "expected the reference of a blob" in run["error"]
    run, _ = await results_of(leader, running(sys.executable, "-c", "while True: print('x' * 9999)"), blob, "FAILURE")
    assert "larger than yukta.blobs.max-size allows" in run["error"]


async def test_a_function_reads_lines_and_seeks(leader):
    async def look(payload, ctx):
        file = await ctx.blobs.aopen(await ctx.blobs.aput([b"one\n", b"x" * 2**22, b"\nend"]))
        first, long = await file.readline(), await file.readline()
        file.seek(1)
        with pytest.raises(TypeError, match="encode the text"):
            await ctx.blobs.aput("text")
        return [first.decode(), len(long), (await file.read(2)).decode(), len(await file.read())]

    assert (await results_of(leader, graph("in>a>out", a=leader.step(look))))[1] == [
        ["one\n", 2**22 + 1, "ne", 2**22 + 5]
    ]
