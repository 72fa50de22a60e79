-- oldest reader: 1

-- The priority is the first key of a run's detail, unless it is 0.
CREATE FUNCTION yukta_priority(detail BYTEA) RETURNS BIGINT LANGUAGE sql IMMUTABLE AS $$
SELECT CASE WHEN substr(detail, 1, 12) = '{"priority":'
    THEN substring(encode(substr(detail, 13, 11), 'escape') FROM '^-?[0-9]+')::BIGINT ELSE 0 END
$$;

-- A new leader reads each workflow's queue from its head, one priority at a time, while it already serves.
CREATE INDEX yukta_runs_lanes ON yukta_runs (session_id, workflow_id, yukta_priority(detail), id)
    WHERE status = 'QUEUED' AND wake_at_ms IS NULL;

-- The number of each lane's rows in yukta_runs_lanes. Triggers keep it, so it is right whichever release writes.
CREATE TABLE yukta_lanes (
    session_id  TEXT COLLATE "C" NOT NULL,
    workflow_id TEXT COLLATE "C" NOT NULL,
    priority    BIGINT NOT NULL,
    runs        BIGINT NOT NULL,
    PRIMARY KEY (session_id, workflow_id, priority)
);
INSERT INTO yukta_lanes
SELECT session_id, workflow_id, yukta_priority(detail), count(*) FROM yukta_runs
WHERE status = 'QUEUED' AND wake_at_ms IS NULL GROUP BY 1, 2, 3;

CREATE FUNCTION yukta_count_queued() RETURNS TRIGGER LANGUAGE plpgsql AS $$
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
CREATE TRIGGER yukta_queued_inserted AFTER INSERT ON yukta_runs REFERENCING NEW TABLE AS inserted
    FOR EACH STATEMENT EXECUTE FUNCTION yukta_count_queued();
CREATE TRIGGER yukta_queued_updated AFTER UPDATE ON yukta_runs FOR EACH ROW
    WHEN (OLD.status = 'QUEUED' OR NEW.status = 'QUEUED') EXECUTE FUNCTION yukta_count_queued();
CREATE TRIGGER yukta_queued_deleted AFTER DELETE ON yukta_runs FOR EACH ROW
    WHEN (OLD.status = 'QUEUED') EXECUTE FUNCTION yukta_count_queued();
