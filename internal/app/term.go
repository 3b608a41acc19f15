package app

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/internal/pipeline"
	"github.com/pgcep/pgcep/internal/store"
)

const (
	recheckInterval = 3 * time.Second
	pruneInterval   = 10 * time.Minute
	// queryTimeout gets routine work off a connection that has gone silent.
	queryTimeout = 30 * time.Second
)

// term is one spell as leader, with the duties that go with it.
type term struct {
	*instance
	session *store.Session
	// ctx ends with the term, and fail ends the term.
	ctx   context.Context
	fail  context.CancelCauseFunc
	tasks sync.WaitGroup

	// publishing keeps a recheck from putting back a table that is being unpublished.
	publishing sync.Mutex
	// catalogSuspect is set when the catalog in force may differ from the one last proposed.
	catalogSuspect atomic.Bool
	// durable is the serial of the last ruleset that a checkpoint of this term holds.
	durable atomic.Pointer[string]
}

// checkpointStore is the pgcep schema as a pipeline.Store.
type checkpointStore struct{ *instance }

func (s checkpointStore) Lead(ctx context.Context) (pipeline.Session, *pipeline.Checkpoint, error) {
	if last := s.term.Load(); last != nil {
		last.tasks.Wait()
	}
	t := &term{instance: s.instance}
	session, checkpoint, err := s.store.Lead(ctx, mainPipeline, s.sessionOptions(t.checkpointed))
	if err != nil {
		return nil, nil, err
	}
	t.session = session
	s.term.Store(t)
	return session, checkpoint, nil
}

func (in *instance) sessionOptions(checkpointed func(*pipeline.State, time.Duration, int)) store.SessionOptions {
	return store.SessionOptions{
		Results: store.NewResultWriter(in.config.Load().Postgres.ResultsSchema, in.log),
		Committed: func(written store.Written) {
			in.outbox.Wake(written.Queues)
			written.Log()
		},
		Checkpointed: checkpointed,
	}
}

func (t *term) checkpointed(state *pipeline.State, took time.Duration, bytes int) {
	t.metrics.Checkpointed(took, bytes)
	if state.Ruleset != nil {
		t.durable.Store(&state.Ruleset.Serial)
		t.rulesChanged.wake()
	}
}

func (t *term) tablesChanged() {
	t.catalogSuspect.Store(true)
	t.rulesChanged.wake()
}

// observer follows the pipeline for its instance.
type observer struct{ *instance }

func (o observer) Leading(ctx context.Context) {
	t := o.term.Load()
	t.ctx, t.fail = context.WithCancelCause(ctx)
	o.progress.lead(o.config.Load())
	t.tasks.Go(func() { o.outbox.Run(t.ctx) })
	t.tasks.Go(t.followTopics)
	t.tasks.Go(t.watchPartitions)
	t.tasks.Go(func() { every(t.ctx, progressInterval, o.progress.logProgress) })
	t.tasks.Go(func() { every(t.ctx, pruneInterval, func() { t.complain(o.store.PruneKeys(t.ctx)) }) })
	t.tasks.Go(func() {
		// A table that has left its publication must be found as a gap before it is published again.
		for !t.recheck() {
			if !pause(t.ctx, recheckInterval) {
				return
			}
		}
		t.tasks.Go(func() { every(t.ctx, recheckInterval, func() { t.recheck() }) })
		(&proposer{term: t}).run()
	})
}

func (o observer) Interrupted(err error) {
	if errors.Is(err, pipeline.ErrBusy) {
		o.progress.standBy()
	} else if !errors.Is(err, context.Canceled) {
		// What broke one connection may have left the others silent.
		o.store.Pool().Reset()
		o.requests.Pool().Reset()
		o.metrics.Restarted()
		o.progress.recoverFrom(err)
	}
}

func (o observer) Pushed(events []event.Event) {
	o.progress.received.Add(uint64(len(events)))
	o.feed.Observe(events)
}

func (o observer) Evaluated(report *pipeline.Report) { o.progress.evaluated(report) }

// recheck keeps the publications harmless and whole, and reports whether it could.
func (t *term) recheck() bool {
	t.publishing.Lock()
	ctx, cancel := context.WithTimeout(t.ctx, queryTimeout)
	defer cancel()
	_, err := t.cdc.Recheck(ctx, t.progress.inForce().Program.Needs())
	t.publishing.Unlock()
	if errors.Is(err, cdc.ErrGap) || errors.Is(err, cdc.ErrSetup) {
		t.fail(err)
	}
	if t.complain(err); err != nil {
		return false
	}
	t.setupFailed.Store(false)
	if t.progress.isSettled() {
		t.complain(t.store.ExpelAbsent(ctx, t.id))
	}
	return true
}

// complain logs the failure of a duty that will be tried again.
func (t *term) complain(err error) {
	if err != nil && t.ctx.Err() == nil {
		t.log.Warn("will try again", "error", err)
	}
}
