SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.yukta_add_marks(marks jsonb) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    INSERT INTO yukta_marks SELECT m ->> 0, m ->> 1, m ->> 2 FROM jsonb_array_elements(marks) AS m
    WHERE (SELECT count(*) FROM yukta_runs WHERE id = m ->> 0) > 0
    ON CONFLICT DO NOTHING;
    RETURN true;
END
$$;
CREATE FUNCTION public.yukta_commit(writer_epoch bigint, batch_number bigint, runs jsonb, journal jsonb, documents jsonb, deleted_runs jsonb, deleted_journal jsonb, bytes bytea) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
CREATE FUNCTION public.yukta_commit_2(writer_epoch bigint, batch_number bigint, needed_reader integer, runs jsonb, journal jsonb, documents jsonb, deleted_runs jsonb, deleted_journal jsonb, bytes bytea) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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
CREATE FUNCTION public.yukta_count_parked() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.yukta_delete_marks() RETURNS trigger
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    DELETE FROM yukta_marks WHERE run_id = ANY (ARRAY(SELECT id FROM deleted));
    RETURN NULL;
END
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.yukta_documents (
    kind text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    body bytea NOT NULL
);
CREATE TABLE public.yukta_epoch (
    id integer NOT NULL,
    epoch bigint NOT NULL,
    batch bigint NOT NULL,
    schema_version integer NOT NULL,
    oldest_reader integer NOT NULL,
    CONSTRAINT yukta_epoch_id_check CHECK ((id = 1))
);
CREATE TABLE public.yukta_journal (
    run_id text NOT NULL COLLATE pg_catalog."C",
    last_sequence bigint NOT NULL,
    kinds bigint NOT NULL,
    written_at_ms bigint NOT NULL,
    entries bytea NOT NULL
);
CREATE TABLE public.yukta_lease (
    id integer NOT NULL,
    version bigint NOT NULL,
    holder text NOT NULL,
    advertise_url text NOT NULL,
    duration_ms bigint NOT NULL,
    heartbeat bigint NOT NULL,
    standby text NOT NULL,
    standby_until timestamp with time zone,
    CONSTRAINT yukta_lease_id_check CHECK ((id = 1))
);
CREATE TABLE public.yukta_marked (
    epoch bigint NOT NULL,
    through_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.yukta_marks (
    run_id text NOT NULL COLLATE pg_catalog."C",
    mark text NOT NULL COLLATE pg_catalog."C",
    session_mark text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.05', autovacuum_analyze_scale_factor='0.05');
CREATE TABLE public.yukta_parked (
    session_id text NOT NULL COLLATE pg_catalog."C",
    workflow_id text NOT NULL COLLATE pg_catalog."C",
    runs bigint NOT NULL
);
CREATE TABLE public.yukta_runs (
    id text NOT NULL COLLATE pg_catalog."C",
    session_id text NOT NULL COLLATE pg_catalog."C",
    workflow_id text NOT NULL COLLATE pg_catalog."C",
    definition_version bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    submitted_at_ms bigint NOT NULL,
    ended_at_ms bigint,
    parent_id text COLLATE pg_catalog."C",
    restart_of text COLLATE pg_catalog."C",
    idempotency_key text COLLATE pg_catalog."C",
    detail bytea NOT NULL,
    payload bytea,
    wake_at_ms bigint,
    parked_key text COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.05', autovacuum_analyze_scale_factor='0.05');
INSERT INTO public.yukta_documents VALUES ('definition', 'filed/0000000001', '{"sessionId":"filed","workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000001', '{"timestamp":"2020-01-01T00:00:09.393Z","actor":"file:filed.json","action":"session.apply","sessionId":"filed","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('session', 'filed', '{"version":1,"digest":"93b92e71b9c3db078b36a7abbc5a65476a2e405ad2a043bbddfb7d435ea1761c","file":"filed.json","deleted":false,"throttles":{}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'shop/0000000001', '{"sessionId":"shop","name":"Caf\303\251","tags":{"team":"it''s ours"},"workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"work":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"work","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"work"},{"source":"work","target":"out"}]},"slow":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"slow","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"slow"},{"source":"slow","target":"out"}]},"never":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"broken":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"MAPPER","config":{"mapping":{"id":"payload.absent"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"line":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"pay","type":"EFFECT"},{"nodeId":"step2","type":"MAPPER","config":{"mapping":{"version":"1"},"dropOriginal":false}},{"nodeId":"mail","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"pay"},{"source":"pay","target":"step2"},{"source":"step2","target":"mail"},{"source":"mail","target":"out"}]},"ship":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"charge","type":"EFFECT"},{"nodeId":"step3","type":"AGGREGATE","config":{"size":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"charge"},{"source":"charge","target":"step3"},{"source":"step3","target":"out"}]},"pack":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.parcels"}},{"nodeId":"step2","type":"SUB_WORKFLOW","config":{"workflowId":"work","concurrency":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"out"}]},"nap":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"doze","type":"EFFECT"},{"nodeId":"step2","type":"SLEEP","config":{"duration":"1h","engine":{}}},{"nodeId":"rise","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"doze"},{"source":"doze","target":"step2"},{"source":"step2","target":"rise"},{"source":"rise","target":"out"}]},"nest":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SUB_WORKFLOW","config":{"workflowId":"nap"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"insist":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"call","type":"EFFECT","config":{"engine":{"retry":{"maxAttempts":2,"backoffMs":1800000,"maxBackoffMs":1800000}}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"call"},{"source":"call","target":"out"}]},"overdue":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SLEEP","config":{"duration":"1d","engine":{"deadlineMs":1800000}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"gather":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"step2","type":"SLEEP","config":{"duration":"${payload.after}","engine":{}}},{"nodeId":"step3","type":"AGGREGATE","config":{"size":10,"timeoutMs":1800000,"engine":{"slot":"RELEASE"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]},"ask":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload"}},{"nodeId":"step2","type":"WAIT_FOR_SIGNAL","config":{"signal":"ok","key":"payload"}},{"nodeId":"step3","type":"MAPPER","config":{"mapping":{"key":"payload","data":"metadata.signal.data"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]},"book":{"nodes":[{"nodeId":"book","type":"MAPPER","config":{"mapping":{"seat":"7"},"engine":{"compensate":"unbook"}}},{"nodeId":"no","type":"FAIL"},{"nodeId":"in","type":"API_TRIGGER"}],"edges":[{"source":"in","target":"book"},{"source":"book","target":"no"}],"finally":"echo"},"calm":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}],"start":{"key":"payload.doc","onConflict":"QUEUE","debounce":"1h"}},"unbook":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"WAIT_FOR_SIGNAL","config":{"signal":"ok","key":"payload.output.seat"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000002', '{"timestamp":"2020-01-01T00:00:09.507Z","actor":"anonymous","action":"session.apply","sessionId":"shop","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000003', '{"timestamp":"2020-01-01T00:00:09.580Z","actor":"anonymous","action":"limits.change","sessionId":null,"detail":{"revision":1,"source":"api","managedBy":null,"changes":{"maxConcurrent":{"before":0,"after":5}}}}');
INSERT INTO public.yukta_documents VALUES ('session', 'shop', '{"version":2,"digest":"73bb5eaf680ef1e6cb6d46d26ebb13a17453e6e9da2b2c77b3a79a3f8c69e903","file":null,"deleted":false,"throttles":{}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000004', '{"timestamp":"2020-01-01T00:00:09.595Z","actor":"anonymous","action":"limits.change","sessionId":null,"detail":{"revision":2,"source":"kubernetes","managedBy":"shop/main","changes":{"maxConcurrent":{"before":5,"after":20},"maxStartsPerMinute":{"before":0,"after":1000},"queueCapacity":{"before":0,"after":100},"maxParkedPerSession":{"before":0,"after":1},"sessions[shop]":{"before":null,"after":{"sessionId":"shop","maxConcurrent":10,"queueCapacity":null,"maxParked":50,"maxMemory":null,"maxStoredBytes":null,"weight":3,"hold":false}},"workflows[shop/line]":{"before":null,"after":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false}},"workflows[shop/slow]":{"before":null,"after":{"sessionId":"shop","workflowId":"slow","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":"300ms","hold":false}},"workflows[shop/never]":{"before":null,"after":{"sessionId":"shop","workflowId":"never","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":"50ms","timeout":null,"hold":true}},"workflows[shop/ship]":{"before":null,"after":{"sessionId":"shop","workflowId":"ship","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":"1h","hold":false}},"workflows[shop/nap]":{"before":null,"after":{"sessionId":"shop","workflowId":"nap","maxConcurrent":null,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false}}}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000005', '{"timestamp":"2020-01-01T00:00:31.579Z","actor":"anonymous","action":"run.recover","sessionId":"shop","detail":{"executionId":"016f5e67-0d9b-7000-91c9-9a17a2a33454","newExecutionId":"016f5e67-635b-7000-8524-9c241c5e0773"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000006', '{"timestamp":"2020-01-01T00:00:31.680Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-63b3-7000-9cff-4ca24c365412","mode":"CANCEL"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000007', '{"timestamp":"2020-01-01T00:00:31.702Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-63ca-7000-bb8f-428e1cb219fc","mode":"DRAIN"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000008', '{"timestamp":"2020-01-01T00:00:31.754Z","actor":"anonymous","action":"run.restart","sessionId":"shop","detail":{"executionId":"016f5e67-638d-7000-8ef7-eb056b22c06f","newExecutionId":"016f5e67-6409-7000-9bf5-98ad1d437d23"}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'gone/0000000001', '{"sessionId":"gone","workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000009', '{"timestamp":"2020-01-01T00:00:31.768Z","actor":"anonymous","action":"session.apply","sessionId":"gone","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('session', 'gone', '{"version":1,"digest":"6a5b228b3d46b9141e14a99ffd439fd117c2ffc9e90c17bafd9b6a4a31d93931","file":null,"deleted":true,"throttles":{}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000010', '{"timestamp":"2020-01-01T00:00:36.729Z","actor":"anonymous","action":"session.delete","sessionId":"gone","detail":{}}');
INSERT INTO public.yukta_documents VALUES ('state', 'limits', '{"revision":3,"source":"kubernetes","managedBy":"shop/main","fields":{"maxConcurrent":20,"maxStartsPerMinute":1000,"queueCapacity":100,"maxParkedPerSession":1,"sessions":[{"sessionId":"shop","maxConcurrent":10,"maxParked":50,"weight":3}],"workflows":[{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1},{"sessionId":"shop","workflowId":"slow","timeout":"300ms"},{"sessionId":"shop","workflowId":"never","queueTimeout":"50ms","hold":true},{"sessionId":"shop","workflowId":"ship","timeout":"1h"},{"sessionId":"shop","workflowId":"nap","maxConcurrentPerKey":1}]},"override":{"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","untilMs":1577840436822,"parts":[{"id":3,"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","untilMs":1577840436822}]}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000011', '{"timestamp":"2020-01-01T00:00:36.834Z","actor":"anonymous","action":"limits.override","sessionId":null,"detail":{"revision":3,"override":{"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","until":"2020-01-01T01:00:36.822Z","parts":[{"id":3,"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","until":"2020-01-01T01:00:36.822Z"}]},"changes":{"workflows[shop/line]":{"before":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false},"after":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":true}}}}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'shop/0000000002', '{"sessionId":"shop","name":"Caf\303\251","tags":{"team":"it''s ours"},"workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"work":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"work","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"work"},{"source":"work","target":"out"}]},"slow":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"slow","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"slow"},{"source":"slow","target":"out"}]},"never":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"broken":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"MAPPER","config":{"mapping":{"id":"payload.absent"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"line":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"pay","type":"EFFECT"},{"nodeId":"step2","type":"MAPPER","config":{"mapping":{"version":"2"},"dropOriginal":false}},{"nodeId":"mail","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"pay"},{"source":"pay","target":"step2"},{"source":"step2","target":"mail"},{"source":"mail","target":"out"}]},"ship":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"charge","type":"EFFECT"},{"nodeId":"step3","type":"AGGREGATE","config":{"size":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"charge"},{"source":"charge","target":"step3"},{"source":"step3","target":"out"}]},"pack":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.parcels"}},{"nodeId":"step2","type":"SUB_WORKFLOW","config":{"workflowId":"work","concurrency":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"out"}]},"nap":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"doze","type":"EFFECT"},{"nodeId":"step2","type":"SLEEP","config":{"duration":"1h","engine":{}}},{"nodeId":"rise","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"doze"},{"source":"doze","target":"step2"},{"source":"step2","target":"rise"},{"source":"rise","target":"out"}]},"nest":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SUB_WORKFLOW","config":{"workflowId":"nap"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"insist":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"call","type":"EFFECT","config":{"engine":{"retry":{"maxAttempts":2,"backoffMs":1800000,"maxBackoffMs":1800000}}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"call"},{"source":"call","target":"out"}]},"overdue":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SLEEP","config":{"duration":"1d","engine":{"deadlineMs":1800000}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"gather":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"step2","type":"SLEEP","config":{"duration":"${payload.after}","engine":{}}},{"nodeId":"step3","type":"AGGREGATE","config":{"size":10,"timeoutMs":1800000,"engine":{"slot":"RELEASE"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]},"ask":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload"}},{"nodeId":"step2","type":"WAIT_FOR_SIGNAL","config":{"signal":"ok","key":"payload"}},{"nodeId":"step3","type":"MAPPER","config":{"mapping":{"key":"payload","data":"metadata.signal.data"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]},"book":{"nodes":[{"nodeId":"book","type":"MAPPER","config":{"mapping":{"seat":"7"},"engine":{"compensate":"unbook"}}},{"nodeId":"no","type":"FAIL"},{"nodeId":"in","type":"API_TRIGGER"}],"edges":[{"source":"in","target":"book"},{"source":"book","target":"no"}],"finally":"echo"},"calm":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}],"start":{"key":"payload.doc","onConflict":"QUEUE","debounce":"1h"}},"unbook":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"WAIT_FOR_SIGNAL","config":{"signal":"ok","key":"payload.output.seat"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000012', '{"timestamp":"2020-01-01T00:00:36.990Z","actor":"anonymous","action":"session.apply","sessionId":"shop","detail":{"version":2}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000013', '{"timestamp":"2020-01-01T00:00:37.019Z","actor":"anonymous","action":"run.priority","sessionId":"shop","detail":{"executionId":"016f5e67-780e-7000-9735-2884eff6e9f0","before":0,"after":5}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000014', '{"timestamp":"2020-01-01T00:00:37.047Z","actor":"anonymous","action":"run.restart","sessionId":"shop","detail":{"executionId":"016f5e67-63e0-7000-8358-9cf15dcc6375","newExecutionId":"016f5e67-78b6-7000-8797-e8a6af2ddfff"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000015', '{"timestamp":"2020-01-01T00:00:37.141Z","actor":"anonymous","action":"run.pause","sessionId":"shop","detail":{"executionId":"016f5e67-7900-7000-9c0c-cdc931793ec9"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000016', '{"timestamp":"2020-01-01T00:00:37.388Z","actor":"anonymous","action":"run.pause","sessionId":"shop","detail":{"executionId":"016f5e67-7976-7000-b162-aa09b901d9c5"}}');
INSERT INTO public.yukta_documents VALUES ('awaited', '4c060d91ab386ec8e174ad2fc2559859/016f5e67-7a17-7000-8225-c042d6bfef67', '{}');
INSERT INTO public.yukta_documents VALUES ('approvals', 'shop/016f5e67-7a17-7000-8225-c042d6bfef67', '["ask",[["c8733f000b4340dfddc9b896","step2","ok","open",null,1577836837404,4611686018427387904]]]');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000017', '{"timestamp":"2020-01-01T00:00:37.557Z","actor":"anonymous","action":"run.signal","sessionId":"shop","detail":{"executionId":"016f5e67-7a17-7000-8225-c042d6bfef67","signal":"ok","key":"answered","decision":"APPROVE"}}');
INSERT INTO public.yukta_documents VALUES ('reminder', '001577837437561/receipt/ea54f940944c9fa9571b40797ee1ee2d', '{}');
INSERT INTO public.yukta_documents VALUES ('receipt', 'ea54f940944c9fa9571b40797ee1ee2d', '["e19b2db85c5e37d56fa3b2573b741703",1,false,1577836837468]');
INSERT INTO public.yukta_documents VALUES ('approvals', 'shop/016f5e67-7acb-7000-b3a9-64a19353b7e9', '["unbook",[["1e8a0b390823ececd34c2ef9","step1","ok","7",null,1577836837589,4611686018427387904]]]');
INSERT INTO public.yukta_documents VALUES ('awaited', 'baf8ba0cd638a44adec76fb6901b9834/016f5e67-7acb-7000-b3a9-64a19353b7e9', '{}');
INSERT INTO public.yukta_documents VALUES ('kept-signal', 'd207c998e4058f6ac111a882495a6d2a/016f5e67-7b09-7000-8696-7293898231ea', '["shop",1577837437641,["016f5e67-7b09-7000-8696-7293898231ea","ok","APPROVE","{\\"nul\\":\\"a\\\\u0000b\\",\\"big\\":[18446744073709551617,-10000000000000000000000000000000000000000],\\"floats\\":[1.0,0.1,1e+300],\\"text\\":\\"it''s \\\\\\"\303\251\\\\\\" \\\\\\\\ \360\237\230\200 \342\200\250\\\\r\\\\n\\",\\"\\":{\\"z\\":null,\\"a\\":[[],{},true]}}","anonymous",1577836837641,"kept",null,null]]');
INSERT INTO public.yukta_documents VALUES ('reminder', '001577837437641/kept-signal/d207c998e4058f6ac111a882495a6d2a/016f5e67-7b09-7000-8696-7293898231ea', '{}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000018', '{"timestamp":"2020-01-01T00:00:37.701Z","actor":"anonymous","action":"signal.keep","sessionId":"shop","detail":{"executionId":null,"signal":"ok","key":"kept","decision":"APPROVE"}}');
INSERT INTO public.yukta_documents VALUES ('reminder', '001577837437701/receipt/e768d919d1a3bdf2a61ce042aff16ac9', '{}');
INSERT INTO public.yukta_documents VALUES ('receipt', 'e768d919d1a3bdf2a61ce042aff16ac9', '["e6ec14c93960df18dc777c4b54d55e4a",0,true,1577836837641]');
INSERT INTO public.yukta_documents VALUES ('key-line', '016f5e67-7c28-7000-9cea-9b10506830b9', '["shop","calm","a","QUEUE"]');
INSERT INTO public.yukta_documents VALUES ('reminder', '001577837437964/receipt/af4e142bf5538c81c93614182c4cdd88', '{}');
INSERT INTO public.yukta_documents VALUES ('receipt', 'af4e142bf5538c81c93614182c4cdd88', '{"run":"016f5e67-7c28-7000-9cea-9b10506830b9","skipped":false}');
INSERT INTO public.yukta_documents VALUES ('worker', 'e8ce164fabd28514', 'gpu');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000019', '{"timestamp":"2020-01-01T00:00:43.933Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-9385-7000-8d3b-173c6730b70e","mode":"DRAIN"}}');
INSERT INTO public.yukta_documents VALUES ('state', 'drain', '{}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000020', '{"timestamp":"2020-01-01T00:00:43.946Z","actor":"anonymous","action":"drain.start","sessionId":null,"detail":{}}');
INSERT INTO public.yukta_documents VALUES ('leftover', '016f5e67-63f6-7000-b1ac-8af0ce1d81bf', '{}');
INSERT INTO public.yukta_epoch VALUES (1, 2, 77, 4, 2);
INSERT INTO public.yukta_journal VALUES ('016f5e67-0d8a-7000-bf4b-6e605af11cd4', 1, 8, 1577836809611, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809611,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836809611}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0d8a-7000-bf4b-6e605af11cd4', 2, 1, 1577836809618, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253aborted\302\273\\u0000","seq":2,"at":1577836809618}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0d9b-7000-91c9-9a17a2a33454', 1, 8, 1577836809628, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809628,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836809628}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0d9b-7000-91c9-9a17a2a33454', 2, 1, 1577836809637, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253recovered\302\273\\u0000","seq":2,"at":1577836809636}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-635b-7000-8524-9c241c5e0773', 1, 8, 1577836831618, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809628,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836809628}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-638d-7000-8ef7-eb056b22c06f', 3, 12, 1577836831630, '[{"kind":4,"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"seq":1,"at":1577836831629},{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831629,"metadata":{"processed":1,"emitted":1},"seq":2,"at":1577836831629},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836831629,"metadata":{"processed":1,"emitted":0},"seq":3,"at":1577836831629}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-6397-7000-af44-ea72293667a6', 4, 8, 1577836831641, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831639,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836831639},{"kind":8,"node":"step1","type":"MAPPER","status":"FAILURE","began":1577836831639,"metadata":{"processed":0,"emitted":0,"error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","discarded":1},"seq":3,"at":1577836831640},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"UPSTREAM_FAILED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"at":1577836831640}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-6397-7000-af44-ea72293667a6', 2, 1, 1577836831641, '[{"kind":1,"node":"step1","level":"ERROR","line":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","seq":2,"at":1577836831640}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-635b-7000-8524-9c241c5e0773', 2, 1, 1577836831658, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253recovered\302\273\\u0000","seq":2,"at":1577836831648}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63a7-7000-9f33-ae12808333bf', 1, 8, 1577836831658, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831656,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836831656}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63a7-7000-9f33-ae12808333bf', 2, 1, 1577836831660, '[{"kind":1,"node":"slow","level":"WARN","line":"\302\253overran\302\273\\u0000","seq":2,"at":1577836831660}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63b3-7000-9cff-4ca24c365412', 1, 8, 1577836831668, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831668,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836831668}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63b3-7000-9cff-4ca24c365412', 2, 1, 1577836831674, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253cancelled\302\273\\u0000","seq":2,"at":1577836831674}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63b3-7000-9cff-4ca24c365412', 4, 8, 1577836831681, '[{"kind":8,"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836831668,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"at":1577836831680},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"at":1577836831680}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63ca-7000-bb8f-428e1cb219fc', 1, 8, 1577836831690, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831690,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836831690}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63ca-7000-bb8f-428e1cb219fc', 2, 1, 1577836831698, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253stopped\302\273\\u0000","seq":2,"at":1577836831693}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63e0-7000-8358-9cf15dcc6375', 1, 8, 1577836831713, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831712,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836831712}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63e0-7000-8358-9cf15dcc6375', 2, 1, 1577836831722, '[{"kind":1,"node":"pay","level":"INFO","line":"\302\253served\302\273\\u0000","seq":2,"at":1577836831721}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63e0-7000-8358-9cf15dcc6375', 6, 10, 1577836831722, '[{"kind":2,"node":"pay","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["0c846191fd3da04d580c3943","default",{"name":"served","stalls":false},null]],"seq":3,"at":1577836831721},{"kind":8,"node":"pay","type":"EFFECT","status":"SUCCESS","began":1577836831712,"metadata":{"processed":1,"emitted":1},"seq":4,"at":1577836831721},{"kind":2,"node":"step2","took":[["pay",0,"0c846191fd3da04d580c3943"]],"sent":[["bb0ff5b3599eed2e835e2d19","default",{"name":"served","stalls":false,"version":1},null]],"seq":5,"at":1577836831722},{"kind":8,"node":"step2","type":"MAPPER","status":"SUCCESS","began":1577836831721,"metadata":{"processed":1,"emitted":1},"seq":6,"at":1577836831722}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63e0-7000-8358-9cf15dcc6375', 7, 1, 1577836831734, '[{"kind":1,"node":"mail","level":"INFO","line":"\302\253served\302\273\\u0000","seq":7,"at":1577836831733}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63e0-7000-8358-9cf15dcc6375', 11, 14, 1577836831734, '[{"kind":2,"node":"mail","took":[["step2",0,"bb0ff5b3599eed2e835e2d19"]],"sent":[["4b7888a0ca4c4b8bedb07501","default",{"name":"served","stalls":false,"version":1},null]],"seq":8,"at":1577836831733},{"kind":4,"node":"out","took":[["mail",0,"4b7888a0ca4c4b8bedb07501"]],"payload":{"name":"served","stalls":false,"version":1},"seq":9,"at":1577836831733},{"kind":8,"node":"mail","type":"EFFECT","status":"SUCCESS","began":1577836831722,"metadata":{"processed":1,"emitted":1},"seq":10,"at":1577836831733},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836831733,"metadata":{"processed":1,"emitted":0},"seq":11,"at":1577836831733}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63f6-7000-b1ac-8af0ce1d81bf', 3, 12, 1577836831741, '[{"kind":4,"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"name":"swept","stalls":false},"seq":1,"at":1577836831735},{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831735,"metadata":{"processed":1,"emitted":1},"seq":2,"at":1577836831735},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836831735,"metadata":{"processed":1,"emitted":0},"seq":3,"at":1577836831735}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-6409-7000-9bf5-98ad1d437d23', 3, 12, 1577836831754, '[{"kind":4,"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"seq":1,"at":1577836831753},{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831753,"metadata":{"processed":1,"emitted":1},"seq":2,"at":1577836831753},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836831753,"metadata":{"processed":1,"emitted":0},"seq":3,"at":1577836831753}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-641d-7000-8b80-5eed4430f08e', 3, 12, 1577836831777, '[{"kind":4,"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"name":"orphan","stalls":false},"seq":1,"at":1577836831774},{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836831774,"metadata":{"processed":1,"emitted":1},"seq":2,"at":1577836831774},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836831774,"metadata":{"processed":1,"emitted":0},"seq":3,"at":1577836831774}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63a7-7000-9f33-ae12808333bf', 4, 8, 1577836831956, '[{"kind":8,"node":"slow","type":"EFFECT","status":"CANCELLED","began":1577836831656,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"at":1577836831955},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"at":1577836831955}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-63ca-7000-bb8f-428e1cb219fc', 4, 8, 1577836836703, '[{"kind":8,"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836831690,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"at":1577836836703},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"at":1577836836703}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 8, 10, 1577836837059, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837058,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837058},{"kind":2,"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"name":1,"stalls":false},{"index":0,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"at":1577836837058},{"kind":2,"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"name":2,"stalls":false},{"index":1,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"at":1577836837059},{"kind":2,"node":"step1","took":[],"sent":[["2e648db15967807518d3240a","default",{"name":3,"stalls":false},{"index":2,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":2,"seq":4,"at":1577836837059},{"kind":2,"node":"step1","took":[],"sent":[["eec71418ece6d87083645467","default",{"name":4,"stalls":true},{"index":3,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":3,"seq":5,"at":1577836837059},{"kind":2,"node":"step1","took":[],"sent":[["8048e9320a2db6ad4dfda657","default",{"name":5,"stalls":false},{"index":4,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":4,"seq":6,"at":1577836837059},{"kind":2,"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":7,"at":1577836837059},{"kind":8,"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836837058,"metadata":{"processed":1,"emitted":5},"seq":8,"at":1577836837059}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 9, 1, 1577836837067, '[{"kind":1,"node":"charge","level":"INFO","line":"\302\2531\302\273\\u0000","seq":9,"at":1577836837067}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 10, 2, 1577836837067, '[{"kind":2,"node":"charge","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["bb9f50e75fe127131d6bba41","default",{"name":1,"stalls":false},{"index":0,"count":5}]],"seq":10,"at":1577836837067}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 11, 1, 1577836837076, '[{"kind":1,"node":"charge","level":"INFO","line":"\302\2532\302\273\\u0000","seq":11,"at":1577836837075}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 12, 2, 1577836837076, '[{"kind":2,"node":"charge","took":[["step1",1,"1855ef9934a972ccc5af1cb8"]],"sent":[["cc4b42a59e8e73272012b4b2","default",{"name":2,"stalls":false},{"index":1,"count":5}]],"seq":12,"at":1577836837075}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 16, 6, 1577836837093, '[{"kind":2,"node":"step3","took":[["charge",0,"bb9f50e75fe127131d6bba41"],["charge",1,"cc4b42a59e8e73272012b4b2"]],"sent":[["98d3abd9dd3f5f9e255e4c96","default",{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false}],"count":2},null]],"seq":13,"at":1577836837077},{"kind":4,"node":"out","took":[["step3",0,"98d3abd9dd3f5f9e255e4c96"]],"payload":{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false}],"count":2},"seq":14,"at":1577836837077},{"kind":2,"node":"charge","took":[["step1",2,"2e648db15967807518d3240a"]],"sent":[["ff5235f166f7663c95e34a19","default",{"name":3,"stalls":false},{"index":2,"count":5}]],"seq":16,"at":1577836837092}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78d7-7000-8f55-926657b85f43', 5, 10, 1577836837093, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837080,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837080},{"kind":2,"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"name":"heavy","stalls":true},{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"at":1577836837080},{"kind":2,"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"name":"light"},{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"at":1577836837081},{"kind":2,"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":4,"at":1577836837081},{"kind":8,"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836837080,"metadata":{"processed":1,"emitted":2},"seq":5,"at":1577836837081}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 15, 1, 1577836837093, '[{"kind":1,"node":"charge","level":"INFO","line":"\302\2533\302\273\\u0000","seq":15,"at":1577836837092}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78f1-7000-bcbe-06b03a073daf', 1, 8, 1577836837106, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837105,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837105}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78d7-7000-8f55-926657b85f43', 6, 32, 1577836837106, '[{"kind":32,"node":"step2","key":"1e8a0b390823ececd34c2ef9","child":"016f5e67-78f1-7000-bcbe-06b03a073daf","seq":6,"at":1577836837106}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78f3-7000-8679-7a2c3385fbbd', 1, 8, 1577836837119, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837108,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837108}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78d7-7000-8f55-926657b85f43', 7, 32, 1577836837119, '[{"kind":32,"node":"step2","key":"1855ef9934a972ccc5af1cb8","child":"016f5e67-78f3-7000-8679-7a2c3385fbbd","seq":7,"at":1577836837108}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 17, 1, 1577836837119, '[{"kind":1,"node":"charge","level":"WARN","line":"\302\2534\302\273\\u0000","seq":17,"at":1577836837118}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78f1-7000-bcbe-06b03a073daf', 2, 1, 1577836837119, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253heavy\302\273\\u0000","seq":2,"at":1577836837119}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7900-7000-9c0c-cdc931793ec9', 1, 8, 1577836837126, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837120,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837120}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78f3-7000-8679-7a2c3385fbbd', 2, 1, 1577836837126, '[{"kind":1,"node":"work","level":"INFO","line":"\302\253light\302\273\\u0000","seq":2,"at":1577836837125}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a27-7000-ab49-1c4b867a9a3c', 2, 512, 1577836837427, '[{"kind":512,"node":"book","key":"aecc91da528df31b6b154bfd","input":"{\\"name\\":\\"undoing\\",\\"stalls\\":false}","seq":2,"at":1577836837422}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78f3-7000-8679-7a2c3385fbbd', 6, 14, 1577836837126, '[{"kind":2,"node":"work","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["1b98583a836bcb103ed70004","default",{"name":"light"},null]],"seq":3,"at":1577836837125},{"kind":4,"node":"out","took":[["work",0,"1b98583a836bcb103ed70004"]],"payload":{"name":"light"},"seq":4,"at":1577836837125},{"kind":8,"node":"work","type":"EFFECT","status":"SUCCESS","began":1577836837108,"metadata":{"processed":1,"emitted":1},"seq":5,"at":1577836837125},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836837125,"metadata":{"processed":1,"emitted":0},"seq":6,"at":1577836837125}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7900-7000-9c0c-cdc931793ec9', 2, 1, 1577836837128, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253paused\302\273\\u0000","seq":2,"at":1577836837128}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-78d7-7000-8f55-926657b85f43', 8, 16, 1577836837190, '[{"kind":16,"node":"step2","key":"1855ef9934a972ccc5af1cb8","outputs":[["default",{"executionId":"016f5e67-78f3-7000-8679-7a2c3385fbbd","status":"SUCCESS","results":[{"name":"light"}]},null]],"failure":null,"seq":8,"at":1577836837189}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7956-7000-b47c-37a1209fa69c', 1, 8, 1577836837210, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837206,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837206}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7956-7000-b47c-37a1209fa69c', 2, 1, 1577836837220, '[{"kind":1,"node":"doze","level":"INFO","line":"\302\253sleeper\302\273\\u0000","seq":2,"at":1577836837219}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7956-7000-b47c-37a1209fa69c', 5, 74, 1577836837220, '[{"kind":2,"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"sleeper","stalls":false},null]],"seq":3,"at":1577836837219},{"kind":8,"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836837206,"metadata":{"processed":1,"emitted":1},"seq":4,"at":1577836837219},{"kind":64,"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840437219,"failures":0,"seq":5,"at":1577836837219}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7976-7000-b162-aa09b901d9c5', 1, 8, 1577836837239, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837239,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837239}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7976-7000-b162-aa09b901d9c5', 2, 1, 1577836837242, '[{"kind":1,"node":"doze","level":"INFO","line":"\302\253dormant\302\273\\u0000","seq":2,"at":1577836837242}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7976-7000-b162-aa09b901d9c5', 5, 74, 1577836837242, '[{"kind":2,"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"dormant","stalls":false},null]],"seq":3,"at":1577836837242},{"kind":8,"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836837239,"metadata":{"processed":1,"emitted":1},"seq":4,"at":1577836837242},{"kind":64,"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840437242,"failures":0,"seq":5,"at":1577836837242}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-798a-7000-84bc-64ac7dc3de43', 1, 8, 1577836837259, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837259,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837259}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7991-7000-b307-f3cbacf60a3a', 1, 8, 1577836837267, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837265,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837265}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-798a-7000-84bc-64ac7dc3de43', 2, 32, 1577836837267, '[{"kind":32,"node":"step1","key":"aecc91da528df31b6b154bfd","child":"016f5e67-7991-7000-b307-f3cbacf60a3a","seq":2,"at":1577836837265}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7991-7000-b307-f3cbacf60a3a', 2, 1, 1577836837271, '[{"kind":1,"node":"doze","level":"INFO","line":"\302\253parent\302\273\\u0000","seq":2,"at":1577836837270}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7991-7000-b307-f3cbacf60a3a', 5, 74, 1577836837271, '[{"kind":2,"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"parent","stalls":false},null]],"seq":3,"at":1577836837270},{"kind":8,"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836837265,"metadata":{"processed":1,"emitted":1},"seq":4,"at":1577836837270},{"kind":64,"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840437270,"failures":0,"seq":5,"at":1577836837270}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-79a2-7000-85ad-664e1467749e', 3, 200, 1577836837283, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837282,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837282},{"kind":128,"node":"step1","name":"deadline","due":1577838637282,"seq":2,"at":1577836837282},{"kind":64,"node":"step1","key":"aecc91da528df31b6b154bfd","limit":"sleep","due":1577923237282,"failures":0,"seq":3,"at":1577836837282}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-79b5-7000-9030-da2f285e8582', 8, 202, 1577836837303, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837301,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837301},{"kind":2,"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"after":"0ms"},{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"at":1577836837302},{"kind":2,"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"after":"1h"},{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"at":1577836837302},{"kind":2,"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":4,"at":1577836837302},{"kind":8,"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836837301,"metadata":{"processed":1,"emitted":2},"seq":5,"at":1577836837302},{"kind":2,"node":"step2","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["51579c680cf06e4124ec9389","default",{"after":"0ms"},{"index":0,"count":2}]],"seq":6,"at":1577836837302},{"kind":128,"node":"step3","name":"batch","due":1577838637302,"seq":7,"at":1577836837302},{"kind":64,"node":"step2","key":"1855ef9934a972ccc5af1cb8","limit":"sleep","due":1577840437302,"failures":0,"seq":8,"at":1577836837302}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a17-7000-8225-c042d6bfef67', 7, 74, 1577836837404, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837399,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837399},{"kind":2,"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default","answered",{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"at":1577836837399},{"kind":64,"node":"step2","key":"1e8a0b390823ececd34c2ef9","limit":"signal","due":4611686018427387904,"failures":0,"question":["answered",null,1577836837403],"seq":3,"at":1577836837403},{"kind":2,"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default","open",{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":4,"at":1577836837404},{"kind":2,"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":5,"at":1577836837404},{"kind":8,"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836837399,"metadata":{"processed":1,"emitted":2},"seq":6,"at":1577836837404},{"kind":64,"node":"step2","key":"1855ef9934a972ccc5af1cb8","limit":"signal","due":4611686018427387904,"failures":0,"question":["open",null,1577836837404],"seq":7,"at":1577836837404}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a27-7000-ab49-1c4b867a9a3c', 1, 8, 1577836837417, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837415,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837415}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a27-7000-ab49-1c4b867a9a3c', 7, 522, 1577836837434, '[{"kind":512,"node":"book","key":"aecc91da528df31b6b154bfd","output":"{\\"seat\\":7}","seq":3,"at":1577836837434},{"kind":2,"node":"book","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["b5b3a4e5898e5c5764d543e2","default",{"seat":7},null]],"seq":4,"at":1577836837434},{"kind":8,"node":"book","type":"MAPPER","status":"SUCCESS","began":1577836837415,"metadata":{"processed":1,"emitted":1},"seq":5,"at":1577836837434},{"kind":8,"node":"no","type":"FAIL","status":"FAILURE","began":1577836837434,"metadata":{"processed":0,"emitted":0,"error":"a message reached this node","discarded":1},"seq":7,"at":1577836837434}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a27-7000-ab49-1c4b867a9a3c', 6, 1, 1577836837434, '[{"kind":1,"node":"no","level":"ERROR","line":"a message reached this node","seq":6,"at":1577836837434}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a27-7000-ab49-1c4b867a9a3c', 8, 64, 1577836837486, '[{"kind":64,"node":"/undo","key":"711a5763e31123bb1100f7ae","limit":"repeat","due":1577836837486,"failures":0,"times":1,"fed":"[0,null]","seq":8,"at":1577836837486}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7acb-7000-b3a9-64a19353b7e9', 2, 72, 1577836837602, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836837579,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836837579},{"kind":64,"node":"step1","key":"aecc91da528df31b6b154bfd","limit":"signal","due":4611686018427387904,"failures":0,"question":["7",null,1577836837589],"seq":2,"at":1577836837589}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a27-7000-ab49-1c4b867a9a3c', 9, 32, 1577836837602, '[{"kind":32,"node":"/undo","key":"711a5763e31123bb1100f7ae","child":"016f5e67-7acb-7000-b3a9-64a19353b7e9","seq":9,"at":1577836837583}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a17-7000-8225-c042d6bfef67', 9, 258, 1577836837670, '[{"kind":256,"node":"step2","key":"1e8a0b390823ececd34c2ef9","signal":["016f5e67-7a5c-7000-8a04-61de1c3ec5d6","ok","APPROVE","{\\"nul\\":\\"a\\\\u0000b\\",\\"big\\":[18446744073709551617,-10000000000000000000000000000000000000000],\\"floats\\":[1.0,0.1,1e+300],\\"text\\":\\"it''s \\\\\\"\303\251\\\\\\" \\\\\\\\ \360\237\230\200 \342\200\250\\\\r\\\\n\\",\\"\\":{\\"z\\":null,\\"a\\":[[],{},true]}}","anonymous",1577836837468,"answered",null,null],"seq":8,"at":1577836837662},{"kind":2,"node":"step2","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["51579c680cf06e4124ec9389","default","answered",{"index":0,"count":2,"signal":{"name":"ok","decision":"APPROVE","data":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"actor":"anonymous","time":"2020-01-01T00:00:37.468Z"}}]],"seq":9,"at":1577836837662}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7a17-7000-8225-c042d6bfef67', 11, 6, 1577836837687, '[{"kind":2,"node":"step3","took":[["step2",0,"51579c680cf06e4124ec9389"]],"sent":[["c5978e23f3b5875019348208","default",{"key":"answered","data":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}},{"index":0,"count":2,"signal":{"name":"ok","decision":"APPROVE","data":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"actor":"anonymous","time":"2020-01-01T00:00:37.468Z"}}]],"seq":10,"at":1577836837672},{"kind":4,"node":"out","took":[["step3",0,"c5978e23f3b5875019348208"]],"payload":{"key":"answered","data":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}},"seq":11,"at":1577836837672}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7c79-7000-a984-1d6cfbcc5eb2', 1, 8, 1577836838010, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836838009,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836838009}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7c79-7000-a984-1d6cfbcc5eb2', 4, 1, 1577836838017, '[{"kind":1,"node":"call","level":"INFO","line":"\302\253retrying\302\273\\u0000","seq":2,"at":1577836838015},{"kind":1,"node":"call","level":"ERROR","line":"Traceback (most recent call last):\\n  File \\"tests/store/versions/nodes.py\\", line 26, in effect\\n    raise ConnectionError(\\"nobody answers\\")\\nConnectionError: nobody answers","seq":3,"at":1577836838016},{"kind":1,"node":"call","level":"WARN","line":"Attempt 1 of 2 failed: EFFECT raised ConnectionError: nobody answers","seq":4,"at":1577836838016}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-7c79-7000-a984-1d6cfbcc5eb2', 5, 64, 1577836838017, '[{"kind":64,"node":"call","key":"aecc91da528df31b6b154bfd","limit":"retry","due":1577837815702,"failures":1,"error":"EFFECT raised ConnectionError: nobody answers","seq":5,"at":1577836838016}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-9385-7000-8d3b-173c6730b70e', 1, 8, 1577836843910, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836843909,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836843909}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-9385-7000-8d3b-173c6730b70e', 2, 1, 1577836843921, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253stopping\302\273\\u0000","seq":2,"at":1577836843921}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-9385-7000-8d3b-173c6730b70e', 4, 8, 1577836848936, '[{"kind":8,"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836843909,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"at":1577836848935},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"at":1577836848935}]');
INSERT INTO public.yukta_lease VALUES (1, 26, '', '', 6000, 26, '', NULL);
INSERT INTO public.yukta_marked VALUES (2, '016f5e67-0d9b-7000-91c9-9a17a2a33454');
INSERT INTO public.yukta_marks VALUES ('016f5e67-77f7-7000-870a-ee44a9cc0cf6', '=a', 'shop/=a');
INSERT INTO public.yukta_marks VALUES ('016f5e67-780e-7000-9735-2884eff6e9f0', '=a', 'shop/=a');
INSERT INTO public.yukta_marks VALUES ('016f5e67-7891-7000-a5b4-05a32c5b42f4', '=b', 'shop/=b');
INSERT INTO public.yukta_marks VALUES ('016f5e67-7956-7000-b47c-37a1209fa69c', '=bed', 'shop/=bed');
INSERT INTO public.yukta_marks VALUES ('016f5e67-7c28-7000-9cea-9b10506830b9', '=a', 'shop/=a');
INSERT INTO public.yukta_marks VALUES ('016f5e67-7c5a-7000-bb37-a4d4bad59954', 'team=it''s é', 'shop/team=it''s é');
INSERT INTO public.yukta_marks VALUES ('016f5e67-7c5a-7000-bb37-a4d4bad59954', 'order=17', 'shop/order=17');
INSERT INTO public.yukta_marks VALUES ('016f5e67-7c67-7000-9a97-5087ea4b45fd', '=bed', 'shop/=bed');
INSERT INTO public.yukta_parked VALUES ('shop', 'nap', 2);
INSERT INTO public.yukta_parked VALUES ('shop', 'nest', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'overdue', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'gather', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'book', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'ask', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'calm', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'echo', 1);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0d8a-7000-bf4b-6e605af11cd4', 'shop', 'work', 1, 'ABORTED', 1577836809610, 1577836831427, NULL, NULL, NULL, '{"started_at_ms":1577836809610,"error":"the server stopped while this run was running; recover it to carry on"}', '{"name":"aborted","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0d9b-7000-91c9-9a17a2a33454', 'shop', 'work', 1, 'ABORTED', 1577836809627, 1577836831428, NULL, NULL, NULL, '{"started_at_ms":1577836809627,"error":"the server stopped while this run was running; recover it to carry on","recovered_as":"016f5e67-635b-7000-8524-9c241c5e0773"}', '{"name":"recovered","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-635b-7000-8524-9c241c5e0773', 'shop', 'work', 1, 'RUNNING', 1577836831579, NULL, NULL, '016f5e67-0d9b-7000-91c9-9a17a2a33454', NULL, '{"started_at_ms":1577836831579,"attempt":2,"origin":"016f5e67-0d9b-7000-91c9-9a17a2a33454"}', '{"name":"recovered","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-638d-7000-8ef7-eb056b22c06f', 'shop', 'echo', 1, 'SUCCESS', 1577836831629, 1577836831629, NULL, NULL, 'order ''é'' 17', '{"started_at_ms":1577836831629,"tasks":[["in","API_TRIGGER","SUCCESS",1577836831629,1577836831629,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836831629,1577836831629,{"processed":1,"emitted":0}]]}', '{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-6397-7000-af44-ea72293667a6', 'shop', 'broken', 1, 'FAILURE', 1577836831639, 1577836831640, NULL, NULL, NULL, '{"started_at_ms":1577836831639,"error":"node ''step1'' failed: mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","tasks":[["in","API_TRIGGER","SUCCESS",1577836831639,1577836831639,{"processed":1,"emitted":1}],["step1","MAPPER","FAILURE",1577836831639,1577836831640,{"processed":0,"emitted":0,"error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","discarded":1}],["out","CONSOLE_TERMINAL","UPSTREAM_FAILED",null,1577836831640,{"processed":0,"emitted":0}]]}', '{"name":"failed","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-63ca-7000-bb8f-428e1cb219fc', 'shop', 'work', 1, 'STOPPED', 1577836831690, 1577836836703, NULL, NULL, NULL, '{"started_at_ms":1577836831690,"tasks":[["in","API_TRIGGER","SUCCESS",1577836831690,1577836831690,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836831690,1577836836703,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836836703,{"processed":0,"emitted":0}]],"stopping":"DRAIN"}', '{"name":"stopped","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-63b3-7000-9cff-4ca24c365412', 'shop', 'work', 1, 'CANCELLED', 1577836831667, 1577836831686, NULL, NULL, NULL, '{"started_at_ms":1577836831667,"tasks":[["in","API_TRIGGER","SUCCESS",1577836831668,1577836831668,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836831668,1577836831680,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836831680,{"processed":0,"emitted":0}]],"stopping":"CANCEL"}', '{"name":"cancelled","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-63b0-7000-b12e-eabe6a73eff8', 'shop', 'never', 1, 'TIMED_OUT', 1577836831664, 1577836831718, NULL, NULL, NULL, '{"error":"no slot became free within the queueTimeout of 50ms"}', '{"name":"waited","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-63e0-7000-8358-9cf15dcc6375', 'shop', 'line', 1, 'SUCCESS', 1577836831712, 1577836831734, NULL, NULL, NULL, '{"started_at_ms":1577836831712,"tasks":[["in","API_TRIGGER","SUCCESS",1577836831712,1577836831712,{"processed":1,"emitted":1}],["pay","EFFECT","SUCCESS",1577836831712,1577836831721,{"processed":1,"emitted":1}],["step2","MAPPER","SUCCESS",1577836831721,1577836831722,{"processed":1,"emitted":1}],["mail","EFFECT","SUCCESS",1577836831722,1577836831733,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836831733,1577836831733,{"processed":1,"emitted":0}]]}', '{"name":"served","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-6409-7000-9bf5-98ad1d437d23', 'shop', 'echo', 1, 'SUCCESS', 1577836831753, 1577836831754, NULL, '016f5e67-638d-7000-8ef7-eb056b22c06f', NULL, '{"started_at_ms":1577836831753,"tasks":[["in","API_TRIGGER","SUCCESS",1577836831753,1577836831753,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836831753,1577836831753,{"processed":1,"emitted":0}]]}', '{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-641d-7000-8b80-5eed4430f08e', 'gone', 'echo', 1, 'SUCCESS', 1577836831773, 1577836831777, NULL, NULL, NULL, '{"started_at_ms":1577836831773,"tasks":[["in","API_TRIGGER","SUCCESS",1577836831774,1577836831774,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836831774,1577836831774,{"processed":1,"emitted":0}]]}', '{"name":"orphan","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-63a7-7000-9f33-ae12808333bf', 'shop', 'slow', 1, 'TIMED_OUT', 1577836831655, 1577836831956, NULL, NULL, NULL, '{"started_at_ms":1577836831655,"error":"the run did not end within its timeout of 300ms","tasks":[["in","API_TRIGGER","SUCCESS",1577836831656,1577836831656,{"processed":1,"emitted":1}],["slow","EFFECT","CANCELLED",1577836831656,1577836831955,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836831955,{"processed":0,"emitted":0}]],"timeout_ms":300}', '{"name":"overran","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-77f7-7000-870a-ee44a9cc0cf6', 'shop', 'line', 1, 'QUEUED', 1577836836855, NULL, NULL, NULL, NULL, '{"concurrency_key":"a"}', '{"name":"old","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7891-7000-a5b4-05a32c5b42f4', 'shop', 'line', 2, 'QUEUED', 1577836837009, NULL, NULL, NULL, 'urgent', '{"priority":9,"concurrency_key":"b"}', '{"name":"urgent","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-780e-7000-9735-2884eff6e9f0', 'shop', 'line', 1, 'QUEUED', 1577836836878, NULL, NULL, NULL, NULL, '{"priority":5,"concurrency_key":"a"}', '{"name":"raised","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-78b6-7000-8797-e8a6af2ddfff', 'shop', 'line', 2, 'QUEUED', 1577836837046, NULL, NULL, '016f5e67-63e0-7000-8358-9cf15dcc6375', NULL, '{"inherits":["016f5e67-63e0-7000-8358-9cf15dcc6375",["mail","out"]]}', '{"name":"served","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-78c2-7000-8ce9-42d18090114e', 'shop', 'ship', 2, 'RUNNING', 1577836837058, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837058,"timeout_ms":3600000}', '{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false},{"name":3,"stalls":false},{"name":4,"stalls":true},{"name":5,"stalls":false}]}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-78d7-7000-8f55-926657b85f43', 'shop', 'pack', 2, 'RUNNING', 1577836837079, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837079}', '{"parcels":[{"name":"heavy","stalls":true},{"name":"light"}]}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-78f1-7000-bcbe-06b03a073daf', 'shop', 'work', 2, 'RUNNING', 1577836837105, NULL, '016f5e67-78d7-7000-8f55-926657b85f43', NULL, NULL, '{"started_at_ms":1577836837105,"root_id":"016f5e67-78d7-7000-8f55-926657b85f43","depth":1,"origin":"d48ecf05-ab1e-6908-518f-1278223e91bb/step2"}', '{"name":"heavy","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-78f3-7000-8679-7a2c3385fbbd', 'shop', 'work', 2, 'SUCCESS', 1577836837107, 1577836837126, '016f5e67-78d7-7000-8f55-926657b85f43', NULL, NULL, '{"started_at_ms":1577836837107,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837108,1577836837108,{"processed":1,"emitted":1}],["work","EFFECT","SUCCESS",1577836837108,1577836837125,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836837125,1577836837125,{"processed":1,"emitted":0}]],"root_id":"016f5e67-78d7-7000-8f55-926657b85f43","depth":1,"origin":"603ed7c3-ea84-42cc-6a16-b432ff85dfed/step2"}', '{"name":"light"}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7900-7000-9c0c-cdc931793ec9', 'shop', 'work', 2, 'RUNNING', 1577836837120, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837120,"control_state":"PAUSED","paused_at_ms":1577836837157}', '{"name":"paused","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7956-7000-b47c-37a1209fa69c', 'shop', 'nap', 2, 'RUNNING', 1577836837206, NULL, NULL, NULL, NULL, '{"concurrency_key":"bed","started_at_ms":1577836837206,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837206,1577836837206,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836837206,1577836837219,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836837219,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:37.219Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:37.219Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836837220,1577840437219,[]]}', '{"name":"sleeper","stalls":false}', 1577840437219, 'bed');
INSERT INTO public.yukta_runs VALUES ('016f5e67-798a-7000-84bc-64ac7dc3de43', 'shop', 'nest', 2, 'RUNNING', 1577836837258, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837258,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837259,1577836837259,{"processed":1,"emitted":1}],["step1","SUB_WORKFLOW","RUNNING",1577836837259,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836837271,4611686018427387904,["016f5e67-7991-7000-b307-f3cbacf60a3a"]]}', '{"name":"parent","stalls":false}', 1577840437270, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7991-7000-b307-f3cbacf60a3a', 'shop', 'nap', 2, 'RUNNING', 1577836837265, NULL, '016f5e67-798a-7000-84bc-64ac7dc3de43', NULL, NULL, '{"started_at_ms":1577836837265,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837265,1577836837265,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836837265,1577836837270,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836837270,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:37.270Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:37.270Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"root_id":"016f5e67-798a-7000-84bc-64ac7dc3de43","depth":1,"origin":"84390774-f0af-9382-d22e-a6c33406b87e/step1","parking":[1577836837271,1577840437270,[]]}', '{"name":"parent","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-79a2-7000-85ad-664e1467749e', 'shop', 'overdue', 2, 'RUNNING', 1577836837282, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837282,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837282,1577836837282,{"processed":1,"emitted":1}],["step1","SLEEP","RUNNING",1577836837282,null,{"processed":0,"emitted":0,"waiting":"node ''step1'' holds a message until 2020-01-02T00:00:37.282Z","waitingFor":"sleep","waitingUntil":"2020-01-02T00:00:37.282Z"}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836837282,1577838637282,[]]}', '{"name":"late","stalls":false}', 1577838637282, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-79b5-7000-9030-da2f285e8582', 'shop', 'gather', 2, 'RUNNING', 1577836837301, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837301,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837301,1577836837301,{"processed":1,"emitted":1}],["step1","SPLITTER","SUCCESS",1577836837301,1577836837302,{"processed":1,"emitted":2}],["step2","SLEEP","RUNNING",1577836837302,null,{"processed":1,"emitted":1,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:37.302Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:37.302Z"}],["step3","AGGREGATE","RUNNING",1577836837302,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836837302,1577838637302,[]]}', '{"items":[{"after":"0ms"},{"after":"1h"}]}', 1577838637302, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7976-7000-b162-aa09b901d9c5', 'shop', 'nap', 2, 'RUNNING', 1577836837238, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837238,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837239,1577836837239,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836837239,1577836837242,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836837242,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:37.242Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:37.242Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"control_state":"PAUSED","paused_at_ms":1577836837388,"parking":[1577836837388,1577840437242,[]],"parked_ms":146}', '{"name":"dormant","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7c79-7000-a984-1d6cfbcc5eb2', 'shop', 'insist', 2, 'RUNNING', 1577836838009, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836838009}', '{"name":"retrying","fails":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7a27-7000-ab49-1c4b867a9a3c', 'shop', 'book', 2, 'RUNNING', 1577836837415, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837415,"tasks":[["book","MAPPER","SUCCESS",1577836837415,1577836837434,{"processed":1,"emitted":1}],["no","FAIL","FAILURE",1577836837434,1577836837434,{"processed":0,"emitted":0,"error":"a message reached this node","discarded":1}],["in","API_TRIGGER","SUCCESS",1577836837415,1577836837415,{"processed":1,"emitted":1}]],"parking":[1577836837589,4611686018427387904,["016f5e67-7acb-7000-b3a9-64a19353b7e9"]],"undoes":true,"ending":["FAILURE","node ''no'' failed: a message reached this node"]}', '{"name":"undoing","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7acb-7000-b3a9-64a19353b7e9', 'shop', 'unbook', 2, 'RUNNING', 1577836837579, NULL, '016f5e67-7a27-7000-ab49-1c4b867a9a3c', NULL, NULL, '{"started_at_ms":1577836837579,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837579,1577836837579,{"processed":1,"emitted":1}],["step1","WAIT_FOR_SIGNAL","RUNNING",1577836837579,null,{"processed":0,"emitted":0,"waiting":"node ''step1'' waits for the signal ''ok''","waitingFor":"signal","waitingUntil":null}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"timeout_ms":600000,"root_id":"016f5e67-7a27-7000-ab49-1c4b867a9a3c","depth":1,"origin":"f09b25bb-bcfa-30f4-7eab-f887eb651625//undo","parking":[1577836837589,4611686018427387904,[]],"mailbox":[[],[["1e8a0b390823ececd34c2ef9","step1","ok","7",null,1577836837589,4611686018427387904]]]}', '{"input":{"name":"undoing","stalls":false},"output":{"seat":7},"reason":"FAILURE: node ''no'' failed: a message reached this node"}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7a17-7000-8225-c042d6bfef67', 'shop', 'ask', 2, 'RUNNING', 1577836837399, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836837399,"tasks":[["in","API_TRIGGER","SUCCESS",1577836837399,1577836837399,{"processed":1,"emitted":1}],["step1","SPLITTER","SUCCESS",1577836837399,1577836837404,{"processed":1,"emitted":2}],["step2","WAIT_FOR_SIGNAL","RUNNING",1577836837403,null,{"processed":1,"emitted":1,"waiting":"node ''step2'' waits for the signal ''ok''","waitingFor":"signal","waitingUntil":null}],["step3","MAPPER","RUNNING",1577836837662,null,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","RUNNING",1577836837672,null,{"processed":1,"emitted":0}]],"parking":[1577836837685,4611686018427387904,[]],"parked_ms":239,"mailbox":[[],[["c8733f000b4340dfddc9b896","step2","ok","open",null,1577836837404,4611686018427387904]]]}', '["answered","open"]', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7c28-7000-9cea-9b10506830b9', 'shop', 'calm', 2, 'QUEUED', 1577836837928, NULL, NULL, NULL, 'edit 1', '{"concurrency_key":"a","parking":[1577836837964,1577840437964,[]],"on_conflict":"QUEUE","debounced_bytes":23}', '{"doc":"a","version":2}', 1577840437964, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7c5a-7000-bb37-a4d4bad59954', 'shop', 'echo', 2, 'QUEUED', 1577836837978, NULL, NULL, NULL, NULL, '{"parking":[1577836837978,1577840400000,[]],"labels":{"team":"it''s \303\251","order":"17"}}', '{"name":"deferred","stalls":false}', 1577840400000, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-7c67-7000-9a97-5087ea4b45fd', 'shop', 'nap', 2, 'QUEUED', 1577836837991, NULL, NULL, NULL, NULL, '{"concurrency_key":"bed"}', '{"name":"excluded","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-9385-7000-8d3b-173c6730b70e', 'shop', 'work', 2, 'STOPPED', 1577836843909, 1577836848935, NULL, NULL, NULL, '{"started_at_ms":1577836843909,"tasks":[["in","API_TRIGGER","SUCCESS",1577836843909,1577836843909,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836843909,1577836848935,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836848935,{"processed":0,"emitted":0}]],"stopping":"DRAIN"}', '{"name":"stopping","stalls":true}', NULL, NULL);
ALTER TABLE ONLY public.yukta_documents
    ADD CONSTRAINT yukta_documents_pkey PRIMARY KEY (kind, key);
ALTER TABLE ONLY public.yukta_epoch
    ADD CONSTRAINT yukta_epoch_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.yukta_journal
    ADD CONSTRAINT yukta_journal_pkey PRIMARY KEY (run_id, last_sequence);
ALTER TABLE ONLY public.yukta_lease
    ADD CONSTRAINT yukta_lease_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.yukta_marks
    ADD CONSTRAINT yukta_marks_pkey PRIMARY KEY (mark, run_id);
ALTER TABLE ONLY public.yukta_parked
    ADD CONSTRAINT yukta_parked_pkey PRIMARY KEY (session_id, workflow_id);
ALTER TABLE ONLY public.yukta_runs
    ADD CONSTRAINT yukta_runs_pkey PRIMARY KEY (id);
CREATE INDEX yukta_journal_logs ON public.yukta_journal USING btree (written_at_ms) WHERE (kinds = 1);
CREATE INDEX yukta_marks_by_run ON public.yukta_marks USING btree (run_id text_pattern_ops);
CREATE INDEX yukta_marks_by_session ON public.yukta_marks USING btree (session_mark, run_id);
CREATE INDEX yukta_runs_awake ON public.yukta_runs USING btree (id) WHERE ((status = 'RUNNING'::text) AND (wake_at_ms IS NULL));
CREATE INDEX yukta_runs_by_key ON public.yukta_runs USING btree (session_id, workflow_id, idempotency_key, id) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX yukta_runs_by_key_alone ON public.yukta_runs USING btree (idempotency_key, id) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX yukta_runs_by_status ON public.yukta_runs USING btree (status, id) WHERE (status <> 'SUCCESS'::text);
CREATE INDEX yukta_runs_children ON public.yukta_runs USING btree (parent_id, id) WHERE (parent_id IS NOT NULL);
CREATE INDEX yukta_runs_derived ON public.yukta_runs USING btree (session_id, definition_version) WHERE (COALESCE(restart_of, parent_id) IS NOT NULL);
CREATE INDEX yukta_runs_finished ON public.yukta_runs USING btree (session_id, id) WHERE (status <> ALL (ARRAY['QUEUED'::text, 'RUNNING'::text]));
CREATE INDEX yukta_runs_parked ON public.yukta_runs USING btree (session_id, id) WHERE (wake_at_ms IS NOT NULL);
CREATE INDEX yukta_runs_parked_keys ON public.yukta_runs USING btree (id) WHERE (parked_key IS NOT NULL);
CREATE INDEX yukta_runs_queued ON public.yukta_runs USING btree (id) WHERE ((status = 'QUEUED'::text) AND (wake_at_ms IS NULL));
CREATE INDEX yukta_runs_restarts ON public.yukta_runs USING btree (restart_of) WHERE (restart_of IS NOT NULL);
CREATE INDEX yukta_runs_succeeded ON public.yukta_runs USING btree (id) WHERE (status = 'SUCCESS'::text);
CREATE INDEX yukta_runs_timers ON public.yukta_runs USING btree (session_id, workflow_id, wake_at_ms, id) WHERE ((wake_at_ms IS NOT NULL) AND (parent_id IS NULL));
CREATE INDEX yukta_runs_unfinished ON public.yukta_runs USING btree (session_id, id) WHERE (status = ANY (ARRAY['QUEUED'::text, 'RUNNING'::text]));
CREATE TRIGGER yukta_marks_deleted AFTER DELETE ON public.yukta_runs REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION public.yukta_delete_marks();
CREATE TRIGGER yukta_parked_deleted AFTER DELETE ON public.yukta_runs FOR EACH ROW WHEN (((old.wake_at_ms IS NOT NULL) AND (old.parent_id IS NULL))) EXECUTE FUNCTION public.yukta_count_parked();
CREATE TRIGGER yukta_parked_inserted AFTER INSERT ON public.yukta_runs REFERENCING NEW TABLE AS inserted FOR EACH STATEMENT EXECUTE FUNCTION public.yukta_count_parked();
CREATE TRIGGER yukta_parked_updated AFTER UPDATE ON public.yukta_runs FOR EACH ROW WHEN ((((old.wake_at_ms IS NULL) <> (new.wake_at_ms IS NULL)) AND (new.parent_id IS NULL))) EXECUTE FUNCTION public.yukta_count_parked();
