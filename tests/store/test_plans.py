"""SQLite plans without statistics, so an empty database shows what a full one will do."""

import re
import sqlite3
from contextlib import closing

import pytest

from yukta.store.interface import RunFilter
from yukta.store.listing import listing_query
from yukta.store.migrations import load_migrations
from yukta.store.statements import SHARED, load_statements

WRITES = load_statements("sqlite.sql")


def listing(**where):
    return listing_query(RunFilter(**where), 10)[0]


@pytest.mark.parametrize(
    ("sql", "indexes"),
    [
        (SHARED["run_with_key"], ["runs_by_key"]),
        (SHARED["idempotency_keys"], ["runs_by_key_alone"]),
        (SHARED["running_runs"], ["runs_awake"]),
        (WRITES["queued_runs"], [r"runs_lanes \(\(session_id,workflow_id,priority,id"]),
        (SHARED["due_runs"], ["runs_timers"]),
        (SHARED["parked_keys"], ["runs_parked_keys"]),
        (SHARED["restarted"].replace("{ids}", "$1, $2"), ["runs_restarts"]),
        (WRITES["mark_keys"], ["runs_1"]),
        (SHARED["expired_runs"], ["runs_finished", "runs_restarts", "journal_1"]),
        (SHARED["oldest_definition_in_use"], ["runs_finished", "runs_unfinished", "runs_derived"]),
        (SHARED["run_sizes"], ["runs_finished", "runs_unfinished", "journal_1"]),
        (SHARED["journal_bytes"], ["journal_1"]),
        (SHARED["leftover_rows"], ["journal_1"]),
        (SHARED["document_keys"], ["documents_1"]),
        (SHARED["journal"], ["journal_1"]),
        (SHARED["expired_logs"], ["journal_logs"]),
        (listing(session_ids=["a", "b"]), ["runs_finished", "runs_unfinished"]),
        (listing(statuses=["RUNNING", "ABORTED"]), ["runs_by_status"]),
        (listing(parked=False), ["runs_succeeded", "runs_by_status", "runs_awake"]),
        (listing(parked=True), ["runs_by_status"]),
        (listing(session_ids=["a"], parked=False), ["runs_finished", "runs_awake"]),
        (listing(session_ids=["a"], statuses=["RUNNING"]), ["runs_awake", "runs_parked"]),
        (listing(session_ids=["a"], statuses=["SUCCESS"]), ["runs_finished"]),
        (WRITES["delete_journals"].replace("{rows}", "($1), ($2)"), ["journal_1"]),
        (WRITES["delete_journal_rows"].replace("{rows}", "($1, $2), ($3, $4)"), ["journal_1"]),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else "",
)
def test_it_searches_an_index(sql, indexes):
    with closing(sqlite3.connect(":memory:")) as connection:
        for migration in load_migrations("sqlite"):
            connection.executescript(migration.script)
        arguments = dict.fromkeys(re.findall(r"\$(\d+)", sql), 1)
        plan = "\n".join(row[3] for row in connection.execute(f"EXPLAIN QUERY PLAN {sql}", arguments))
    # These indexes hold only rows that match, so a page is read from their end.
    searched = re.sub(r"SCAN yukta_runs USING INDEX yukta_runs_(awake|queued|succeeded)", "", plan)
    assert not re.search(r"SCAN (yukta_|run|parent|rerun)(?!ning)", searched), plan
    assert all(re.search(rf"yukta_{index}\b", plan) for index in indexes), plan
