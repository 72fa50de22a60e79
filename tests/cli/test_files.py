"""Files as people save them, through the real program. `tests/config` has the many ways to save one."""

import asyncio
import json
import os
import re

from tests.support.server import chain, eventually, session

MANIFESTS = """\
---
kind: YuktaServer
metadata: {name: main}
---
kind: SchedulerLimits
spec:
  serverRef: {name: main}
  maxConcurrent: 7  # for now
  onLimit: reject
  sessions: [{sessionId: no, hold: off}]
"""


def saved(file, text):
    """As Windows PowerShell would."""
    file.write_text(text, encoding="utf-16", newline="\r\n")
    return file


async def test_each_command_reads_a_file_from_windows(serve, yukta, tmp_path):
    yukta.aim_at(server := await serve())
    shop = saved(tmp_path / "shop.json", json.dumps(session("shop", echo=chain()), indent="\t")[:-1] + ", // end\n}")
    manifests = saved(tmp_path / "main.yaml", MANIFESTS)
    checked, _, plan, limits = await asyncio.gather(
        yukta.data("session validate", shop),
        yukta.data("session apply", shop),
        yukta.data("scheduler plan -f", manifests),
        yukta.data("scheduler limits set -f", manifests),
    )
    assert checked["valid"]
    assert "sessions[no]" in plan["warnings"][0]["message"]
    assert (limits["maxConcurrent"], limits["onLimit"], limits["sessions"][0]["hold"]) == (7, "REJECT", False)

    order = saved(tmp_path / "order.yaml", "country: no\nzip: 01234\nnote: |\n  café\n")
    run_id = (await yukta.data("workflow start shop echo --payload-file", order))["executionId"]
    await server.api.finished(run_id)
    assert await server.api.results("shop", run_id) == [{"country": "no", "zip": "01234", "note": "café\n"}]


async def test_each_command_names_the_file_the_place_and_the_cause(serve, yukta, tmp_path):
    yukta.aim_at(await serve())
    mistyped = json.dumps(session("shop", echo=chain({"type": "DELAY", "config": {"delayMs": "5 min"}})))
    astray = session("shop", a=chain({"type": "SUB_WORKFLOW", "config": {"workflowId": "absent"}}))
    cases = [
        ("session apply", mistyped, "workflows.echo.nodes[step1].config.delayMs: "),
        ("session validate", json.dumps(astray), "workflows.a.nodes[step1].config.workflowId: "),
        ("session validate", json.dumps(session("shop", a=chain() | {"workflowId": "b"})), "workflows.a.workflowId: "),
        ("session validate", "sessionId: shop", "workflows: "),
        ("scheduler limits set -f", "queueTimeout: 5 min", "queueTimeout: '5 min' is not a duration"),
        ("scheduler plan -f", "maxConcurrent: off", "maxConcurrent: expected a whole number, not 'off' (0 means"),
        ("scheduler plan -f", MANIFESTS * 2, "line 15: a second set of limits"),
        ("workflow start shop echo --payload-file", "", "it is empty"),
    ]

    async def check(file, words, text, expected):
        place = r":1:\d+" if words.startswith("session") else ""
        error = (await yukta(words, saved(file, text))).error
        assert re.match(f"yukta: {re.escape(str(file))}{place}: {re.escape(expected)}", error), error

    await asyncio.gather(*(check(tmp_path / f"{number}.yaml", *case) for number, case in enumerate(cases)))
    flagged = await yukta("scheduler limits set --queue-timeout soon -f", saved(tmp_path / "good.yaml", MANIFESTS))
    assert flagged.error.startswith("yukta: queueTimeout: 'soon'")


async def test_a_sessions_folder_as_editors_leave_it(serve, tmp_path):
    def named(session_id, name):
        return json.dumps(session(session_id, echo=chain()) | {"name": name})

    (folder := tmp_path / "sessions").mkdir()
    saved(folder / "shop.yaml", named("shop", "real"))
    saved(folder / "my\xa0bar.YML", named("bar", "real"))
    for name in ("shop.yaml~", "shop.yaml.bak", "#shop.yaml#", ".shop.yaml.swp", "._shop.yaml", "shop - Copy.yaml"):
        saved(folder / name, named("shop", "copy"))
    (folder / ".#shop.yaml").symlink_to("nowhere")
    (folder / "loop.yaml").symlink_to("loop.yaml")
    (folder / "empty.yaml").touch()
    api = (await serve(arguments=["--sessions", folder])).api

    async def name_is(expected):
        return (await api.get("/api/sessions/shop")).data["name"] == expected

    assert (await api.get("/api/sessions")).data == ["bar", "shop"]
    assert await name_is("real")
    problems = (await api.get("/actuator/health")).json["sessionFiles"]
    assert problems.keys() == {"shop - Copy.yaml", "loop.yaml", "empty.yaml"}
    assert "already defined by 'shop.yaml'" in problems["shop - Copy.yaml"]
    assert "it is empty" in problems["empty.yaml"]

    before = (folder / "shop.yaml").stat()
    os.utime(saved(folder / "shop.yaml", named("shop", "next")), ns=(before.st_atime_ns, before.st_mtime_ns))
    await eventually(lambda: name_is("next"))
