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
CREATE FUNCTION public.yukta_count_queued() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    remaining BIGINT;
BEGIN
    IF TG_OP = 'INSERT' THEN
        IF EXISTS (SELECT FROM inserted WHERE status = 'QUEUED') THEN
            INSERT INTO yukta_lanes AS lane
            SELECT session_id, workflow_id, yukta_priority(detail), count(*) FROM inserted
            WHERE status = 'QUEUED' AND wake_at_ms IS NULL GROUP BY 1, 2, 3
            ON CONFLICT (session_id, workflow_id, priority) DO UPDATE SET runs = lane.runs + excluded.runs;
        END IF;
        RETURN NULL;
    END IF;
    IF OLD.status = 'QUEUED' AND OLD.wake_at_ms IS NULL THEN
        UPDATE yukta_lanes SET runs = runs - 1
        WHERE (session_id, workflow_id, priority) = (OLD.session_id, OLD.workflow_id, yukta_priority(OLD.detail))
        RETURNING runs INTO remaining;
        IF remaining = 0 THEN
            DELETE FROM yukta_lanes
            WHERE (session_id, workflow_id, priority) = (OLD.session_id, OLD.workflow_id, yukta_priority(OLD.detail));
        END IF;
    END IF;
    IF NEW.status = 'QUEUED' AND NEW.wake_at_ms IS NULL THEN
        INSERT INTO yukta_lanes AS lane VALUES (NEW.session_id, NEW.workflow_id, yukta_priority(NEW.detail), 1)
        ON CONFLICT (session_id, workflow_id, priority) DO UPDATE SET runs = lane.runs + 1;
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
CREATE FUNCTION public.yukta_priority(detail bytea) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
SELECT CASE WHEN substr(detail, 1, 12) = '{"priority":'
    THEN substring(encode(substr(detail, 13, 11), 'escape') FROM '^-?[0-9]+')::BIGINT ELSE 0 END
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
CREATE TABLE public.yukta_lanes (
    session_id text NOT NULL COLLATE pg_catalog."C",
    workflow_id text NOT NULL COLLATE pg_catalog."C",
    priority bigint NOT NULL,
    runs bigint NOT NULL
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
INSERT INTO public.yukta_documents VALUES ('audit', '000000000001', '{"timestamp":"2020-01-01T00:00:01.846Z","actor":"file:filed.json","action":"session.apply","sessionId":"filed","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('session', 'filed', '{"version":1,"digest":"93b92e71b9c3db078b36a7abbc5a65476a2e405ad2a043bbddfb7d435ea1761c","file":"filed.json","deleted":false,"throttles":{}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'shop/0000000001', '{"sessionId":"shop","name":"Caf\303\251","tags":{"team":"it''s ours"},"workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"work":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"work","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"work"},{"source":"work","target":"out"}]},"slow":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"slow","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"slow"},{"source":"slow","target":"out"}]},"never":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"broken":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"MAPPER","config":{"mapping":{"id":"payload.absent"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"line":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"pay","type":"EFFECT"},{"nodeId":"step2","type":"MAPPER","config":{"mapping":{"version":"1"},"dropOriginal":false}},{"nodeId":"mail","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"pay"},{"source":"pay","target":"step2"},{"source":"step2","target":"mail"},{"source":"mail","target":"out"}]},"ship":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"charge","type":"EFFECT"},{"nodeId":"step3","type":"AGGREGATE","config":{"size":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"charge"},{"source":"charge","target":"step3"},{"source":"step3","target":"out"}]},"pack":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.parcels"}},{"nodeId":"step2","type":"SUB_WORKFLOW","config":{"workflowId":"work","concurrency":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"out"}]},"nap":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"doze","type":"EFFECT"},{"nodeId":"step2","type":"SLEEP","config":{"duration":"1h","engine":{}}},{"nodeId":"rise","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"doze"},{"source":"doze","target":"step2"},{"source":"step2","target":"rise"},{"source":"rise","target":"out"}]},"nest":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SUB_WORKFLOW","config":{"workflowId":"nap"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"insist":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"call","type":"EFFECT","config":{"engine":{"retry":{"maxAttempts":2,"backoffMs":1800000,"maxBackoffMs":1800000}}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"call"},{"source":"call","target":"out"}]},"overdue":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SLEEP","config":{"duration":"1d","engine":{"deadlineMs":1800000}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"gather":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"step2","type":"SLEEP","config":{"duration":"${payload.after}","engine":{}}},{"nodeId":"step3","type":"AGGREGATE","config":{"size":10,"timeoutMs":1800000,"engine":{"slot":"RELEASE"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]},"ask":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload"}},{"nodeId":"step2","type":"WAIT_FOR_SIGNAL","config":{"signal":"ok","key":"payload"}},{"nodeId":"step3","type":"MAPPER","config":{"mapping":{"key":"payload","data":"metadata.signal.data"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]},"book":{"nodes":[{"nodeId":"book","type":"MAPPER","config":{"mapping":{"seat":"7"},"engine":{"compensate":"unbook"}}},{"nodeId":"no","type":"FAIL"},{"nodeId":"in","type":"API_TRIGGER"}],"edges":[{"source":"in","target":"book"},{"source":"book","target":"no"}],"finally":"echo"},"pair":{"nodes":[{"nodeId":"note","type":"EFFECT"},{"nodeId":"ask","type":"WAIT_FOR_SIGNAL"},{"nodeId":"join","type":"JOIN"},{"nodeId":"both","type":"MAPPER","config":{"mapping":{"pair":"payload","first":"nodes[''in''].name"}}},{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"note"},{"source":"note","target":"join"},{"source":"join","target":"both"},{"source":"both","target":"out"},{"source":"in","target":"ask"},{"source":"ask","target":"join"}]},"calm":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}],"start":{"key":"payload.doc","onConflict":"QUEUE","debounce":"1h"}},"unbook":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"WAIT_FOR_SIGNAL","config":{"signal":"ok","key":"payload.output.seat"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000002', '{"timestamp":"2020-01-01T00:00:01.903Z","actor":"anonymous","action":"session.apply","sessionId":"shop","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000003', '{"timestamp":"2020-01-01T00:00:01.912Z","actor":"anonymous","action":"limits.change","sessionId":null,"detail":{"revision":1,"source":"api","managedBy":null,"changes":{"maxConcurrent":{"before":0,"after":5}}}}');
INSERT INTO public.yukta_documents VALUES ('session', 'shop', '{"version":2,"digest":"59a060fef8dca8caee0d2a6125c1f6647c61498f17fc51de63986129ba6c02d7","file":null,"deleted":false,"throttles":{}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000004', '{"timestamp":"2020-01-01T00:00:01.918Z","actor":"anonymous","action":"limits.change","sessionId":null,"detail":{"revision":2,"source":"kubernetes","managedBy":"shop/main","changes":{"maxConcurrent":{"before":5,"after":20},"maxStartsPerMinute":{"before":0,"after":1000},"queueCapacity":{"before":0,"after":100},"maxParkedPerSession":{"before":0,"after":1},"sessions[shop]":{"before":null,"after":{"sessionId":"shop","maxConcurrent":10,"queueCapacity":null,"maxParked":50,"maxMemory":null,"maxStoredBytes":null,"weight":3,"hold":false}},"workflows[shop/line]":{"before":null,"after":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false}},"workflows[shop/slow]":{"before":null,"after":{"sessionId":"shop","workflowId":"slow","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":"300ms","hold":false}},"workflows[shop/never]":{"before":null,"after":{"sessionId":"shop","workflowId":"never","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":"50ms","timeout":null,"hold":true}},"workflows[shop/ship]":{"before":null,"after":{"sessionId":"shop","workflowId":"ship","maxConcurrent":null,"maxConcurrentPerKey":0,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":"1h","hold":false}},"workflows[shop/nap]":{"before":null,"after":{"sessionId":"shop","workflowId":"nap","maxConcurrent":null,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false}}}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000005', '{"timestamp":"2020-01-01T00:00:09.817Z","actor":"anonymous","action":"run.recover","sessionId":"shop","detail":{"executionId":"016f5e66-ef84-7000-984d-5e3473a4a3f1","newExecutionId":"016f5e67-0e59-7000-a701-21237ce9b437"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000006', '{"timestamp":"2020-01-01T00:00:09.847Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-0e74-7000-ab41-be5d293d64ee","mode":"CANCEL"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000007', '{"timestamp":"2020-01-01T00:00:09.850Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-0e78-7000-a3c0-7e675bce4202","mode":"DRAIN"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000008', '{"timestamp":"2020-01-01T00:00:09.855Z","actor":"anonymous","action":"run.restart","sessionId":"shop","detail":{"executionId":"016f5e67-0e6c-7000-9a0f-37dfe2073b44","newExecutionId":"016f5e67-0e7f-7000-8f69-d58a5094a723"}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'gone/0000000001', '{"sessionId":"gone","workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000009', '{"timestamp":"2020-01-01T00:00:09.858Z","actor":"anonymous","action":"session.apply","sessionId":"gone","detail":{"version":1}}');
INSERT INTO public.yukta_documents VALUES ('session', 'gone', '{"version":1,"digest":"6a5b228b3d46b9141e14a99ffd439fd117c2ffc9e90c17bafd9b6a4a31d93931","file":null,"deleted":true,"throttles":{}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000010', '{"timestamp":"2020-01-01T00:00:14.855Z","actor":"anonymous","action":"session.delete","sessionId":"gone","detail":{}}');
INSERT INTO public.yukta_documents VALUES ('state', 'limits', '{"revision":3,"source":"kubernetes","managedBy":"shop/main","fields":{"maxConcurrent":20,"maxStartsPerMinute":1000,"queueCapacity":100,"maxParkedPerSession":1,"sessions":[{"sessionId":"shop","maxConcurrent":10,"maxParked":50,"weight":3}],"workflows":[{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1},{"sessionId":"shop","workflowId":"slow","timeout":"300ms"},{"sessionId":"shop","workflowId":"never","queueTimeout":"50ms","hold":true},{"sessionId":"shop","workflowId":"ship","timeout":"1h"},{"sessionId":"shop","workflowId":"nap","maxConcurrentPerKey":1}]},"override":{"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","untilMs":1577840414863,"parts":[{"id":3,"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","untilMs":1577840414863}]}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000011', '{"timestamp":"2020-01-01T00:00:14.863Z","actor":"anonymous","action":"limits.override","sessionId":null,"detail":{"revision":3,"override":{"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","until":"2020-01-01T01:00:14.863Z","parts":[{"id":3,"fields":{"workflows":[{"sessionId":"shop","workflowId":"line","hold":true}]},"actor":"anonymous","until":"2020-01-01T01:00:14.863Z"}]},"changes":{"workflows[shop/line]":{"before":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":false},"after":{"sessionId":"shop","workflowId":"line","maxConcurrent":1,"maxConcurrentPerKey":1,"maxStartsPerMinute":null,"queueCapacity":null,"queueTimeout":null,"timeout":null,"hold":true}}}}}');
INSERT INTO public.yukta_documents VALUES ('definition', 'shop/0000000002', '{"sessionId":"shop","name":"Caf\303\251","tags":{"team":"it''s ours"},"workflows":{"echo":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"work":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"work","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"work"},{"source":"work","target":"out"}]},"slow":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"slow","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"slow"},{"source":"slow","target":"out"}]},"never":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}]},"broken":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"MAPPER","config":{"mapping":{"id":"payload.absent"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"line":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"pay","type":"EFFECT"},{"nodeId":"step2","type":"MAPPER","config":{"mapping":{"version":"2"},"dropOriginal":false}},{"nodeId":"mail","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"pay"},{"source":"pay","target":"step2"},{"source":"step2","target":"mail"},{"source":"mail","target":"out"}]},"ship":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"charge","type":"EFFECT"},{"nodeId":"step3","type":"AGGREGATE","config":{"size":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"charge"},{"source":"charge","target":"step3"},{"source":"step3","target":"out"}]},"pack":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.parcels"}},{"nodeId":"step2","type":"SUB_WORKFLOW","config":{"workflowId":"work","concurrency":2}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"out"}]},"nap":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"doze","type":"EFFECT"},{"nodeId":"step2","type":"SLEEP","config":{"duration":"1h","engine":{}}},{"nodeId":"rise","type":"EFFECT"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"doze"},{"source":"doze","target":"step2"},{"source":"step2","target":"rise"},{"source":"rise","target":"out"}]},"nest":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SUB_WORKFLOW","config":{"workflowId":"nap"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"insist":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"call","type":"EFFECT","config":{"engine":{"retry":{"maxAttempts":2,"backoffMs":1800000,"maxBackoffMs":1800000}}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"call"},{"source":"call","target":"out"}]},"overdue":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SLEEP","config":{"duration":"1d","engine":{"deadlineMs":1800000}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]},"gather":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload.items"}},{"nodeId":"step2","type":"SLEEP","config":{"duration":"${payload.after}","engine":{}}},{"nodeId":"step3","type":"AGGREGATE","config":{"size":10,"timeoutMs":1800000,"engine":{"slot":"RELEASE"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]},"ask":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"SPLITTER","config":{"itemsPath":"payload"}},{"nodeId":"step2","type":"WAIT_FOR_SIGNAL","config":{"signal":"ok","key":"payload"}},{"nodeId":"step3","type":"MAPPER","config":{"mapping":{"key":"payload","data":"metadata.signal.data"}}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"step2"},{"source":"step2","target":"step3"},{"source":"step3","target":"out"}]},"book":{"nodes":[{"nodeId":"book","type":"MAPPER","config":{"mapping":{"seat":"7"},"engine":{"compensate":"unbook"}}},{"nodeId":"no","type":"FAIL"},{"nodeId":"in","type":"API_TRIGGER"}],"edges":[{"source":"in","target":"book"},{"source":"book","target":"no"}],"finally":"echo"},"pair":{"nodes":[{"nodeId":"note","type":"EFFECT"},{"nodeId":"ask","type":"WAIT_FOR_SIGNAL"},{"nodeId":"join","type":"JOIN"},{"nodeId":"both","type":"MAPPER","config":{"mapping":{"pair":"payload","first":"nodes[''in''].name"}}},{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"note"},{"source":"note","target":"join"},{"source":"join","target":"both"},{"source":"both","target":"out"},{"source":"in","target":"ask"},{"source":"ask","target":"join"}]},"calm":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"out"}],"start":{"key":"payload.doc","onConflict":"QUEUE","debounce":"1h"}},"unbook":{"nodes":[{"nodeId":"in","type":"API_TRIGGER"},{"nodeId":"step1","type":"WAIT_FOR_SIGNAL","config":{"signal":"ok","key":"payload.output.seat"}},{"nodeId":"out","type":"CONSOLE_TERMINAL"}],"edges":[{"source":"in","target":"step1"},{"source":"step1","target":"out"}]}}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000012', '{"timestamp":"2020-01-01T00:00:14.878Z","actor":"anonymous","action":"session.apply","sessionId":"shop","detail":{"version":2}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000013', '{"timestamp":"2020-01-01T00:00:14.880Z","actor":"anonymous","action":"run.priority","sessionId":"shop","detail":{"executionId":"016f5e67-2213-7000-883c-a6777d8fdd5a","before":0,"after":5}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000014', '{"timestamp":"2020-01-01T00:00:14.882Z","actor":"anonymous","action":"run.restart","sessionId":"shop","detail":{"executionId":"016f5e67-0e7b-7000-b80d-e0afe8514e90","newExecutionId":"016f5e67-2222-7000-80e4-297d72850c00"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000015', '{"timestamp":"2020-01-01T00:00:14.891Z","actor":"anonymous","action":"run.pause","sessionId":"shop","detail":{"executionId":"016f5e67-2228-7000-865d-8c336a3b47c0"}}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000016', '{"timestamp":"2020-01-01T00:00:14.906Z","actor":"anonymous","action":"run.pause","sessionId":"shop","detail":{"executionId":"016f5e67-222e-7000-8a75-4e1dee5b4edc"}}');
INSERT INTO public.yukta_documents VALUES ('awaited', '4c060d91ab386ec8e174ad2fc2559859/016f5e67-223b-7000-be76-f6ba689c5a0a', '{}');
INSERT INTO public.yukta_documents VALUES ('approvals', 'shop/016f5e67-223f-7000-b1de-261209c0dea8', '["pair",[["7b13c1f58aa431e7f8802657","ask","ask",null,null,1577836814911,4611686018427387904]]]');
INSERT INTO public.yukta_documents VALUES ('approvals', 'shop/016f5e67-2245-7001-8d25-e1d6a5c09ff6', '["unbook",[["1e8a0b390823ececd34c2ef9","step1","ok","7",null,1577836814917,4611686018427387904]]]');
INSERT INTO public.yukta_documents VALUES ('awaited', 'baf8ba0cd638a44adec76fb6901b9834/016f5e67-2245-7001-8d25-e1d6a5c09ff6', '{}');
INSERT INTO public.yukta_documents VALUES ('approvals', 'shop/016f5e67-223b-7000-be76-f6ba689c5a0a', '["ask",[["c8733f000b4340dfddc9b896","step2","ok","open",null,1577836814908,4611686018427387904]]]');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000017', '{"timestamp":"2020-01-01T00:00:14.919Z","actor":"anonymous","action":"run.signal","sessionId":"shop","detail":{"executionId":"016f5e67-223b-7000-be76-f6ba689c5a0a","signal":"ok","key":"answered","decision":"APPROVE"}}');
INSERT INTO public.yukta_documents VALUES ('reminder', '001577837414919/receipt/ea54f940944c9fa9571b40797ee1ee2d', '{}');
INSERT INTO public.yukta_documents VALUES ('receipt', 'ea54f940944c9fa9571b40797ee1ee2d', '["e19b2db85c5e37d56fa3b2573b741703",1,false,1577836814917]');
INSERT INTO public.yukta_documents VALUES ('kept-signal', 'd207c998e4058f6ac111a882495a6d2a/016f5e67-224a-7000-8c6a-7d7171f34b6d', '["shop",1577837414922,["016f5e67-224a-7000-8c6a-7d7171f34b6d","ok","APPROVE","{\\"nul\\":\\"a\\\\u0000b\\",\\"big\\":[18446744073709551617,-10000000000000000000000000000000000000000],\\"floats\\":[1.0,0.1,1e+300],\\"text\\":\\"it''s \\\\\\"\303\251\\\\\\" \\\\\\\\ \360\237\230\200 \342\200\250\\\\r\\\\n\\",\\"\\":{\\"z\\":null,\\"a\\":[[],{},true]}}","anonymous",1577836814922,"kept",null,null]]');
INSERT INTO public.yukta_documents VALUES ('reminder', '001577837414922/kept-signal/d207c998e4058f6ac111a882495a6d2a/016f5e67-224a-7000-8c6a-7d7171f34b6d', '{}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000018', '{"timestamp":"2020-01-01T00:00:14.922Z","actor":"anonymous","action":"signal.keep","sessionId":"shop","detail":{"executionId":null,"signal":"ok","key":"kept","decision":"APPROVE"}}');
INSERT INTO public.yukta_documents VALUES ('reminder', '001577837414922/receipt/e768d919d1a3bdf2a61ce042aff16ac9', '{}');
INSERT INTO public.yukta_documents VALUES ('receipt', 'e768d919d1a3bdf2a61ce042aff16ac9', '["e6ec14c93960df18dc777c4b54d55e4a",0,true,1577836814922]');
INSERT INTO public.yukta_documents VALUES ('key-line', '016f5e67-225f-7000-bf4d-9bbbeaa36802', '["shop","calm","a","QUEUE"]');
INSERT INTO public.yukta_documents VALUES ('reminder', '001577837414945/receipt/af4e142bf5538c81c93614182c4cdd88', '{}');
INSERT INTO public.yukta_documents VALUES ('receipt', 'af4e142bf5538c81c93614182c4cdd88', '{"run":"016f5e67-225f-7000-bf4d-9bbbeaa36802","skipped":false}');
INSERT INTO public.yukta_documents VALUES ('worker', '4c3c2aee7b12b01f', 'gpu');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000019', '{"timestamp":"2020-01-01T00:00:15.640Z","actor":"anonymous","action":"run.stop","sessionId":"shop","detail":{"executionId":"016f5e67-2516-7000-a57a-3d7d2df9c221","mode":"DRAIN"}}');
INSERT INTO public.yukta_documents VALUES ('state', 'drain', '{}');
INSERT INTO public.yukta_documents VALUES ('audit', '000000000020', '{"timestamp":"2020-01-01T00:00:15.641Z","actor":"anonymous","action":"drain.start","sessionId":null,"detail":{}}');
INSERT INTO public.yukta_documents VALUES ('leftover', '016f5e67-0e7d-7000-a6b4-857840de7dab', '{}');
INSERT INTO public.yukta_epoch VALUES (1, 2, 78, 5, 2);
INSERT INTO public.yukta_journal VALUES ('016f5e66-ef80-7000-8be5-81909a69bda6', 1, 8, 1577836801921, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836801920,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836801920}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-ef80-7000-8be5-81909a69bda6', 2, 1, 1577836801923, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253aborted\302\273\\u0000","seq":2,"at":1577836801923}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-ef84-7000-984d-5e3473a4a3f1', 1, 8, 1577836801924, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836801924,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836801924}]');
INSERT INTO public.yukta_journal VALUES ('016f5e66-ef84-7000-984d-5e3473a4a3f1', 2, 1, 1577836801925, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253recovered\302\273\\u0000","seq":2,"at":1577836801925}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e59-7000-a701-21237ce9b437', 1, 8, 1577836809830, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836801924,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836801924}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e6c-7000-9a0f-37dfe2073b44', 3, 12, 1577836809837, '[{"kind":4,"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"seq":1,"at":1577836809836},{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809836,"metadata":{"processed":1,"emitted":1},"seq":2,"at":1577836809836},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809836,"metadata":{"processed":1,"emitted":0},"seq":3,"at":1577836809836}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e59-7000-a701-21237ce9b437', 2, 1, 1577836809837, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253recovered\302\273\\u0000","seq":2,"at":1577836809837}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e6f-7000-b390-c11787af315c', 5, 2056, 1577836809840, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809839,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836809839},{"kind":2048,"node":"step1","key":"aecc91da528df31b6b154bfd","error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","failures":1,"seq":3,"at":1577836809839},{"kind":8,"node":"step1","type":"MAPPER","status":"FAILURE","began":1577836809839,"metadata":{"processed":0,"emitted":0,"error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","discarded":1},"seq":4,"at":1577836809839},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"UPSTREAM_FAILED","began":null,"metadata":{"processed":0,"emitted":0,"skipped":true},"seq":5,"at":1577836809839}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e6f-7000-b390-c11787af315c', 2, 1, 1577836809840, '[{"kind":1,"node":"step1","level":"ERROR","line":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","seq":2,"at":1577836809840}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e71-7000-929e-55ab78f39638', 1, 8, 1577836809841, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809841,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836809841}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e71-7000-929e-55ab78f39638', 2, 1, 1577836809842, '[{"kind":1,"node":"slow","level":"WARN","line":"\302\253overran\302\273\\u0000","seq":2,"at":1577836809842}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e74-7000-ab41-be5d293d64ee', 1, 8, 1577836809845, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809844,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836809844}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e74-7000-ab41-be5d293d64ee', 2, 1, 1577836809845, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253cancelled\302\273\\u0000","seq":2,"at":1577836809845}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e74-7000-ab41-be5d293d64ee', 4, 8, 1577836809847, '[{"kind":8,"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836809844,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"at":1577836809847},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0,"skipped":true},"seq":4,"at":1577836809847}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e78-7000-a3c0-7e675bce4202', 1, 8, 1577836809848, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809848,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836809848}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e78-7000-a3c0-7e675bce4202', 2, 1, 1577836809849, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253stopped\302\273\\u0000","seq":2,"at":1577836809849}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e7b-7000-b80d-e0afe8514e90', 1, 8, 1577836809851, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809851,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836809851}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e7b-7000-b80d-e0afe8514e90', 2, 1, 1577836809852, '[{"kind":1,"node":"pay","level":"INFO","line":"\302\253served\302\273\\u0000","seq":2,"at":1577836809852}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e7b-7000-b80d-e0afe8514e90', 6, 10, 1577836809852, '[{"kind":2,"node":"pay","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["0c846191fd3da04d580c3943","default",{"name":"served","stalls":false},null]],"ms":1,"seq":3,"at":1577836809852},{"kind":8,"node":"pay","type":"EFFECT","status":"SUCCESS","began":1577836809851,"metadata":{"processed":1,"emitted":1},"seq":4,"at":1577836809852},{"kind":2,"node":"step2","took":[["pay",0,"0c846191fd3da04d580c3943"]],"sent":[["bb0ff5b3599eed2e835e2d19","default",{"name":"served","stalls":false,"version":1},null]],"seq":5,"at":1577836809852},{"kind":8,"node":"step2","type":"MAPPER","status":"SUCCESS","began":1577836809852,"metadata":{"processed":1,"emitted":1},"seq":6,"at":1577836809852}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e7d-7000-a6b4-857840de7dab', 3, 12, 1577836809853, '[{"kind":4,"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"name":"swept","stalls":false},"seq":1,"at":1577836809853},{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809853,"metadata":{"processed":1,"emitted":1},"seq":2,"at":1577836809853},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809853,"metadata":{"processed":1,"emitted":0},"seq":3,"at":1577836809853}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e7b-7000-b80d-e0afe8514e90', 7, 1, 1577836809853, '[{"kind":1,"node":"mail","level":"INFO","line":"\302\253served\302\273\\u0000","seq":7,"at":1577836809853}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e7b-7000-b80d-e0afe8514e90', 11, 14, 1577836809853, '[{"kind":2,"node":"mail","took":[["step2",0,"bb0ff5b3599eed2e835e2d19"]],"sent":[["4b7888a0ca4c4b8bedb07501","default",{"name":"served","stalls":false,"version":1},null]],"ms":1,"seq":8,"at":1577836809853},{"kind":4,"node":"out","took":[["mail",0,"4b7888a0ca4c4b8bedb07501"]],"payload":{"name":"served","stalls":false,"version":1},"seq":9,"at":1577836809853},{"kind":8,"node":"mail","type":"EFFECT","status":"SUCCESS","began":1577836809852,"metadata":{"processed":1,"emitted":1},"seq":10,"at":1577836809853},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809853,"metadata":{"processed":1,"emitted":0},"seq":11,"at":1577836809853}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2227-7001-965a-a114a728f11f', 2, 1, 1577836814889, '[{"kind":1,"node":"work","level":"INFO","line":"\302\253light\302\273\\u0000","seq":2,"at":1577836814889}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e7f-7000-8f69-d58a5094a723', 3, 12, 1577836809855, '[{"kind":4,"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"seq":1,"at":1577836809855},{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809855,"metadata":{"processed":1,"emitted":1},"seq":2,"at":1577836809855},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809855,"metadata":{"processed":1,"emitted":0},"seq":3,"at":1577836809855}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e83-7000-b983-29e944e8a69a', 3, 12, 1577836809859, '[{"kind":4,"node":"out","took":[["in",0,"aecc91da528df31b6b154bfd"]],"payload":{"name":"orphan","stalls":false},"seq":1,"at":1577836809859},{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836809859,"metadata":{"processed":1,"emitted":1},"seq":2,"at":1577836809859},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836809859,"metadata":{"processed":1,"emitted":0},"seq":3,"at":1577836809859}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e71-7000-929e-55ab78f39638', 4, 8, 1577836810141, '[{"kind":8,"node":"slow","type":"EFFECT","status":"CANCELLED","began":1577836809841,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"at":1577836810141},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0,"skipped":true},"seq":4,"at":1577836810141}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-0e78-7000-a3c0-7e675bce4202', 4, 8, 1577836814851, '[{"kind":8,"node":"work","type":"EFFECT","status":"CANCELLED","began":1577836809848,"metadata":{"processed":0,"emitted":0,"discarded":1},"seq":3,"at":1577836814851},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"CANCELLED","began":null,"metadata":{"processed":0,"emitted":0,"skipped":true},"seq":4,"at":1577836814851}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 8, 10, 1577836814884, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814883,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814883},{"kind":2,"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"name":1,"stalls":false},{"index":0,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"at":1577836814884},{"kind":2,"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"name":2,"stalls":false},{"index":1,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"at":1577836814884},{"kind":2,"node":"step1","took":[],"sent":[["2e648db15967807518d3240a","default",{"name":3,"stalls":false},{"index":2,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":2,"seq":4,"at":1577836814884},{"kind":2,"node":"step1","took":[],"sent":[["eec71418ece6d87083645467","default",{"name":4,"stalls":true},{"index":3,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":3,"seq":5,"at":1577836814884},{"kind":2,"node":"step1","took":[],"sent":[["8048e9320a2db6ad4dfda657","default",{"name":5,"stalls":false},{"index":4,"count":5}]],"workingOn":"aecc91da528df31b6b154bfd","position":4,"seq":6,"at":1577836814884},{"kind":2,"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"ms":1,"seq":7,"at":1577836814884},{"kind":8,"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836814883,"metadata":{"processed":1,"emitted":5},"seq":8,"at":1577836814884}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 9, 1, 1577836814885, '[{"kind":1,"node":"charge","level":"INFO","line":"\302\2531\302\273\\u0000","seq":9,"at":1577836814885}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 10, 2, 1577836814885, '[{"kind":2,"node":"charge","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["bb9f50e75fe127131d6bba41","default",{"name":1,"stalls":false},{"index":0,"count":5}]],"ms":1,"seq":10,"at":1577836814885}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 11, 1, 1577836814885, '[{"kind":1,"node":"charge","level":"INFO","line":"\302\2532\302\273\\u0000","seq":11,"at":1577836814885}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 12, 2, 1577836814885, '[{"kind":2,"node":"charge","took":[["step1",1,"1855ef9934a972ccc5af1cb8"]],"sent":[["cc4b42a59e8e73272012b4b2","default",{"name":2,"stalls":false},{"index":1,"count":5}]],"seq":12,"at":1577836814885}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 16, 6, 1577836814886, '[{"kind":2,"node":"step3","took":[["charge",0,"bb9f50e75fe127131d6bba41"],["charge",1,"cc4b42a59e8e73272012b4b2"]],"sent":[["98d3abd9dd3f5f9e255e4c96","default",{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false}],"count":2},null]],"seq":13,"at":1577836814885},{"kind":4,"node":"out","took":[["step3",0,"98d3abd9dd3f5f9e255e4c96"]],"payload":{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false}],"count":2},"seq":14,"at":1577836814885},{"kind":2,"node":"charge","took":[["step1",2,"2e648db15967807518d3240a"]],"sent":[["ff5235f166f7663c95e34a19","default",{"name":3,"stalls":false},{"index":2,"count":5}]],"ms":1,"seq":16,"at":1577836814886}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2226-7000-98fa-492e9cae102a', 1, 8, 1577836814886, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814886,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814886}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 15, 1, 1577836814886, '[{"kind":1,"node":"charge","level":"INFO","line":"\302\2533\302\273\\u0000","seq":15,"at":1577836814886}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2226-7000-98fa-492e9cae102a', 7, 42, 1577836814888, '[{"kind":2,"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"name":"heavy","stalls":true},{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"at":1577836814887},{"kind":2,"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"name":"light"},{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"at":1577836814887},{"kind":2,"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"ms":1,"seq":4,"at":1577836814887},{"kind":8,"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836814886,"metadata":{"processed":1,"emitted":2},"seq":5,"at":1577836814887},{"kind":32,"node":"step2","key":"1e8a0b390823ececd34c2ef9","child":"016f5e67-2227-7000-a9b6-cfdf47b18593","seq":6,"at":1577836814887},{"kind":32,"node":"step2","key":"1855ef9934a972ccc5af1cb8","child":"016f5e67-2227-7001-965a-a114a728f11f","seq":7,"at":1577836814888}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 17, 1, 1577836814888, '[{"kind":1,"node":"charge","level":"WARN","line":"\302\2534\302\273\\u0000","seq":17,"at":1577836814887}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2227-7000-a9b6-cfdf47b18593', 1, 8, 1577836814888, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814887,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814887}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2227-7001-965a-a114a728f11f', 1, 8, 1577836814888, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814887,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814887}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2228-7000-865d-8c336a3b47c0', 1, 8, 1577836814889, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814888,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814888}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2227-7000-a9b6-cfdf47b18593', 2, 1, 1577836814889, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253heavy\302\273\\u0000","seq":2,"at":1577836814889}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2227-7001-965a-a114a728f11f', 6, 14, 1577836814889, '[{"kind":2,"node":"work","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["1b98583a836bcb103ed70004","default",{"name":"light"},null]],"ms":2,"seq":3,"at":1577836814889},{"kind":4,"node":"out","took":[["work",0,"1b98583a836bcb103ed70004"]],"payload":{"name":"light"},"seq":4,"at":1577836814889},{"kind":8,"node":"work","type":"EFFECT","status":"SUCCESS","began":1577836814887,"metadata":{"processed":1,"emitted":1},"seq":5,"at":1577836814889},{"kind":8,"node":"out","type":"CONSOLE_TERMINAL","status":"SUCCESS","began":1577836814889,"metadata":{"processed":1,"emitted":0},"seq":6,"at":1577836814889}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2228-7000-865d-8c336a3b47c0', 2, 1, 1577836814890, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253paused\302\273\\u0000","seq":2,"at":1577836814889}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-222c-7000-8b6e-3fedbff1ad08', 1, 8, 1577836814892, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814892,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814892}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2226-7000-98fa-492e9cae102a', 8, 16, 1577836814893, '[{"kind":16,"node":"step2","key":"1855ef9934a972ccc5af1cb8","outputs":[["default",{"executionId":"016f5e67-2227-7001-965a-a114a728f11f","status":"SUCCESS","results":[{"name":"light"}]},null]],"failure":null,"ms":6,"seq":8,"at":1577836814893}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-222c-7000-8b6e-3fedbff1ad08', 2, 1, 1577836814893, '[{"kind":1,"node":"doze","level":"INFO","line":"\302\253sleeper\302\273\\u0000","seq":2,"at":1577836814893}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-222c-7000-8b6e-3fedbff1ad08', 5, 74, 1577836814893, '[{"kind":2,"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"sleeper","stalls":false},null]],"ms":1,"seq":3,"at":1577836814893},{"kind":8,"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836814892,"metadata":{"processed":1,"emitted":1},"seq":4,"at":1577836814893},{"kind":64,"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840414893,"failures":0,"seq":5,"at":1577836814893}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-222e-7000-8a75-4e1dee5b4edc', 1, 8, 1577836814894, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814894,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814894}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-222e-7000-8a75-4e1dee5b4edc', 2, 1, 1577836814895, '[{"kind":1,"node":"doze","level":"INFO","line":"\302\253dormant\302\273\\u0000","seq":2,"at":1577836814895}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-222e-7000-8a75-4e1dee5b4edc', 5, 74, 1577836814895, '[{"kind":2,"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"dormant","stalls":false},null]],"ms":1,"seq":3,"at":1577836814895},{"kind":8,"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836814894,"metadata":{"processed":1,"emitted":1},"seq":4,"at":1577836814895},{"kind":64,"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840414895,"failures":0,"seq":5,"at":1577836814895}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2230-7000-9e83-557ac2b5e1ee', 1, 8, 1577836814896, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814896,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814896}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2231-7000-85c2-0887a4265c0e', 1, 8, 1577836814897, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814897,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814897}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2230-7000-9e83-557ac2b5e1ee', 2, 32, 1577836814897, '[{"kind":32,"node":"step1","key":"aecc91da528df31b6b154bfd","child":"016f5e67-2231-7000-85c2-0887a4265c0e","seq":2,"at":1577836814897}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2231-7000-85c2-0887a4265c0e', 2, 1, 1577836814897, '[{"kind":1,"node":"doze","level":"INFO","line":"\302\253parent\302\273\\u0000","seq":2,"at":1577836814897}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2231-7000-85c2-0887a4265c0e', 5, 74, 1577836814897, '[{"kind":2,"node":"doze","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["7f0da3936bdd4587930ea222","default",{"name":"parent","stalls":false},null]],"seq":3,"at":1577836814897},{"kind":8,"node":"doze","type":"EFFECT","status":"SUCCESS","began":1577836814897,"metadata":{"processed":1,"emitted":1},"seq":4,"at":1577836814897},{"kind":64,"node":"step2","key":"7f0da3936bdd4587930ea222","limit":"sleep","due":1577840414897,"failures":0,"seq":5,"at":1577836814897}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2232-7000-94ea-aee39aa151fe', 3, 200, 1577836814898, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814898,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814898},{"kind":128,"node":"step1","name":"deadline","due":1577838614898,"seq":2,"at":1577836814898},{"kind":64,"node":"step1","key":"aecc91da528df31b6b154bfd","limit":"sleep","due":1577923214898,"failures":0,"seq":3,"at":1577836814898}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2233-7000-9819-51fe5c8b355b', 8, 202, 1577836814900, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814900,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814900},{"kind":2,"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default",{"after":"0ms"},{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"at":1577836814900},{"kind":2,"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default",{"after":"1h"},{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"at":1577836814900},{"kind":2,"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":4,"at":1577836814900},{"kind":8,"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836814900,"metadata":{"processed":1,"emitted":2},"seq":5,"at":1577836814900},{"kind":2,"node":"step2","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["51579c680cf06e4124ec9389","default",{"after":"0ms"},{"index":0,"count":2}]],"seq":6,"at":1577836814900},{"kind":128,"node":"step3","name":"batch","due":1577838614900,"seq":7,"at":1577836814900},{"kind":64,"node":"step2","key":"1855ef9934a972ccc5af1cb8","limit":"sleep","due":1577840414900,"failures":0,"seq":8,"at":1577836814900}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223b-7000-be76-f6ba689c5a0a', 7, 74, 1577836814908, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814907,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814907},{"kind":2,"node":"step1","took":[],"sent":[["1e8a0b390823ececd34c2ef9","default","answered",{"index":0,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":0,"seq":2,"at":1577836814907},{"kind":2,"node":"step1","took":[],"sent":[["1855ef9934a972ccc5af1cb8","default","open",{"index":1,"count":2}]],"workingOn":"aecc91da528df31b6b154bfd","position":1,"seq":3,"at":1577836814907},{"kind":2,"node":"step1","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[],"seq":4,"at":1577836814907},{"kind":8,"node":"step1","type":"SPLITTER","status":"SUCCESS","began":1577836814907,"metadata":{"processed":1,"emitted":2},"seq":5,"at":1577836814907},{"kind":64,"node":"step2","key":"1e8a0b390823ececd34c2ef9","limit":"signal","due":4611686018427387904,"failures":0,"question":["answered",null,1577836814907],"seq":6,"at":1577836814907},{"kind":64,"node":"step2","key":"1855ef9934a972ccc5af1cb8","limit":"signal","due":4611686018427387904,"failures":0,"question":["open",null,1577836814908],"seq":7,"at":1577836814908}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223d-7000-8a7e-d947925eadc4', 2, 520, 1577836814909, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814909,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814909},{"kind":512,"node":"book","key":"aecc91da528df31b6b154bfd","input":"{\\"name\\":\\"undoing\\",\\"stalls\\":false}","seq":2,"at":1577836814909}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223d-7000-8a7e-d947925eadc4', 8, 2570, 1577836814910, '[{"kind":512,"node":"book","key":"aecc91da528df31b6b154bfd","output":"{\\"seat\\":7}","seq":3,"at":1577836814910},{"kind":2,"node":"book","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["b5b3a4e5898e5c5764d543e2","default",{"seat":7},null]],"ms":1,"seq":4,"at":1577836814910},{"kind":8,"node":"book","type":"MAPPER","status":"SUCCESS","began":1577836814909,"metadata":{"processed":1,"emitted":1},"seq":5,"at":1577836814910},{"kind":2048,"node":"no","key":"b5b3a4e5898e5c5764d543e2","error":"a message reached this node","failures":1,"seq":7,"at":1577836814910},{"kind":8,"node":"no","type":"FAIL","status":"FAILURE","began":1577836814910,"metadata":{"processed":0,"emitted":0,"error":"a message reached this node","discarded":1},"seq":8,"at":1577836814910}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223d-7000-8a7e-d947925eadc4', 6, 1, 1577836814910, '[{"kind":1,"node":"no","level":"ERROR","line":"a message reached this node","seq":6,"at":1577836814910}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223f-7000-b1de-261209c0dea8', 2, 72, 1577836814911, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814911,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814911},{"kind":64,"node":"ask","key":"aecc91da528df31b6b154bfd","limit":"signal","due":4611686018427387904,"failures":0,"question":[null,null,1577836814911],"seq":2,"at":1577836814911}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223f-7000-b1de-261209c0dea8', 3, 1, 1577836814912, '[{"kind":1,"node":"note","level":"INFO","line":"\302\253pairing\302\273\\u0000","seq":3,"at":1577836814912}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223f-7000-b1de-261209c0dea8', 8, 5130, 1577836814912, '[{"kind":4096,"node":"note","key":"aecc91da528df31b6b154bfd","progress":"1","seq":4,"at":1577836814912},{"kind":2,"node":"note","took":[["in",0,"aecc91da528df31b6b154bfd"]],"sent":[["d26e2c278c10d24a580c6d2a","default",{"name":"pairing","progress":1},null]],"ms":1,"carriedAgain":[],"carried":{"in":{"name":"pairing"}},"seq":5,"at":1577836814912},{"kind":8,"node":"note","type":"EFFECT","status":"SUCCESS","began":1577836814911,"metadata":{"processed":1,"emitted":1},"seq":6,"at":1577836814912},{"kind":1024,"node":"join","joinKey":"\\"\\"","message":["d26e2c278c10d24a580c6d2a","note",{"name":"pairing","progress":1},null],"carried":{"in":{"name":"pairing"}},"seq":7,"at":1577836814912},{"kind":2,"node":"join","took":[["note",0,"d26e2c278c10d24a580c6d2a"]],"sent":[],"seq":8,"at":1577836814912}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223d-7000-8a7e-d947925eadc4', 9, 64, 1577836814914, '[{"kind":64,"node":"/undo","key":"711a5763e31123bb1100f7ae","limit":"repeat","due":1577836814914,"failures":0,"times":1,"fed":"[0,null]","seq":9,"at":1577836814914}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2245-7001-8d25-e1d6a5c09ff6', 2, 72, 1577836814918, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814917,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814917},{"kind":64,"node":"step1","key":"aecc91da528df31b6b154bfd","limit":"signal","due":4611686018427387904,"failures":0,"question":["7",null,1577836814917],"seq":2,"at":1577836814917}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223d-7000-8a7e-d947925eadc4', 10, 32, 1577836814918, '[{"kind":32,"node":"/undo","key":"711a5763e31123bb1100f7ae","child":"016f5e67-2245-7001-8d25-e1d6a5c09ff6","seq":10,"at":1577836814917}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-223b-7000-be76-f6ba689c5a0a', 11, 262, 1577836814925, '[{"kind":256,"node":"step2","key":"1e8a0b390823ececd34c2ef9","signal":["016f5e67-2245-7000-9c0b-6e191fb9aea5","ok","APPROVE","{\\"nul\\":\\"a\\\\u0000b\\",\\"big\\":[18446744073709551617,-10000000000000000000000000000000000000000],\\"floats\\":[1.0,0.1,1e+300],\\"text\\":\\"it''s \\\\\\"\303\251\\\\\\" \\\\\\\\ \360\237\230\200 \342\200\250\\\\r\\\\n\\",\\"\\":{\\"z\\":null,\\"a\\":[[],{},true]}}","anonymous",1577836814917,"answered",null,null],"seq":8,"at":1577836814925},{"kind":2,"node":"step2","took":[["step1",0,"1e8a0b390823ececd34c2ef9"]],"sent":[["51579c680cf06e4124ec9389","default","answered",{"index":0,"count":2,"signal":{"name":"ok","decision":"APPROVE","data":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"actor":"anonymous","time":"2020-01-01T00:00:14.917Z"}}]],"seq":9,"at":1577836814925},{"kind":2,"node":"step3","took":[["step2",0,"51579c680cf06e4124ec9389"]],"sent":[["c5978e23f3b5875019348208","default",{"key":"answered","data":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}},{"index":0,"count":2,"signal":{"name":"ok","decision":"APPROVE","data":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}},"actor":"anonymous","time":"2020-01-01T00:00:14.917Z"}}]],"seq":10,"at":1577836814925},{"kind":4,"node":"out","took":[["step3",0,"c5978e23f3b5875019348208"]],"payload":{"key":"answered","data":{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}},"seq":11,"at":1577836814925}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2264-7000-abae-2be03c93951c', 1, 8, 1577836814948, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836814948,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836814948}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2264-7000-abae-2be03c93951c', 4, 1, 1577836814950, '[{"kind":1,"node":"call","level":"INFO","line":"\302\253retrying\302\273\\u0000","seq":2,"at":1577836814949},{"kind":1,"node":"call","level":"ERROR","line":"Traceback (most recent call last):\\n  File \\"tests/store/versions/nodes.py\\", line 28, in effect\\n    raise ConnectionError(\\"nobody answers\\")\\nConnectionError: nobody answers","seq":3,"at":1577836814949},{"kind":1,"node":"call","level":"WARN","line":"Attempt 1 of 2 failed: EFFECT raised ConnectionError: nobody answers","seq":4,"at":1577836814949}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2264-7000-abae-2be03c93951c', 5, 64, 1577836814950, '[{"kind":64,"node":"call","key":"aecc91da528df31b6b154bfd","limit":"retry","due":1577838070347,"failures":1,"error":"EFFECT raised ConnectionError: nobody answers","ms":1,"seq":5,"at":1577836814949}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2516-7000-a57a-3d7d2df9c221', 1, 8, 1577836815638, '[{"kind":8,"node":"in","type":"API_TRIGGER","status":"SUCCESS","began":1577836815638,"metadata":{"processed":1,"emitted":1},"seq":1,"at":1577836815638}]');
INSERT INTO public.yukta_journal VALUES ('016f5e67-2516-7000-a57a-3d7d2df9c221', 2, 1, 1577836815639, '[{"kind":1,"node":"work","level":"WARN","line":"\302\253stopping\302\273\\u0000","seq":2,"at":1577836815639}]');
INSERT INTO public.yukta_lanes VALUES ('shop', 'line', 9, 1);
INSERT INTO public.yukta_lanes VALUES ('shop', 'line', 5, 1);
INSERT INTO public.yukta_lanes VALUES ('shop', 'line', 0, 2);
INSERT INTO public.yukta_lanes VALUES ('shop', 'nap', 0, 1);
INSERT INTO public.yukta_lease VALUES (1, 9, '', '', 6000, 8, '', NULL);
INSERT INTO public.yukta_marked VALUES (2, '016f5e66-ef84-7000-984d-5e3473a4a3f1');
INSERT INTO public.yukta_marks VALUES ('016f5e67-2211-7000-8bad-ac013f9ee549', '=a', 'shop/=a');
INSERT INTO public.yukta_marks VALUES ('016f5e67-2213-7000-883c-a6777d8fdd5a', '=a', 'shop/=a');
INSERT INTO public.yukta_marks VALUES ('016f5e67-221f-7000-b1e1-3e19b81f42d6', '=b', 'shop/=b');
INSERT INTO public.yukta_marks VALUES ('016f5e67-222c-7000-8b6e-3fedbff1ad08', '=bed', 'shop/=bed');
INSERT INTO public.yukta_marks VALUES ('016f5e67-225f-7000-bf4d-9bbbeaa36802', '=a', 'shop/=a');
INSERT INTO public.yukta_marks VALUES ('016f5e67-2262-7000-8493-92b7296dbbf1', 'team=it''s é', 'shop/team=it''s é');
INSERT INTO public.yukta_marks VALUES ('016f5e67-2262-7000-8493-92b7296dbbf1', 'order=17', 'shop/order=17');
INSERT INTO public.yukta_marks VALUES ('016f5e67-2263-7000-ae37-e32780476a15', '=bed', 'shop/=bed');
INSERT INTO public.yukta_parked VALUES ('shop', 'nap', 2);
INSERT INTO public.yukta_parked VALUES ('shop', 'nest', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'overdue', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'gather', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'pair', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'book', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'ask', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'calm', 1);
INSERT INTO public.yukta_parked VALUES ('shop', 'echo', 1);
INSERT INTO public.yukta_runs VALUES ('016f5e66-ef80-7000-8be5-81909a69bda6', 'shop', 'work', 1, 'ABORTED', 1577836801920, 1577836809767, NULL, NULL, NULL, '{"started_at_ms":1577836801920,"error":"the server stopped while this run was running; recover it to carry on"}', '{"name":"aborted","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e66-ef84-7000-984d-5e3473a4a3f1', 'shop', 'work', 1, 'ABORTED', 1577836801924, 1577836809767, NULL, NULL, NULL, '{"started_at_ms":1577836801924,"error":"the server stopped while this run was running; recover it to carry on","recovered_as":"016f5e67-0e59-7000-a701-21237ce9b437"}', '{"name":"recovered","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e59-7000-a701-21237ce9b437', 'shop', 'work', 1, 'RUNNING', 1577836809817, NULL, NULL, '016f5e66-ef84-7000-984d-5e3473a4a3f1', NULL, '{"started_at_ms":1577836809817,"attempt":2,"origin":"016f5e66-ef84-7000-984d-5e3473a4a3f1"}', '{"name":"recovered","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e6c-7000-9a0f-37dfe2073b44', 'shop', 'echo', 1, 'SUCCESS', 1577836809836, 1577836809837, NULL, NULL, 'order ''é'' 17', '{"started_at_ms":1577836809836,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809836,1577836809836,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836809836,1577836809836,{"processed":1,"emitted":0}]]}', '{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e6f-7000-b390-c11787af315c', 'shop', 'broken', 1, 'FAILURE', 1577836809839, 1577836809840, NULL, NULL, NULL, '{"started_at_ms":1577836809839,"error":"node ''step1'' failed: mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","tasks":[["in","API_TRIGGER","SUCCESS",1577836809839,1577836809839,{"processed":1,"emitted":1}],["step1","MAPPER","FAILURE",1577836809839,1577836809839,{"processed":0,"emitted":0,"error":"mapping.id: Key not found in map : \\"absent\\"; test for an optional field with has(payload.field)","discarded":1}],["out","CONSOLE_TERMINAL","UPSTREAM_FAILED",null,1577836809839,{"processed":0,"emitted":0,"skipped":true}]]}', '{"name":"failed","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e74-7000-ab41-be5d293d64ee', 'shop', 'work', 1, 'CANCELLED', 1577836809844, 1577836809847, NULL, NULL, NULL, '{"started_at_ms":1577836809844,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809844,1577836809844,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836809844,1577836809847,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836809847,{"processed":0,"emitted":0,"skipped":true}]],"stopping":"CANCEL"}', '{"name":"cancelled","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e7b-7000-b80d-e0afe8514e90', 'shop', 'line', 1, 'SUCCESS', 1577836809851, 1577836809853, NULL, NULL, NULL, '{"started_at_ms":1577836809851,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809851,1577836809851,{"processed":1,"emitted":1}],["pay","EFFECT","SUCCESS",1577836809851,1577836809852,{"processed":1,"emitted":1}],["step2","MAPPER","SUCCESS",1577836809852,1577836809852,{"processed":1,"emitted":1}],["mail","EFFECT","SUCCESS",1577836809852,1577836809853,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836809853,1577836809853,{"processed":1,"emitted":0}]]}', '{"name":"served","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e7f-7000-8f69-d58a5094a723', 'shop', 'echo', 1, 'SUCCESS', 1577836809855, 1577836809855, NULL, '016f5e67-0e6c-7000-9a0f-37dfe2073b44', NULL, '{"started_at_ms":1577836809855,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809855,1577836809855,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836809855,1577836809855,{"processed":1,"emitted":0}]]}', '{"nul":"a\\u0000b","big":[18446744073709551617,-10000000000000000000000000000000000000000],"floats":[1.0,0.1,1e+300],"text":"it''s \\"\303\251\\" \\\\ \360\237\230\200 \342\200\250\\r\\n","":{"z":null,"a":[[],{},true]}}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e83-7000-b983-29e944e8a69a', 'gone', 'echo', 1, 'SUCCESS', 1577836809859, 1577836809859, NULL, NULL, NULL, '{"started_at_ms":1577836809859,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809859,1577836809859,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836809859,1577836809859,{"processed":1,"emitted":0}]]}', '{"name":"orphan","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e73-7000-9a20-cce3f9d459b5', 'shop', 'never', 1, 'TIMED_OUT', 1577836809843, 1577836809893, NULL, NULL, NULL, '{"error":"no slot became free within the queueTimeout of 50ms"}', '{"name":"waited","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e71-7000-929e-55ab78f39638', 'shop', 'slow', 1, 'TIMED_OUT', 1577836809841, 1577836810141, NULL, NULL, NULL, '{"started_at_ms":1577836809841,"error":"the run did not end within its timeout of 300ms","tasks":[["in","API_TRIGGER","SUCCESS",1577836809841,1577836809841,{"processed":1,"emitted":1}],["slow","EFFECT","CANCELLED",1577836809841,1577836810141,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836810141,{"processed":0,"emitted":0,"skipped":true}]],"timeout_ms":300}', '{"name":"overran","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-0e78-7000-a3c0-7e675bce4202', 'shop', 'work', 1, 'STOPPED', 1577836809848, 1577836814851, NULL, NULL, NULL, '{"started_at_ms":1577836809848,"tasks":[["in","API_TRIGGER","SUCCESS",1577836809848,1577836809848,{"processed":1,"emitted":1}],["work","EFFECT","CANCELLED",1577836809848,1577836814851,{"processed":0,"emitted":0,"discarded":1}],["out","CONSOLE_TERMINAL","CANCELLED",null,1577836814851,{"processed":0,"emitted":0,"skipped":true}]],"stopping":"DRAIN"}', '{"name":"stopped","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2211-7000-8bad-ac013f9ee549', 'shop', 'line', 1, 'QUEUED', 1577836814865, NULL, NULL, NULL, NULL, '{"concurrency_key":"a"}', '{"name":"old","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-221f-7000-b1e1-3e19b81f42d6', 'shop', 'line', 2, 'QUEUED', 1577836814879, NULL, NULL, NULL, 'urgent', '{"priority":9,"concurrency_key":"b"}', '{"name":"urgent","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2213-7000-883c-a6777d8fdd5a', 'shop', 'line', 1, 'QUEUED', 1577836814867, NULL, NULL, NULL, NULL, '{"priority":5,"concurrency_key":"a"}', '{"name":"raised","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2222-7000-80e4-297d72850c00', 'shop', 'line', 2, 'QUEUED', 1577836814882, NULL, NULL, '016f5e67-0e7b-7000-b80d-e0afe8514e90', NULL, '{"inherits":["016f5e67-0e7b-7000-b80d-e0afe8514e90",["mail","out"]]}', '{"name":"served","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2223-7000-a354-e8f9d1f756fd', 'shop', 'ship', 2, 'RUNNING', 1577836814883, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814883,"timeout_ms":3600000}', '{"items":[{"name":1,"stalls":false},{"name":2,"stalls":false},{"name":3,"stalls":false},{"name":4,"stalls":true},{"name":5,"stalls":false}]}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2226-7000-98fa-492e9cae102a', 'shop', 'pack', 2, 'RUNNING', 1577836814886, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814886}', '{"parcels":[{"name":"heavy","stalls":true},{"name":"light"}]}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2227-7000-a9b6-cfdf47b18593', 'shop', 'work', 2, 'RUNNING', 1577836814887, NULL, '016f5e67-2226-7000-98fa-492e9cae102a', NULL, NULL, '{"started_at_ms":1577836814887,"root_id":"016f5e67-2226-7000-98fa-492e9cae102a","depth":1,"origin":"1fa415d4-0786-3cd2-6df8-785dfd6f1d02/step2"}', '{"name":"heavy","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2227-7001-965a-a114a728f11f', 'shop', 'work', 2, 'SUCCESS', 1577836814887, 1577836814889, '016f5e67-2226-7000-98fa-492e9cae102a', NULL, NULL, '{"started_at_ms":1577836814887,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814887,1577836814887,{"processed":1,"emitted":1}],["work","EFFECT","SUCCESS",1577836814887,1577836814889,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","SUCCESS",1577836814889,1577836814889,{"processed":1,"emitted":0}]],"root_id":"016f5e67-2226-7000-98fa-492e9cae102a","depth":1,"origin":"10657921-5f73-3b14-5fe0-bb36924fbd52/step2"}', '{"name":"light"}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2228-7000-865d-8c336a3b47c0', 'shop', 'work', 2, 'RUNNING', 1577836814888, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814888,"control_state":"PAUSED","paused_at_ms":1577836814891}', '{"name":"paused","stalls":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-222c-7000-8b6e-3fedbff1ad08', 'shop', 'nap', 2, 'RUNNING', 1577836814892, NULL, NULL, NULL, NULL, '{"concurrency_key":"bed","started_at_ms":1577836814892,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814892,1577836814892,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836814892,1577836814893,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836814893,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:14.893Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:14.893Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814893,1577840414893,[]]}', '{"name":"sleeper","stalls":false}', 1577840414893, 'bed');
INSERT INTO public.yukta_runs VALUES ('016f5e67-2230-7000-9e83-557ac2b5e1ee', 'shop', 'nest', 2, 'RUNNING', 1577836814896, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814896,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814896,1577836814896,{"processed":1,"emitted":1}],["step1","SUB_WORKFLOW","RUNNING",1577836814896,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814897,4611686018427387904,["016f5e67-2231-7000-85c2-0887a4265c0e"]]}', '{"name":"parent","stalls":false}', 1577840414897, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2231-7000-85c2-0887a4265c0e', 'shop', 'nap', 2, 'RUNNING', 1577836814897, NULL, '016f5e67-2230-7000-9e83-557ac2b5e1ee', NULL, NULL, '{"started_at_ms":1577836814897,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814897,1577836814897,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836814897,1577836814897,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836814897,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:14.897Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:14.897Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"root_id":"016f5e67-2230-7000-9e83-557ac2b5e1ee","depth":1,"origin":"010a09ff-aab0-9372-89dc-be2f54aca3f5/step1","parking":[1577836814897,1577840414897,[]]}', '{"name":"parent","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2232-7000-94ea-aee39aa151fe', 'shop', 'overdue', 2, 'RUNNING', 1577836814898, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814898,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814898,1577836814898,{"processed":1,"emitted":1}],["step1","SLEEP","RUNNING",1577836814898,null,{"processed":0,"emitted":0,"waiting":"node ''step1'' holds a message until 2020-01-02T00:00:14.898Z","waitingFor":"sleep","waitingUntil":"2020-01-02T00:00:14.898Z"}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814898,1577838614898,[]]}', '{"name":"late","stalls":false}', 1577838614898, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2233-7000-9819-51fe5c8b355b', 'shop', 'gather', 2, 'RUNNING', 1577836814899, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814899,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814900,1577836814900,{"processed":1,"emitted":1}],["step1","SPLITTER","SUCCESS",1577836814900,1577836814900,{"processed":1,"emitted":2}],["step2","SLEEP","RUNNING",1577836814900,null,{"processed":1,"emitted":1,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:14.900Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:14.900Z"}],["step3","AGGREGATE","RUNNING",1577836814900,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814900,1577838614900,[]]}', '{"items":[{"after":"0ms"},{"after":"1h"}]}', 1577838614900, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-222e-7000-8a75-4e1dee5b4edc', 'shop', 'nap', 2, 'RUNNING', 1577836814894, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814894,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814894,1577836814894,{"processed":1,"emitted":1}],["doze","EFFECT","SUCCESS",1577836814894,1577836814895,{"processed":1,"emitted":1}],["step2","SLEEP","RUNNING",1577836814895,null,{"processed":0,"emitted":0,"waiting":"node ''step2'' holds a message until 2020-01-01T01:00:14.895Z","waitingFor":"sleep","waitingUntil":"2020-01-01T01:00:14.895Z"}],["rise","EFFECT","PENDING",null,null,{"processed":0,"emitted":0}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"control_state":"PAUSED","paused_at_ms":1577836814906,"parking":[1577836814906,1577840414895,[]],"parked_ms":11,"parkings":[[1577836814895,1577836814906]]}', '{"name":"dormant","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-223f-7000-b1de-261209c0dea8', 'shop', 'pair', 2, 'RUNNING', 1577836814911, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814911,"tasks":[["note","EFFECT","SUCCESS",1577836814911,1577836814912,{"processed":1,"emitted":1}],["ask","WAIT_FOR_SIGNAL","RUNNING",1577836814911,null,{"processed":0,"emitted":0,"waiting":"node ''ask'' waits for the signal ''ask''","waitingFor":"signal","waitingUntil":null}],["join","JOIN","RUNNING",1577836814912,null,{"processed":1,"emitted":0}],["both","MAPPER","PENDING",null,null,{"processed":0,"emitted":0}],["in","API_TRIGGER","SUCCESS",1577836814911,1577836814911,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"parking":[1577836814912,4611686018427387904,[]],"mailbox":[[],[["7b13c1f58aa431e7f8802657","ask","ask",null,null,1577836814911,4611686018427387904]]]}', '{"name":"pairing","progress":1}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-223d-7000-8a7e-d947925eadc4', 'shop', 'book', 2, 'RUNNING', 1577836814909, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814909,"tasks":[["book","MAPPER","SUCCESS",1577836814909,1577836814910,{"processed":1,"emitted":1}],["no","FAIL","FAILURE",1577836814910,1577836814910,{"processed":0,"emitted":0,"error":"a message reached this node","discarded":1}],["in","API_TRIGGER","SUCCESS",1577836814909,1577836814909,{"processed":1,"emitted":1}]],"parking":[1577836814918,4611686018427387904,["016f5e67-2245-7001-8d25-e1d6a5c09ff6"]],"undoes":true,"ending":["FAILURE","node ''no'' failed: a message reached this node"]}', '{"name":"undoing","stalls":false}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2245-7001-8d25-e1d6a5c09ff6', 'shop', 'unbook', 2, 'RUNNING', 1577836814917, NULL, '016f5e67-223d-7000-8a7e-d947925eadc4', NULL, NULL, '{"started_at_ms":1577836814917,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814917,1577836814917,{"processed":1,"emitted":1}],["step1","WAIT_FOR_SIGNAL","RUNNING",1577836814917,null,{"processed":0,"emitted":0,"waiting":"node ''step1'' waits for the signal ''ok''","waitingFor":"signal","waitingUntil":null}],["out","CONSOLE_TERMINAL","PENDING",null,null,{"processed":0,"emitted":0}]],"timeout_ms":600000,"root_id":"016f5e67-223d-7000-8a7e-d947925eadc4","depth":1,"origin":"7fe79059-fc63-163a-a1da-0589141e0219//undo","parking":[1577836814918,4611686018427387904,[]],"mailbox":[[],[["1e8a0b390823ececd34c2ef9","step1","ok","7",null,1577836814917,4611686018427387904]]]}', '{"input":{"name":"undoing","stalls":false},"output":{"seat":7},"reason":"FAILURE: node ''no'' failed: a message reached this node"}', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-223b-7000-be76-f6ba689c5a0a', 'shop', 'ask', 2, 'RUNNING', 1577836814907, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814907,"tasks":[["in","API_TRIGGER","SUCCESS",1577836814907,1577836814907,{"processed":1,"emitted":1}],["step1","SPLITTER","SUCCESS",1577836814907,1577836814907,{"processed":1,"emitted":2}],["step2","WAIT_FOR_SIGNAL","RUNNING",1577836814907,null,{"processed":1,"emitted":1,"waiting":"node ''step2'' waits for the signal ''ok''","waitingFor":"signal","waitingUntil":null}],["step3","MAPPER","RUNNING",1577836814925,null,{"processed":1,"emitted":1}],["out","CONSOLE_TERMINAL","RUNNING",1577836814925,null,{"processed":1,"emitted":0}]],"parking":[1577836814925,4611686018427387904,[]],"parked_ms":16,"parkings":[[1577836814908,1577836814924]],"mailbox":[[],[["c8733f000b4340dfddc9b896","step2","ok","open",null,1577836814908,4611686018427387904]]]}', '["answered","open"]', 4611686018427387904, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-225f-7000-bf4d-9bbbeaa36802', 'shop', 'calm', 2, 'QUEUED', 1577836814943, NULL, NULL, NULL, 'edit 1', '{"concurrency_key":"a","parking":[1577836814945,1577840414945,[]],"on_conflict":"QUEUE","debounced_bytes":23}', '{"doc":"a","version":2}', 1577840414945, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2262-7000-8493-92b7296dbbf1', 'shop', 'echo', 2, 'QUEUED', 1577836814946, NULL, NULL, NULL, NULL, '{"parking":[1577836814946,1577840400000,[]],"labels":{"team":"it''s \303\251","order":"17"}}', '{"name":"deferred","stalls":false}', 1577840400000, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2263-7000-ae37-e32780476a15', 'shop', 'nap', 2, 'QUEUED', 1577836814947, NULL, NULL, NULL, NULL, '{"concurrency_key":"bed"}', '{"name":"excluded","stalls":false}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2264-7000-abae-2be03c93951c', 'shop', 'insist', 2, 'RUNNING', 1577836814948, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836814948}', '{"name":"retrying","fails":true}', NULL, NULL);
INSERT INTO public.yukta_runs VALUES ('016f5e67-2516-7000-a57a-3d7d2df9c221', 'shop', 'work', 2, 'RUNNING', 1577836815638, NULL, NULL, NULL, NULL, '{"started_at_ms":1577836815638,"stopping":"DRAIN"}', '{"name":"stopping","stalls":true}', NULL, NULL);
ALTER TABLE ONLY public.yukta_documents
    ADD CONSTRAINT yukta_documents_pkey PRIMARY KEY (kind, key);
