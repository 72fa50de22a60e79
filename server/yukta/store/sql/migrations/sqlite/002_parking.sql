-- oldest reader: 1
-- The same columns and indexes as on PostgreSQL, whose migration explains them. Parked runs are counted from
-- yukta_runs_timers: with one server there is no takeover, and SQLite never has to look at the rows.

ALTER TABLE yukta_runs ADD COLUMN wake_at_ms INTEGER;
ALTER TABLE yukta_runs ADD COLUMN parked_key TEXT;

CREATE INDEX yukta_runs_awake ON yukta_runs (id) WHERE status = 'RUNNING' AND wake_at_ms IS NULL;
CREATE INDEX yukta_runs_timers ON yukta_runs (session_id, workflow_id, wake_at_ms, id, parent_id)
    WHERE wake_at_ms IS NOT NULL AND parent_id IS NULL;
CREATE INDEX yukta_runs_parked_keys ON yukta_runs (id, session_id, workflow_id, parked_key)
    WHERE parked_key IS NOT NULL;
CREATE INDEX yukta_runs_parked ON yukta_runs (session_id, id) WHERE wake_at_ms IS NOT NULL;
CREATE INDEX yukta_runs_succeeded ON yukta_runs (id) WHERE status = 'SUCCESS';
CREATE INDEX yukta_runs_children ON yukta_runs (parent_id, id) WHERE parent_id IS NOT NULL;
