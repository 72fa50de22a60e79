import asyncio
import os
import sys
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

from tests.support.nodes import MAX_MESSAGE_BYTES, FakeAttempt, build, process, result, until
from tests.support.server import chain, eventually, session
from yukta.contracts.errors import BadInput
from yukta.nodes.environment import NodeEnvironment
from yukta.workflow.protocol import NodeError

SECRET = 'Hunter2 "&/é'
WITH_A_CHILD = 'sleep 60 & echo $! > "$0.part"; mv "$0.part" "$0"; wait'


@pytest.fixture
async def node(monkeypatch):
    monkeypatch.setenv("YUKTA_SECRET_TOKEN", SECRET)
    environment = NodeEnvironment(MAX_MESSAGE_BYTES, [], ["sh", "cat", "echo", "env", "not-installed", sys.executable])
    yield lambda *command, **options: build(environment, "PROCESS_EXECUTOR", {"command": list(command), **options})
    await environment.close()


def is_gone(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


async def test_the_report(node, tmp_path):
    attempt = FakeAttempt()
    program = node("sh", "-c", "pwd -P; echo careful > /dev/stderr", workingDir=str(tmp_path))
    [(port, report)] = await process(program, attempt=attempt)
    assert report.pop("durationMillis") >= 0
    flags = {"exitCode": 0, "success": True, "timedOut": False, "outputTruncated": False}
    assert (port, report) == ("default", {**flags, "stdout": f"{tmp_path.resolve()}\n", "stderr": "careful\n"})
    assert attempt.lines == [("INFO", "careful")]


async def test_arguments_stay_text(node):
    text = "a; $(echo b) * ${secret.token}"
    assert await result(node("echo", "${payload}", 3, outputFormat="RAW"), text) == f"{text} 3\n"


async def test_only_path_is_inherited(node):
    printed = await result(node("env", env={"N": "${payload.n}"}, outputFormat="RAW"), {"n": 1})
    assert sorted(printed.splitlines()) == ["N=1", f"PATH={os.environ['PATH']}"]


async def test_a_workflow_cannot_swap_an_allowed_program(node, tmp_path, monkeypatch):
    (tmp_path / "echo").write_text("#!/bin/sh\necho swapped")
    (tmp_path / "echo").chmod(0o755)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    for command in (["echo", "real"], ["env", "echo", "real"]):  # As `#!/usr/bin/env` finds a script's interpreter.
        assert await result(node(*command, workingDir=str(tmp_path), outputFormat="RAW")) == "real\n"
    with pytest.raises(NodeError, match=r"is not in yukta\.process\.allowed-commands"):
        await process(node("${payload}", failureMode="CONTINUE"), str(tmp_path / "echo"))


@pytest.mark.parametrize(
    ("command", "form", "payload"),
    [("cat", "RAW", "é" * 200_000), ("cat", "JSON", {"a": [1, None]}), ("echo", "PASSTHROUGH", "unread" * 50_000)],
    ids=["raw", "json", "passthrough"],
)
async def test_input_and_formats(node, command, form, payload):
    assert await result(node(command, inputMode="STDIN", outputFormat=form), payload) == payload
    assert await result(node("cat", outputFormat="RAW"), payload) == ""


@pytest.mark.parametrize(
    ("command", "options", "error"),
    [
        (["sh", "-c", "echo no disk >&2; exit 3"], {}, "'sh' exited with code 3: no disk"),
        (["sh", "-c", "kill -9 $$"], {}, "killed by signal 9"),
        (["sh", "-c", "exec sleep 60 >&- 2>&-"], {"timeout": 0.1}, "timed out after 0.1s"),
        (["not-installed"], {}, "is not installed"),
        (["echo"], {"workingDir": "/no/such/folder"}, "is not a folder"),
        (["echo", "a\0b"], {}, "NUL"),
        (["cat"], {"inputMode": "STDIN", "stdinEncoding": "BASE64"}, "must be base64"),
        (["echo", "x" * 3_000_000], {}, "cannot be started: argument list too long"),
        (["echo", "x"], {"outputFormat": "JSON"}, "is not JSON"),
        (["sh", "-c", "head -c 2000000 /dev/zero"], {"outputFormat": "RAW"}, "max-message"),
    ],
)
async def test_failures(node, command, options, error):
    with pytest.raises(NodeError, match=error):
        await process(node(*command, **options))


async def test_failures_can_be_emitted(node):
    report = await result(node("sh", "-c", "exit 3", failureMode="CONTINUE", outputFormat="JSON"))
    assert (report["exitCode"], report["success"]) == (3, False)
    report = await result(node("sh", "-c", "sleep 60", failureMode="CONTINUE", timeout=0.1))
    assert (report["timedOut"], report["success"]) == (True, False)
    routed = node("sh", "-c", 'exit "$0"', "${payload}", routeByExitCode=True, outputFormat="PASSTHROUGH")
    assert [await process(routed, code) for code in (0, 1)] == [[("success", 0)], [("failure", 1)]]


async def test_a_flood_still_fits_in_a_message(node):
    flood = node("sh", "-c", "head -c 5000000 /dev/zero; head -c 5000000 /dev/zero >&2")
    [emitted] = await flood.process(b"null", FakeAttempt())
    assert MAX_MESSAGE_BYTES // 2 < len(emitted.json) <= MAX_MESSAGE_BYTES
    assert b'"success":true' in emitted.json
    assert b'"outputTruncated":true' in emitted.json


async def test_secrets_are_struck_out(node):
    env, attempt = {"T": "${secret.token}"}, FakeAttempt()
    with pytest.raises(NodeError, match=r"code 1: bad \[secret\]$"):
        await process(node("sh", "-c", 'echo "bad $T" >&2; exit 1', env=env), attempt=attempt)
    assert attempt.lines == [("WARN", "bad [secret]")]
    script = "import json, os; print(json.dumps([os.environb[b'T'].decode()]))"
    assert await result(node(sys.executable, "-c", script, env=env, outputFormat="JSON")) == ["[secret]"]
    # Every cut of this stream falls inside a secret.
    report = await result(node("sh", "-c", 'yes "$T" | head -c 2000000', env=env))
    assert report["outputTruncated"]
    assert set(report["stdout"]) == set("[secret]\n")


@pytest.mark.parametrize(
    ("command", "options", "place"),
    [
        ([], {}, "command"),
        (["${paylod.a}"], {}, "command"),
        (["env"], {"charset": "hex"}, "charset"),
        (["env"], {"env": {"A=B": 1}}, "env.A=B"),
        *(
            (["env"], {"env": {name: "x"}}, f"env.{name}")
            for name in ("LD_PRELOAD", "PATH", "BASH_ENV", "PS4", "PYTHONPATH", "NODE_OPTIONS", "PERL5OPT")
        ),
    ],
)
async def test_bad_options(node, command, options, place):
    with pytest.raises(BadInput) as refusal:
        node(*command, **options)
    assert [problem.field for problem in refusal.value.problems] == [f"workflows.w.nodes[it].config.{place}"]


async def test_nothing_outlives_the_attempt(node, tmp_path):
    left_behind = await result(node("sh", "-c", "sleep 60 & echo $!", outputFormat="JSON"))
    await until(lambda: is_gone(left_behind))

    pid_file = tmp_path / "pid"
    attempt = asyncio.create_task(process(node("sh", "-c", WITH_A_CHILD, str(pid_file))))
    await until(pid_file.exists)
    assert not is_gone(pid_file.read_text())
    attempt.cancel()
    await until(lambda: is_gone(pid_file.read_text()))


async def test_bytes_pass_through_a_program(node):
    data = bytes(range(256))
    text, binary = b64encode(data).decode(), {"inputMode": "STDIN", "stdinEncoding": "BASE64"}
    report = await result(node("sh", "-c", "tee /dev/stderr", **binary), text)
    assert [report[key] for key in ("stdout", "stderr", "stdoutEncoding", "stderrEncoding")] == [
        text,
        text,
        "base64",
        "base64",
    ]
    for given, options, emitted, encoding in [
        (text, {}, text, "base64"),
        ("YQ==", {}, "a", "text"),
        ("YQ==", {"stdoutEncoding": "BASE64"}, "YQ==", "base64"),
        ("/w==", {"stdoutEncoding": "TEXT"}, "\ufffd", "text"),
    ]:
        [raw] = await node("cat", outputFormat="RAW", **binary, **options).process(f'"{given}"'.encode(), FakeAttempt())
        assert (raw.json.decode(), raw.metadata["stdoutEncoding"]) == (f'"{emitted}"', encoding)
    assert await result(node("cat", outputFormat="JSON", **binary), b64encode("[1]".encode("utf-8-sig")).decode()) == [
        1
    ]

    masking = node("sh", "-c", 'cat; printf "$T"', env={"T": "${secret.token}"}, outputFormat="RAW", **binary)
    assert b64decode(await result(masking, text)) == data + b"[secret]"
    with pytest.raises(NodeError, match="code 3: no \ufffd") as failure:
        await process(node("sh", "-c", r"printf 'no \377' >&2; exit 3"))
    assert failure.value.metadata == {"exitCode": 3}


async def test_a_program_has_a_charset(node):
    latin = {"inputMode": "STDIN", "charset": "iso-8859-1"}
    assert await result(node("cat", outputFormat="RAW", stdoutEncoding="BASE64", **latin), "é") == "6Q=="
    assert await result(node("cat", outputFormat="RAW", **latin), "é") == "é"
    assert await result(node("cat", outputFormat="JSON", **latin), ["é"]) == ["é"]


async def test_a_cut_stream_stays_what_it_was(node):
    script = r"printf a; yes éé | tr -d '\n' | head -c 2000000; head -c 2000000 /dev/zero | tr '\0' '\377' >&2"
    report = await result(node("sh", "-c", script))
    assert (set(report["stdout"]), set(b64decode(report["stderr"]))) == ({"a", "é"}, {255})
    assert report["outputTruncated"]


async def test_sigterm_then_a_grace_then_sigkill(node, tmp_path):
    # The outer shell dies at once, and the inner one still gets its time.
    tidy = "trap 'sleep 0.1; echo tidied | tee done; exit' TERM; touch ready; sleep 60 & wait"
    options = {"workingDir": str(tmp_path), "terminationGrace": 60}
    attempt = asyncio.create_task(process(node("sh", "-c", 'sh -c "$0"; :', tidy, **options)))
    await until((tmp_path / "ready").exists)
    attempt.cancel()
    await asyncio.wait([attempt])
    assert attempt.cancelled()
    assert (tmp_path / "done").read_text() == "tidied\n"

    options |= {"timeout": 0.5, "failureMode": "CONTINUE"}
    deaf = node("sh", "-c", "trap '' TERM; sleep 60", **options | {"terminationGrace": 0.2})
    tidied, killed = await asyncio.gather(result(node("sh", "-c", tidy, **options)), result(deaf))
    assert (tidied["stdout"], tidied["timedOut"], tidied["success"]) == ("tidied\n", True, False)
    assert tidied["durationMillis"] < 30_000
    assert (killed["exitCode"], killed["durationMillis"] >= 700) == (-9, True)


async def test_in_a_server(serve, tmp_path):
    server = await serve({"yukta.process.allowed-commands": "sh"})

    def shell(script, *arguments, **options):
        return {"type": "PROCESS_EXECUTOR", "config": {"command": ["sh", "-c", script, *arguments], **options}}

    # Each program waits for the next one's end, so they can only finish together and backwards.
    backwards = 'until [ "$0" = 3 ] || [ -e $(($0 + 1)) ]; do sleep 0.01; done; touch "$0"; echo "$0"'
    split = {"type": "SPLITTER", "config": {"itemsPath": "[0, 1, 2, 3]"}}
    ordered = chain(split, shell(backwards, "${payload}", workingDir=str(tmp_path), outputFormat="JSON", timeout=30))
    pid_file = tmp_path / "pid"
    await server.api.apply(session("s", ordered=ordered, hang=chain(shell(WITH_A_CHILD, str(pid_file)))))

    run = await server.api.finished(await server.api.started("s", "ordered"))
    assert await server.api.results("s", run["executionId"]) == [0, 1, 2, 3]

    run_id = await server.api.started("s", "hang")
    await eventually(pid_file.exists)
    await server.api.stop(run_id, "CANCEL")
    assert (await server.api.finished(run_id))["status"] == "CANCELLED"
    await until(lambda: is_gone(pid_file.read_text()))
