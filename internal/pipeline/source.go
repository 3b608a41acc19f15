package pipeline

import (
	"context"
	"errors"

	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/event"
)

// ErrBusy means that another instance reads the log.
var ErrBusy = errors.New("another instance leads")

// ErrUnreadable marks a table that a snapshot cannot give, however often it is asked.
var ErrUnreadable = errors.New("the table cannot be read")

// Source is an ordered log that has one reader at a time.
type Source interface {
	// Open makes the caller that reader, or returns ErrBusy.
	Open(ctx context.Context) (Stream, error)
}

// Stream reads a log. Only Confirm may be called from a second goroutine.
type Stream interface {
	// Resume makes Next go on just after the cursor.
	Resume(ctx context.Context, at Cursor) error
	// SetNeeds says what to decode from the next batch on.
	SetNeeds(engine.Needs)
	// Next waits for a batch, which is valid until the next call.
	Next(ctx context.Context) (*Batch, error)
	// WakeAt asks for a heartbeat just after that time.
	WakeAt(micros int64)
	// Snapshot returns the tables as of a place that Next has not passed and will
	// report by Batch.AtSnapshot. It returns nil if it should be asked again later.
	Snapshot(ctx context.Context) (Snapshot, error)
	// Confirm lets the log forget what lies before the cursor.
	Confirm(Cursor)
	Close()
}

// Snapshot holds every table as of one place in the log.
type Snapshot interface {
	// LSN lies between the positions of the last input that the snapshot holds and the first that it lacks.
	LSN() uint64
	// Rows hands over the table's rows as inserts, a batch at a time. take may change them.
	Rows(ctx context.Context, table engine.TableLoad, take func([]event.Event) error) error
	Close()
}

// Cursor is a place between two inputs.
type Cursor struct {
	// Position is that of the input before it.
	Position event.Position `json:"position"`
	// Token is what the source needs to find the place again, such as an LSN or an offset.
	Token uint64 `json:"token"`
}

// Batch is a stretch of the log.
type Batch struct {
	// Doubts come before the entries, and are not part of the log.
	Doubts []engine.Doubt
	// Entries ends after any entry that may change the rules.
	Entries []Entry
	End     Cursor
	// AtSnapshot says that End is the place of the snapshot.
	AtSnapshot bool
}

// EntryKind says which fields of an Entry count.
type EntryKind uint8

// The kinds of entry.
const (
	// KindEvents holds Events, each with a position and a time of its own.
	KindEvents EntryKind = iota
	// KindCommit only moves the clock.
	KindCommit
	// KindHeartbeat moves the clock and proves that pgcep was up.
	KindHeartbeat
	// KindPushed holds events as JSON Lines in Payload.
	KindPushed
	// KindRuleset holds an encoded Ruleset in Payload.
	KindRuleset
	// KindFindings holds Findings.
	KindFindings
)

// Entry is one input of a pipeline, or a run of events. Only events use Position.Item.
type Entry struct {
	Kind          EntryKind
	Position      event.Position
	Time          int64
	TransactionID uint64
	Events        []event.Event
	Payload       []byte
	Findings      []Finding
}

// FindingKind says what happened to a table.
type FindingKind uint8

// The kinds of finding.
const (
	// FindingNotice only raises an alert.
	FindingNotice FindingKind = iota
	// FindingGap means that changes of the table may have been missed.
	FindingGap
	// FindingStale means that the table's rows changed without events.
	FindingStale
	// FindingIdentityLost means that the table's updates and deletes no longer arrive.
	FindingIdentityLost
	// FindingDropped means that the table is gone.
	FindingDropped
)

// Finding is news about a table that its row events do not carry.
type Finding struct {
	Kind       FindingKind
	Collection string
	Message    string
}
