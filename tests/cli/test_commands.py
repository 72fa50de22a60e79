import json
import shlex
import subprocess
import sys

import pytest
from typer.main import get_command

from tests.support.hooks import hooked
from tests.support.ledger import NODES
from tests.support.server import chain, eventually, session
from tests.support.term import graph
from yukta.cli.main import app

TALKING = "tests.ui.talking_nodes"
SAY = {"type": "SAY"}
SERVERS = {("serve",), ("worker",)}


def commands(command=None, words=()):
    command = command or get_command(app)
    yield words, command
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, (*words, name))


async def test_every_command(yukta, serve, worker, ledger, tmp_path):
    server = await serve(nodes=[NODES, TALKING])
    yukta.aim_at(server)
    await sessions(yukta, ledger, tmp_path)
    await runs(yukta)
    await limits_and_the_queue(yukta, ledger, tmp_path)
    await controls(yukta, server, ledger)

    await worker(server, pool="gpu")
    assert "gpu" in (await yukta("workers")).text
    assert (await yukta.data("whoami"))["role"] == "ADMIN"
    assert (await yukta.data("drain start"))["draining"]
    assert "(draining" in (await yukta("workflow start shop talk")).error
    assert "Idle:      yes" in (await yukta("drain status")).text
    assert not (await yukta.data("drain stop"))["draining"]
    await signals(yukta, server.api)
    await triggers(yukta, server.api)
    await blobs(yukta, tmp_path)
    assert "offers no such sign-in" in (await yukta("login")).error
    assert (await yukta("logout", env={"XDG_CONFIG_HOME": str(tmp_path)})).text == "Signed out\n"
    assert (await yukta("session delete shop")).text == "Deleted shop\n"
    assert await yukta.data("session list") == []

    leaves = {words for words, command in commands() if not hasattr(command, "commands")}
    leaves = {("workflow", *words) if words[0] == "executions" else words for words in leaves}
    assert {words for words in leaves if not any(tuple(ran[: len(words)]) == words for ran in yukta.history)} == SERVERS


async def sessions(yukta, ledger, folder):
    document = session("shop", talk=chain(SAY), work=chain(ledger.gate()))
    (good := folder / "shop.json").write_text(json.dumps(document))
    (bad := folder / "bad.json").write_text(json.dumps(chain({"type": "MAPER"})))
    assert "valid" in (await yukta("session validate", good)).text
    assert "MAPPER" in (await yukta("schema")).text
    assert (
        "one"
        in (
            await yukta(f"run --nodes {TALKING}", good, "talk", "--payload", '{"lines": ["one"]}', "--nodes", NODES)
        ).text
    )
    assert "MAPER" in (await yukta("session validate", bad)).error
    assert "talk, work" in (await yukta("session apply", good)).text
    assert (await yukta("session list")).text.split() == ["SESSION", "shop"]
    assert (await yukta.data("session get shop"))["workflowIds"] == ["talk", "work"]
    assert (await yukta("session get shop --document")).data == document


async def runs(yukta):
    run = await yukta.data("workflow start shop talk --wait --payload", '{"lines": ["one", "two"]}')
    assert run["status"] == "SUCCESS"
    run_id = run["executionId"]
    assert "SAY" in (await yukta("workflow status shop", run_id)).text
    assert "SAY" in (await yukta("workflow executions show", run_id)).text
    assert "has no run" in (await yukta("workflow status other", run_id)).error
    assert [line.split()[-1] for line in (await yukta("logs", run_id)).text.splitlines()] == ["one", "two"]
    assert (await yukta("result", run_id)).data == {"lines": ["one", "two"]}

    failed = await yukta("workflow start shop talk --wait")
    assert failed.code == 1 and "ended FAILURE" in failed.err
    again = await yukta.data("workflow executions restart", run_id, "step1", "--wait")
    assert (again["restartOf"], again["status"]) == (run_id, "SUCCESS")
    assert len(await yukta.data("workflow history shop --since 1h")) == 3
    assert len(await yukta.data("workflow executions search --status FAILURE")) == 1
    assert await yukta.data("workflow executions list --label order=17") == []
    assert (await yukta("workflow executions stop-all --session shop")).text == "0 runs to stop\n"
    assert (await yukta("workflow executions restart-all --session shop --dry-run")).text == "1 run to restart\n"


async def blobs(yukta, folder):
    (file := folder / "orders.csv").write_text("a,b\n")
    reference = (await yukta("blob put shop", file)).text
    assert json.loads(reference)["contentType"] == "text/csv"
    assert (await yukta("blob get shop", reference, "-")).text == "a,b\n"
    start = {"sessionId": "shop", "workflowId": "yearly", "payload": {"file": json.loads(reference)}}
    (file := folder / "starts.json").write_text(json.dumps([start]))
    [outcome] = await yukta.data("workflow start-batch", file)
    assert (await yukta.data("workflow status --wait", outcome["data"]["executionId"]))["status"] == "SUCCESS"


