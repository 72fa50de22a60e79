-- oldest reader: 1
-- The same tables and indexes as on PostgreSQL, whose migration explains them.

CREATE TABLE yukta_runs (
    id                 TEXT NOT NULL PRIMARY KEY,
    session_id         TEXT NOT NULL,
    workflow_id        TEXT NOT NULL,
    definition_version INTEGER NOT NULL,
    status             TEXT NOT NULL,
    submitted_at_ms    INTEGER NOT NULL,
    ended_at_ms        INTEGER,
    parent_id          TEXT,
    restart_of         TEXT,
    idempotency_key    TEXT,
    detail             BLOB NOT NULL,
    payload            BLOB  -- last, so that reading the rest does not walk its pages
);
CREATE INDEX yukta_runs_finished ON yukta_runs (session_id, id) WHERE status NOT IN ('QUEUED', 'RUNNING');
CREATE INDEX yukta_runs_unfinished ON yukta_runs (session_id, id) WHERE status IN ('QUEUED', 'RUNNING');
CREATE INDEX yukta_runs_by_status ON yukta_runs (status, id) WHERE status <> 'SUCCESS';
CREATE INDEX yukta_runs_by_key ON yukta_runs (session_id, workflow_id, idempotency_key, id)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX yukta_runs_restarts ON yukta_runs (restart_of) WHERE restart_of IS NOT NULL;
CREATE INDEX yukta_runs_derived ON yukta_runs (session_id, definition_version)
    WHERE coalesce(restart_of, parent_id) IS NOT NULL;

CREATE TABLE yukta_journal (
    run_id        TEXT NOT NULL,
    last_sequence INTEGER NOT NULL,
    kinds         INTEGER NOT NULL,
    written_at_ms INTEGER NOT NULL,
    entries       BLOB NOT NULL,
    PRIMARY KEY (run_id, last_sequence)
);
CREATE INDEX yukta_journal_logs ON yukta_journal (written_at_ms) WHERE kinds = 1;

CREATE TABLE yukta_documents (
    kind TEXT NOT NULL,
    key  TEXT NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (kind, key)
);
