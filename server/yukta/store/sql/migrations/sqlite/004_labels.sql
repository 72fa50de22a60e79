-- oldest reader: 1
-- The same tables and indexes as on PostgreSQL, whose migration explains them.

CREATE TABLE yukta_marks (
    run_id       TEXT NOT NULL,
    mark         TEXT NOT NULL,
    session_mark TEXT NOT NULL,
    PRIMARY KEY (run_id, mark)
) WITHOUT ROWID;
CREATE INDEX yukta_marks_by_mark ON yukta_marks (mark, run_id);
CREATE INDEX yukta_marks_by_session ON yukta_marks (session_mark, run_id);

CREATE INDEX yukta_runs_by_key_alone ON yukta_runs (idempotency_key, id) WHERE idempotency_key IS NOT NULL;

CREATE TABLE yukta_marked (
    epoch      INTEGER NOT NULL,
    through_id TEXT NOT NULL
);
INSERT INTO yukta_marked VALUES (-1, '');

CREATE TRIGGER yukta_marks_deleted AFTER DELETE ON yukta_runs BEGIN
    DELETE FROM yukta_marks WHERE run_id = OLD.id;
END;
