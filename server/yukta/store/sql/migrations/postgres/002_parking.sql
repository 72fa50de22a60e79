-- oldest reader: 1
-- The first batch with something that version 1 would misread, such as a parked run, raises the oldest reader to 2.

ALTER TABLE yukta_runs
    ADD COLUMN wake_at_ms BIGINT,             -- set while it is parked
    ADD COLUMN parked_key TEXT COLLATE "C";   -- the concurrency key that it holds meanwhile

-- A takeover finds the runs that were interrupted without passing over the parked ones.
CREATE INDEX yukta_runs_awake ON yukta_runs (id) WHERE status = 'RUNNING' AND wake_at_ms IS NULL;
-- The timers. Each workflow has a range of its own, so that one which is held or has a backlog delays no other.
CREATE INDEX yukta_runs_timers ON yukta_runs (session_id, workflow_id, wake_at_ms, id)
    WHERE wake_at_ms IS NOT NULL AND parent_id IS NULL;
CREATE INDEX yukta_runs_parked_keys ON yukta_runs (id) WHERE parked_key IS NOT NULL;
-- Lists find a session's parked runs, and runs that have succeeded, without passing over all other parked runs.
CREATE INDEX yukta_runs_parked ON yukta_runs (session_id, id) WHERE wake_at_ms IS NOT NULL;
CREATE INDEX yukta_runs_succeeded ON yukta_runs (id) WHERE status = 'SUCCESS';
CREATE INDEX yukta_runs_children ON yukta_runs (parent_id, id) WHERE parent_id IS NOT NULL;

-- The number of each workflow's rows in yukta_runs_timers, which would take a new leader too long to count.
CREATE TABLE yukta_parked (
    session_id  TEXT COLLATE "C" NOT NULL,
    workflow_id TEXT COLLATE "C" NOT NULL,
    runs        BIGINT NOT NULL,
    PRIMARY KEY (session_id, workflow_id)
);

CREATE FUNCTION yukta_count_parked() RETURNS TRIGGER LANGUAGE plpgsql AS $$
DECLARE
    remaining BIGINT;
BEGIN
    IF TG_OP = 'INSERT' THEN
        -- Once for the statement, since each change to a row in one transaction is slower than the last.
        IF EXISTS (SELECT FROM inserted WHERE wake_at_ms IS NOT NULL) THEN
            INSERT INTO yukta_parked AS parked
            SELECT session_id, workflow_id, count(*) FROM inserted WHERE wake_at_ms IS NOT NULL AND parent_id IS NULL
            GROUP BY session_id, workflow_id
            ON CONFLICT (session_id, workflow_id) DO UPDATE SET runs = parked.runs + excluded.runs;
        END IF;
    ELSIF NEW.wake_at_ms IS NOT NULL THEN
        INSERT INTO yukta_parked AS parked VALUES (NEW.session_id, NEW.workflow_id, 1)
        ON CONFLICT (session_id, workflow_id) DO UPDATE SET runs = parked.runs + 1;
    ELSE
        UPDATE yukta_parked SET runs = runs - 1 WHERE session_id = OLD.session_id AND workflow_id = OLD.workflow_id
        RETURNING runs INTO remaining;
        IF remaining = 0 THEN
            DELETE FROM yukta_parked WHERE session_id = OLD.session_id AND workflow_id = OLD.workflow_id;
        END IF;
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER yukta_parked_inserted AFTER INSERT ON yukta_runs REFERENCING NEW TABLE AS inserted
    FOR EACH STATEMENT EXECUTE FUNCTION yukta_count_parked();
CREATE TRIGGER yukta_parked_updated AFTER UPDATE ON yukta_runs FOR EACH ROW
    WHEN ((OLD.wake_at_ms IS NULL) <> (NEW.wake_at_ms IS NULL) AND NEW.parent_id IS NULL)
    EXECUTE FUNCTION yukta_count_parked();
CREATE TRIGGER yukta_parked_deleted AFTER DELETE ON yukta_runs FOR EACH ROW
    WHEN (OLD.wake_at_ms IS NOT NULL AND OLD.parent_id IS NULL) EXECUTE FUNCTION yukta_count_parked();

