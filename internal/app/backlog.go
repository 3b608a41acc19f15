package app

import "sync"

// backlog counts the events that this instance has accepted and the leader has yet to evaluate.
type backlog struct {
	mu      sync.Mutex
	batches []acceptedBatch
	events  int
}

type acceptedBatch struct {
	lsn    uint64
	events int
}

func (b *backlog) add(lsn uint64, events int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batches, b.events = append(b.batches, acceptedBatch{lsn, events}), b.events+events
}

// after forgets the batches up to an LSN, and returns the events that are left.
func (b *backlog) after(lsn uint64) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.batches) > 0 && b.batches[0].lsn <= lsn {
		b.batches, b.events = b.batches[1:], b.events-b.batches[0].events
	}
	return b.events
}
