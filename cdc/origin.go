package cdc

import (
	"context"
	"fmt"
	"time"
)

// maxOriginLead is how far ahead of this server a replicated commit time may be.
const maxOriginLead = time.Minute

// originClock judges the commit times that replicated transactions bring along.
//
// Comparing with the present would give another verdict when the log is read
// again. So a time is compared with the first stored mark at or past its
// transaction, and a mark is stored if there is none. No mark is earlier than
// what came before it in the log, so a time near that needs no mark.
type originClock struct {
	source *Source
	// floor is a time that the server is known to have reached.
	floor int64
	// markLSN is the end of the stretch whose mark is the floor.
	markLSN uint64
}

func (c *originClock) saw(localCommit int64) { c.floor = max(c.floor, localCommit) }

const markSQL = `
WITH found AS (SELECT lsn, at FROM pgcep.clock_marks WHERE lsn >= '0/0'::pg_lsn + $1::numeric ORDER BY lsn LIMIT 1),
added AS (INSERT INTO pgcep.clock_marks SELECT pg_current_wal_insert_lsn(), clock_timestamp()
          WHERE NOT EXISTS (SELECT FROM found) RETURNING lsn, at),
pruned AS (DELETE FROM pgcep.clock_marks WHERE lsn < (SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = $2))
SELECT lsn - '0/0', at FROM (TABLE found UNION ALL TABLE added) mark`

func (c *originClock) trusts(ctx context.Context, commitLSN uint64, micros int64) (bool, error) {
	if micros > c.floor+maxOriginLead.Microseconds() && commitLSN > c.markLSN {
		var at time.Time
		if err := c.source.pool.QueryRow(ctx, markSQL, commitLSN, c.source.config.Slot).Scan(&c.markLSN, &at); err != nil {
			return false, fmt.Errorf("judge a replicated commit time: %w", err)
		}
		c.saw(at.UnixMicro())
	}
	return micros <= c.floor+maxOriginLead.Microseconds(), nil
}
