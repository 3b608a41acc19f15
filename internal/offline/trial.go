package offline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pgcep/pgcep/cdc"
	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/event"
)

// Trial runs rules over events that a live instance has seen, with the tables' present rows for lookups.
type Trial struct {
	Source *cdc.Source
	// Program is compiled against the source's catalog.
	Program *engine.Program
	Limits  engine.Limits
	// Events are in the order of the log. Run renumbers them.
	Events []event.Event
	Output
}

// Run gives the results, and then lets time pass every pending deadline, as a replay does.
func (t *Trial) Run(ctx context.Context) (*Summary, error) {
	const batch = 256
	var firings histogram
	var early int64
	summary, now := &Summary{Rows: int64(len(t.Events))}, time.Now().UnixMicro()
	d := newDriver(t.Program, engine.Options{Limits: t.Limits}, Output{Warn: t.Warn, Result: func(r *event.Result) error {
		if !r.Resolved {
			summary.Fired++
			firings.add(r.Time, 1)
		}
		if r.Time > now {
			early++
		}
		return t.Result(r)
	}})
	start := now
	if len(t.Events) > 0 {
		start = t.Events[0].Time
		now = max(now, t.Events[len(t.Events)-1].Time)
	}
	firings.add(start, 0)
	if err := d.advance(start); err != nil {
		return nil, err
	}
	if err := LoadLookups(ctx, t.Source, t.Program, d.engine, d.emit); err != nil {
		return nil, err
	}
	for events := range slices.Chunk(t.Events, batch) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := d.submit(events); err != nil {
			return nil, err
		}
	}
	if err := d.finish(); err != nil {
		return nil, err
	}
	if early > 0 {
		t.Warn(fmt.Sprintf("not yet due: %s of windows and timers that are still open, which later events may change", counted(early, "result")))
	}
	summary.Stats = d.engine.Stats()
	firings.fill(summary)
	return summary, d.account(t.Warn)
}
