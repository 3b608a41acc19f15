package cluster

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/internal/pipeline"
)

// A message is inputs in the order of the log. Numbers are varints, and text has its length before it.
//
//	input    kind, position, time, then for an event its schema and body, else a payload
//	schema   its number within the message, from 1; where first used, its JSON follows
//	body     type, transaction, five labels, own time, fields, old fields
//	fields   0 if nil, else one more than their count; then each in the state's codec

// maxSchemas bounds the caches of schemas, since pushed events may have any number.
const maxSchemas = 4096

var errMalformed = errors.New("malformed message")

func appendPosition(dst []byte, p event.Position) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, p.LSN), p.Ordinal), uint64(p.Item))
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func labels(e *event.Event) [5]*string {
	return [...]*string{&e.Name, &e.Collection, &e.Stream, &e.DocumentID, &e.PartitionKey}
}

func appendBody(dst []byte, e *event.Event) []byte {
	dst = binary.AppendUvarint(append(dst, byte(e.Type)), e.TransactionID)
	for _, label := range labels(e) {
		dst = appendText(dst, *label)
	}
	return appendRow(appendRow(e.OwnTime.AppendBinary(dst), e.Fields), e.Old)
}

func appendRow(dst []byte, row []event.Value) []byte {
	if row == nil {
		return append(dst, 0)
	}
	dst = binary.AppendUvarint(dst, uint64(len(row))+1)
	for _, v := range row {
		dst = v.AppendBinary(dst)
	}
	return dst
}

// message gathers one partition's share of a batch.
type message struct {
	data    []byte
	schemas []*event.Schema
	// end is the position of the last input.
	end event.Position
}

func (m *message) begin(kind pipeline.EntryKind, at event.Position, time int64) {
	m.data, m.end = binary.AppendUvarint(appendPosition(append(m.data, byte(kind)), at), uint64(time)), at
}

func (m *message) addEntry(kind pipeline.EntryKind, at event.Position, time int64, payload []byte) {
	m.begin(kind, at, time)
	m.data = appendText(m.data, payload)
}

// addEvent takes the event's body ready made, as several partitions may need it.
func (m *message) addEvent(e *event.Event, body []byte, describe func(*event.Schema) []byte) {
	m.begin(pipeline.KindEvents, e.Position, e.Time)
	number := slices.Index(m.schemas, e.Schema) + 1
	if number == 0 {
		m.schemas = append(m.schemas, e.Schema)
		m.data = appendText(binary.AppendUvarint(m.data, uint64(len(m.schemas))), describe(e.Schema))
	} else {
		m.data = binary.AppendUvarint(m.data, uint64(number))
	}
	m.data = append(m.data, body...)
}

// scanner reads from bytes. After a failure it gives zero values.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) check(ok bool) bool {
	if !ok {
		s.rest, s.failed = nil, true
	}
	return ok
}

func (s *scanner) number() uint64 {
	n, size := binary.Uvarint(s.rest)
	if s.check(size > 0) {
		s.rest = s.rest[size:]
	}
	return n
}

func (s *scanner) position() event.Position {
	return event.Position{LSN: s.number(), Ordinal: s.number(), Item: uint32(s.number())}
}

func (s *scanner) text() (text []byte) {
	if n := s.number(); s.check(n <= uint64(len(s.rest))) {
		text, s.rest = s.rest[:n], s.rest[n:]
	}
	return text
}

func (s *scanner) value() event.Value {
	v, rest, err := event.ReadBinary(s.rest)
	s.rest = rest
	s.check(err == nil)
	return v
}

// decoder turns messages into the entries of one batch.
type decoder struct {
	// position is that of the last input taken. Inputs up to it are repeats.
	position event.Position
	entries  []pipeline.Entry
	events   []event.Event
	values   []event.Value
	// schemas gives equal schemas one address, by which the engine caches its work.
	schemas map[string]*event.Schema
	last    event.Event
}

func (d *decoder) reset() { d.entries, d.events, d.values = d.entries[:0], d.events[:0], d.values[:0] }

func (d *decoder) decode(data []byte) error {
	s := &scanner{rest: data}
	var schemas []*event.Schema
	for len(s.rest) > 0 {
		entry := pipeline.Entry{Kind: pipeline.EntryKind(s.number()), Position: s.position(), Time: int64(s.number())}
		switch entry.Kind {
		case pipeline.KindEvents:
			d.last.Position, d.last.Time = entry.Position, entry.Time
			d.readEvent(s, &schemas)
		case pipeline.KindFindings:
			s.check(json.Unmarshal(s.text(), &entry.Findings) == nil)
		default:
			entry.Payload = s.text()
		}
		if !s.failed && entry.Position.Compare(d.position) > 0 {
			d.take(entry)
		}
	}
	if s.failed {
		return errMalformed
	}
	return nil
}

func (d *decoder) take(entry pipeline.Entry) {
	if d.position = entry.Position; entry.Kind != pipeline.KindEvents {
		d.entries = append(d.entries, entry)
		return
	}
	if n := len(d.entries); n == 0 || d.entries[n-1].Kind != pipeline.KindEvents {
		d.entries = append(d.entries, entry)
	}
	d.events = append(d.events, d.last)
	run := &d.entries[len(d.entries)-1]
	run.Events = d.events[len(d.events)-len(run.Events)-1:]
}

func (d *decoder) readEvent(s *scanner, schemas *[]*event.Schema) {
	e, number := &d.last, s.number()
	if number == uint64(len(*schemas))+1 {
		*schemas = append(*schemas, d.schema(s))
	}
	if !s.check(number >= 1 && number <= uint64(len(*schemas))) {
		return
	}
	e.Schema, e.Type, e.TransactionID = (*schemas)[number-1], event.Type(s.number()), s.number()
	for _, label := range labels(e) {
		if text := s.text(); string(text) != *label { // most are those of the event before
			*label = string(text)
		}
	}
	e.OwnTime, e.Fields, e.Old = s.value(), d.row(s), d.row(s)
	s.check(e.Type < event.TypeCount && (e.Schema == nil || len(e.Fields) == len(e.Schema.Columns)))
}

func (d *decoder) schema(s *scanner) *event.Schema {
	text := s.text()
	schema, known := d.schemas[string(text)]
	if !known && s.check(json.Unmarshal(text, &schema) == nil) {
		if d.schemas == nil || len(d.schemas) == maxSchemas {
			d.schemas = map[string]*event.Schema{}
		}
		d.schemas[string(text)] = schema
	}
	return schema
}

func (d *decoder) row(s *scanner) []event.Value {
	count := s.number()
	if count == 0 || !s.check(count-1 <= uint64(len(s.rest))) {
		return nil
	}
	start := len(d.values)
	d.values = slices.Grow(d.values, int(count))
	for range count - 1 {
		d.values = append(d.values, s.value())
	}
	return slices.Clip(d.values[start:])
}