-- Writes one batch, and returns false if the caller has been fenced off. Being a single statement, it holds no lock
-- while it waits for its client, so a frozen leader cannot block a takeover.
--
-- Each part is a JSON array of rows, or NULL. A row gives its bytes as a start and a length in `bytes`. The driver takes
-- several times longer to encode the same batch as arrays.
--
-- The function of version 1 stays, for a rollback.
CREATE FUNCTION yukta_commit_2(
    writer_epoch BIGINT, batch_number BIGINT, needed_reader INTEGER,
    runs JSONB, journal JSONB, documents JSONB, deleted_runs JSONB, deleted_journal JSONB, bytes BYTEA
) RETURNS BOOLEAN LANGUAGE plpgsql
-- Plans are kept for the life of the connection; one made while the tables were empty must still suit full ones.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    item JSONB;
    deleted_ids TEXT[];
BEGIN
    -- The lock, the fence and exactly-once, all in one.
    UPDATE yukta_epoch SET batch = batch_number, oldest_reader = greatest(oldest_reader, needed_reader)
    WHERE id = 1 AND epoch = writer_epoch AND batch < batch_number;
    IF NOT FOUND THEN
        RETURN EXISTS (SELECT FROM yukta_epoch WHERE id = 1 AND epoch = writer_epoch);
    END IF;

    IF runs IS NOT NULL THEN
        INSERT INTO yukta_runs (id, session_id, workflow_id, definition_version, status, submitted_at_ms, ended_at_ms,
                                parent_id, restart_of, idempotency_key, wake_at_ms, parked_key, detail, payload)
        SELECT r ->> 0, r ->> 1, r ->> 2, (r -> 3)::BIGINT, r ->> 4, (r -> 5)::BIGINT, (r ->> 6)::BIGINT,
               r ->> 7, r ->> 8, r ->> 9, (r ->> 10)::BIGINT, r ->> 11,
               substr(bytes, (r -> 12)::INTEGER, (r -> 13)::INTEGER),
               substr(bytes, (r ->> 14)::INTEGER, (r ->> 15)::INTEGER)
        FROM jsonb_array_elements(runs) AS r
        ON CONFLICT (id) DO UPDATE
        SET status = excluded.status, ended_at_ms = excluded.ended_at_ms, detail = excluded.detail,
            wake_at_ms = excluded.wake_at_ms, parked_key = excluded.parked_key;
    END IF;

    IF journal IS NOT NULL THEN
        INSERT INTO yukta_journal (run_id, last_sequence, kinds, written_at_ms, entries)
        SELECT r ->> 0, (r -> 1)::BIGINT, (r -> 2)::BIGINT, (r -> 3)::BIGINT,
               substr(bytes, (r -> 4)::INTEGER, (r -> 5)::INTEGER)
        FROM jsonb_array_elements(journal) AS r;
    END IF;

    IF documents IS NOT NULL THEN
        FOR item IN SELECT jsonb_array_elements(documents) LOOP
            IF item ->> 2 IS NULL THEN
                DELETE FROM yukta_documents WHERE kind = item ->> 0 AND key = item ->> 1;
            ELSE
                INSERT INTO yukta_documents (kind, key, body)
                VALUES (item ->> 0, item ->> 1, substr(bytes, (item -> 2)::INTEGER, (item -> 3)::INTEGER))
                ON CONFLICT (kind, key) DO UPDATE SET body = excluded.body;
            END IF;
        END LOOP;
    END IF;

    IF deleted_runs IS NOT NULL THEN
        deleted_ids := ARRAY(SELECT jsonb_array_elements_text(deleted_runs));
        DELETE FROM yukta_runs WHERE id = ANY (deleted_ids);
        DELETE FROM yukta_journal WHERE run_id = ANY (ARRAY(
            SELECT id FROM unnest(deleted_ids) AS id
            WHERE (SELECT count(*) FROM yukta_documents WHERE kind = 'leftover' AND key = id) = 0));
    END IF;

    IF deleted_journal IS NOT NULL THEN
        FOR item IN SELECT jsonb_array_elements(deleted_journal) LOOP
            DELETE FROM yukta_journal WHERE run_id = item ->> 0 AND last_sequence = (item -> 1)::BIGINT;
        END LOOP;
    END IF;

    RETURN true;
END
$$;
