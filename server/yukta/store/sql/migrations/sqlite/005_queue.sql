-- oldest reader: 1
-- The same index as on PostgreSQL, whose migration explains it. Like parked runs, queued ones are counted from it.

-- A column that takes no room, because SQLite cannot seek to a row value that has an expression in it.
ALTER TABLE yukta_runs ADD COLUMN priority INTEGER GENERATED ALWAYS AS (
    CASE WHEN substr(detail, 1, 12) = CAST('{"priority":' AS BLOB) THEN CAST(substr(detail, 13, 11) AS INTEGER) ELSE 0 END
) VIRTUAL;

CREATE INDEX yukta_runs_lanes ON yukta_runs (session_id, workflow_id, priority, id)
    WHERE status = 'QUEUED' AND wake_at_ms IS NULL;
