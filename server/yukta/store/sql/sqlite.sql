-- {rows} stands for a list of rows of parameters.

-- name: configure
-- For each connection. A commit is on disk when it returns.
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA journal_size_limit = 67108864;

-- name: claim_batch
-- The fence and exactly-once in one: it changes no row for another epoch's batch, or for a repeated one.
UPDATE yukta_epoch SET batch = $2, oldest_reader = max(oldest_reader, $3) WHERE id = 1 AND epoch = $1 AND batch < $2;

-- name: upsert_runs
-- A known run keeps its payload unless it is given another.
INSERT INTO yukta_runs ({run}, payload) VALUES {rows}
ON CONFLICT (id) DO UPDATE SET status = excluded.status, ended_at_ms = excluded.ended_at_ms, detail = excluded.detail,
    wake_at_ms = excluded.wake_at_ms, parked_key = excluded.parked_key,
    payload = coalesce(excluded.payload, payload);

-- name: append_journal
-- Rows are never rewritten.
INSERT INTO yukta_journal (run_id, last_sequence, kinds, written_at_ms, entries) VALUES {rows};

-- name: upsert_documents
-- Creates or replaces.
INSERT INTO yukta_documents (kind, key, body) VALUES {rows} ON CONFLICT (kind, key) DO UPDATE SET body = excluded.body;

-- name: delete_documents
-- By kind and key.
DELETE FROM yukta_documents WHERE (kind, key) IN (SELECT column1, column2 FROM (VALUES {rows}));

-- name: delete_runs
-- By id.
DELETE FROM yukta_runs WHERE id IN (VALUES {rows});

-- name: delete_journals
-- All rows of these runs, unless they are to go in steps; 'leftover' is LEFTOVER_KIND.
DELETE FROM yukta_journal WHERE run_id IN (
    SELECT column1 FROM (VALUES {rows})
    WHERE NOT EXISTS (SELECT 1 FROM yukta_documents WHERE kind = 'leftover' AND key = column1));

-- name: delete_journal_rows
-- By run and last sequence.
DELETE FROM yukta_journal WHERE (run_id, last_sequence) IN (SELECT column1, column2 FROM (VALUES {rows}));

-- name: add_marks
-- A debounced run brings its marks again with each new payload.
INSERT INTO yukta_marks (run_id, mark, session_mark) VALUES {rows} ON CONFLICT DO NOTHING;

-- name: mark_keys
-- The concurrency keys of the runs after $1, which an earlier release may have stored.
INSERT INTO yukta_marks (run_id, mark, session_mark)
SELECT id, '=' || key, session_id || '/=' || key FROM (
    SELECT id, session_id, json_extract(CAST(detail AS TEXT), '$.concurrency_key') AS key FROM yukta_runs
    WHERE id > $1 AND instr(substr(detail, 1, 64), CAST('"concurrency_key":' AS BLOB)) > 0
) WHERE key IS NOT NULL
ON CONFLICT DO NOTHING;

-- name: queued_lanes
-- All that a new leader must know of the queue before it serves.
SELECT session_id, workflow_id, priority, count(*), min(id) FROM yukta_runs INDEXED BY yukta_runs_lanes
WHERE status = 'QUEUED' AND wake_at_ms IS NULL GROUP BY session_id, workflow_id, priority;

-- name: queued_runs
-- A page of a lane, which goes on into the next lanes.
SELECT {run} FROM yukta_runs INDEXED BY yukta_runs_lanes
WHERE status = 'QUEUED' AND wake_at_ms IS NULL AND (session_id, workflow_id, priority, id) > ($1, $2, $3, $4)
ORDER BY session_id, workflow_id, priority, id LIMIT $5;
