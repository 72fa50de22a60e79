-- The two rows that servers need before any of them may migrate. Every release shares them, so they never change.

CREATE TABLE IF NOT EXISTS yukta_epoch (
    id             INTEGER PRIMARY KEY CHECK (id = 1),
    epoch          BIGINT  NOT NULL,  -- who may write
    batch          BIGINT  NOT NULL,  -- the last batch committed in this epoch
    schema_version INTEGER NOT NULL,
    oldest_reader  INTEGER NOT NULL   -- a release that knows only earlier versions must keep out
);
INSERT INTO yukta_epoch VALUES (1, 0, 0, 0, 0) ON CONFLICT DO NOTHING;

CREATE TABLE IF NOT EXISTS yukta_lease (
    id            INTEGER PRIMARY KEY CHECK (id = 1),
    version       BIGINT NOT NULL,
    holder        TEXT   NOT NULL,  -- empty while nobody holds it
    advertise_url TEXT   NOT NULL,
    duration_ms   BIGINT NOT NULL,
    heartbeat     BIGINT NOT NULL,  -- the leader raises it several times a second
    standby       TEXT   NOT NULL,  -- the server that last offered to take over
    standby_until TIMESTAMPTZ       -- only a hint for a leader that stops, so a clock will do
);
INSERT INTO yukta_lease VALUES (1, 0, '', '', 0, 0, '', NULL) ON CONFLICT DO NOTHING;
