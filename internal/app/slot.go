package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/internal/pipeline"
	"github.com/pgcep/pgcep/internal/store"
)

// slotSource is the replication slot as a pipeline.Source.
type slotSource struct{ *instance }

func (s slotSource) Open(ctx context.Context) (pipeline.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	stream, err := s.cdc.Open(ctx)
	if err != nil {
		return nil, s.classify(ctx, err)
	}
	return &slotStream{instance: s.instance, stream: stream, patience: firstPatience}, nil
}

// classify tells the pipeline which errors to wait out, and which need a person.
func (in *instance) classify(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, cdc.ErrBusy):
		return pipeline.ErrBusy
	case errors.Is(err, cdc.ErrGap):
		return pipeline.Fatal(err)
	// In a failover the server is for a while a standby, and may be promoted just as it is asked.
	case errors.Is(err, cdc.ErrSetup) && in.isPrimary(ctx) && in.setupFailed.Swap(true):
		return pipeline.Fatal(err)
	}
	return err
}

func (in *instance) isPrimary(ctx context.Context) (primary bool) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return in.store.Pool().QueryRow(ctx, `SELECT NOT pg_is_in_recovery()`).Scan(&primary) == nil && primary
}

func fromSlot(c cdc.Cursor) pipeline.Cursor {
	return pipeline.Cursor{Position: c.Position, Token: c.LSN}
}

func toSlot(c pipeline.Cursor) cdc.Cursor { return cdc.Cursor{Position: c.Position, LSN: c.Token} }

type slotStream struct {
	*instance
	stream *cdc.Stream
	needs  engine.Needs
	batch  pipeline.Batch
	// handedAt is when the pipeline got the last batch.
	handedAt time.Time

	// patience is how long the next snapshot may hold the pipeline up.
	patience time.Duration
	// mayRetry is closed once a snapshot that failed is worth another try.
	mayRetry chan struct{}
}

func (s *slotStream) Resume(ctx context.Context, at pipeline.Cursor) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return s.classify(ctx, s.stream.Resume(ctx, toSlot(at)))
}

func (s *slotStream) SetNeeds(needs engine.Needs) {
	s.needs = needs
	s.stream.SetNeeds(needs)
}

func (s *slotStream) WakeAt(micros int64)        { s.stream.WakeAt(micros) }
func (s *slotStream) Confirm(at pipeline.Cursor) { s.stream.Confirm(toSlot(at)) }
func (s *slotStream) Close()                     { _ = s.stream.Close() }

// Next also fails once the leader's duties have.
func (s *slotStream) Next(ctx context.Context) (*pipeline.Batch, error) {
	if s.progress.processedAll() {
		s.metrics.Processed(time.Since(s.handedAt))
	}
	t := s.term.Load()
	batch, err := s.stream.Next(t.ctx)
	if err != nil {
		if t.ctx.Err() != nil {
			err = context.Cause(t.ctx)
		}
		return nil, s.classify(ctx, err)
	}
	s.handedAt = time.Now()
	s.batch = pipeline.Batch{Entries: s.batch.Entries[:0], End: fromSlot(batch.End), AtSnapshot: batch.Reached}
	for _, doubt := range batch.Doubts {
		s.batch.Doubts = append(s.batch.Doubts, engine.Doubt(doubt))
	}
	if batch.Whole != nil {
		s.feed.Observe(batch.Whole)
	}
	for i := range batch.Entries {
		entry := &batch.Entries[i]
		switch entry.Kind {
		case cdc.KindEvents:
			s.progress.received.Add(uint64(len(entry.Events)))
			s.feed.Observe(entry.Events) // which passes over those that it has seen whole
		case cdc.KindHeartbeat:
			s.progress.heard(entry.Time)
		case cdc.KindFindings:
			t.tablesChanged()
		}
		s.batch.Entries = append(s.batch.Entries, convertEntry(entry))
	}
	s.progress.behind.Store(batch.Behind)
	return &s.batch, nil
}

var findingKinds = map[cdc.FindingKind]pipeline.FindingKind{
	cdc.FindingNotice:       pipeline.FindingNotice,
	cdc.FindingGap:          pipeline.FindingGap,
	cdc.FindingReload:       pipeline.FindingStale,
	cdc.FindingChanged:      pipeline.FindingStale,
	cdc.FindingIdentityLost: pipeline.FindingIdentityLost,
	cdc.FindingDropped:      pipeline.FindingDropped,
}

func convertEntry(from *cdc.Entry) pipeline.Entry {
	to := pipeline.Entry{
		Kind: pipeline.KindCommit, Position: from.Position, Time: from.Time, TransactionID: from.TransactionID,
		Events: from.Events, Payload: from.Payload,
	}
	switch from.Kind {
	case cdc.KindEvents:
		to.Kind = pipeline.KindEvents
	case cdc.KindHeartbeat:
		to.Kind = pipeline.KindHeartbeat
	case cdc.KindInbox:
		switch from.InboxKind {
		case store.InboxEvents:
			to.Kind = pipeline.KindPushed
		case store.InboxRuleset:
			to.Kind = pipeline.KindRuleset
		default:
			to.Kind = pipeline.KindFindings
			to.Findings = []pipeline.Finding{{Message: fmt.Sprintf("A row of pgcep.inbox was skipped: its kind, %q, is unknown.", from.InboxKind)}}
		}
	case cdc.KindFindings:
		to.Kind = pipeline.KindFindings
		for _, f := range from.Findings {
			to.Findings = append(to.Findings, pipeline.Finding{Kind: findingKinds[f.Kind], Collection: f.Collection, Message: f.Message})
		}
	}
	return to
}
