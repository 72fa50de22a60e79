-- oldest reader: 1

CREATE TABLE yukta_runs (
    id                 TEXT COLLATE "C" PRIMARY KEY,
    session_id         TEXT COLLATE "C" NOT NULL,
    workflow_id        TEXT COLLATE "C" NOT NULL,
    definition_version BIGINT NOT NULL,
    status             TEXT COLLATE "C" NOT NULL,
    submitted_at_ms    BIGINT NOT NULL,
    ended_at_ms        BIGINT,
    parent_id          TEXT COLLATE "C",
    restart_of         TEXT COLLATE "C",
    idempotency_key    TEXT COLLATE "C",
    detail             BYTEA NOT NULL,
    payload            BYTEA
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_analyze_scale_factor = 0.05);

-- Every index is partial, so an ordinary run ends up in just one. Finished and unfinished runs are kept apart so
-- that neither a deep queue nor a long history is ever in the other's way.
CREATE INDEX yukta_runs_finished ON yukta_runs (session_id, id) WHERE status NOT IN ('QUEUED', 'RUNNING');
CREATE INDEX yukta_runs_unfinished ON yukta_runs (session_id, id) WHERE status IN ('QUEUED', 'RUNNING');
CREATE INDEX yukta_runs_by_status ON yukta_runs (status, id) WHERE status <> 'SUCCESS';
CREATE INDEX yukta_runs_by_key ON yukta_runs (session_id, workflow_id, idempotency_key, id)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX yukta_runs_restarts ON yukta_runs (restart_of) WHERE restart_of IS NOT NULL;
CREATE INDEX yukta_runs_derived ON yukta_runs (session_id, definition_version)
    WHERE coalesce(restart_of, parent_id) IS NOT NULL;

CREATE TABLE yukta_journal (
    run_id        TEXT COLLATE "C" NOT NULL,
    last_sequence BIGINT NOT NULL,
    kinds         BIGINT NOT NULL,
    written_at_ms BIGINT NOT NULL,
    entries       BYTEA NOT NULL,
    PRIMARY KEY (run_id, last_sequence)
);
CREATE INDEX yukta_journal_logs ON yukta_journal (written_at_ms) WHERE kinds = 1;

CREATE TABLE yukta_documents (
    kind TEXT COLLATE "C" NOT NULL,
    key  TEXT COLLATE "C" NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (kind, key)
);

-- Writes one batch, and returns false if the caller has been fenced off. Being a single statement, it holds no lock
-- while it waits for its client, so a frozen leader cannot block a takeover.
--
-- Each part is a JSON array of rows, or NULL. A row gives its bytes as a start and a length in `bytes`. The driver takes
-- several times longer to encode the same batch as arrays.
CREATE FUNCTION yukta_commit(
    writer_epoch BIGINT, batch_number BIGINT,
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
    UPDATE yukta_epoch SET batch = batch_number WHERE id = 1 AND epoch = writer_epoch AND batch < batch_number;
    IF NOT FOUND THEN
        RETURN EXISTS (SELECT FROM yukta_epoch WHERE id = 1 AND epoch = writer_epoch);
    END IF;

    IF runs IS NOT NULL THEN
        INSERT INTO yukta_runs (id, session_id, workflow_id, definition_version, status, submitted_at_ms, ended_at_ms,
                                parent_id, restart_of, idempotency_key, detail, payload)
        SELECT r ->> 0, r ->> 1, r ->> 2, (r -> 3)::BIGINT, r ->> 4, (r -> 5)::BIGINT, (r ->> 6)::BIGINT,
               r ->> 7, r ->> 8, r ->> 9,
               substr(bytes, (r -> 10)::INTEGER, (r -> 11)::INTEGER),
               substr(bytes, (r ->> 12)::INTEGER, (r ->> 13)::INTEGER)
        FROM jsonb_array_elements(runs) AS r
        ON CONFLICT (id) DO UPDATE
        SET status = excluded.status, ended_at_ms = excluded.ended_at_ms, detail = excluded.detail;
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
