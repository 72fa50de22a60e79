SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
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
CREATE FUNCTION public.yukta_count_parked() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    remaining BIGINT;
BEGIN
    IF NEW.wake_at_ms IS NOT NULL THEN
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
INSERT INTO public.yukta_documents VALUES ('audit', '000000000001', '{"timestamp":"2020-01-01T00:00:04.516Z","actor":"file:filed.json","action":"session.apply","sessionId":"filed","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('session', 'filed', '{"version":1,"digest":"93b92e71b9c3db078b36a7abbc5a65476a2e405ad2a043bbddfb7d435ea1761c","file":"filed.json","deleted":false}');
INSERT INTO public.yukta_documents VALUES ('definition', 'shop/0000000001', '{"sessionId":"shop","name":"Caf\303\251","tags":{"team":"it''s ours"},"workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"work":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"work","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"work"},{"source":"work","target":"out"}]},"slow":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"slow","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"slow"},{"source":"slow","target":"out"}]},"never":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"broken":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"MAPPER","config":{"mapping":{"id":"payload.absent"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"line":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"pay","type":"EFFECT"},{"nodeId":"step2","type":"MAPPER","config":{"mapping":{"version":"1"},"dropOriginal":false}},{"nodeId":"mail","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"pay"},{"source":"pay","target":"step2"},{"source":"step2","target":"mail"},{"source":"mail","target":"out"}]},"ship":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"charge","type":"EFFECT"},{"nodeId":"step3","type":"AGGREGATE","config":{"size":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"charge"},{"source":"charge","target":"step3"},{"source":"step3","target":"out"}]},"pack":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.parcels"}},{"nodeId":"step2","type":"SUB_WORKFLOW","config":{"workflowId":"work","concurrency":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"out"}]},"nap":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"doze","type":"EFFECT"},{"nodeId":"step2","type":"SLEEP","config":{"duration":"1h","engine":{}}},{"nodeId":"rise","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"doze"},{"source":"doze","target":"step2"},{"source":"step2","target":"rise"},{"source":"rise","target":"out"}]},"nest":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SUB_WORKFLOW","config":{"workflowId":"nap"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"insist":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"call","type":"EFFECT","config":{"engine":{"retry":{"maxAttempts":2,"backoffMs":1800000,"maxBackoffMs":1800000}}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"call"},{"source":"call","target":"out"}]},"overdue":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SLEEP","config":{"duration":"1d","engine":{"deadlineMs":1800000}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"gather":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"step2","type":"SLEEP","config":{"duration":"${payload.after}","engine":{}}},{"nodeId":"step3","type":"AGGREGATE","config":{"size":10,"timeoutMs":1800000,"engine":{"slot":"RELEASE"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000002', '{"timestamp":"2020-01-01T00:00:04.584Z","actor":"anonymous","action":"session.apply","sessionId":"shop","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000003', '{"timestamp":"2020-01-01T00:00:04.598Z","actor":"anonymous","action":"limits.change","sessionId":null,"detail":{"revision":1,"source":"api","managedBy":null,"changes":{"maxConcurrent":{"before":0,"after":5}}}}');
INSERT INTO public.yukta_documents VALUES ('session', 'shop', '{"version":2,"digest":"7ada5ef3bdb4c1ea2842c77f947efb1629b27ef4e244d4151548e90b199bacf7","file":null,"deleted":false}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000004', '{"timestamp":"2020-01-01T00:00:04.612Z","actor":"anonymous","action":"limits.change","sessionId":null,"detail":{"revision":2,"source":"kubernetes","managedBy":"shop/main","changes":{"maxConcurrent":{"before":5,"after":20},"maxStartsPerMinute":{"before":0,"after":1000},"queueCapacity":{"before":0,"after":100},"maxParkedPerSession":{"before":0,"after":1},"sessions[shop]":{"before":null,"after":{"sessionId":"shop","maxConcurrent":10,"queueCapacity":null,"maxParked":50,"weight":3,"hold":false}},"workflows[shop/line]":{"before":null,"after":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false}},"workflows[shop/slow]":{"before":null,"after":{"sessionId":"shop","workflowId":"slow","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":"300ms","hold":false}},"workflows[shop/never]":{"before":null,"after":{"sessionId":"shop","workflowId":"never","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":"50ms","timeout":null,"hold":true}},"workflows[shop/ship]":{"before":null,"after":{"sessionId":"shop","workflowId":"ship","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":"1h","hold":false}},"workflows[shop/nap]":{"before":null,"after":{"sessionId":"shop","workflowId":"nap","maxConcurrent":null,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false}}}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000005', '{"timestamp":"2020-01-01T00:00:16.891Z","actor":"anonymous","action":"run.recover","sessionId":"shop","detail":{"executionId":"016f5e66-fa2e-7000-a3b6-0a5447458233","newExecutionId":"016f5e67-29fb-7000-b2af-c79d03139d0a"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000006', '{"timestamp":"2020-01-01T00:00:17.026Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-2a74-7000-9fcf-2d280781bb62","mode":"CANCEL"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000007', '{"timestamp":"2020-01-01T00:00:17.047Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-2a8f-7000-b894-dcf575c49a59","mode":"DRAIN"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000008', '{"timestamp":"2020-01-01T00:00:17.076Z","actor":"anonymous","action":"run.restart","sessionId":"shop","detail":{"executionId":"016f5e67-2a34-7000-94e4-8bb36a10e920","newExecutionId":"016f5e67-2ab4-7000-9117-573cfdd57bb8"}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'gone/0000000001', '{"sessionId":"gone","workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000009', '{"timestamp":"2020-01-01T00:00:17.103Z","actor":"anonymous","action":"session.apply","sessionId":"gone","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('session', 'gone', '{"version":1,"digest":"6a5b228b3d46b9141e14a99ffd439fd117c2ffc9e90c17bafd9b6a4a31d93931","file":null,"deleted":true}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000010', '{"timestamp":"2020-01-01T00:00:22.075Z","actor":"anonymous","action":"session.delete","sessionId":"gone","detail":{}}');
INSERT INTO public.yukta_documents VALUES ('state', 'limits', '{"revision":3,"source":"kubernetes","managedBy":"shop/main","fields":{"maxConcurrent":20,"maxStartsPerMinute":1000,"queueCapacity":100,"maxParkedPerSession":1,"sessions":[{"sessionId":"shop","maxConcurrent":10,"maxParked":50,"weight":3}],"workflows":[{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1},{"sessionId":"shop","workflowId":"slow","timeout":"300ms"},{"sessionId":"shop","workflowId":"never","queueTimeout":"50ms","hold":true},{"sessionId":"shop","workflowId":"ship","timeout":"1h"},{"sessionId":"shop","workflowId":"nap","maxConcurrentPerKey":1}]},"override":{"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","untilMs":1577840422092,"parts":[{"id":3,"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","untilMs":1577840422092}]}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000011', '{"timestamp":"2020-01-01T00:00:22.093Z","actor":"anonymous","action":"limits.override","sessionId":null,"detail":{"revision":3,"override":{"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","until":"2020-01-01T01:00:22.092Z","parts":[{"id":3,"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","until":"2020-01-01T01:00:22.092Z"}]},"changes":{"workflows[shop/line]":{"before":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false},"after":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":true}}}}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'shop/0000000002', '{"sessionId":"shop","name":"Caf\303\251","tags":{"team":"it''s ours"},"workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"work":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"work","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"work"},{"source":"work","target":"out"}]},"slow":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"slow","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"slow"},{"source":"slow","target":"out"}]},"never":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"broken":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"MAPPER","config":{"mapping":{"id":"payload.absent"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"line":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"pay","type":"EFFECT"},{"nodeId":"step2","type":"MAPPER","config":{"mapping":{"version":"2"},"dropOriginal":false}},{"nodeId":"mail","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"pay"},{"source":"pay","target":"step2"},{"source":"step2","target":"mail"},{"source":"mail","target":"out"}]},"ship":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"charge","type":"EFFECT"},{"nodeId":"step3","type":"AGGREGATE","config":{"size":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"charge"},{"source":"charge","target":"step3"},{"source":"step3","target":"out"}]},"pack":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.parcels"}},{"nodeId":"step2","type":"SUB_WORKFLOW","config":{"workflowId":"work","concurrency":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"out"}]},"nap":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"doze","type":"EFFECT"},{"nodeId":"step2","type":"SLEEP","config":{"duration":"1h","engine":{}}},{"nodeId":"rise","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"doze"},{"source":"doze","target":"step2"},{"source":"step2","target":"rise"},{"source":"rise","target":"out"}]},"nest":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SUB_WORKFLOW","config":{"workflowId":"nap"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"insist":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"call","type":"EFFECT","config":{"engine":{"retry":{"maxAttempts":2,"backoffMs":1800000,"maxBackoffMs":1800000}}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"call"},{"source":"call","target":"out"}]},"overdue":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SLEEP","config":{"duration":"1d","engine":{"deadlineMs":1800000}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"gather":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"step2","type":"SLEEP","config":{"duration":"${payload.after}","engine":{}}},{"nodeId":"step3","type":"AGGREGATE","config":{"size":10,"timeoutMs":1800000,"engine":{"slot":"RELEASE"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000012', '{"timestamp":"2020-01-01T00:00:22.150Z","actor":"anonymous","action":"session.apply","sessionId":"shop","detail":{"version":2}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000013', '{"timestamp":"2020-01-01T00:00:22.176Z","actor":"anonymous","action":"run.priority","sessionId":"shop","detail":{"executionId":"016f5e67-3e64-7000-9ecd-8a3d0576d86e","before":0,"after":5}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000014', '{"timestamp":"2020-01-01T00:00:22.193Z","actor":"anonymous","action":"run.restart","sessionId":"shop","detail":{"executionId":"016f5e67-2a9e-7000-835d-c67e602774fe","newExecutionId":"016f5e67-3eb1-7000-b857-5d15bf75e95e"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000015', '{"timestamp":"2020-01-01T00:00:22.236Z","actor":"anonymous","action":"run.pause","sessionId":"shop","detail":{"executionId":"016f5e67-3ec8-7000-b1bd-ca28e8cd5ff9"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000016', '{"timestamp":"2020-01-01T00:00:22.291Z","actor":"anonymous","action":"run.pause","sessionId":"shop","detail":{"executionId":"016f5e67-3ee8-7000-a714-d3935bca4e53"}}');
INSERT INTO public.yukta_documents VALUES ('worker', 'b2da75fc9e7d47a9', 'gpu');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000017', '{"timestamp":"2020-01-01T00:00:23.366Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-4342-7000-a43b-937de378958f","mode":"DRAIN"}}');
INSERT INTO public.yukta_documents VALUES ('state', 'drain', '{}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000018', '{"timestamp":"2020-01-01T00:00:23.372Z","actor":"anonymous","action":"drain.start","sessionId":null,"detail":{}}');
INSERT INTO public.yukta_documents VALUES ('leftover', '016f5e67-2aa6-7000-bc51-b19dc323cd3b', '{}');
INSERT INTO public.yukta_epoch VALUES (1, 2, 62, 2, 2);
INSERT INTO public.yukta_journal VALUES ('016f5e66-fa17-7000-98c1-134919299653', 1, 8, 1577836804632, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836804631,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836804631}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-fa17-7000-98c1-134919299653', 2, 1, 1577836804639, '[{"node":"work","level":"WARN","line":"\302\253aborted\302\273\\u0000","seq":2,"kind":1,"at":1577836804639}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-fa2e-7000-a3b6-0a5447458233', 1, 8, 1577836804655, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836804654,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836804654}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-fa2e-7000-a3b6-0a5447458233', 2, 1, 1577836804663, '[{"node":"work","level":"WARN","line":"\302\253recovered\302\273\\u0000","seq":2,"kind":1,"at":1577836804663}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-29fb-7000-b2af-c79d03139d0a', 1, 8, 1577836816922, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836804654,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836804654}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-29fb-7000-b2af-c79d03139d0a', 2, 1, 1577836816940, '[{"node":"work","level":"WARN","line":"\302\253recovered\302\273\\u0000","seq":2,"kind":1,"at":1577836816940}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a34-7000-94e4-8bb36a10e920', 3, 12, 1577836816949, '[{"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"seq":1,"kind":4,"at":1577836816948},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836816948,"metadata":{"processed":1,"emitted":1},"seq":2,"kind":8,"at":1577836816948},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836816948,"metadata":{"processed":1,"emitted":0},"seq":3,"kind":8,"at":1577836816948}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a3b-7000-892b-3d302f4eebd9', 4, 8, 1577836816956, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836816955,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836816955},{"node":"step1","type":"MAPPER","status":"FAILURE","began":1577836816955,"metadata":{"processed":0,"emitted":0,"error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","discarded":1},"seq":3,"kind":8,"at":1577836816956},{"node":"out","type":"CONSOLE_TERMINAL","status":"UPSTREAM_FAILED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"kind":8,"at":1577836816956}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a3b-7000-892b-3d302f4eebd9', 2, 1, 1577836816956, '[{"node":"step1","level":"ERROR","line":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","seq":2,"kind":1,"at":1577836816956}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a50-7000-a82d-7bfc6ec10977', 1, 8, 1577836816976, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836816976,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836816976}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a50-7000-a82d-7bfc6ec10977', 2, 1, 1577836816979, '[{"node":"slow","level":"WARN","line":"\302\253overran\302\273\\u0000","seq":2,"kind":1,"at":1577836816979}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a74-7000-9fcf-2d280781bb62', 1, 8, 1577836817012, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836817012,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836817012}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a74-7000-9fcf-2d280781bb62', 2, 1, 1577836817019, '[{"node":"work","level":"WARN","line":"\302\253cancelled\302\273\\u0000","seq":2,"kind":1,"at":1577836817019}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a74-7000-9fcf-2d280781bb62', 4, 8, 1577836817026, '[{"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836817012,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"kind":8,"at":1577836817026},{"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"kind":8,"at":1577836817026}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a8f-7000-b894-dcf575c49a59', 1, 8, 1577836817039, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836817039,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836817039}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a8f-7000-b894-dcf575c49a59', 2, 1, 1577836817043, '[{"node":"work","level":"WARN","line":"\302\253stopped\302\273\\u0000","seq":2,"kind":1,"at":1577836817043}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a9e-7000-835d-c67e602774fe', 1, 8, 1577836817054, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836817054,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836817054}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a9e-7000-835d-c67e602774fe', 2, 1, 1577836817059, '[{"node":"pay","level":"INFO","line":"\302\253served\302\273\\u0000","seq":2,"kind":1,"at":1577836817059}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a9e-7000-835d-c67e602774fe', 4, 10, 1577836817059, '[{"node":"pay","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["0c846191fd3da04d580c3943","default",{"name":"served","stalls":false},null]],"seq":3,"kind":2,"at":1577836817059},{"node":"pay","type":"EFFECT","status":"SUCCESS","began":1577836817054,"metadata":{"processed":1,"emitted":1},"seq":4,"kind":8,"at":1577836817059}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a9e-7000-835d-c67e602774fe', 11, 14, 1577836817062, '[{"node":"step2","took":[["pay",0,"0c846191fd3da04d580c3943"]],"sent":[["bb0ff5b3599eed2e835e2d19","default",{"name":"served","stalls":false,"version":1},null]],"seq":5,"kind":2,"at":1577836817060},{"node":"step2","type":"MAPPER","status":"SUCCESS","began":1577836817059,"metadata":{"processed":1,"emitted":1},"seq":6,"kind":8,"at":1577836817060},{"node":"mail","took":[["step2",0,"bb0ff5b3599eed2e835e2d19"]],"sent":[["4b7888a0ca4c4b8bedb07501","default",{"name":"served","stalls":false,"version":1},null]],"seq":8,"kind":2,"at":1577836817062},{"node":"out","took":[["mail",0,"4b7888a0ca4c4b8bedb07501"]],"payload":{"name":"served","stalls":false,"version":1},"seq":9,"kind":4,"at":1577836817062},{"node":"mail","type":"EFFECT","status":"SUCCESS","began":1577836817060,"metadata":{"processed":1,"emitted":1},"seq":10,"kind":8,"at":1577836817062},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836817062,"metadata":{"processed":1,"emitted":0},"seq":11,"kind":8,"at":1577836817062}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2aa6-7000-bc51-b19dc323cd3b', 3, 12, 1577836817062, '[{"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"name":"swept","stalls":false},"seq":1,"kind":4,"at":1577836817062},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836817062,"metadata":{"processed":1,"emitted":1},"seq":2,"kind":8,"at":1577836817062},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836817062,"metadata":{"processed":1,"emitted":0},"seq":3,"kind":8,"at":1577836817062}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a9e-7000-835d-c67e602774fe', 7, 1, 1577836817062, '[{"node":"mail","level":"INFO","line":"\302\253served\302\273\\u0000","seq":7,"kind":1,"at":1577836817062}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2ab4-7000-9117-573cfdd57bb8', 3, 12, 1577836817076, '[{"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"seq":1,"kind":4,"at":1577836817076},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836817076,"metadata":{"processed":1,"emitted":1},"seq":2,"kind":8,"at":1577836817076},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836817076,"metadata":{"processed":1,"emitted":0},"seq":3,"kind":8,"at":1577836817076}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2ad2-7000-a164-34a4850eea1a', 3, 12, 1577836817106, '[{"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"name":"orphan","stalls":false},"seq":1,"kind":4,"at":1577836817106},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836817106,"metadata":{"processed":1,"emitted":1},"seq":2,"kind":8,"at":1577836817106},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836817106,"metadata":{"processed":1,"emitted":0},"seq":3,"kind":8,"at":1577836817106}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a50-7000-a82d-7bfc6ec10977', 4, 8, 1577836817277, '[{"node":"slow","type":"EFFECT","status":"CANCELLED","began":1577836816976,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"kind":8,"at":1577836817277},{"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"kind":8,"at":1577836817277}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2a8f-7000-b894-dcf575c49a59', 4, 8, 1577836822048, '[{"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836817039,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"kind":8,"at":1577836822048},{"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"kind":8,"at":1577836822048}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 8, 10, 1577836822203, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822203,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822203},{"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"name":1,"stalls":false},{"index":0,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"kind":2,"at":1577836822203},{"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"name":2,"stalls":false},{"index":1,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"kind":2,"at":1577836822203},{"node":"step1","took":[],"sent":[["2e648db15967807518d3240a","default",{"name":3,"stalls":false},{"index":2,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":2,"seq":4,"kind":2,"at":1577836822203},{"node":"step1","took":[],"sent":[["eec71418ece6d87083645467","default",{"name":4,"stalls":true},{"index":3,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":3,"seq":5,"kind":2,"at":1577836822203},{"node":"step1","took":[],"sent":[["8048e9320a2db6ad4dfda657","default",{"name":5,"stalls":false},{"index":4,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":4,"seq":6,"kind":2,"at":1577836822203},{"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":7,"kind":2,"at":1577836822203},{"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836822203,"metadata":{"processed":1,"emitted":5},"seq":8,"kind":8,"at":1577836822203}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 9, 1, 1577836822207, '[{"node":"charge","level":"INFO","line":"\302\2531\302\273\\u0000","seq":9,"kind":1,"at":1577836822207}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 10, 2, 1577836822207, '[{"node":"charge","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["bb9f50e75fe127131d6bba41","default",{"name":1,"stalls":false},{"index":0,"count":5}]],"seq":10,"kind":2,"at":1577836822207}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 11, 1, 1577836822209, '[{"node":"charge","level":"INFO","line":"\302\2532\302\273\\u0000","seq":11,"kind":1,"at":1577836822209}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 12, 2, 1577836822209, '[{"node":"charge","took":[["step1",1,"1855ef9934a972ccc5af1cb8"]],"sent":[["cc4b42a59e8e73272012b4b2","default",{"name":2,"stalls":false},{"index":1,"count":5}]],"seq":12,"kind":2,"at":1577836822209}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 16, 6, 1577836822210, '[{"node":"step3","took":[["charge",0,"bb9f50e75fe127131d6bba41"],["charge",1,"cc4b42a59e8e73272012b4b2"]],"sent":[["98d3abd9dd3f5f9e255e4c96","default",{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false}],"count":2},null]],"seq":13,"kind":2,"at":1577836822209},{"node":"out","took":[["step3",0,"98d3abd9dd3f5f9e255e4c96"]],"payload":{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false}],"count":2},"seq":14,"kind":4,"at":1577836822209},{"node":"charge","took":[["step1",2,"2e648db15967807518d3240a"]],"sent":[["ff5235f166f7663c95e34a19","default",{"name":3,"stalls":false},{"index":2,"count":5}]],"seq":16,"kind":2,"at":1577836822210}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec1-7000-afa0-fc7ccf88a19b', 5, 10, 1577836822210, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822209,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822209},{"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"name":"heavy","stalls":true},{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"kind":2,"at":1577836822209},{"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"name":"light"},{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"kind":2,"at":1577836822210},{"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":4,"kind":2,"at":1577836822210},{"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836822209,"metadata":{"processed":1,"emitted":2},"seq":5,"kind":8,"at":1577836822210}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 15, 1, 1577836822210, '[{"node":"charge","level":"INFO","line":"\302\2533\302\273\\u0000","seq":15,"kind":1,"at":1577836822210}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec3-7000-9d43-dda5d4c4f9e0', 1, 8, 1577836822211, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822211,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822211}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec1-7000-afa0-fc7ccf88a19b', 7, 32, 1577836822211, '[{"node":"step2","key":"1e8a0b390823ececd34c2ef9","child":"016f5e67-3ec3-7000-9d43-dda5d4c4f9e0","timeoutAt":null,"seq":6,"kind":32,"at":1577836822211},{"node":"step2","key":"1855ef9934a972ccc5af1cb8","child":"016f5e67-3ec3-7001-8b93-dbe0a74d8c98","timeoutAt":null,"seq":7,"kind":32,"at":1577836822211}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 17, 1, 1577836822211, '[{"node":"charge","level":"WARN","line":"\302\2534\302\273\\u0000","seq":17,"kind":1,"at":1577836822211}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec3-7001-8b93-dbe0a74d8c98', 1, 8, 1577836822211, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822211,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822211}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec3-7000-9d43-dda5d4c4f9e0', 2, 1, 1577836822216, '[{"node":"work","level":"WARN","line":"\302\253heavy\302\273\\u0000","seq":2,"kind":1,"at":1577836822214}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec3-7001-8b93-dbe0a74d8c98', 2, 1, 1577836822216, '[{"node":"work","level":"INFO","line":"\302\253light\302\273\\u0000","seq":2,"kind":1,"at":1577836822214}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec3-7001-8b93-dbe0a74d8c98', 6, 14, 1577836822216, '[{"node":"work","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["1b98583a836bcb103ed70004","default",{"name":"light"},null]],"seq":3,"kind":2,"at":1577836822214},{"node":"out","took":[["work",0,"1b98583a836bcb103ed70004"]],"payload":{"name":"light"},"seq":4,"kind":4,"at":1577836822214},{"node":"work","type":"EFFECT","status":"SUCCESS","began":1577836822211,"metadata":{"processed":1,"emitted":1},"seq":5,"kind":8,"at":1577836822214},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836822214,"metadata":{"processed":1,"emitted":0},"seq":6,"kind":8,"at":1577836822214}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec8-7000-b1bd-ca28e8cd5ff9', 1, 8, 1577836822217, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822216,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822216}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec8-7000-b1bd-ca28e8cd5ff9', 2, 1, 1577836822220, '[{"node":"work","level":"WARN","line":"\302\253paused\302\273\\u0000","seq":2,"kind":1,"at":1577836822220}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ec1-7000-afa0-fc7ccf88a19b', 8, 16, 1577836822233, '[{"node":"step2","key":"1855ef9934a972ccc5af1cb8","outputs":[["default",{"executionId":"016f5e67-3ec3-7001-8b93-dbe0a74d8c98","status":"SUCCESS","results":[{"name":"light"}]},null]],"failure":null,"seq":8,"kind":16,"at":1577836822233}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ee3-7000-8726-96d8158adbc6', 1, 8, 1577836822244, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822243,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822243}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ee3-7000-8726-96d8158adbc6', 2, 1, 1577836822247, '[{"node":"doze","level":"INFO","line":"\302\253sleeper\302\273\\u0000","seq":2,"kind":1,"at":1577836822247}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ee3-7000-8726-96d8158adbc6', 5, 74, 1577836822247, '[{"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"sleeper","stalls":false},null]],"seq":3,"kind":2,"at":1577836822247},{"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840422247,"timeoutAt":null,"failures":0,"error":null,"seq":4,"kind":64,"at":1577836822247},{"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836822243,"metadata":{"processed":1,"emitted":1},"seq":5,"kind":8,"at":1577836822247}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ee8-7000-a714-d3935bca4e53', 1, 8, 1577836822249, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822249,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822249}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ee8-7000-a714-d3935bca4e53', 2, 1, 1577836822251, '[{"node":"doze","level":"INFO","line":"\302\253dormant\302\273\\u0000","seq":2,"kind":1,"at":1577836822250}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ee8-7000-a714-d3935bca4e53', 5, 74, 1577836822251, '[{"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"dormant","stalls":false},null]],"seq":3,"kind":2,"at":1577836822250},{"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840422250,"timeoutAt":null,"failures":0,"error":null,"seq":4,"kind":64,"at":1577836822250},{"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836822249,"metadata":{"processed":1,"emitted":1},"seq":5,"kind":8,"at":1577836822250}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eef-7000-9dd6-d03ad4edb3bb', 1, 8, 1577836822255, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822255,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822255}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ef3-7000-8b44-bc7da205d2e2', 1, 8, 1577836822259, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822259,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822259}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3eef-7000-9dd6-d03ad4edb3bb', 2, 32, 1577836822259, '[{"node":"step1","key":"aecc91da528df31b6b154bfd","child":"016f5e67-3ef3-7000-8b44-bc7da205d2e2","timeoutAt":null,"seq":2,"kind":32,"at":1577836822259}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ef3-7000-8b44-bc7da205d2e2', 2, 1, 1577836822260, '[{"node":"doze","level":"INFO","line":"\302\253parent\302\273\\u0000","seq":2,"kind":1,"at":1577836822260}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ef3-7000-8b44-bc7da205d2e2', 5, 74, 1577836822260, '[{"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"parent","stalls":false},null]],"seq":3,"kind":2,"at":1577836822260},{"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840422260,"timeoutAt":null,"failures":0,"error":null,"seq":4,"kind":64,"at":1577836822260},{"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836822259,"metadata":{"processed":1,"emitted":1},"seq":5,"kind":8,"at":1577836822260}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3ef6-7000-a47c-91efe614f0f3', 3, 200, 1577836822262, '[{"node":"step1","name":"deadline","due":1577838622262,"seq":1,"kind":128,"at":1577836822262},{"node":"step1","key":"aecc91da528df31b6b154bfd","limit":"sleep","due":1577923222262,"timeoutAt":null,"failures":0,"error":null,"seq":2,"kind":64,"at":1577836822262},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822262,"metadata":{"processed":1,"emitted":1},"seq":3,"kind":8,"at":1577836822262}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3efd-7000-b5bb-28475f3dd1a1', 8, 202, 1577836822269, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822269,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822269},{"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"after":"0ms"},{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"kind":2,"at":1577836822269},{"node":"step2","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["51579c680cf06e4124ec9389","default",{"after":"0ms"},{"index":0,"count":2}]],"seq":3,"kind":2,"at":1577836822269},{"node":"step3","name":"batch","due":1577838622269,"seq":4,"kind":128,"at":1577836822269},{"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"after":"1h"},{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":5,"kind":2,"at":1577836822269},{"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":6,"kind":2,"at":1577836822269},{"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836822269,"metadata":{"processed":1,"emitted":2},"seq":7,"kind":8,"at":1577836822269},{"node":"step2","key":"1855ef9934a972ccc5af1cb8","limit":"sleep","due":1577840422269,"timeoutAt":null,"failures":0,"error":null,"seq":8,"kind":64,"at":1577836822269}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3f1f-7000-b41e-b8b24edcd51d', 1, 8, 1577836822303, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836822303,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836822303}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3f1f-7000-b41e-b8b24edcd51d', 4, 1, 1577836822305, '[{"node":"call","level":"INFO","line":"\302\253retrying\302\273\\u0000","seq":2,"kind":1,"at":1577836822304},{"node":"call","level":"ERROR","line":"Traceback (most recent call last):\\n  File \\"tests/store/versions/nodes.py\\", line 26, in effect\\n    raise ConnectionError(\\"nobody answers\\")\\nConnectionError: nobody answers","seq":3,"kind":1,"at":1577836822304},{"node":"call","level":"WARN","line":"Attempt 1 of 2 failed: EFFECT raised ConnectionError: nobody answers","seq":4,"kind":1,"at":1577836822305}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-3f1f-7000-b41e-b8b24edcd51d', 5, 64, 1577836822305, '[{"node":"call","key":"aecc91da528df31b6b154bfd","limit":"retry","due":1577838382182,"timeoutAt":null,"failures":1,"error":"EFFECT raised ConnectionError: nobody answers","seq":5,"kind":64,"at":1577836822304}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-4342-7000-a43b-937de378958f', 1, 8, 1577836823362, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836823362,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836823362}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-4342-7000-a43b-937de378958f', 2, 1, 1577836823363, '[{"node":"work","level":"WARN","line":"\302\253stopping\302\273\\u0000","seq":2,"kind":1,"at":1577836823363}]');
INSERT INTO public.yukta_lease VALUES (1, 10, '', '', 6000, 10, '', NULL);
INSERT INTO public.yukta_parked VALUES ('shop', 'nap', 2);
INSERT INTO public.yukta_parked VALUES ('shop', 'nest', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'overdue', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'gather', 1);
INSERT INTO public.yukta_runs VALUES ('016f5e66-fa17-7000-98c1-134919299653', 'shop', 'work', 1, 'ABORTED', 1577836804631, 1577836816792, NULL, NULL, NULL, '{"started_at_ms":1577836804631,"error":"the server stopped while this run was running; recover it to carry on"}', '{"name":"aborted","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e66-fa2e-7000-a3b6-0a5447458233', 'shop', 'work', 1, 'ABORTED', 1577836804654, 1577836816792, NULL, NULL, NULL, '{"started_at_ms":1577836804654,"error":"the server stopped while this run was running; recover it to carry on","recovered_as":"016f5e67-29fb-7000-b2af-c79d03139d0a"}', '{"name":"recovered","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-29fb-7000-b2af-c79d03139d0a', 'shop', 'work', 1, 'RUNNING', 1577836816891, NULL, NULL, '016f5e66-fa2e-7000-a3b6-0a5447458233', NULL, '{"started_at_ms":1577836816891,"attempt":2,"origin":"016f5e66-fa2e-7000-a3b6-0a5447458233"}', '{"name":"recovered","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2a34-7000-94e4-8bb36a10e920', 'shop', 'echo', 1, 'SUCCESS', 1577836816948, 1577836816949, NULL, NULL, 'order ''é'' 17', '{"started_at_ms":1577836816948,"tasks":[["in","API_TRIGGER","SUCCESS",1577836816948,1577836816948,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836816948,1577836816948,{"processed":1,"emitted":0}]]}', '{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2a3b-7000-892b-3d302f4eebd9', 'shop', 'broken', 1, 'FAILURE', 1577836816955, 1577836816956, NULL, NULL, NULL, '{"started_at_ms":1577836816955,"error":"node ''step1'' failed: mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","tasks":[["in","API_TRIGGER","SUCCESS",1577836816955,1577836816955,{"processed":1,"emitted":1}],["step1","MAPPER","FAILURE",1577836816955,1577836816956,{"processed":0,"emitted":0,"error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","discarded":1}],["out","CONSOLE_TERMINAL","UPSTREAM_FAILED",null,1577836816956,{"processed":0,"emitted":0}]]}', '{"name":"failed","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2a8f-7000-b894-dcf575c49a59', 'shop', 'work', 1, 'STOPPED', 1577836817039, 1577836822048, NULL, NULL, NULL, '{"started_at_ms":1577836817039,"tasks":[["in","API_TRIGGER","SUCCESS",1577836817039,1577836817039,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836817039,1577836822048,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836822048,{"processed":0,"emitted":0}]],"stopping":"DRAIN"}', '{"name":"stopped","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2a74-7000-9fcf-2d280781bb62', 'shop', 'work', 1, 'CANCELLED', 1577836817012, 1577836817026, NULL, NULL, NULL, '{"started_at_ms":1577836817012,"tasks":[["in","API_TRIGGER","SUCCESS",1577836817012,1577836817012,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836817012,1577836817026,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836817026,{"processed":0,"emitted":0}]],"stopping":"CANCEL"}', '{"name":"cancelled","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2a5f-7000-ad25-a5f489e5b53e', 'shop', 'never', 1, 'TIMED_OUT', 1577836816991, 1577836817043, NULL, NULL, NULL, '{"error":"no slot became free within the queueTimeout of 50ms"}', '{"name":"waited","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2a9e-7000-835d-c67e602774fe', 'shop', 'line', 1, 'SUCCESS', 1577836817054, 1577836817062, NULL, NULL, NULL, '{"started_at_ms":1577836817054,"tasks":[["in","API_TRIGGER","SUCCESS",1577836817054,1577836817054,{"processed":1,"emitted":1}],["pay","EFFECT","SUCCESS",1577836817054,1577836817059,{"processed":1,"emitted":1}],["step2","MAPPER","SUCCESS",1577836817059,1577836817060,{"processed":1,"emitted":1}],["mail","EFFECT","SUCCESS",1577836817060,1577836817062,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836817062,1577836817062,{"processed":1,"emitted":0}]]}', '{"name":"served","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2ab4-7000-9117-573cfdd57bb8', 'shop', 'echo', 1, 'SUCCESS', 1577836817076, 1577836817076, NULL, '016f5e67-2a34-7000-94e4-8bb36a10e920', NULL, '{"started_at_ms":1577836817076,"tasks":[["in","API_TRIGGER","SUCCESS",1577836817076,1577836817076,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836817076,1577836817076,{"processed":1,"emitted":0}]]}', '{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2ad2-7000-a164-34a4850eea1a', 'gone', 'echo', 1, 'SUCCESS', 1577836817106, 1577836817106, NULL, NULL, NULL, '{"started_at_ms":1577836817106,"tasks":[["in","API_TRIGGER","SUCCESS",1577836817106,1577836817106,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836817106,1577836817106,{"processed":1,"emitted":0}]]}', '{"name":"orphan","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2a50-7000-a82d-7bfc6ec10977', 'shop', 'slow', 1, 'TIMED_OUT', 1577836816976, 1577836817277, NULL, NULL, NULL, '{"started_at_ms":1577836816976,"error":"the run did not end within its timeout of 300ms","tasks":[["in","API_TRIGGER","SUCCESS",1577836816976,1577836816976,{"processed":1,"emitted":1}],["slow","EFFECT","CANCELLED",1577836816976,1577836817277,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836817277,{"processed":0,"emitted":0}]],"timeout_ms":300}', '{"name":"overran","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3e58-7000-837f-03a39668abad', 'shop', 'line', 1, 'QUEUED', 1577836822104, NULL, NULL, NULL, NULL, '{"concurrency_key":"a"}', '{"name":"old","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3e97-7000-82d4-7ad9319caff0', 'shop', 'line', 2, 'QUEUED', 1577836822167, NULL, NULL, NULL, 'urgent', '{"priority":9,"concurrency_key":"b"}', '{"name":"urgent","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3e64-7000-9ecd-8a3d0576d86e', 'shop', 'line', 1, 'QUEUED', 1577836822116, NULL, NULL, NULL, NULL, '{"priority":5,"concurrency_key":"a"}', '{"name":"raised","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3eb1-7000-b857-5d15bf75e95e', 'shop', 'line', 2, 'QUEUED', 1577836822193, NULL, NULL, '016f5e67-2a9e-7000-835d-c67e602774fe', NULL, '{"inherits":["016f5e67-2a9e-7000-835d-c67e602774fe",["mail","out"]]}', '{"name":"served","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3eba-7000-bf04-a8ea4b5b7d4a', 'shop', 'ship', 2, 'RUNNING', 1577836822202, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836822202,"timeout_ms":3600000}', '{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false},{"name":3,"stalls":false},{"name":4,"stalls":true},{"name":5,"stalls":false}]}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3ec1-7000-afa0-fc7ccf88a19b', 'shop', 'pack', 2, 'RUNNING', 1577836822209, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836822209}', '{"parcels":[{"name":"heavy","stalls":true},{"name":"light"}]}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3ec3-7000-9d43-dda5d4c4f9e0', 'shop', 'work', 2, 'RUNNING', 1577836822211, NULL, '016f5e67-3ec1-7000-afa0-fc7ccf88a19b', NULL, NULL, '{"started_at_ms":1577836822211,"root_id":"016f5e67-3ec1-7000-afa0-fc7ccf88a19b","depth":1,"origin":"4173152c-6346-7800-9ce9-24873dbf4077/step2"}', '{"name":"heavy","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3ec3-7001-8b93-dbe0a74d8c98', 'shop', 'work', 2, 'SUCCESS', 1577836822211, 1577836822216, '016f5e67-3ec1-7000-afa0-fc7ccf88a19b', NULL, NULL, '{"started_at_ms":1577836822211,"tasks":[["in","API_TRIGGER","SUCCESS",1577836822211,1577836822211,{"processed":1,"emitted":1}],["work","EFFECT","SUCCESS",1577836822211,1577836822214,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836822214,1577836822214,{"processed":1,"emitted":0}]],"root_id":"016f5e67-3ec1-7000-afa0-fc7ccf88a19b","depth":1,"origin":"02ce6f41-d8c4-eafa-9faf-bd9379a62509/step2"}', '{"name":"light"}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3ec8-7000-b1bd-ca28e8cd5ff9', 'shop', 'work', 2, 'RUNNING', 1577836822216, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836822216,"control_state":"PAUSED","paused_at_ms":1577836822236}', '{"name":"paused","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3ee3-7000-8726-96d8158adbc6', 'shop', 'nap', 2, 'RUNNING', 1577836822243, NULL, NULL, NULL, NULL, '{"concurrency_key":"bed","started_at_ms":1577836822243,"tasks":[["in","API_TRIGGER","SUCCESS",1577836822243,1577836822243,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836822243,1577836822247,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836822247,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:22.247Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:22.247Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836822247,1577840422247,[]]}', '{"name":"sleeper","stalls":false}', 1577840422247, 'bed');
INSERT INTO public.yukta_runs VALUES ('016f5e67-3eef-7000-9dd6-d03ad4edb3bb', 'shop', 'nest', 2, 'RUNNING', 1577836822255, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836822255,"tasks":[["in","API_TRIGGER","SUCCESS",1577836822255,1577836822255,{"processed":1,"emitted":1}],["step1","SUB_WORKFLOW","RUNNING",1577836822255,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836822260,4611686018427387904,["016f5e67-3ef3-7000-8b44-bc7da205d2e2"]]}', '{"name":"parent","stalls":false}', 1577840422260, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3ef3-7000-8b44-bc7da205d2e2', 'shop', 'nap', 2, 'RUNNING', 1577836822259, NULL, '016f5e67-3eef-7000-9dd6-d03ad4edb3bb', NULL, NULL, '{"started_at_ms":1577836822259,"tasks":[["in","API_TRIGGER","SUCCESS",1577836822259,1577836822259,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836822259,1577836822260,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836822260,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:22.260Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:22.260Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"root_id":"016f5e67-3eef-7000-9dd6-d03ad4edb3bb","depth":1,"origin":"52bb931c-eeb3-6358-a998-8fc55ee601d2/step1","parking":[1577836822260,1577840422260,[]]}', '{"name":"parent","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3ef6-7000-a47c-91efe614f0f3', 'shop', 'overdue', 2, 'RUNNING', 1577836822262, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836822262,"tasks":[["in","API_TRIGGER","SUCCESS",1577836822262,1577836822262,{"processed":1,"emitted":1}],["step1","SLEEP","RUNNING",1577836822262,null,{"processed":0,"emitted":0,"waiting":"node ''step1'' holds a message until 2020-01-02T00:00:22.262Z","waitingFor":"sleep","waitingUntil":"2020-01-02T00:00:22.262Z"}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836822262,1577838622262,[]]}', '{"name":"late","stalls":false}', 1577838622262, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3efd-7000-b5bb-28475f3dd1a1', 'shop', 'gather', 2, 'RUNNING', 1577836822269, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836822269,"tasks":[["in","API_TRIGGER","SUCCESS",1577836822269,1577836822269,{"processed":1,"emitted":1}],["step1","SPLITTER","SUCCESS",1577836822269,1577836822269,{"processed":1,"emitted":2}],["step2","SLEEP","RUNNING",1577836822269,null,{"processed":1,"emitted":1,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:22.269Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:22.269Z"}],["step3","AGGREGATE","RUNNING",1577836822269,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836822269,1577838622269,[]]}', '{"items":[{"after":"0ms"},{"after":"1h"}]}', 1577838622269, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3ee8-7000-a714-d3935bca4e53', 'shop', 'nap', 2, 'RUNNING', 1577836822248, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836822248,"tasks":[["in","API_TRIGGER","SUCCESS",1577836822249,1577836822249,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836822249,1577836822250,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836822250,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:22.250Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:22.250Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"control_state":"PAUSED","paused_at_ms":1577836822291,"parking":[1577836822291,1577840422250,[]],"parked_ms":40}', '{"name":"dormant","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3f1e-7000-bfd3-fad7791d61fd', 'shop', 'nap', 2, 'QUEUED', 1577836822302, NULL, NULL, NULL, NULL, '{"concurrency_key":"bed"}', '{"name":"excluded","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-3f1f-7000-b41e-b8b24edcd51d', 'shop', 'insist', 2, 'RUNNING', 1577836822303, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836822303}', '{"name":"retrying","fails":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-4342-7000-a43b-937de378958f', 'shop', 'work', 2, 'RUNNING', 1577836823362, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836823362,"stopping":"DRAIN"}', '{"name":"stopping","stalls":true}', NULL, NULL);
ALTER TABLE ONLY public.yukta_documents
    ADD CONSTRAINT yukta_documents_pkey PRIMARY KEY (kind, key);
ALTER TABLE ONLY public.yukta_epoch
    ADD CONSTRAINT yukta_epoch_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.yukta_journal
    ADD CONSTRAINT yukta_journal_pkey PRIMARY KEY (run_id, last_sequence);
ALTER TABLE ONLY public.yukta_lease
    ADD CONSTRAINT yukta_lease_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.yukta_parked
    ADD CONSTRAINT yukta_parked_pkey PRIMARY KEY (session_id, workflow_id);
ALTER TABLE ONLY public.yukta_runs
    ADD CONSTRAINT yukta_runs_pkey PRIMARY KEY (id);
CREATE INDEX yukta_journal_logs ON public.yukta_journal USING btree (written_at_ms) WHERE (kinds = 1);
CREATE INDEX yukta_runs_awake ON public.yukta_runs USING btree (id) WHERE ((status = 'RUNNING'::text) AND (wake_at_ms IS NULL));
CREATE INDEX yukta_runs_by_key ON public.yukta_runs USING btree (session_id, workflow_id, idempotency_key, id) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX yukta_runs_by_status ON public.yukta_runs USING btree (status, id) WHERE (status <> 'SUCCESS'::text);
CREATE INDEX yukta_runs_children ON public.yukta_runs USING btree (parent_id, id) WHERE (parent_id IS NOT NULL);
CREATE INDEX yukta_runs_derived ON public.yukta_runs USING btree (session_id, definition_version) WHERE (COALESCE(restart_of, parent_id) IS NOT NULL);
CREATE INDEX yukta_runs_finished ON public.yukta_runs USING btree (session_id, id) WHERE (status <> ALL (ARRAY['QUEUED'::text, 'RUNNING'::text]));
CREATE INDEX yukta_runs_parked ON public.yukta_runs USING btree (session_id, id) WHERE (wake_at_ms IS NOT NULL);
CREATE INDEX yukta_runs_parked_keys ON public.yukta_runs USING btree (id) WHERE (parked_key IS NOT NULL);
CREATE INDEX yukta_runs_restarts ON public.yukta_runs USING btree (restart_of) WHERE (restart_of IS NOT NULL);
CREATE INDEX yukta_runs_succeeded ON public.yukta_runs USING btree (id) WHERE (status = 'SUCCESS'::text);
CREATE INDEX yukta_runs_timers ON public.yukta_runs USING btree (session_id, workflow_id, wake_at_ms, id) WHERE ((wake_at_ms IS NOT NULL) AND (parent_id IS NULL));
CREATE INDEX yukta_runs_unfinished ON public.yukta_runs USING btree (session_id, id) WHERE (status = ANY (ARRAY['QUEUED'::text, 'RUNNING'::text]));
CREATE TRIGGER yukta_parked_deleted AFTER DELETE ON public.yukta_runs FOR EACH ROW WHEN (((old.wake_at_ms IS NOT NULL) AND (old.parent_id IS NULL))) EXECUTE FUNCTION public.yukta_count_parked();
CREATE TRIGGER yukta_parked_inserted AFTER INSERT ON public.yukta_runs FOR EACH ROW WHEN (((new.wake_at_ms IS NOT NULL) AND (new.parent_id IS NULL))) EXECUTE FUNCTION public.yukta_count_parked();
CREATE TRIGGER yukta_parked_updated AFTER UPDATE ON public.yukta_runs FOR EACH ROW WHEN ((((old.wake_at_ms IS NULL) <> (new.wake_at_ms IS NULL)) AND (new.parent_id IS NULL))) EXECUTE FUNCTION public.yukta_count_parked();
