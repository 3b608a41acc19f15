package event

// Event is one input of the engine. Its strings and values may point into a
// buffer that is reused once the engine has seen it.
type Event struct {
	Type     Type
	Position Position
	// Time is the commit time in microseconds since the Unix epoch.
	Time int64
	// OwnTime is the timestamp that a pushed event came with, or NULL. It counts
	// only under TIME BY timestamp.
	OwnTime Value

	// Name is a pushed event's event_name.
	Name string
	// Collection is the table's name, without "public.".
	Collection string
	// Stream, if set, makes the event part of that declared stream and of no other source.
	Stream string
	// DocumentID may be left empty where Schema.Key gives it.
	DocumentID    string
	PartitionKey  string
	TransactionID uint64

	// Schema describes both Fields and Old. It is nil for an event with no fields.
	Schema *Schema
	// Fields is the new row or, for a delete, the old one.
	Fields []Value
	// Old is the row before an update, or nil if Postgres sent none: then the
	// key is unchanged and the other old values are unknown.
	Old []Value
}
