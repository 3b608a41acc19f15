package cdc

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Doubt is early word of a Finding that changes were missed. The finding has
// its place at the end of the log, but the backlog before it already lacks
// those changes, so no absence in it can be trusted.
type Doubt struct {
	// Collection is empty for every table.
	Collection string `json:"collection"`
	// Until is the server's time when the gap was found, in microseconds since the Unix epoch.
	Until int64 `json:"until"`
	// ChangesOnly means that only updates and deletes were missed.
	ChangesOnly bool `json:"changes_only,omitempty"`
}

// storedDoubt holds until the log has been read past LSN.
type storedDoubt struct {
	Doubt
	LSN uint64 `json:"lsn"`
}

// pendingDoubts wait for the next batch.
type pendingDoubts struct {
	sync.Mutex
	doubts []Doubt
	// recalled is set once those from before this stream are among them.
	recalled bool
}

func (p *pendingDoubts) add(doubts []storedDoubt, pastLSN uint64) {
	p.Lock()
	defer p.Unlock()
	for _, d := range doubts {
		if d.LSN > pastLSN {
			p.doubts = append(p.doubts, d.Doubt)
		}
	}
}

func (p *pendingDoubts) take() (doubts []Doubt) {
	p.Lock()
	defer p.Unlock()
	doubts, p.doubts = p.doubts, nil
	return doubts
}

// doubt records a Doubt for each finding that calls for one, and forgets those that the checkpoint has passed.
func (s *Source) doubt(ctx context.Context, b *baseline, v *Survey, findings []Finding) (added []storedDoubt, err error) {
	b.Doubts = slices.DeleteFunc(b.Doubts, func(d storedDoubt) bool { return d.LSN <= v.State.Slot.Confirmed })
	for _, f := range findings {
		if f.Kind != FindingGap && f.Kind != FindingDropped && f.Kind != FindingIdentityLost {
			continue
		}
		d := storedDoubt{Doubt: Doubt{Collection: f.Collection, ChangesOnly: f.Kind == FindingIdentityLost}}
		var now time.Time
		if err := s.pool.QueryRow(ctx, `SELECT clock_timestamp(), pg_current_wal_insert_lsn() - '0/0'`).Scan(&now, &d.LSN); err != nil {
			return nil, fmt.Errorf("read the server's time: %w", err)
		}
		d.Until = now.UnixMicro()
		added = append(added, d)
	}
	b.Doubts = append(b.Doubts, added...)
	return added, nil
}

// recallDoubts runs before the first batch. It finds what happened while nobody
// was reading, and leaves mending and reporting that to Recheck.
func (st *Stream) recallDoubts() error {
	s := st.source
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	v, err := s.Survey(st.ctx, st.decoder.relations.needs)
	if err != nil {
		return err
	}
	b, _, err := s.loadBaseline(st.ctx)
	if err != nil {
		return err
	}
	if _, err := s.doubt(st.ctx, &b, v, b.compare(v)); err != nil {
		return err
	}
	st.doubts.add(b.Doubts, st.decoder.cursor.LSN)
	return nil
}
