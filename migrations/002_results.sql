CREATE TABLE pgcep.alerts (
    id              text COLLATE "C" PRIMARY KEY,
    rule            text NOT NULL,
    category        text NOT NULL,
    severity        text NOT NULL,
    message         text NOT NULL,
    data            jsonb NOT NULL DEFAULT '{}',
    fired_at        timestamptz NOT NULL DEFAULT now(),
    acknowledged_at timestamptz,
    resolved_at     timestamptz,
    -- The GROUP BY key, each value as text.
    group_key       jsonb,
    -- Shared by a firing and its resolution.
    incident        text COLLATE "C",
    -- A silence kept the result's notifications from being sent.
    silenced        boolean NOT NULL DEFAULT false,
    seq             bigint GENERATED ALWAYS AS IDENTITY UNIQUE
);
CREATE INDEX alerts_unacknowledged ON pgcep.alerts (seq) WHERE acknowledged_at IS NULL;
CREATE INDEX alerts_acknowledged ON pgcep.alerts (acknowledged_at) WHERE acknowledged_at IS NOT NULL;
CREATE INDEX alerts_open_incidents ON pgcep.alerts (incident) WHERE incident IS NOT NULL AND resolved_at IS NULL;

-- The outbox. A claim only moves next_attempt_at ahead, so the work of a dead
-- process comes due again by itself. That column is in no index and pages keep
-- room, which makes a claim a HOT update.
CREATE TABLE pgcep.deliveries (
    id              text COLLATE "C" PRIMARY KEY,
    rule            text NOT NULL,
    kind            text COLLATE "C" NOT NULL,
    destination     text COLLATE "C" NOT NULL,
    status          text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'delivered', 'dead')),
    attempts        integer NOT NULL DEFAULT 0,
    last_error      text,
    created_at      timestamptz NOT NULL DEFAULT now(),
    next_attempt_at timestamptz NOT NULL DEFAULT now(),
    failing_since   timestamptz,
    finished_at     timestamptz,
    -- Deliveries that share an order_key go out in the order of seq.
    order_key       text COLLATE "C",
    -- What the destination called the message, so that a resolution can answer it.
    receipt         text,
    -- A dead upsert whose key has been written since. A retry would bring back an old value.
    superseded      boolean NOT NULL DEFAULT false,
    seq             bigint GENERATED ALWAYS AS IDENTITY,
    -- JSON in UTF-8, whatever the database's encoding.
    payload         bytea NOT NULL
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX deliveries_history ON pgcep.deliveries (created_at, seq);
CREATE INDEX deliveries_pending ON pgcep.deliveries (kind, destination, seq) WHERE status = 'pending';
CREATE INDEX deliveries_dead ON pgcep.deliveries (created_at, seq) WHERE status = 'dead';
CREATE INDEX deliveries_order ON pgcep.deliveries (order_key, seq) WHERE order_key IS NOT NULL AND status <> 'delivered';
CREATE INDEX deliveries_threads ON pgcep.deliveries (order_key, seq) WHERE receipt IS NOT NULL;

CREATE TABLE pgcep.silences (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    rule       text NOT NULL,
    -- The GROUP BY values to mute, as text. NULL mutes the whole rule.
    group_key  jsonb,
    comment    text NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now(),
    ends_at    timestamptz NOT NULL
);

-- The tables that rules write to, which are never published. pgcep adds columns
-- only to one that it created, and knows that one by its oid.
CREATE TABLE pgcep.result_tables (
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    created     regclass,
    PRIMARY KEY (schema_name, table_name)
);
