-- How far each outside stream has read its topic. A row moves in the transaction
-- that writes those records into the inbox.
CREATE TABLE pgcep.topic_offsets (
    stream      text NOT NULL,
    topic       text NOT NULL,
    partition   integer NOT NULL,
    topic_id    text NOT NULL,
    next_offset bigint NOT NULL,
    PRIMARY KEY (stream, topic, partition)
);

-- One row while the state is spread over the partitions of the events topic, each
-- with a checkpoint of its own.
CREATE TABLE pgcep.cluster (
    partitions  integer NOT NULL,
    -- Records of another generation are not this cluster's. It is 0 until the
    -- partitions' checkpoints have their offsets in the topic.
    generation  bigint NOT NULL DEFAULT 0,
    topic       text NOT NULL DEFAULT '',
    topic_id    text NOT NULL DEFAULT '',
    -- Who ran the partitions at the last REBALANCE_COMPLETE, or NULL since a REBALANCE_START.
    owners      text[] DEFAULT '{}',
    single      boolean PRIMARY KEY DEFAULT true CHECK (single)
);

-- What each partition's owner last said about it.
CREATE UNLOGGED TABLE pgcep.partitions (
    partition integer PRIMARY KEY,
    epoch     bigint NOT NULL,
    report    bytea NOT NULL,
    counts    bytea NOT NULL,
    seen_at   timestamptz NOT NULL DEFAULT now()
);
