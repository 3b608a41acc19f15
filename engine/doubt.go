package engine

// Doubt says that changes of a table may be missing from the inputs up to a time.
type Doubt struct {
	// Collection is empty for every event.
	Collection string
	// Until is in microseconds since the Unix epoch, and may lie ahead of the clock.
	Until int64
	// ChangesOnly means that every insert is there, and only updates and deletes may be missing.
	ChangesOnly bool
}

// Doubt keeps the rules that read the table from reporting an absence that begins
// by d.Until. It is for a gap that is learnt of while older inputs are still to come.
func (e *Engine) Doubt(d Doubt) {
	for _, shard := range e.shards {
		shard.Doubt(d.Collection, d.Until, d.ChangesOnly)
	}
}
