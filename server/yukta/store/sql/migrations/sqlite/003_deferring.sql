-- oldest reader: 1

-- A takeover finds the queued runs without passing over the deferred ones.
CREATE INDEX yukta_runs_queued ON yukta_runs (id) WHERE status = 'QUEUED' AND wake_at_ms IS NULL;
