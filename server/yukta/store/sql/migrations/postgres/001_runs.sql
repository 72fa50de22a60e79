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
CREATE FUNCTION yukta_commit(
    writer_epoch BIGINT, batch_number BIGINT,
    run_ids TEXT[], session_ids TEXT[], workflow_ids TEXT[], definition_versions BIGINT[], statuses TEXT[],
    submit_times BIGINT[], end_times BIGINT[], parent_ids TEXT[], restarted_ids TEXT[], idempotency_keys TEXT[],
    details BYTEA[], payloads BYTEA[],
    journal_run_ids TEXT[], journal_sequences BIGINT[], journal_kinds BIGINT[], journal_times BIGINT[],
    journal_entries BYTEA[],
    document_kinds TEXT[], document_keys TEXT[], document_bodies BYTEA[],
    deleted_run_ids TEXT[],
    deleted_journal_run_ids TEXT[], deleted_journal_sequences BIGINT[]
) RETURNS BOOLEAN LANGUAGE plpgsql
-- Plans are kept for the life of the connection; one made while the tables were empty must still suit full ones.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off
AS $$
BEGIN
    -- The lock, the fence and exactly-once, all in one.
    UPDATE yukta_epoch SET batch = batch_number WHERE id = 1 AND epoch = writer_epoch AND batch < batch_number;
    IF NOT FOUND THEN
        RETURN EXISTS (SELECT FROM yukta_epoch WHERE id = 1 AND epoch = writer_epoch);
    END IF;

    IF run_ids IS NOT NULL THEN
        INSERT INTO yukta_runs (id, session_id, workflow_id, definition_version, status, submitted_at_ms, ended_at_ms,
                                parent_id, restart_of, idempotency_key, detail, payload)
        SELECT * FROM unnest(run_ids, session_ids, workflow_ids, definition_versions, statuses, submit_times,
                             end_times, parent_ids, restarted_ids, idempotency_keys, details, payloads)
        ON CONFLICT (id) DO UPDATE
        SET status = excluded.status, ended_at_ms = excluded.ended_at_ms, detail = excluded.detail;
    END IF;

    IF journal_run_ids IS NOT NULL THEN
        INSERT INTO yukta_journal (run_id, last_sequence, kinds, written_at_ms, entries)
        SELECT * FROM unnest(journal_run_ids, journal_sequences, journal_kinds, journal_times, journal_entries);
    END IF;

    IF document_kinds IS NOT NULL THEN
        INSERT INTO yukta_documents (kind, key, body)
        SELECT * FROM unnest(document_kinds, document_keys, document_bodies) AS given (kind, key, body)
        WHERE given.body IS NOT NULL
        ON CONFLICT (kind, key) DO UPDATE SET body = excluded.body;

        DELETE FROM yukta_documents WHERE (kind, key) IN (
            SELECT given.kind, given.key
            FROM unnest(document_kinds, document_keys, document_bodies) AS given (kind, key, body)
            WHERE given.body IS NULL);
    END IF;

    IF deleted_run_ids IS NOT NULL THEN
        DELETE FROM yukta_runs WHERE id = ANY (deleted_run_ids);
        DELETE FROM yukta_journal WHERE run_id = ANY (ARRAY(
            SELECT id FROM unnest(deleted_run_ids) AS id
            WHERE (SELECT count(*) FROM yukta_documents WHERE kind = 'leftover' AND key = id) = 0));
    END IF;

    IF deleted_journal_run_ids IS NOT NULL THEN
        FOR i IN 1 .. cardinality(deleted_journal_run_ids) LOOP
            DELETE FROM yukta_journal
            WHERE run_id = deleted_journal_run_ids[i] AND last_sequence = deleted_journal_sequences[i];
        END LOOP;
    END IF;

    RETURN true;
END
$$;
