-- oldest reader: 1

-- A row for each label of a run, and one for its concurrency key. A run with neither has none.
-- Each index has a column of its own, so that whatever the statistics say, a search has only one to choose from.
CREATE TABLE yukta_marks (
    run_id       TEXT COLLATE "C" NOT NULL,
    mark         TEXT COLLATE "C" NOT NULL,  -- NAME=VALUE, or =KEY
    session_mark TEXT COLLATE "C" NOT NULL,  -- SESSION/MARK
    PRIMARY KEY (mark, run_id)
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_analyze_scale_factor = 0.05);
CREATE INDEX yukta_marks_by_session ON yukta_marks (session_mark, run_id);
-- With this operator class it cannot serve an ORDER BY, so no search walks it in the hope of an early match.
CREATE INDEX yukta_marks_by_run ON yukta_marks (run_id text_pattern_ops);

CREATE INDEX yukta_runs_by_key_alone ON yukta_runs (idempotency_key, id) WHERE idempotency_key IS NOT NULL;

-- The last epoch whose leader wrote marks, and the newest run when it began. Earlier releases write none, so a leader
-- that follows one adds those of the later runs. The first to do so is the one that runs this migration.
CREATE TABLE yukta_marked (
    epoch      BIGINT NOT NULL,
    through_id TEXT COLLATE "C" NOT NULL
);
INSERT INTO yukta_marked VALUES (-1, '');

-- Follows yukta_commit_2 in the statement of a batch that has marks. A repeated batch adds nothing.
CREATE FUNCTION yukta_add_marks(marks JSONB) RETURNS BOOLEAN LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    INSERT INTO yukta_marks SELECT m ->> 0, m ->> 1, m ->> 2 FROM jsonb_array_elements(marks) AS m
    WHERE (SELECT count(*) FROM yukta_runs WHERE id = m ->> 0) > 0
    ON CONFLICT DO NOTHING;
    RETURN true;
END
$$;

-- A trigger, so that marks also go with the runs that an earlier release deletes.
CREATE FUNCTION yukta_delete_marks() RETURNS TRIGGER LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    DELETE FROM yukta_marks WHERE run_id = ANY (ARRAY(SELECT id FROM deleted));
    RETURN NULL;
END
$$;
CREATE TRIGGER yukta_marks_deleted AFTER DELETE ON yukta_runs REFERENCING OLD TABLE AS deleted
    FOR EACH STATEMENT EXECUTE FUNCTION yukta_delete_marks();
