"""docs/backup.md, with its own commands."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from tests.docs.pages import follow, steps
from tests.support.ledger import NODES, until_idle
from tests.support.postgres import postgres_programs
from tests.support.server import chain, eventually, session

SETTINGS = {"yukta.restart.auto-resume": True, "yukta.ha.lease": "1s"}
MOST_STARTS = 1000


def commands(*marks):
    """For each mark, the one step outside Kubernetes that has it."""
    local = [step for step in steps("docs/backup.md") if not step.needs_cluster]
    found = [step for mark in marks for step in local if mark in step.script]
    assert len(found) == len(marks)
    return found


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
async def test_a_backup_under_load_restores_what_was_accepted_and_runs_only_what_is_recovered(
    serve, ledger, database_url, request, tmp_path
):
    first = await serve(SETTINGS, nodes=[NODES], database_url=database_url)
    path = [Path(sys.executable).parent, *([postgres_programs()] if database_url else []), os.defpath]
    env = {"PATH": os.pathsep.join(map(str, path)), "DATA_DIR": str(first.data_dir)}
    if database_url:
        postgres = request.getfixturevalue("postgres")
        new_database = postgres.create_database()
        request.addfinalizer(lambda: postgres.drop_database(new_database))
        env |= {"DATABASE_URL": database_url, "NEW_DATABASE_URL": postgres.url(new_database)}

    async def shell(*marks, **more):
        return await asyncio.to_thread(follow, commands(*marks), tmp_path, env | more, {})

    api = first.api
    await api.apply(session("shop", echo=chain(), work=chain(ledger.gate(), ledger.gate())))
    await api.set_limits(workflows=[{"sessionId": "shop", "workflowId": "work", "maxConcurrent": 1}])
    running, queued, unwanted = [await api.started("shop", "work", {"order": number}) for number in range(3)]
    ledger.release(await ledger.visit(0))
    await ledger.visit(1)

    echoed = {}

    async def load(backing_up):
        while backing_up() and len(echoed) < MOST_STARTS:
            payload = {"after": len(echoed)}
            echoed[(await api.start("shop", "echo", payload, wait="30s")).data["executionId"]] = payload

    backup = None
    clients = asyncio.gather(*(load(lambda: not (backup and backup.done())) for _ in range(3)))
    await eventually(lambda: len(echoed) >= 10)
    before_backup = set(echoed)
    backup = asyncio.create_task(shell("pg_dump" if database_url else "VACUUM INTO"))
    await asyncio.gather(backup, clients)
    assert len(echoed) > len(before_backup)

    late = await api.started("shop", "echo")
    ledger.open()
    await until_idle(api)
    original = list(ledger.visits)
    await first.kill()  # Leaves SQLite's log behind.

    await shell("<<SQL", *(["pg_restore"] if database_url else ["cp backup.db", "mv "]))
    options = {"database_url": env.get("NEW_DATABASE_URL"), "arguments": [f"--data-dir={first.data_dir}"]}
    api = (await serve(SETTINGS, nodes=[NODES], **options)).api

    assert (await api.get(f"/api/executions/{late}")).status == 404
    assert (await api.limits())["workflows"][0]["maxConcurrent"] == 1
    for run_id, payload in echoed.items():
        reply = await api.get(f"/api/executions/{run_id}")
        if run_id in before_backup or (reply.status == 200 and reply.data["status"] == "SUCCESS"):
            assert await api.results("shop", run_id) == [payload]
    assert [(await api.run(run_id))["status"] for run_id in (running, queued, unwanted)] == ["ABORTED"] * 3
    assert ledger.visits == original

    [shown] = await shell("recover", ID=running, YUKTA_SERVER_URL=api.url)
    assert queued in shown and unwanted in shown
    recovered = (await api.post(f"/api/executions/{queued}/recover")).data["executionId"]
    await api.finished(recovered)
    assert await api.results("shop", recovered) == [{"order": 1}]
    again = ledger.visits[len(original) :]
    assert [visit.message_id for visit in again] == [visit.message_id for visit in original[1:4]]
    assert min(visit.epoch for visit in again) > max(visit.epoch for visit in original) + 1
