"""Parked runs in the CLI. The commands run in this process, which is quicker."""

import asyncio
import os
import re

import pytest

from tests.support.server import chain, eventually, session
from yukta.cli.main import run
from yukta.cli.times import duration

NAP = chain({"type": "SLEEP", "config": {"duration": "${payload}"}})


@pytest.fixture
async def shop(serve, capsys, monkeypatch):
    """A server, and a function that runs a command against it and gives all that it printed."""
    server = await serve()
    await server.api.apply(session("shop", nap=NAP))
    monkeypatch.setenv("YUKTA_SERVER_URL", server.url)

    async def said(words, code=0):
        assert await asyncio.to_thread(run, words.split()) == code, capsys.readouterr().err
        printed = capsys.readouterr()
        return re.sub(" +", " ", printed.err + printed.out)

    return server.api, said


async def test_a_parked_run_says_what_it_waits_for(shop):
    api, said = shop
    await said("scheduler limits set --max-concurrent 1")
    sleeper = await api.started("shop", "nap", "3d30m")
    followed = await said('workflow start shop nap --payload "1500ms" --wait')
    assert "node 'step1' holds a message until" in followed and "Status: SUCCESS" in followed

    until = (await api.get(f"/api/executions/{sleeper}")).data["waiting"]["until"]
    [_, row] = (await said("workflow history shop --parked")).splitlines()
    assert row.startswith(f"{sleeper} shop nap RUNNING (PARKED)") and row.endswith(f"{until} (in 3d0h)")
    [heading, row] = (await said("workflow executions search --no-parked")).splitlines()
    assert heading.endswith("DURATION") and "SUCCESS" in row
    cause = f"node 'step1' holds a message until {until} (in 3d0h)"
    assert f"Waits for: {cause}" in await said(f"workflow status {sleeper}")
    why = await said(f"workflow executions why {sleeper}")
    assert f"sleep - - {cause}" in why and "Estimated start" not in why
    assert "WAITS FOR\nshop - 0 0 - 1 " in await said("scheduler usage")
    assert "Running: 0\nQueued: 0\nParked: 1\n" in await said("scheduler limits")
    assert "RUNNING (PARKED, PAUSED)" in await said(f"workflow pause {sleeper}")

    late = await api.started("shop", "nap", "2s")
    assert "Draining: yes" in await said("drain start")

    async def is_kept_by_the_drain():
        return "drain - - an admin has started a drain" in await said(f"workflow executions why {late}")

    await eventually(is_kept_by_the_drain)
    assert "Parked: 2\nIdle: yes" in await said("drain status")


async def test_a_sessions_bound_leaves_the_other_exceptions_and_the_override_as_they_are(shop):
    api, said = shop

    async def exceptions():
        listed = (await api.get("/api/scheduler/limits")).data["sessions"]
        return {entry["sessionId"]: (entry.get("maxParked"), entry["weight"], entry["hold"]) for entry in listed}

    await api.post("/api/scheduler/limits", {"sessions": [{"sessionId": name, "weight": 2} for name in ("shop", "b")]})
    await api.post("/api/scheduler/limits?for=1h", {"sessions": [{"sessionId": "b", "hold": True}]})
    await said("scheduler limits set --max-parked shop=5 --for 1h")
    assert await exceptions() == {"shop": (5, 2, False), "b": (None, 2, True)}
    assert "sessions[c]" in await said("scheduler limits set --max-parked c=1 --dry-run")

    printed = await said("scheduler limits set --max-parked-per-session 9 --max-parked shop=5 --max-parked a=b=0")
    assert "maxParkedPerSession 9\n" in printed and "on top of sessions[shop].maxParked." in printed
    await said("scheduler limits reset --override")
    assert await exceptions() == {"shop": (5, 2, False), "b": (None, 2, False), "a=b": (0, 1, False)}
    for mistake in ("5", "shop=", "shop=-1", "=5"):
        assert "--max-parked: expected SESSION=N" in await said(f"scheduler limits set --max-parked {mistake}", code=1)

    sizes = "--max-memory-per-session 64MB --max-stored-bytes-per-session 1Gi --max-children-per-run 8"
    own = "--session-max-memory shop=128Mi --session-max-stored-bytes shop=2Gi"
    printed = await said(f"scheduler limits set {sizes} {own}")
    assert "maxMemory default\nmaxMemoryPerSession 64Mi\nmaxChildrenPerRun 8\nmaxStoredBytesPerSession 1Gi" in printed
    assert "maxParked=5, maxMemory=128Mi, maxStoredBytes=2Gi, weight=2" in printed
    assert "expected SESSION=SIZE" in await said("scheduler limits set --session-max-memory shop=5M", code=1)
    assert "is not a size" in await said("scheduler limits set --max-memory lots", code=1)

    # This command makes two requests, and a pipe can be read only once.
    reader, writer = os.pipe()
    with os.fdopen(reader):
        with os.fdopen(writer, "w") as pipe:
            pipe.write("key")
        assert await said(f"workflow history shop --token-file /dev/fd/{reader}") == "No runs.\n"

    await api.started("shop", "nap", "1h")
    assert re.search(r"\nshop - .* of 128.0 MiB .* of 2.0 GiB ", await said("scheduler usage --sort memory"))
    assert re.search(r"^KEY LOAD .*\nanonymous ", await said("scheduler usage --keys"))
    assert "does not go with" in await said("scheduler usage --keys --idle", code=1)


@pytest.mark.parametrize(
    ("end", "text"),
    [("01T00:00:00.250", "250ms"), ("01T00:01:05", "1m5s"), ("01T23:59:59", "23h59m"), ("04T02:00:00", "3d2h")],
)
def test_a_duration_has_its_two_largest_units(end, text):
    assert duration("2026-01-01T00:00:00Z", f"2026-01-{end}Z") == text
