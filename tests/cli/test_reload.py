"""`yukta serve --reload`, as its user saves files."""

import json
import os

import pytest

from tests.support.server import chain, eventually, session

NODES = """\
from yukta import node
import {helper} as words
print("loading")

@node("{name}")
async def say(payload, ctx):
    return words.WORD
"""


@pytest.fixture
async def developing(serve, tmp_path):
    (code := tmp_path / "code").mkdir()
    (folder := tmp_path / "sessions").mkdir()
    env = {"PYTHONPATH": f"{code}{os.pathsep}{os.environ.get('PYTHONPATH', '')}", "PYTHONDONTWRITEBYTECODE": ""}
    (folder / "shop.json").write_text(json.dumps(session("shop", say=chain({"type": "SAY"}))))

    async def start(until):
        return await serve(nodes=["mine"], arguments=["--reload", "--sessions", folder], env=env, until=until)

    return code, folder, start


async def says(server, word, workflow="say"):
    async def check():
        reply = await server.api.start("shop", workflow, wait="5s")
        return reply.status < 300 and await server.api.results("shop", reply.data["executionId"]) == [word]

    await eventually(check, interval_s=0.2)


async def test_a_change_is_followed_and_a_mistake_leaves_the_server_as_it_was(developing):
    code, _, start = developing
    (code / "mine.py").write_text(NODES.format(helper="helper", name="SAY"))
    (helper := code / "helper.py").write_text("WORD = 'one'")
    first = helper.stat()
    server = await start("leading")
    await says(server, "one")

    helper.write_text("\nWORD = 'two")
    await eventually(lambda: "Not reloaded" in server.log)
    assert "helper.py, line 2" in server.log
    await says(server, "one")

    helper.write_text("WORD = 'two'")
    os.utime(helper, ns=(first.st_atime_ns, first.st_mtime_ns))
    await says(server, "two")
    assert await server.terminate() == 0
    assert server.log.count("Serving on") == 2


@pytest.mark.long
async def test_it_waits_for_a_module_that_is_broken_at_first_and_applies_files_that_needed_a_new_type(developing):
    code, folder, start = developing
    (code / "mine.py").write_text(NODES.format(helper="later", name="SAY"))
    server = await start("spawned")
    await eventually(lambda: "No module named 'later'" in server.log)
    (code / "later.py").write_text("WORD = 'one'")
    await says(server, "one")

    (folder / "shop.json").write_text(json.dumps(session("shop", shout=chain({"type": "SHOUT"}))))
    await eventually(lambda: "unknown node type 'SHOUT'" in server.log)
    (code / "mine.py").write_text("import os; os._exit(3)")
    await eventually(lambda: "ends the process, with code 3" in server.log)
    (code / "mine.py").write_text(NODES.format(helper="later", name="SHOUT"))
    await says(server, "one", "shout")
