package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/dbschema"
	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/internal/pipeline"
)

// A snapshot waits for the open transactions, and the pipeline must not pass its
// place meanwhile. So a try is short at first, and the long waits are in the background.
const (
	firstPatience   = time.Second
	longestPatience = 30 * time.Second
	snapshotRetry   = 5 * time.Second
)

func (s *slotStream) Snapshot(ctx context.Context) (pipeline.Snapshot, error) {
	if s.mayRetry != nil {
		select {
		case <-s.mayRetry:
		default:
			return nil, nil
		}
	}
	attempt, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	snapshot, err := s.stream.Snapshot(attempt)
	if err != nil {
		s.retryLater(ctx, err, attempt.Err() != nil)
		return nil, nil
	}
	s.patience, s.mayRetry = firstPatience, nil
	return &slotSnapshot{stream: s, snapshot: snapshot}, nil
}

func (s *slotStream) retryLater(ctx context.Context, err error, timedOut bool) {
	mayRetry := make(chan struct{})
	s.mayRetry = mayRetry
	if timedOut {
		s.patience = min(2*s.patience, longestPatience)
		s.progress.setLoading("waiting for open transactions before loading tables")
	} else {
		s.progress.setLoading("cannot take a snapshot to load tables from: " + err.Error())
	}
	s.term.Load().tasks.Go(func() {
		defer close(mayRetry)
		if !timedOut || s.cdc.WaitForOpenTransactions(ctx) != nil {
			pause(ctx, snapshotRetry)
		}
	})
}

type slotSnapshot struct {
	stream   *slotStream
	snapshot *cdc.Snapshot
}

// LSN is no commit's, since those are multiples of 8.
func (s *slotSnapshot) LSN() uint64 { return s.snapshot.LSN - 1 }

func (s *slotSnapshot) Rows(ctx context.Context, table engine.TableLoad, take func([]event.Event) error) error {
	tables := s.stream.needs.Tables
	i := slices.IndexFunc(tables, func(t dbschema.TableNeed) bool { return t.Table.Collection() == table.Collection })
	if i < 0 {
		return fmt.Errorf("%w: no rule reads %s", pipeline.ErrUnreadable, table.Collection)
	}
	count := 0
	load := cdc.Load{Table: tables[i].Table, Columns: table.Columns, AllColumns: table.AllColumns}
	err := s.snapshot.Rows(ctx, load, func(rows []event.Event) error {
		count += len(rows)
		s.stream.progress.setLoading(fmt.Sprintf("loading %s: %d rows so far", table.Collection, count))
		return take(rows)
	})
	if errors.Is(err, cdc.ErrSetup) {
		return fmt.Errorf("%w: %w", pipeline.ErrUnreadable, err)
	}
	if err == nil {
		s.stream.log.Info("loaded a table", "table", table.Collection, "rows", count)
	}
	return err
}

func (s *slotSnapshot) Close() {
	_ = s.snapshot.Close()
	s.stream.progress.setLoading("")
}
