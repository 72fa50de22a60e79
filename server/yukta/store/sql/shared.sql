-- Statements that both databases run. {run} stands for the columns of a RunRow.
-- SQLite uses a partial index only when the query repeats its condition word for word.
-- `session_id IN ($1, $1)`, with an order by session, holds PostgreSQL to the session's index. Given `=`, it may walk all
-- runs by id in the hope of an early match, and pass over millions for a large session that is new or has gone quiet.

-- name: read_epoch
-- Who may write, and which releases may read.
SELECT epoch, schema_version, oldest_reader FROM yukta_epoch WHERE id = 1;

-- name: raise_epoch
-- Waits for a batch in flight and fences off all later ones.
UPDATE yukta_epoch SET epoch = epoch + 1, batch = 0 WHERE id = 1 RETURNING epoch, schema_version, oldest_reader;

-- name: record_migration
-- Part of the migration's transaction. A batch may have raised the oldest reader already.
UPDATE yukta_epoch SET schema_version = $1, oldest_reader = CASE WHEN oldest_reader > $2 THEN oldest_reader ELSE $2 END
WHERE id = 1;

-- name: unmarked_after
-- A row if the leader before epoch $1 wrote no marks, with the id after which runs may lack theirs.
SELECT through_id FROM yukta_marked WHERE epoch + 1 < $1;

-- name: record_marked
-- Part of taking epoch $1.
UPDATE yukta_marked SET epoch = $1, through_id = coalesce((SELECT max(id) FROM yukta_runs), '');

-- name: run
-- One run, without its payload.
SELECT {run} FROM yukta_runs WHERE id = $1;

-- name: payload
-- What the run was started with.
SELECT payload FROM yukta_runs WHERE id = $1;

-- name: run_with_key
-- The newest run with an idempotency key that has not lapsed. A key's time counts from its run's end.
SELECT {run} FROM yukta_runs
WHERE session_id = $1 AND workflow_id = $2 AND idempotency_key = $3 AND (ended_at_ms IS NULL OR ended_at_ms >= $4)
ORDER BY id DESC LIMIT 1;

-- name: restarted
-- Which of these runs have been restarted or recovered.
SELECT DISTINCT restart_of FROM yukta_runs WHERE restart_of IN ({ids});

-- name: idempotency_keys
-- A page of the keys that stored runs have.
SELECT idempotency_key FROM yukta_runs WHERE idempotency_key > $1 ORDER BY idempotency_key LIMIT $2;

-- name: running_runs
-- A page of the runs that a takeover has interrupted.
SELECT {run} FROM yukta_runs WHERE status = 'RUNNING' AND wake_at_ms IS NULL AND id > $1 ORDER BY id LIMIT $2;

-- name: parked_workflows
-- All that a new leader needs to know of the parked runs, apart from their keys.
SELECT session_id, workflow_id, count(*), min(wake_at_ms) FROM yukta_runs
WHERE wake_at_ms IS NOT NULL AND parent_id IS NULL GROUP BY session_id, workflow_id;

-- name: parked_keys
-- A page of the concurrency keys that parked runs hold.
SELECT id, session_id, workflow_id, parked_key FROM yukta_runs WHERE parked_key IS NOT NULL AND id > $1
ORDER BY id LIMIT $2;

-- name: due_runs
-- A page of one workflow's timers that are due at $5, and the next one that is not.
SELECT * FROM (
    SELECT {run} FROM yukta_runs
    WHERE session_id = $1 AND workflow_id = $2 AND wake_at_ms IS NOT NULL AND parent_id IS NULL
      AND (wake_at_ms, id) > ($3, $4) AND wake_at_ms <= $5
    ORDER BY wake_at_ms, id LIMIT $6
) AS due
UNION ALL
SELECT * FROM (
    SELECT {run} FROM yukta_runs
    WHERE session_id = $1 AND workflow_id = $2 AND wake_at_ms IS NOT NULL AND parent_id IS NULL AND wake_at_ms > $5
    ORDER BY wake_at_ms, id LIMIT 1
) AS later
ORDER BY wake_at_ms, id;

-- name: newest_run_id
-- New ids continue from here, whatever the clock says.
SELECT id FROM yukta_runs ORDER BY id DESC LIMIT 1;

-- name: starts_after
-- What rate windows are rebuilt from.
SELECT id, session_id, workflow_id, submitted_at_ms FROM yukta_runs
WHERE id > $1 AND parent_id IS NULL ORDER BY id LIMIT $2;

-- name: expired_runs
-- Walks a session's finished runs from the oldest. Those submitted too recently ($4) all come last. They count
-- towards the limit and are dropped afterwards, which ends the walk early when there is nothing to delete.
-- Only the first $8 rows of each journal are weighed.
SELECT id, data_bytes, (
    SELECT coalesce(sum(size), 0) FROM (
        SELECT length(entries) AS size FROM yukta_journal WHERE run_id = oldest.id ORDER BY last_sequence LIMIT $8
    ) AS sizes
), (SELECT count(*) FROM (SELECT 1 FROM yukta_journal WHERE run_id = oldest.id ORDER BY last_sequence LIMIT $8) AS weighed)
FROM (
    SELECT id, submitted_at_ms, length(detail) + coalesce(length(payload), 0) AS data_bytes FROM yukta_runs AS run
    WHERE session_id IN ($1, $1) AND status NOT IN ('QUEUED', 'RUNNING')
      AND id <= (
          SELECT id FROM yukta_runs WHERE session_id IN ($1, $1) AND status NOT IN ('QUEUED', 'RUNNING')
          ORDER BY session_id DESC, id DESC LIMIT 1 OFFSET $2)
      AND (submitted_at_ms >= $4 OR (
          ended_at_ms < $3
          AND (idempotency_key IS NULL OR ended_at_ms < $5)
          AND (status <> 'ABORTED' OR ended_at_ms < $6 OR ($9 AND (
              SELECT count(*) FROM yukta_runs AS rerun WHERE rerun.restart_of = run.id) > 0))
          AND (parent_id IS NULL OR (
              SELECT count(*) FROM yukta_runs AS parent
              WHERE parent.id = run.parent_id AND parent.status IN ('QUEUED', 'RUNNING', 'ABORTED')) = 0)
          AND (
              SELECT count(*) FROM yukta_runs AS rerun
              WHERE rerun.restart_of = run.id AND rerun.status IN ('QUEUED', 'RUNNING', 'ABORTED')) = 0))
    ORDER BY session_id, id LIMIT $7
) AS oldest
WHERE submitted_at_ms < $4 ORDER BY id;