async def triggers(yukta, api):
    yearly = graph("tick>out", tick={"type": "SCHEDULE_TRIGGER", "config": {"cron": "@yearly"}})
    await api.apply(session("shop", yearly=yearly, push=hooked()))
    assert "/hooks/shop/push" in (await yukta("session hooks shop")).text
    assert (await yukta.data("schedules pause shop yearly"))[0]["paused"]
    assert not (await yukta.data("schedules resume shop yearly"))[0]["paused"]
    assert (await yukta.data("schedules backfill shop yearly --from 2020-01-01 --to 2020-06-01"))["started"] == 1
    assert "@yearly" in (await yukta("schedules list")).text
    assert (await yukta("schedules history shop yearly")).code == 0
    await api.finished((await api.get("/api/executions?workflowId=yearly")).data[0]["executionId"])


async def signals(yukta, api):
    ask = {"type": "WAIT_FOR_SIGNAL", "config": {"signal": "ok", "key": "payload", "message": "Pay\x1b ${payload}?"}}
    told = {"type": "MAPPER", "config": {"mapping": {"data": "metadata.signal.data"}}}
    await api.apply(session("shop", ask=chain(ask, told) | {"finally": "last"}, last=chain()))
    first, second = [await api.started("shop", "ask", key) for key in "ab"]

    async def waiting():
        return len(found := (await api.get("/api/approvals")).data) == 2 and found

    approval_id = (await eventually(waiting))[1]["approvalId"]
    row = (await yukta("approvals --session shop")).text.splitlines()[2].split()
    assert row[:5] + row[-2:] == [first, "shop/ask", approval_id, "ok", "a", "Pay\\u001b", "a?"]
    shown = (await yukta("workflow status", first)).text
    assert "in (API_TRIGGER)" in shown and approval_id in shown
    assert "--data: it is not JSON" in (await yukta("signal run", first, "ok", "--data", "{")).error
    sent = await yukta("signal run", first, "ok", "--approval", approval_id, "--data", 10**30 + 1)
    assert sent.text == "Stored for 1 run.\n"
    assert await yukta.data("signal key shop ok b --reject") == {"delivered": 1, "kept": False}
    assert "kept for the first" in (await yukta("signal key shop ok c --keep 1h")).text
    assert "rejected" in (await api.finished(second))["error"]
    assert "Compensation:  DONE" in (await yukta("workflow status --wait", first)).text
    assert await api.results("shop", first) == [{"data": 10**30 + 1}]


async def limits_and_the_queue(yukta, ledger, folder):
    limits = await yukta.data("scheduler limits set --max-concurrent 1 --max-per-workflow 5")
    assert (limits["maxConcurrent"], limits["maxConcurrentPerWorkflow"]) == (1, 5)
    running, first, second = [(await yukta.data("workflow start shop work"))["executionId"] for _ in range(3)]
    assert "priority -5" in (await yukta("workflow executions priority", first, -5)).text
    assert [run["executionId"] for run in await yukta.data("scheduler queue")] == [second, first]
    assert "maxConcurrent" in (await yukta("scheduler queue")).text
    assert running in (await yukta("workflow executions why", first)).text
    assert (await yukta("scheduler usage")).text.splitlines()[1].split()[:4] == ["shop", "-", "1", "2"]
    assert await yukta.data("scheduler throttles") == []

    manifest = folder / "limits.yaml"
    manifest.write_text("kind: SchedulerLimits\nspec:\n  serverRef: {name: main}\n  maxConcurrent: 2\n")
    assert (await yukta("scheduler plan -f", manifest)).text.split("\n")[0].split() == ["Would", "start", "now:", "1"]
    planned = await yukta.data("scheduler limits set --max-concurrent 2 --for 30m --dry-run")
    assert planned["changes"] == {"maxConcurrent": {"before": 1, "after": 2}}
    await yukta("scheduler limits set --max-concurrent 2 --for 30m")
    assert (await ledger.holding(2))[1].run_id == second
    assert "maxConcurrent=2 by" in (await yukta("scheduler limits")).text
    parts = (await yukta.data("scheduler limits set --run-timeout 1h --queue-timeout 1h --for 1d"))["override"]["parts"]
    covered = await yukta("scheduler limits set --run-timeout 2h --lift queueTimeout")
    assert "the override still lies on top of timeout" in covered.err
    rows = [line.split() for line in covered.text.splitlines()]
    for part, sets in zip(parts, ("maxConcurrent=2", "timeout=1h"), strict=True):
        assert [str(part["id"]), part["until"], part["actor"], sets] in rows
    limits = await yukta.data("scheduler limits reset --part", parts[1]["id"])
    assert (limits["maxConcurrent"], limits["timeout"]) == (2, "2h")
    manifest.write_text("kind: SchedulerLimit\nspec: {maxConcurrent: 2}\n")
    assert "but found 'SchedulerLimit' (line 1)" in (await yukta("scheduler limits set -f", manifest)).error
    assert (await yukta.data("scheduler limits reset --override"))["maxConcurrent"] == 1
    assert (await yukta.data("scheduler limits reset"))["source"] == "settings"
    await ledger.holding(3)


