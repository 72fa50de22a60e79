-- oldest reader: 1

-- A takeover finds the queued runs without passing over the deferred ones.
CREATE INDEX yukta_runs_queued ON yukta_runs (id) WHERE status = 'QUEUED' AND wake_at_ms IS NULL;

-- As in version 2, but a known run may be given another payload, which is how a start is debounced.
CREATE OR REPLACE FUNCTION yukta_commit_2(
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
            wake_at_ms = excluded.wake_at_ms, parked_key = excluded.parked_key,
            payload = coalesce(excluded.payload, yukta_runs.payload);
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