ALTER TABLE ONLY public.yukta_epoch
    ADD CONSTRAINT yukta_epoch_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.yukta_journal
    ADD CONSTRAINT yukta_journal_pkey PRIMARY KEY (run_id, last_sequence);
ALTER TABLE ONLY public.yukta_lanes
    ADD CONSTRAINT yukta_lanes_pkey PRIMARY KEY (session_id, workflow_id, priority);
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
CREATE INDEX yukta_runs_lanes ON public.yukta_runs USING btree (session_id, workflow_id, public.yukta_priority(detail), id) WHERE ((status = 'QUEUED'::text) AND (wake_at_ms IS NULL));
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
CREATE TRIGGER yukta_queued_deleted AFTER DELETE ON public.yukta_runs FOR EACH ROW WHEN ((old.status = 'QUEUED'::text)) EXECUTE FUNCTION public.yukta_count_queued();
CREATE TRIGGER yukta_queued_inserted AFTER INSERT ON public.yukta_runs REFERENCING NEW TABLE AS inserted FOR EACH STATEMENT EXECUTE FUNCTION public.yukta_count_queued();
CREATE TRIGGER yukta_queued_updated AFTER UPDATE ON public.yukta_runs FOR EACH ROW WHEN (((old.status = 'QUEUED'::text) OR (new.status = 'QUEUED'::text))) EXECUTE FUNCTION public.yukta_count_queued();
