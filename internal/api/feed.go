package api

import (
	"sync/atomic"

	"github.com/pgcep/pgcep/engine/event"
)

// Feed shows the API the events that reach the engine. The zero value is ready.
type Feed struct {
	seen atomic.Uint64
}

// Observe takes a batch that is on its way to the engine. It never blocks, and keeps no reference to the batch.
func (f *Feed) Observe(events []event.Event) { f.seen.Add(uint64(len(events))) }
