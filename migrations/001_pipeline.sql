-- One row. slot is written before the slot is created, so that a slot of that
-- name is known to be ours even if pgcep dies while creating it.
-- Once started is set, a missing checkpoint is a loss and not a first start.
CREATE TABLE pgcep.installation (
    id             uuid NOT NULL DEFAULT gen_random_uuid(),
    slot           text,
    started        boolean NOT NULL DEFAULT false,
    rules_revision bigint NOT NULL DEFAULT 0,
    created_at     timestamptz NOT NULL DEFAULT now(),
    single         boolean PRIMARY KEY DEFAULT true CHECK (single)
);
INSERT INTO pgcep.installation DEFAULT VALUES;

-- Every commit rewrites its pipeline's row, so the row is narrow and its page
-- has room for the new version. The marks are JSON behind a format and a checksum.
CREATE TABLE pgcep.checkpoints (
    pipeline     text PRIMARY KEY,
    epoch        bigint NOT NULL DEFAULT 0,
    emitted      bytea NOT NULL,
    state        bytea NOT NULL,
    chunks       integer NOT NULL DEFAULT 0,
    -- The backend that commits under this epoch.
    writer_pid   integer,
    writer_start timestamptz,
    updated_at   timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 10);

-- Moves the marks, or fails the transaction of a leader that has been replaced.
CREATE FUNCTION pgcep.mark(pipeline text, epoch bigint, emitted bytea, state bytea, chunks integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pgcep.checkpoints c
    SET emitted = mark.emitted, state = coalesce(mark.state, c.state), chunks = mark.chunks, updated_at = now()
    WHERE c.pipeline = mark.pipeline AND c.epoch = mark.epoch;
    IF NOT FOUND THEN
        RAISE 'another instance has taken the lead';
    END IF;
END
$$;

-- The rules, limits and catalog in force at the state mark, and which of those
-- rules do not run. Both are stored like the marks.
CREATE TABLE pgcep.rulesets (
    pipeline   text PRIMARY KEY,
    ruleset    bytea NOT NULL,
    activation bytea NOT NULL
);

-- The engine's state: for each key a base and then deltas, in the order of seq.
CREATE TABLE pgcep.state_chunks (
    pipeline text NOT NULL,
    key      text COLLATE "C" NOT NULL,
    seq      bigint GENERATED ALWAYS AS IDENTITY,
    base     boolean NOT NULL,
    data     bytea NOT NULL,
    PRIMARY KEY (pipeline, key, seq)
);
ALTER TABLE pgcep.state_chunks ALTER data SET STORAGE EXTERNAL; -- already compressed

-- Rules added over HTTP.
CREATE TABLE pgcep.rules (
    id         text PRIMARY KEY,
    source     bytea NOT NULL,
    structured boolean NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);

-- The way into the log for whatever is not a table change. A row is deleted by
-- the transaction that inserts it, which needs a key if some other tool publishes
-- all tables. A vacuum that truncated the table would lock out pgcep.emit.
CREATE TABLE pgcep.inbox (
    kind    text NOT NULL,
    payload bytea NOT NULL,
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
) WITH (vacuum_truncate = false);

CREATE TABLE pgcep.idempotency_keys (
    key        bytea PRIMARY KEY,
    digest     bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON pgcep.idempotency_keys (created_at);

-- The running instances. Losing these rows in a crash costs nothing.
CREATE UNLOGGED TABLE pgcep.instances (
    id         text PRIMARY KEY,
    leader     boolean NOT NULL,
    report     bytea,
    rules      bytea,
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at    timestamptz NOT NULL DEFAULT now()
);

-- The instances whose SHARD_JOIN is in the log, and whose SHARD_LEAVE is not.
-- Each holds an advisory lock on its number for as long as it lives.
CREATE TABLE pgcep.members (
    number   integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    instance text NOT NULL UNIQUE
);

CREATE FUNCTION pgcep.append(kind text, payload bytea) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    written tid;
BEGIN
    INSERT INTO pgcep.inbox VALUES (kind, payload) RETURNING ctid INTO written;
    DELETE FROM pgcep.inbox WHERE ctid = written;
END
$$;
REVOKE ALL ON FUNCTION pgcep.append FROM PUBLIC;

CREATE FUNCTION pgcep.emit(name text, fields jsonb DEFAULT '{}') RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    event_type text := upper(name COLLATE "C");
    line       bytea;
BEGIN
    IF coalesce(name, '') = '' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'pgcep.emit needs an event name';
    ELSIF jsonb_typeof(fields) <> 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the fields of pgcep.emit must be a JSON object';
    ELSIF fields @? 'strict $.**{65} ? (@.type() == "array" || @.type() == "object")' THEN
        RAISE program_limit_exceeded USING MESSAGE = 'a field may be nested at most 64 levels deep';
    ELSIF event_type = ANY ('{{.ReservedTypes}}'::text[]) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s events come only from pgcep itself', event_type);
    ELSIF NOT EXISTS (SELECT FROM pgcep.checkpoints) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'pgcep has no slot yet, so the event would be lost';
    ELSIF event_type <> ALL ('{{.PushableTypes}}'::text[]) THEN
        event_type := 'CUSTOM';
    END IF;
    line := convert_to(
        jsonb_build_object('type', event_type, 'event_name', name, 'fields', coalesce(fields, '{}'))::text, 'UTF8');
    IF octet_length(line) > {{.MaxEventBytes}} THEN
        RAISE program_limit_exceeded USING MESSAGE = 'an event may have at most {{.MaxEventBytes}} bytes';
    END IF;
    PERFORM pgcep.append('events', line);
END
$$;
REVOKE ALL ON FUNCTION pgcep.emit FROM PUBLIC;
COMMENT ON FUNCTION pgcep.emit IS 'Pushes an event to pgcep when the calling transaction commits.';
