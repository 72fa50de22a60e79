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
INSERT INTO public.yukta_documents VALUES ('audit', '000000000001', '{"timestamp":"2020-01-01T00:00:01.526Z","actor":"file:filed.json","action":"session.apply","sessionId":"filed","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('session', 'filed', '{"version":1,"digest":"93b92e71b9c3db078b36a7abbc5a65476a2e405ad2a043bbddfb7d435ea1761c","file":"filed.json","deleted":false}');
INSERT INTO public.yukta_documents VALUES ('definition', 'shop/0000000001', '{"sessionId":"shop","name":"Caf\303\251","tags":{"team":"it''s ours"},"workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"work":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"work","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"work"},{"source":"work","target":"out"}]},"slow":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"slow","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"slow"},{"source":"slow","target":"out"}]},"never":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"broken":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"MAPPER","config":{"mapping":{"id":"payload.absent"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"line":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"pay","type":"EFFECT"},{"nodeId":"step2","type":"MAPPER","config":{"mapping":{"version":"1"},"dropOriginal":false}},{"nodeId":"mail","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"pay"},{"source":"pay","target":"step2"},{"source":"step2","target":"mail"},{"source":"mail","target":"out"}]},"ship":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"charge","type":"EFFECT"},{"nodeId":"step3","type":"AGGREGATE","config":{"size":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"charge"},{"source":"charge","target":"step3"},{"source":"step3","target":"out"}]},"pack":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.parcels"}},{"nodeId":"step2","type":"SUB_WORKFLOW","config":{"workflowId":"work","concurrency":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"out"}]},"nap":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"doze","type":"EFFECT"},{"nodeId":"step2","type":"SLEEP","config":{"duration":"1h","engine":{}}},{"nodeId":"rise","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"doze"},{"source":"doze","target":"step2"},{"source":"step2","target":"rise"},{"source":"rise","target":"out"}]},"nest":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SUB_WORKFLOW","config":{"workflowId":"nap"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"insist":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"call","type":"EFFECT","config":{"engine":{"retry":{"maxAttempts":2,"backoffMs":1800000,"maxBackoffMs":1800000}}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"call"},{"source":"call","target":"out"}]},"overdue":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SLEEP","config":{"duration":"1d","engine":{"deadlineMs":1800000}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"gather":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"step2","type":"SLEEP","config":{"duration":"${payload.after}","engine":{}}},{"nodeId":"step3","type":"AGGREGATE","config":{"size":10,"timeoutMs":1800000,"engine":{"slot":"RELEASE"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000002', '{"timestamp":"2020-01-01T00:00:01.596Z","actor":"anonymous","action":"session.apply","sessionId":"shop","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000003', '{"timestamp":"2020-01-01T00:00:01.604Z","actor":"anonymous","action":"limits.change","sessionId":null,"detail":{"revision":1,"source":"api","managedBy":null,"changes":{"maxConcurrent":{"before":0,"after":5}}}}');
INSERT INTO public.yukta_documents VALUES ('session', 'shop', '{"version":2,"digest":"7ada5ef3bdb4c1ea2842c77f947efb1629b27ef4e244d4151548e90b199bacf7","file":null,"deleted":false}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000004', '{"timestamp":"2020-01-01T00:00:01.610Z","actor":"anonymous","action":"limits.change","sessionId":null,"detail":{"revision":2,"source":"kubernetes","managedBy":"shop/main","changes":{"maxConcurrent":{"before":5,"after":20},"maxStartsPerMinute":{"before":0,"after":1000},"queueCapacity":{"before":0,"after":100},"maxParkedPerSession":{"before":0,"after":1},"sessions[shop]":{"before":null,"after":{"sessionId":"shop","maxConcurrent":10,"queueCapacity":null,"maxParked":50,"weight":3,"hold":false}},"workflows[shop/line]":{"before":null,"after":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false}},"workflows[shop/slow]":{"before":null,"after":{"sessionId":"shop","workflowId":"slow","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":"300ms","hold":false}},"workflows[shop/never]":{"before":null,"after":{"sessionId":"shop","workflowId":"never","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":"50ms","timeout":null,"hold":true}},"workflows[shop/ship]":{"before":null,"after":{"sessionId":"shop","workflowId":"ship","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":"1h","hold":false}},"workflows[shop/nap]":{"before":null,"after":{"sessionId":"shop","workflowId":"nap","maxConcurrent":null,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false}}}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000005', '{"timestamp":"2020-01-01T00:00:09.246Z","actor":"anonymous","action":"run.recover","sessionId":"shop","detail":{"executionId":"016f5e66-ee52-7000-92cd-4753077c89f1","newExecutionId":"016f5e67-0c1e-7000-b849-4e11c75b4959"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000006', '{"timestamp":"2020-01-01T00:00:09.274Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-0c37-7000-b6f3-ae858dfbb688","mode":"CANCEL"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000007', '{"timestamp":"2020-01-01T00:00:09.279Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-0c3c-7000-99fb-f2e15d4bdcff","mode":"DRAIN"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000008', '{"timestamp":"2020-01-01T00:00:09.286Z","actor":"anonymous","action":"run.restart","sessionId":"shop","detail":{"executionId":"016f5e67-0c2d-7000-acb2-fc2790601fc5","newExecutionId":"016f5e67-0c46-7000-b4a9-2dead04d0093"}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'gone/0000000001', '{"sessionId":"gone","workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000009', '{"timestamp":"2020-01-01T00:00:09.289Z","actor":"anonymous","action":"session.apply","sessionId":"gone","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('session', 'gone', '{"version":1,"digest":"6a5b228b3d46b9141e14a99ffd439fd117c2ffc9e90c17bafd9b6a4a31d93931","file":null,"deleted":true}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000010', '{"timestamp":"2020-01-01T00:00:14.284Z","actor":"anonymous","action":"session.delete","sessionId":"gone","detail":{}}');
INSERT INTO public.yukta_documents VALUES ('state', 'limits', '{"revision":3,"source":"kubernetes","managedBy":"shop/main","fields":{"maxConcurrent":20,"maxStartsPerMinute":1000,"queueCapacity":100,"maxParkedPerSession":1,"sessions":[{"sessionId":"shop","maxConcurrent":10,"maxParked":50,"weight":3}],"workflows":[{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1},{"sessionId":"shop","workflowId":"slow","timeout":"300ms"},{"sessionId":"shop","workflowId":"never","queueTimeout":"50ms","hold":true},{"sessionId":"shop","workflowId":"ship","timeout":"1h"},{"sessionId":"shop","workflowId":"nap","maxConcurrentPerKey":1}]},"override":{"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","untilMs":1577840414291,"parts":[{"id":3,"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","untilMs":1577840414291}]}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000011', '{"timestamp":"2020-01-01T00:00:14.292Z","actor":"anonymous","action":"limits.override","sessionId":null,"detail":{"revision":3,"override":{"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","until":"2020-01-01T01:00:14.291Z","parts":[{"id":3,"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","until":"2020-01-01T01:00:14.291Z"}]},"changes":{"workflows[shop/line]":{"before":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false},"after":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":true}}}}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'shop/0000000002', '{"sessionId":"shop","name":"Caf\303\251","tags":{"team":"it''s ours"},"workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"work":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"work","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"work"},{"source":"work","target":"out"}]},"slow":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"slow","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"slow"},{"source":"slow","target":"out"}]},"never":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"broken":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"MAPPER","config":{"mapping":{"id":"payload.absent"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"line":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"pay","type":"EFFECT"},{"nodeId":"step2","type":"MAPPER","config":{"mapping":{"version":"2"},"dropOriginal":false}},{"nodeId":"mail","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"pay"},{"source":"pay","target":"step2"},{"source":"step2","target":"mail"},{"source":"mail","target":"out"}]},"ship":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"charge","type":"EFFECT"},{"nodeId":"step3","type":"AGGREGATE","config":{"size":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"charge"},{"source":"charge","target":"step3"},{"source":"step3","target":"out"}]},"pack":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.parcels"}},{"nodeId":"step2","type":"SUB_WORKFLOW","config":{"workflowId":"work","concurrency":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"out"}]},"nap":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"doze","type":"EFFECT"},{"nodeId":"step2","type":"SLEEP","config":{"duration":"1h","engine":{}}},{"nodeId":"rise","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"doze"},{"source":"doze","target":"step2"},{"source":"step2","target":"rise"},{"source":"rise","target":"out"}]},"nest":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SUB_WORKFLOW","config":{"workflowId":"nap"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"insist":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"call","type":"EFFECT","config":{"engine":{"retry":{"maxAttempts":2,"backoffMs":1800000,"maxBackoffMs":1800000}}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"call"},{"source":"call","target":"out"}]},"overdue":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SLEEP","config":{"duration":"1d","engine":{"deadlineMs":1800000}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"gather":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"step2","type":"SLEEP","config":{"duration":"${payload.after}","engine":{}}},{"nodeId":"step3","type":"AGGREGATE","config":{"size":10,"timeoutMs":1800000,"engine":{"slot":"RELEASE"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000012', '{"timestamp":"2020-01-01T00:00:14.305Z","actor":"anonymous","action":"session.apply","sessionId":"shop","detail":{"version":2}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000013', '{"timestamp":"2020-01-01T00:00:14.310Z","actor":"anonymous","action":"run.priority","sessionId":"shop","detail":{"executionId":"016f5e67-1fd9-7000-90ee-2b0601115dda","before":0,"after":5}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000014', '{"timestamp":"2020-01-01T00:00:14.313Z","actor":"anonymous","action":"run.restart","sessionId":"shop","detail":{"executionId":"016f5e67-0c40-7000-af22-cf9fdf0107d4","newExecutionId":"016f5e67-1fe9-7000-93cc-51045a6c32fd"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000015', '{"timestamp":"2020-01-01T00:00:14.328Z","actor":"anonymous","action":"run.pause","sessionId":"shop","detail":{"executionId":"016f5e67-1ff2-7000-be52-19990ad1c741"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000016', '{"timestamp":"2020-01-01T00:00:14.371Z","actor":"anonymous","action":"run.pause","sessionId":"shop","detail":{"executionId":"016f5e67-2006-7000-8280-2a614e1838d3"}}');
INSERT INTO public.yukta_documents VALUES ('worker', 'adea921c2d19541d', 'gpu');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000017', '{"timestamp":"2020-01-01T00:00:15.075Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-22e0-7000-ac30-05bd2c8f5f5f","mode":"DRAIN"}}');
INSERT INTO public.yukta_documents VALUES ('state', 'drain', '{}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000018', '{"timestamp":"2020-01-01T00:00:15.076Z","actor":"anonymous","action":"drain.start","sessionId":null,"detail":{}}');
INSERT INTO public.yukta_documents VALUES ('leftover', '016f5e67-0c43-7000-83da-dc8f1381bb9d', '{}');
INSERT INTO public.yukta_epoch VALUES (1, 2, 63, 2, 2);
INSERT INTO public.yukta_journal VALUES ('016f5e66-ee4d-7000-9e75-7aa845babb58', 1, 8, 1577836801614, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836801613,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836801613}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-ee4d-7000-9e75-7aa845babb58', 2, 1, 1577836801617, '[{"node":"work","level":"WARN","line":"\302\253aborted\302\273\\u0000","seq":2,"kind":1,"at":1577836801617}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-ee52-7000-92cd-4753077c89f1', 1, 8, 1577836801619, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836801618,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836801618}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-ee52-7000-92cd-4753077c89f1', 2, 1, 1577836801619, '[{"node":"work","level":"WARN","line":"\302\253recovered\302\273\\u0000","seq":2,"kind":1,"at":1577836801619}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c1e-7000-b849-4e11c75b4959', 1, 8, 1577836809253, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836801618,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836801618}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c1e-7000-b849-4e11c75b4959', 2, 1, 1577836809259, '[{"node":"work","level":"WARN","line":"\302\253recovered\302\273\\u0000","seq":2,"kind":1,"at":1577836809258}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c2d-7000-acb2-fc2790601fc5', 3, 12, 1577836809262, '[{"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"seq":1,"kind":4,"at":1577836809261},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809261,"metadata":{"processed":1,"emitted":1},"seq":2,"kind":8,"at":1577836809261},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809261,"metadata":{"processed":1,"emitted":0},"seq":3,"kind":8,"at":1577836809261}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c30-7000-85ba-4cdc548ebd1a', 4, 8, 1577836809265, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809264,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836809264},{"node":"step1","type":"MAPPER","status":"FAILURE","began":1577836809264,"metadata":{"processed":0,"emitted":0,"error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","discarded":1},"seq":3,"kind":8,"at":1577836809265},{"node":"out","type":"CONSOLE_TERMINAL","status":"UPSTREAM_FAILED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"kind":8,"at":1577836809265}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c30-7000-85ba-4cdc548ebd1a', 2, 1, 1577836809265, '[{"node":"step1","level":"ERROR","line":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","seq":2,"kind":1,"at":1577836809265}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c32-7000-891a-887bba37e50c', 1, 8, 1577836809267, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809267,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836809267}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c32-7000-891a-887bba37e50c', 2, 1, 1577836809268, '[{"node":"slow","level":"WARN","line":"\302\253overran\302\273\\u0000","seq":2,"kind":1,"at":1577836809268}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c37-7000-b6f3-ae858dfbb688', 1, 8, 1577836809271, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809271,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836809271}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c37-7000-b6f3-ae858dfbb688', 2, 1, 1577836809272, '[{"node":"work","level":"WARN","line":"\302\253cancelled\302\273\\u0000","seq":2,"kind":1,"at":1577836809272}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c37-7000-b6f3-ae858dfbb688', 4, 8, 1577836809275, '[{"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836809271,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"kind":8,"at":1577836809274},{"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"kind":8,"at":1577836809274}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c3c-7000-99fb-f2e15d4bdcff', 1, 8, 1577836809277, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809277,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836809277}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c3c-7000-99fb-f2e15d4bdcff', 2, 1, 1577836809278, '[{"node":"work","level":"WARN","line":"\302\253stopped\302\273\\u0000","seq":2,"kind":1,"at":1577836809278}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c40-7000-af22-cf9fdf0107d4', 1, 8, 1577836809281, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809281,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836809281}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c40-7000-af22-cf9fdf0107d4', 2, 1, 1577836809282, '[{"node":"pay","level":"INFO","line":"\302\253served\302\273\\u0000","seq":2,"kind":1,"at":1577836809282}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c40-7000-af22-cf9fdf0107d4', 4, 10, 1577836809282, '[{"node":"pay","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["0c846191fd3da04d580c3943","default",{"name":"served","stalls":false},null]],"seq":3,"kind":2,"at":1577836809282},{"node":"pay","type":"EFFECT","status":"SUCCESS","began":1577836809281,"metadata":{"processed":1,"emitted":1},"seq":4,"kind":8,"at":1577836809282}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c40-7000-af22-cf9fdf0107d4', 11, 14, 1577836809283, '[{"node":"step2","took":[["pay",0,"0c846191fd3da04d580c3943"]],"sent":[["bb0ff5b3599eed2e835e2d19","default",{"name":"served","stalls":false,"version":1},null]],"seq":5,"kind":2,"at":1577836809282},{"node":"step2","type":"MAPPER","status":"SUCCESS","began":1577836809282,"metadata":{"processed":1,"emitted":1},"seq":6,"kind":8,"at":1577836809282},{"node":"mail","took":[["step2",0,"bb0ff5b3599eed2e835e2d19"]],"sent":[["4b7888a0ca4c4b8bedb07501","default",{"name":"served","stalls":false,"version":1},null]],"seq":8,"kind":2,"at":1577836809283},{"node":"out","took":[["mail",0,"4b7888a0ca4c4b8bedb07501"]],"payload":{"name":"served","stalls":false,"version":1},"seq":9,"kind":4,"at":1577836809283},{"node":"mail","type":"EFFECT","status":"SUCCESS","began":1577836809282,"metadata":{"processed":1,"emitted":1},"seq":10,"kind":8,"at":1577836809283},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809283,"metadata":{"processed":1,"emitted":0},"seq":11,"kind":8,"at":1577836809283}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c40-7000-af22-cf9fdf0107d4', 7, 1, 1577836809283, '[{"node":"mail","level":"INFO","line":"\302\253served\302\273\\u0000","seq":7,"kind":1,"at":1577836809283}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c43-7000-83da-dc8f1381bb9d', 3, 12, 1577836809284, '[{"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"name":"swept","stalls":false},"seq":1,"kind":4,"at":1577836809284},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809284,"metadata":{"processed":1,"emitted":1},"seq":2,"kind":8,"at":1577836809284},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809284,"metadata":{"processed":1,"emitted":0},"seq":3,"kind":8,"at":1577836809284}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c46-7000-b4a9-2dead04d0093', 3, 12, 1577836809287, '[{"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"seq":1,"kind":4,"at":1577836809286},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809286,"metadata":{"processed":1,"emitted":1},"seq":2,"kind":8,"at":1577836809286},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809286,"metadata":{"processed":1,"emitted":0},"seq":3,"kind":8,"at":1577836809286}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c4a-7000-bc7a-a62ab08a51dc', 3, 12, 1577836809291, '[{"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"name":"orphan","stalls":false},"seq":1,"kind":4,"at":1577836809290},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809290,"metadata":{"processed":1,"emitted":1},"seq":2,"kind":8,"at":1577836809290},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809290,"metadata":{"processed":1,"emitted":0},"seq":3,"kind":8,"at":1577836809290}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c32-7000-891a-887bba37e50c', 4, 8, 1577836809567, '[{"node":"slow","type":"EFFECT","status":"CANCELLED","began":1577836809267,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"kind":8,"at":1577836809566},{"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"kind":8,"at":1577836809566}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0c3c-7000-99fb-f2e15d4bdcff', 4, 8, 1577836814280, '[{"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836809277,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"kind":8,"at":1577836814280},{"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0},"seq":4,"kind":8,"at":1577836814280}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 8, 10, 1577836814316, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814314,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814314},{"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"name":1,"stalls":false},{"index":0,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"kind":2,"at":1577836814315},{"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"name":2,"stalls":false},{"index":1,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"kind":2,"at":1577836814315},{"node":"step1","took":[],"sent":[["2e648db15967807518d3240a","default",{"name":3,"stalls":false},{"index":2,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":2,"seq":4,"kind":2,"at":1577836814315},{"node":"step1","took":[],"sent":[["eec71418ece6d87083645467","default",{"name":4,"stalls":true},{"index":3,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":3,"seq":5,"kind":2,"at":1577836814315},{"node":"step1","took":[],"sent":[["8048e9320a2db6ad4dfda657","default",{"name":5,"stalls":false},{"index":4,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":4,"seq":6,"kind":2,"at":1577836814315},{"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":7,"kind":2,"at":1577836814315},{"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836814314,"metadata":{"processed":1,"emitted":5},"seq":8,"kind":8,"at":1577836814315}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 9, 1, 1577836814317, '[{"node":"charge","level":"INFO","line":"\302\2531\302\273\\u0000","seq":9,"kind":1,"at":1577836814316}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 10, 2, 1577836814317, '[{"node":"charge","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["bb9f50e75fe127131d6bba41","default",{"name":1,"stalls":false},{"index":0,"count":5}]],"seq":10,"kind":2,"at":1577836814316}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 11, 1, 1577836814317, '[{"node":"charge","level":"INFO","line":"\302\2532\302\273\\u0000","seq":11,"kind":1,"at":1577836814317}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 12, 2, 1577836814317, '[{"node":"charge","took":[["step1",1,"1855ef9934a972ccc5af1cb8"]],"sent":[["cc4b42a59e8e73272012b4b2","default",{"name":2,"stalls":false},{"index":1,"count":5}]],"seq":12,"kind":2,"at":1577836814317}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 16, 6, 1577836814318, '[{"node":"step3","took":[["charge",0,"bb9f50e75fe127131d6bba41"],["charge",1,"cc4b42a59e8e73272012b4b2"]],"sent":[["98d3abd9dd3f5f9e255e4c96","default",{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false}],"count":2},null]],"seq":13,"kind":2,"at":1577836814317},{"node":"out","took":[["step3",0,"98d3abd9dd3f5f9e255e4c96"]],"payload":{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false}],"count":2},"seq":14,"kind":4,"at":1577836814317},{"node":"charge","took":[["step1",2,"2e648db15967807518d3240a"]],"sent":[["ff5235f166f7663c95e34a19","default",{"name":3,"stalls":false},{"index":2,"count":5}]],"seq":16,"kind":2,"at":1577836814318}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 15, 1, 1577836814318, '[{"node":"charge","level":"INFO","line":"\302\2533\302\273\\u0000","seq":15,"kind":1,"at":1577836814318}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fee-7000-85f2-b7f9105afeac', 5, 10, 1577836814319, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814318,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814318},{"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"name":"heavy","stalls":true},{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"kind":2,"at":1577836814319},{"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"name":"light"},{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"kind":2,"at":1577836814319},{"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":4,"kind":2,"at":1577836814319},{"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836814318,"metadata":{"processed":1,"emitted":2},"seq":5,"kind":8,"at":1577836814319}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 17, 1, 1577836814319, '[{"node":"charge","level":"WARN","line":"\302\2534\302\273\\u0000","seq":17,"kind":1,"at":1577836814319}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ff0-7000-baa8-be0252383554', 1, 8, 1577836814321, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814320,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814320}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fee-7000-85f2-b7f9105afeac', 7, 32, 1577836814321, '[{"node":"step2","key":"1e8a0b390823ececd34c2ef9","child":"016f5e67-1ff0-7000-baa8-be0252383554","timeoutAt":null,"seq":6,"kind":32,"at":1577836814320},{"node":"step2","key":"1855ef9934a972ccc5af1cb8","child":"016f5e67-1ff0-7001-950a-5f30f0d2a7c4","timeoutAt":null,"seq":7,"kind":32,"at":1577836814320}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ff0-7001-950a-5f30f0d2a7c4', 1, 8, 1577836814321, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814320,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814320}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ff2-7000-be52-19990ad1c741', 1, 8, 1577836814323, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814322,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814322}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ff0-7000-baa8-be0252383554', 2, 1, 1577836814323, '[{"node":"work","level":"WARN","line":"\302\253heavy\302\273\\u0000","seq":2,"kind":1,"at":1577836814322}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ff0-7001-950a-5f30f0d2a7c4', 2, 1, 1577836814323, '[{"node":"work","level":"INFO","line":"\302\253light\302\273\\u0000","seq":2,"kind":1,"at":1577836814322}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-22e0-7000-ac30-05bd2c8f5f5f', 2, 1, 1577836815074, '[{"node":"work","level":"WARN","line":"\302\253stopping\302\273\\u0000","seq":2,"kind":1,"at":1577836815074}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ff0-7001-950a-5f30f0d2a7c4', 6, 14, 1577836814323, '[{"node":"work","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["1b98583a836bcb103ed70004","default",{"name":"light"},null]],"seq":3,"kind":2,"at":1577836814322},{"node":"out","took":[["work",0,"1b98583a836bcb103ed70004"]],"payload":{"name":"light"},"seq":4,"kind":4,"at":1577836814322},{"node":"work","type":"EFFECT","status":"SUCCESS","began":1577836814320,"metadata":{"processed":1,"emitted":1},"seq":5,"kind":8,"at":1577836814322},{"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836814322,"metadata":{"processed":1,"emitted":0},"seq":6,"kind":8,"at":1577836814322}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ff2-7000-be52-19990ad1c741', 2, 1, 1577836814326, '[{"node":"work","level":"WARN","line":"\302\253paused\302\273\\u0000","seq":2,"kind":1,"at":1577836814326}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1fee-7000-85f2-b7f9105afeac', 8, 16, 1577836814331, '[{"node":"step2","key":"1855ef9934a972ccc5af1cb8","outputs":[["default",{"executionId":"016f5e67-1ff0-7001-950a-5f30f0d2a7c4","status":"SUCCESS","results":[{"name":"light"}]},null]],"failure":null,"seq":8,"kind":16,"at":1577836814331}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ffe-7000-a357-e2a681fb0a04', 1, 8, 1577836814334, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814334,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814334}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ffe-7000-a357-e2a681fb0a04', 2, 1, 1577836814340, '[{"node":"doze","level":"INFO","line":"\302\253sleeper\302\273\\u0000","seq":2,"kind":1,"at":1577836814340}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-1ffe-7000-a357-e2a681fb0a04', 5, 74, 1577836814340, '[{"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"sleeper","stalls":false},null]],"seq":3,"kind":2,"at":1577836814340},{"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840414340,"timeoutAt":null,"failures":0,"error":null,"seq":4,"kind":64,"at":1577836814340},{"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836814334,"metadata":{"processed":1,"emitted":1},"seq":5,"kind":8,"at":1577836814340}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2006-7000-8280-2a614e1838d3', 1, 8, 1577836814342, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814342,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814342}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2006-7000-8280-2a614e1838d3', 2, 1, 1577836814349, '[{"node":"doze","level":"INFO","line":"\302\253dormant\302\273\\u0000","seq":2,"kind":1,"at":1577836814348}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2006-7000-8280-2a614e1838d3', 5, 74, 1577836814349, '[{"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"dormant","stalls":false},null]],"seq":3,"kind":2,"at":1577836814348},{"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840414348,"timeoutAt":null,"failures":0,"error":null,"seq":4,"kind":64,"at":1577836814348},{"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836814342,"metadata":{"processed":1,"emitted":1},"seq":5,"kind":8,"at":1577836814348}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-200f-7000-a54c-6ff2bdba0179', 1, 8, 1577836814351, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814351,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814351}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2011-7000-b454-1800e1ecdd4b', 1, 8, 1577836814353, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814353,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814353}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-200f-7000-a54c-6ff2bdba0179', 2, 32, 1577836814353, '[{"node":"step1","key":"aecc91da528df31b6b154bfd","child":"016f5e67-2011-7000-b454-1800e1ecdd4b","timeoutAt":null,"seq":2,"kind":32,"at":1577836814353}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2011-7000-b454-1800e1ecdd4b', 2, 1, 1577836814354, '[{"node":"doze","level":"INFO","line":"\302\253parent\302\273\\u0000","seq":2,"kind":1,"at":1577836814354}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2011-7000-b454-1800e1ecdd4b', 5, 74, 1577836814354, '[{"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"parent","stalls":false},null]],"seq":3,"kind":2,"at":1577836814354},{"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840414354,"timeoutAt":null,"failures":0,"error":null,"seq":4,"kind":64,"at":1577836814354},{"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836814353,"metadata":{"processed":1,"emitted":1},"seq":5,"kind":8,"at":1577836814354}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2013-7000-9bbb-8a7a75743480', 3, 200, 1577836814356, '[{"node":"step1","name":"deadline","due":1577838614355,"seq":1,"kind":128,"at":1577836814355},{"node":"step1","key":"aecc91da528df31b6b154bfd","limit":"sleep","due":1577923214355,"timeoutAt":null,"failures":0,"error":null,"seq":2,"kind":64,"at":1577836814355},{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814355,"metadata":{"processed":1,"emitted":1},"seq":3,"kind":8,"at":1577836814355}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2018-7000-98bc-df9fd47cfacf', 8, 202, 1577836814362, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814360,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814360},{"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"after":"0ms"},{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"kind":2,"at":1577836814361},{"node":"step2","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["51579c680cf06e4124ec9389","default",{"after":"0ms"},{"index":0,"count":2}]],"seq":3,"kind":2,"at":1577836814361},{"node":"step3","name":"batch","due":1577838614361,"seq":4,"kind":128,"at":1577836814361},{"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"after":"1h"},{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":5,"kind":2,"at":1577836814361},{"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":6,"kind":2,"at":1577836814361},{"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836814360,"metadata":{"processed":1,"emitted":2},"seq":7,"kind":8,"at":1577836814361},{"node":"step2","key":"1855ef9934a972ccc5af1cb8","limit":"sleep","due":1577840414361,"timeoutAt":null,"failures":0,"error":null,"seq":8,"kind":64,"at":1577836814362}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2026-7000-87bc-78beef19d2e9', 1, 8, 1577836814375, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814375,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836814375}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2026-7000-87bc-78beef19d2e9', 4, 1, 1577836814376, '[{"node":"call","level":"INFO","line":"\302\253retrying\302\273\\u0000","seq":2,"kind":1,"at":1577836814376},{"node":"call","level":"ERROR","line":"Traceback (most recent call last):\\n  File \\"tests/store/versions/nodes.py\\", line 26, in effect\\n    raise ConnectionError(\\"nobody answers\\")\\nConnectionError: nobody answers","seq":3,"kind":1,"at":1577836814376},{"node":"call","level":"WARN","line":"Attempt 1 of 2 failed: EFFECT raised ConnectionError: nobody answers","seq":4,"kind":1,"at":1577836814376}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2026-7000-87bc-78beef19d2e9', 5, 64, 1577836814376, '[{"node":"call","key":"aecc91da528df31b6b154bfd","limit":"retry","due":1577838354700,"timeoutAt":null,"failures":1,"error":"EFFECT raised ConnectionError: nobody answers","seq":5,"kind":64,"at":1577836814376}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-22e0-7000-ac30-05bd2c8f5f5f', 1, 8, 1577836815073, '[{"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836815073,"metadata":{"processed":1,"emitted":1},"seq":1,"kind":8,"at":1577836815073}]');
INSERT INTO public.yukta_lease VALUES (1, 9, '', '', 6000, 8, '', NULL);
INSERT INTO public.yukta_parked VALUES ('shop', 'nap', 2);
INSERT INTO public.yukta_parked VALUES ('shop', 'nest', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'overdue', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'gather', 1);
INSERT INTO public.yukta_runs VALUES ('016f5e66-ee4d-7000-9e75-7aa845babb58', 'shop', 'work', 1, 'ABORTED', 1577836801613, 1577836809187, NULL, NULL, NULL, '{"started_at_ms":1577836801613,"error":"the server stopped while this run was running; recover it to carry on"}', '{"name":"aborted","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e66-ee52-7000-92cd-4753077c89f1', 'shop', 'work', 1, 'ABORTED', 1577836801618, 1577836809187, NULL, NULL, NULL, '{"started_at_ms":1577836801618,"error":"the server stopped while this run was running; recover it to carry on","recovered_as":"016f5e67-0c1e-7000-b849-4e11c75b4959"}', '{"name":"recovered","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c1e-7000-b849-4e11c75b4959', 'shop', 'work', 1, 'RUNNING', 1577836809246, NULL, NULL, '016f5e66-ee52-7000-92cd-4753077c89f1', NULL, '{"started_at_ms":1577836809246,"attempt":2,"origin":"016f5e66-ee52-7000-92cd-4753077c89f1"}', '{"name":"recovered","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c2d-7000-acb2-fc2790601fc5', 'shop', 'echo', 1, 'SUCCESS', 1577836809261, 1577836809262, NULL, NULL, 'order ''é'' 17', '{"started_at_ms":1577836809261,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809261,1577836809261,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836809261,1577836809261,{"processed":1,"emitted":0}]]}', '{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c30-7000-85ba-4cdc548ebd1a', 'shop', 'broken', 1, 'FAILURE', 1577836809264, 1577836809265, NULL, NULL, NULL, '{"started_at_ms":1577836809264,"error":"node ''step1'' failed: mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","tasks":[["in","API_TRIGGER","SUCCESS",1577836809264,1577836809264,{"processed":1,"emitted":1}],["step1","MAPPER","FAILURE",1577836809264,1577836809265,{"processed":0,"emitted":0,"error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","discarded":1}],["out","CONSOLE_TERMINAL","UPSTREAM_FAILED",null,1577836809265,{"processed":0,"emitted":0}]]}', '{"name":"failed","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c3c-7000-99fb-f2e15d4bdcff', 'shop', 'work', 1, 'STOPPED', 1577836809276, 1577836814280, NULL, NULL, NULL, '{"started_at_ms":1577836809276,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809277,1577836809277,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836809277,1577836814280,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836814280,{"processed":0,"emitted":0}]],"stopping":"DRAIN"}', '{"name":"stopped","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c37-7000-b6f3-ae858dfbb688', 'shop', 'work', 1, 'CANCELLED', 1577836809271, 1577836809275, NULL, NULL, NULL, '{"started_at_ms":1577836809271,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809271,1577836809271,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836809271,1577836809274,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836809274,{"processed":0,"emitted":0}]],"stopping":"CANCEL"}', '{"name":"cancelled","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c40-7000-af22-cf9fdf0107d4', 'shop', 'line', 1, 'SUCCESS', 1577836809280, 1577836809283, NULL, NULL, NULL, '{"started_at_ms":1577836809280,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809281,1577836809281,{"processed":1,"emitted":1}],["pay","EFFECT","SUCCESS",1577836809281,1577836809282,{"processed":1,"emitted":1}],["step2","MAPPER","SUCCESS",1577836809282,1577836809282,{"processed":1,"emitted":1}],["mail","EFFECT","SUCCESS",1577836809282,1577836809283,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836809283,1577836809283,{"processed":1,"emitted":0}]]}', '{"name":"served","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c46-7000-b4a9-2dead04d0093', 'shop', 'echo', 1, 'SUCCESS', 1577836809286, 1577836809287, NULL, '016f5e67-0c2d-7000-acb2-fc2790601fc5', NULL, '{"started_at_ms":1577836809286,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809286,1577836809286,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836809286,1577836809286,{"processed":1,"emitted":0}]]}', '{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c4a-7000-bc7a-a62ab08a51dc', 'gone', 'echo', 1, 'SUCCESS', 1577836809290, 1577836809291, NULL, NULL, NULL, '{"started_at_ms":1577836809290,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809290,1577836809290,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836809290,1577836809290,{"processed":1,"emitted":0}]]}', '{"name":"orphan","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c35-7000-8324-7970a5381129', 'shop', 'never', 1, 'TIMED_OUT', 1577836809269, 1577836809319, NULL, NULL, NULL, '{"error":"no slot became free within the queueTimeout of 50ms"}', '{"name":"waited","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0c32-7000-891a-887bba37e50c', 'shop', 'slow', 1, 'TIMED_OUT', 1577836809266, 1577836809567, NULL, NULL, NULL, '{"started_at_ms":1577836809266,"error":"the run did not end within its timeout of 300ms","tasks":[["in","API_TRIGGER","SUCCESS",1577836809267,1577836809267,{"processed":1,"emitted":1}],["slow","EFFECT","CANCELLED",1577836809267,1577836809566,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836809566,{"processed":0,"emitted":0}]],"timeout_ms":300}', '{"name":"overran","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1fd7-7000-b4cf-05da4bcf8509', 'shop', 'line', 1, 'QUEUED', 1577836814295, NULL, NULL, NULL, NULL, '{"concurrency_key":"a"}', '{"name":"old","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1fe4-7000-bf16-ddac957fa873', 'shop', 'line', 2, 'QUEUED', 1577836814308, NULL, NULL, NULL, 'urgent', '{"priority":9,"concurrency_key":"b"}', '{"name":"urgent","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1fd9-7000-90ee-2b0601115dda', 'shop', 'line', 1, 'QUEUED', 1577836814297, NULL, NULL, NULL, NULL, '{"priority":5,"concurrency_key":"a"}', '{"name":"raised","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1fe9-7000-93cc-51045a6c32fd', 'shop', 'line', 2, 'QUEUED', 1577836814313, NULL, NULL, '016f5e67-0c40-7000-af22-cf9fdf0107d4', NULL, '{"inherits":["016f5e67-0c40-7000-af22-cf9fdf0107d4",["mail","out"]]}', '{"name":"served","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1fea-7000-a366-c92759b7fd0d', 'shop', 'ship', 2, 'RUNNING', 1577836814314, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814314,"timeout_ms":3600000}', '{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false},{"name":3,"stalls":false},{"name":4,"stalls":true},{"name":5,"stalls":false}]}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1fee-7000-85f2-b7f9105afeac', 'shop', 'pack', 2, 'RUNNING', 1577836814318, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814318}', '{"parcels":[{"name":"heavy","stalls":true},{"name":"light"}]}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1ff0-7000-baa8-be0252383554', 'shop', 'work', 2, 'RUNNING', 1577836814320, NULL, '016f5e67-1fee-7000-85f2-b7f9105afeac', NULL, NULL, '{"started_at_ms":1577836814320,"root_id":"016f5e67-1fee-7000-85f2-b7f9105afeac","depth":1,"origin":"381243f6-5830-c1d7-b732-ea52c6186fbe/step2"}', '{"name":"heavy","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1ff0-7001-950a-5f30f0d2a7c4', 'shop', 'work', 2, 'SUCCESS', 1577836814320, 1577836814323, '016f5e67-1fee-7000-85f2-b7f9105afeac', NULL, NULL, '{"started_at_ms":1577836814320,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814320,1577836814320,{"processed":1,"emitted":1}],["work","EFFECT","SUCCESS",1577836814320,1577836814322,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836814322,1577836814322,{"processed":1,"emitted":0}]],"root_id":"016f5e67-1fee-7000-85f2-b7f9105afeac","depth":1,"origin":"58054665-4e4e-d2e3-54b2-e2d47bf6a1af/step2"}', '{"name":"light"}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1ff2-7000-be52-19990ad1c741', 'shop', 'work', 2, 'RUNNING', 1577836814322, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814322,"control_state":"PAUSED","paused_at_ms":1577836814328}', '{"name":"paused","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-1ffe-7000-a357-e2a681fb0a04', 'shop', 'nap', 2, 'RUNNING', 1577836814334, NULL, NULL, NULL, NULL, '{"concurrency_key":"bed","started_at_ms":1577836814334,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814334,1577836814334,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836814334,1577836814340,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836814340,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:14.340Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:14.340Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814340,1577840414340,[]]}', '{"name":"sleeper","stalls":false}', 1577840414340, 'bed');
INSERT INTO public.yukta_runs VALUES ('016f5e67-200f-7000-a54c-6ff2bdba0179', 'shop', 'nest', 2, 'RUNNING', 1577836814351, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814351,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814351,1577836814351,{"processed":1,"emitted":1}],["step1","SUB_WORKFLOW","RUNNING",1577836814351,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814355,4611686018427387904,["016f5e67-2011-7000-b454-1800e1ecdd4b"]]}', '{"name":"parent","stalls":false}', 1577840414354, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2011-7000-b454-1800e1ecdd4b', 'shop', 'nap', 2, 'RUNNING', 1577836814353, NULL, '016f5e67-200f-7000-a54c-6ff2bdba0179', NULL, NULL, '{"started_at_ms":1577836814353,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814353,1577836814353,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836814353,1577836814354,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836814354,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:14.354Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:14.354Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"root_id":"016f5e67-200f-7000-a54c-6ff2bdba0179","depth":1,"origin":"7d5a60af-4c62-be87-09cd-64cae992ccd4/step1","parking":[1577836814355,1577840414354,[]]}', '{"name":"parent","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2013-7000-9bbb-8a7a75743480', 'shop', 'overdue', 2, 'RUNNING', 1577836814355, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814355,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814355,1577836814355,{"processed":1,"emitted":1}],["step1","SLEEP","RUNNING",1577836814355,null,{"processed":0,"emitted":0,"waiting":"node ''step1'' holds a message until 2020-01-02T00:00:14.355Z","waitingFor":"sleep","waitingUntil":"2020-01-02T00:00:14.355Z"}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814356,1577838614355,[]]}', '{"name":"late","stalls":false}', 1577838614355, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2018-7000-98bc-df9fd47cfacf', 'shop', 'gather', 2, 'RUNNING', 1577836814360, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814360,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814360,1577836814360,{"processed":1,"emitted":1}],["step1","SPLITTER","SUCCESS",1577836814360,1577836814361,{"processed":1,"emitted":2}],["step2","SLEEP","RUNNING",1577836814361,null,{"processed":1,"emitted":1,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:14.361Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:14.361Z"}],["step3","AGGREGATE","RUNNING",1577836814361,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814362,1577838614361,[]]}', '{"items":[{"after":"0ms"},{"after":"1h"}]}', 1577838614361, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2006-7000-8280-2a614e1838d3', 'shop', 'nap', 2, 'RUNNING', 1577836814342, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814342,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814342,1577836814342,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836814342,1577836814348,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836814348,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:14.348Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:14.348Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"control_state":"PAUSED","paused_at_ms":1577836814371,"parking":[1577836814371,1577840414348,[]],"parked_ms":22}', '{"name":"dormant","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2025-7000-99f8-a0b46fff45cd', 'shop', 'nap', 2, 'QUEUED', 1577836814373, NULL, NULL, NULL, NULL, '{"concurrency_key":"bed"}', '{"name":"excluded","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2026-7000-87bc-78beef19d2e9', 'shop', 'insist', 2, 'RUNNING', 1577836814374, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814374}', '{"name":"retrying","fails":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-22e0-7000-ac30-05bd2c8f5f5f', 'shop', 'work', 2, 'RUNNING', 1577836815072, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836815072,"stopping":"DRAIN"}', '{"name":"stopping","stalls":true}', NULL, NULL);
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
CREATE TRIGGER yukta_parked_inserted AFTER INSERT ON public.yukta_runs REFERENCING NEW TABLE AS inserted FOR EACH STATEMENT EXECUTE FUNCTION public.yukta_count_parked();
CREATE TRIGGER yukta_parked_updated AFTER UPDATE ON public.yukta_runs FOR EACH ROW WHEN ((((old.wake_at_ms IS NULL) <> (new.wake_at_ms IS NULL)) AND (new.parent_id IS NULL))) EXECUTE FUNCTION public.yukta_count_parked();
