-- A commit that waits for a synchronous replica keeps its row lock, so all other writers of that row wait for the lock.
-- Each gives up by itself, in case its client is gone. The settings are local to the transaction, as a pooler needs.

-- name: await_replica
-- Locking a row is a write, so this commit waits until the replica has it, and with it every earlier one.
-- A warning is the only sign that the wait was cancelled.
SELECT epoch, batch FROM yukta_epoch WHERE id = 1
  AND set_config('lock_timeout', '10s', true) IS NOT NULL
  AND set_config('client_min_messages', 'warning', true) IS NOT NULL
FOR NO KEY UPDATE;

-- name: commit
-- One batch. The functions are in the migrations. They write nothing for a repeated batch, which would not wait.
SELECT CASE WHEN NOT yukta_commit_2($1, $2, $3, $4, $5, $6, $7, $8, $10) THEN false
            WHEN $9::JSONB IS NULL THEN true
            ELSE yukta_add_marks($9) END
FROM ({await_replica}) AS locked;

-- name: parked_workflows
-- As in shared.sql, but from the counts that are kept.
SELECT session_id, workflow_id, runs, (
    SELECT min(wake_at_ms) FROM yukta_runs
    WHERE session_id = parked.session_id AND workflow_id = parked.workflow_id
      AND wake_at_ms IS NOT NULL AND parent_id IS NULL)
FROM yukta_parked AS parked;

-- name: queued_lanes
-- All that a new leader must know of the queue before it serves.
SELECT session_id, workflow_id, priority, runs, (
    SELECT id FROM yukta_runs
    WHERE status = 'QUEUED' AND wake_at_ms IS NULL
      AND (session_id, workflow_id, yukta_priority(detail)) >= (lane.session_id, lane.workflow_id, lane.priority)
    ORDER BY session_id, workflow_id, yukta_priority(detail), id LIMIT 1)
FROM yukta_lanes AS lane;

-- name: queued_runs
-- A page of a lane, which goes on into the next lanes.
SELECT {run} FROM yukta_runs
WHERE status = 'QUEUED' AND wake_at_ms IS NULL
  AND (session_id, workflow_id, yukta_priority(detail), id) > ($1, $2, $3, $4)
ORDER BY session_id, workflow_id, yukta_priority(detail), id LIMIT $5;

-- name: backend_pid
-- A pooler greets its clients with a made-up process id, which differs from this one.
SELECT pg_backend_pid();

-- name: bound_transaction
-- A server that freezes while it takes the epoch must not keep the lock.
SET LOCAL idle_in_transaction_session_timeout = '5s';
SET LOCAL lock_timeout = '10s';
SET LOCAL client_min_messages = warning;

-- name: unbound_locks
-- A migration may have to wait for a backup.
SET LOCAL lock_timeout TO DEFAULT;

-- name: has_bootstrap
-- Whether bootstrap.sql has run.
SELECT to_regclass('yukta_lease') IS NOT NULL;

-- name: lock_bootstrap
-- Servers that start together take turns. Without this one of them would fail, harmlessly, and try again.
SET LOCAL lock_timeout = '2s';
SELECT pg_advisory_xact_lock(hashtext('yukta_bootstrap'));

-- name: read_lease
-- Who should lead.
SELECT version, holder, advertise_url, duration_ms FROM yukta_lease WHERE id = 1;

-- name: swap_lease
-- Compare-and-swap: no row comes back if the version has moved on.
UPDATE yukta_lease SET version = version + 1, holder = $2, advertise_url = $3, duration_ms = $4
WHERE id = 1 AND version = $1 AND set_config('lock_timeout', '2s', true) IS NOT NULL RETURNING version;

-- name: offer_standby
-- Good for $2 seconds.
UPDATE yukta_lease SET standby = $1, standby_until = now() + make_interval(secs => $2)
WHERE id = 1 AND set_config('lock_timeout', '2s', true) IS NOT NULL RETURNING heartbeat;

-- name: heartbeat
-- A deposed leader's does not count.
UPDATE yukta_lease SET heartbeat = heartbeat + (yukta_epoch.epoch = $1)::INTEGER FROM yukta_epoch
WHERE set_config('lock_timeout', '2s', true) IS NOT NULL
RETURNING yukta_epoch.epoch, coalesce(standby_until > now() AND standby <> holder, false);

-- name: withdraw_standby
-- Leaves another server's offer alone.
UPDATE yukta_lease SET standby_until = NULL
WHERE id = 1 AND standby = $1 AND set_config('lock_timeout', '2s', true) IS NOT NULL;

-- name: standing_by
-- No row if the last offer has lapsed.
SELECT standby FROM yukta_lease WHERE id = 1 AND standby_until > now();

-- name: mark_keys
-- The concurrency keys of the runs after $1, which an earlier release may have stored. Only the priority comes before
-- the key. The detail is not parsed as a whole, since PostgreSQL refuses JSON that has a NUL in some node's error.
INSERT INTO yukta_marks (run_id, mark, session_mark)
SELECT id, '=' || key, session_id || '/=' || key FROM (
    SELECT id, session_id,
           substring(convert_from(detail, 'UTF8') FROM '^[^:]*(?::-?\d+,)?"concurrency_key":("(?:[^"\\]|\\.)*")')::JSON
               #>> '{}' AS key
    FROM yukta_runs WHERE id > $1 AND position('"concurrency_key":'::BYTEA IN substr(detail, 1, 64)) > 0
    OFFSET 0
) AS keyed WHERE key IS NOT NULL
ON CONFLICT DO NOTHING;
