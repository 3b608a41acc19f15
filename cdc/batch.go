package cdc

import (
	"github.com/pgcep/pgcep/cdc/pgoutput"
	"github.com/pgcep/pgcep/engine/event"
)

// A batch ends once it has reached any of these, so a transaction of any size takes bounded memory.
const (
	maxBatchEvents = 2048
	maxBatchBytes  = 2 << 20
)

// Cursor is a place between two entries of the log. It may be inside a transaction.
type Cursor struct {
	// LSN is the end of the last whole transaction.
	LSN uint64 `json:"lsn"`
	// Position is that of the last entry.
	Position event.Position `json:"position"`
}

// EntryKind says what an Entry is.
type EntryKind uint8

// The kinds of entry.
const (
	// KindEvents is a run of events, which may span transactions.
	KindEvents EntryKind = iota
	// KindCommit is a transaction that gave no other entry. It only moves the clock.
	KindCommit
	// KindHeartbeat moves the clock, and shows that pgcep was up.
	KindHeartbeat
	// KindInbox is a row of pgcep.inbox. It ends its batch.
	KindInbox
	// KindFindings is what a Recheck found. It ends its batch.
	KindFindings
)

// Entry is one step of the log.
type Entry struct {
	Kind EntryKind
	// Position, Time and TransactionID are, for a run, those of its first event.
	Position event.Position
	// Time is the commit time. It may go backwards, and is 0 where it cannot be trusted.
	Time          int64
	TransactionID uint64

	Events    []event.Event
	InboxKind string
	Payload   []byte
	Findings  []Finding
}

// Batch is a stretch of the log. All of it is valid until the next call of Next.
// Where batches and runs end depends on timing; the entries' content does not.
type Batch struct {
	// Doubts come before the entries. They are not part of the log, so checkpoint after this batch.
	Doubts  []Doubt
	Entries []Entry
	// End is just after the last entry.
	End Cursor
	// Behind is set while the server is sending a backlog.
	Behind bool
	// Reached is set once the stream has come to the place of its Snapshot.
	Reached bool
	// Whole repeats the batch's events with every column of their tables, for
	// people to look at. It is nil while behind, and without Config.WholeRows.
	Whole []event.Event

	events []event.Event
	// runStart indexes the first event that is in no entry yet.
	runStart int
	whole    []event.Event
	arena    pgoutput.Arena
	ended    bool
}

func (b *Batch) reset() {
	b.arena.Reset()
	*b = Batch{Entries: b.Entries[:0], events: b.events[:0], whole: b.whole[:0], arena: b.arena}
}

func (b *Batch) empty() bool { return len(b.events) == 0 && len(b.Entries) == 0 && !b.Reached }

func (b *Batch) full() bool {
	return b.ended || len(b.events)+len(b.Entries) >= maxBatchEvents || b.arena.Size() >= maxBatchBytes
}

func (b *Batch) add(e Entry) {
	b.closeRun()
	b.Entries = append(b.Entries, e)
}

func (b *Batch) closeRun() {
	if run := b.events[b.runStart:len(b.events):len(b.events)]; len(run) > 0 {
		b.Entries = append(b.Entries, Entry{Position: run[0].Position, Time: run[0].Time, TransactionID: run[0].TransactionID, Events: run})
		b.runStart = len(b.events)
	}
}
