package cluster

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/internal/pipeline"
)

// splitter gives each partition its share of the log: the events of its keys, and whatever else is not an event.
type splitter struct {
	generation, writer uint64
	messages           []message
	// sent holds the end of each partition's last message.
	sent []event.Position

	program *engine.Program
	router  *engine.Router
	// position and clock are the home's after the last input.
	position event.Position
	clock    int64

	reader  event.JSONReader
	schemas map[*event.Schema][]byte
	shares  []int
	body    []byte
}

func newSplitter(partitions int, generation, writer uint64) *splitter {
	return &splitter{generation: generation, writer: writer, messages: make([]message, partitions), sent: make([]event.Position, partitions)}
}

// split takes the batch that the home will evaluate next, and the home's last report. It returns each partition's records.
func (s *splitter) split(batch *pipeline.Batch, home *pipeline.Report) [][][]byte {
	if s.program == nil {
		s.position, s.clock = home.Position, home.Clock
	}
	if s.program != home.Program {
		s.program, s.router = home.Program, home.Program.NewRouter(len(s.messages)+1)
	}
	for i := range batch.Entries {
		switch entry := &batch.Entries[i]; entry.Kind {
		case pipeline.KindEvents:
			for _, e := range entry.Events {
				s.route(&e)
			}
		case pipeline.KindPushed:
			s.routePushed(entry)
		case pipeline.KindCommit:
			s.pass(entry.Position, entry.Time)
		case pipeline.KindFindings:
			// A gap discards the timers that have not fired, so those that are due must fire first.
			s.broadcast(pipeline.KindCommit, nil)
			findings, _ := json.Marshal(entry.Findings) // plain data
			s.pass(entry.Position, entry.Time)
			s.broadcast(entry.Kind, findings)
		default:
			s.pass(entry.Position, entry.Time)
			s.broadcast(entry.Kind, entry.Payload)
		}
	}
	return s.records(batch.Doubts)
}

func (s *splitter) pass(at event.Position, time int64) { s.position, s.clock = at, max(s.clock, time) }

func (s *splitter) broadcast(kind pipeline.EntryKind, payload []byte) {
	for p := range s.messages {
		s.messages[p].addEntry(kind, s.position, s.clock, payload)
	}
}

// route gives the event the clock's time, which a partition could not work out from its share.
func (s *splitter) route(e *event.Event) {
	s.pass(e.Position, e.Time)
	e.Time, s.body = s.clock, s.body[:0]
	s.shares = s.router.Partitions(e, s.shares[:0])
	for _, share := range s.shares {
		if share == 0 { // the home sees every event
			continue
		}
		if len(s.body) == 0 {
			s.body = appendBody(s.body, e)
		}
		s.messages[share-1].addEvent(e, s.body, s.describe)
	}
}

// routePushed leaves it to the home to report a line that cannot be read.
func (s *splitter) routePushed(entry *pipeline.Entry) {
	at := entry.Position
	var e event.Event
	for line := range bytes.Lines(entry.Payload) {
		if s.reader.Reset(); s.reader.Read(line, &e) == nil {
			e.Position, e.Time, e.TransactionID = at, entry.Time, entry.TransactionID
			s.route(&e)
			at.Item++
		}
	}
}

func (s *splitter) describe(schema *event.Schema) []byte {
	if s.schemas[schema] == nil {
		if s.schemas == nil || len(s.schemas) == maxSchemas {
			s.schemas = map[*event.Schema][]byte{}
		}
		s.schemas[schema], _ = json.Marshal(schema) // plain data
	}
	return s.schemas[schema]
}

func (s *splitter) records(doubts []engine.Doubt) [][][]byte {
	records := make([][][]byte, len(s.messages))
	for p := range s.messages {
		m := &s.messages[p]
		f := frame{generation: s.generation, messageID: messageID{s.writer, m.end}, after: s.sent[p]}
		if len(doubts) > 0 {
			f.data, _ = json.Marshal(doubts) // plain data
			records[p] = append(records[p], f.encode())
		}
		f.parts = uint64(len(m.data)+partBytes-1) / partBytes
		for f.data = range slices.Chunk(m.data, partBytes) {
			records[p] = append(records[p], f.encode())
			f.part++
		}
		s.sent[p], m.data, m.schemas = m.end, m.data[:0], m.schemas[:0]
	}
	return records
}