-- name: run_sizes
-- A page of a session's runs, with their journals up to sequence $4. Each row counts for $5 beside its data.
SELECT id, data_bytes + $5 + (
    SELECT coalesce(sum(length(entries) + $5), 0) FROM yukta_journal WHERE run_id = page.id AND last_sequence <= $4
), coalesce((SELECT last_sequence FROM yukta_journal WHERE run_id = page.id ORDER BY last_sequence DESC LIMIT 1), 0)
FROM (
    SELECT * FROM (
        SELECT id, length(detail) + coalesce(length(payload), 0) AS data_bytes FROM yukta_runs
        WHERE session_id IN ($1, $1) AND status NOT IN ('QUEUED', 'RUNNING') AND id > $2 ORDER BY session_id, id LIMIT $3
    ) AS finished
    UNION ALL
    SELECT * FROM (
        SELECT id, coalesce(length(payload), 0) FROM yukta_runs
        WHERE session_id = $1 AND status IN ('QUEUED', 'RUNNING') AND id > $2 ORDER BY id LIMIT $3
    ) AS unfinished
    ORDER BY id LIMIT $3
) AS page
ORDER BY id;

-- name: journal_bytes
-- Of a range of sequences. Each row counts for $4 beside its data.
SELECT sum(length(entries) + $4) FROM yukta_journal WHERE run_id = $1 AND last_sequence > $2 AND last_sequence <= $3;

-- name: oldest_definition_in_use
-- Versions rise with the id, except for recoveries and children, which take theirs from another run.
SELECT * FROM (
    SELECT definition_version FROM yukta_runs
    WHERE session_id IN ($1, $1) AND status NOT IN ('QUEUED', 'RUNNING') ORDER BY session_id, id LIMIT 1
) AS finished
UNION ALL
SELECT * FROM (
    SELECT definition_version FROM yukta_runs
    WHERE session_id = $1 AND status IN ('QUEUED', 'RUNNING') ORDER BY id LIMIT 1
) AS unfinished
UNION ALL
SELECT * FROM (
    SELECT definition_version FROM yukta_runs
    WHERE session_id = $1 AND coalesce(restart_of, parent_id) IS NOT NULL ORDER BY definition_version LIMIT 1
) AS derived
ORDER BY definition_version LIMIT 1;

-- name: journal
-- Rows up to the one that reaches $4 bytes. Sizes are added up first, so no entries are read only to be left out.
SELECT run_id, last_sequence, kinds, written_at_ms, entries FROM yukta_journal
WHERE run_id = $1 AND (kinds & $2) <> 0 AND last_sequence > $3 AND last_sequence <= (
    SELECT max(last_sequence) FROM (
        SELECT last_sequence, CAST(sum(size) OVER (ORDER BY last_sequence) - size AS BIGINT) AS bytes_before FROM (
            SELECT last_sequence, length(entries) AS size FROM yukta_journal
            WHERE run_id = $1 AND (kinds & $2) <> 0 AND last_sequence > $3 ORDER BY last_sequence LIMIT 1000
        ) AS sizes
    ) AS totals WHERE bytes_before < $4)
ORDER BY last_sequence;

-- name: last_sequence
-- Where a run's journal continues.
SELECT last_sequence FROM yukta_journal WHERE run_id = $1 ORDER BY last_sequence DESC LIMIT 1;

-- name: expired_logs
-- The oldest rows of log lines; 1 is LOG_KIND.
SELECT run_id, last_sequence, length(entries), (SELECT session_id FROM yukta_runs WHERE id = run_id) FROM yukta_journal
WHERE kinds = 1 AND written_at_ms < $1 ORDER BY written_at_ms LIMIT $2;

-- name: leftover_rows
-- The next part of a journal that is deleted in steps.
SELECT run_id, last_sequence, length(entries), NULL FROM yukta_journal WHERE run_id = $1 ORDER BY last_sequence LIMIT $2;

-- name: document
-- One document.
SELECT body FROM yukta_documents WHERE kind = $1 AND key = $2;

-- name: documents
-- The first page of a kind.
SELECT key, body FROM yukta_documents WHERE kind = $1 ORDER BY key DESC LIMIT $2;

-- name: documents_before
-- A later page.
SELECT key, body FROM yukta_documents WHERE kind = $1 AND key < $3 ORDER BY key DESC LIMIT $2;

-- name: document_keys
-- A range of keys, without the bodies.
SELECT key FROM yukta_documents WHERE kind = $1 AND key >= $2 AND key < $3 ORDER BY key LIMIT $4;