async def controls(yukta, server, ledger):
    one, two, three = (visit.run_id for visit in ledger.inside)
    assert "PAUSED" in (await yukta("workflow pause shop", one)).text
    assert (await yukta.data("workflow resume", one))["controlState"] == "RESUMED"
    await yukta("workflow executions stop", one, "--mode", "cancel")
    assert (await server.api.finished(one))["status"] == "CANCELLED"

    await server.restart()
    recovered = [(await yukta.data("workflow executions recover", run_id))["executionId"] for run_id in (two, three)]
    assert sorted((await yukta.data("workflow stop shop work --mode KILL"))["executionIds"]) == sorted(recovered)
    for run_id in recovered:
        await server.api.finished(run_id)


async def test_options_work_before_and_after_the_command(yukta, serve, tmp_path):
    server = await serve({"yukta.api-key": "s3cret-key"})
    (file := tmp_path / "key").write_text("\ufeffs3cret-key\r\n")
    before = await yukta("--url", server.url, "--token", "s3cret-key", "-o", "json", "whoami")
    after = await yukta("whoami --url", server.url, "--token-file", file, "--timeout", "5s", "-o", "json")
    by_variable = await yukta("whoami -o json", env={"YUKTA_SERVER_URL": server.url, "YUKTA_TOKEN": "s3cret-key"})
    assert before.data == after.data == by_variable.data
    assert "YUKTA_TOKEN" in (await yukta("whoami --url", server.url)).error
    await server.kill()
    assert f"no answer from {server.url}" in (await yukta("whoami --url", server.url)).error


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("workflow start shop greet --payload {name:1}", "--payload: it is not JSON"),
        ("workflow start shop greet --payload NaN", "cannot be written as JSON"),
        ("workflow start shop", "WORKFLOW"),
        ("workflow status a/b", "not an id"),
        ("session apply missing.yaml", "missing.yaml"),
        ("scheduler limits set", "name a limit"),
        ("whoami --url 127.0.0.1:1", "http://HOST:PORT"),
        ("whoami --timeout soon", "--timeout"),
        ("sesion list", "session"),
    ],
)
async def test_a_mistake_gets_one_line(yukta, words, cause):
    assert cause in (await yukta(words, env={"YUKTA_SERVER_URL": "http://127.0.0.1:1"})).error


async def test_terminal_escapes_and_html_are_shown_and_not_obeyed(yukta, serve):
    nasty, name = "\x1b[2J\x9b31m\r\u202e<b>[red]x[/red]", "<i>[bold]\u202eshop"
    server = await serve(nodes=[TALKING])
    yukta.aim_at(server)
    await server.api.apply(session(name, talk=chain(SAY)) | {"description": nasty})
    run_id = await server.api.started(name, "talk", {"lines": [nasty]})
    await server.api.finished(run_id)

    for words in [("logs", run_id), ("result", run_id), ("session get", name)]:
        for format in ("table", "json"):
            text = (await yukta(*words, "-o", format)).text
            assert text.replace("\n", "").isprintable()
            assert r"\u001b[2J\u009b31m\r\u202e<b>[red]x[/red]" in text
    assert (await yukta("result", run_id)).data == {"lines": [nasty]}
    assert r"<i>[bold]\u202eshop" in (await yukta("workflow executions search")).text
    assert (await yukta("session get", "\x1b[2J")).error.isprintable()


async def test_completion_offers_commands_and_the_servers_sessions(yukta, serve):
    server = await serve()
    yukta.aim_at(server)
    for name in ("shop", "shed", "sh$(id)"):
        await server.api.apply(session(name, greet=chain()))

    async def offered(line):
        place = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_YUKTA_COMPLETE": "complete_bash"}
        return (await yukta("", env=place)).text.split()

    assert sorted(await offered("yukta sch")) == ["scheduler", "schedules", "schema"]
    assert await offered("yukta workflow start sh") == ["shed", "shop"]
    assert await offered("yukta workflow start shop ") == ["greet"]


def test_every_help_has_examples_of_commands_and_options_that_exist():
    known = dict(commands())
    for words, command in known.items():
        examples = [line.split("|")[0].split(">")[0] for line in command.epilog.splitlines() if "yukta " in line]
        assert examples, words
        for example in examples:
            arguments = shlex.split(example)[1:]
            named = known[max((w for w in known if tuple(arguments[: len(w)]) == w), key=len)]
            options = {
                name for p in named.get_params(named.context_class(named)) for name in (*p.opts, *p.secondary_opts)
            }
            assert {word for word in arguments if word.startswith("-")} <= options | {"-"}, example


def test_a_client_command_imports_nothing_heavy():
    code = "import sys, yukta.cli.main as cli; cli.run(['whoami', '--url=http://127.0.0.1:1']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "fastapi", "aiohttp", "asyncio", "kubernetes", "kopf", "rich"} & set(loaded)
