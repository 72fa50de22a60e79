-- name: commit
-- One batch. The function is in the migrations.
SELECT yukta_commit($1, $2, $3, $4, $5, $6, $7, $8);

-- name: backend_pid
-- A pooler greets its clients with a made-up process id, which differs from this one.
SELECT pg_backend_pid();

-- name: bound_transaction
-- A server that freezes while it takes the epoch must not keep the lock.
SET LOCAL idle_in_transaction_session_timeout = '5s';

-- name: has_bootstrap
-- Whether bootstrap.sql has run.
SELECT to_regclass('yukta_lease') IS NOT NULL;

-- name: lock_bootstrap
-- Servers that start together take turns. Without this one of them would fail, harmlessly, and try again.
SELECT pg_advisory_xact_lock(hashtext('yukta_bootstrap'));

-- name: read_lease
-- Who should lead.
SELECT version, holder, advertise_url, duration_ms FROM yukta_lease WHERE id = 1;

-- name: swap_lease
-- Compare-and-swap: no row comes back if the version has moved on.
UPDATE yukta_lease SET version = version + 1, holder = $2, advertise_url = $3, duration_ms = $4
WHERE id = 1 AND version = $1 RETURNING version;

-- name: offer_standby
-- Good for $2 seconds.
UPDATE yukta_lease SET standby = $1, standby_until = now() + make_interval(secs => $2) WHERE id = 1
RETURNING heartbeat;

-- name: heartbeat
-- A deposed leader's does not count.
UPDATE yukta_lease SET heartbeat = heartbeat + (yukta_epoch.epoch = $1)::INTEGER FROM yukta_epoch
RETURNING yukta_epoch.epoch, coalesce(standby_until > now() AND standby <> holder, false);

-- name: withdraw_standby
-- Leaves another server's offer alone.
UPDATE yukta_lease SET standby_until = NULL WHERE id = 1 AND standby = $1;

-- name: standing_by
-- No row if the last offer has lapsed.
SELECT standby FROM yukta_lease WHERE id = 1 AND standby_until > now();
