package op

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/pgcep/pgcep/engine/event"
)

// ErrCorrupt says that stored state cannot be what an engine wrote.
var ErrCorrupt = errors.New("the stored state is corrupt")

// Writer encodes state.
type Writer struct {
	Bytes   []byte
	schemas map[*event.Schema]int
}

// Int writes a signed number.
func (w *Writer) Int(n int64) { w.Bytes = binary.AppendVarint(w.Bytes, n) }

// Uint writes an unsigned number.
func (w *Writer) Uint(n uint64) { w.Bytes = binary.AppendUvarint(w.Bytes, n) }

// Len writes the length of a list.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Bool writes a flag.
func (w *Writer) Bool(b bool) {
	if b {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// String writes text or a key.
func (w *Writer) String(s string) {
	w.Len(len(s))
	w.Bytes = append(w.Bytes, s...)
}

// Values writes a list of values, such as a saved frame.
func (w *Writer) Values(values []event.Value) {
	w.Len(len(values))
	for _, v := range values {
		w.Bytes = v.AppendBinary(w.Bytes)
	}
}

// Columns writes the description of a row.
func (w *Writer) Columns(columns []event.Column) {
	w.Len(len(columns))
	for _, c := range columns {
		w.String(c.Name)
		w.Uint(uint64(c.Kind))
		w.String(c.SQLType)
		w.Bool(c.Exact)
	}
}

// Schema writes a schema's columns, or only its number if the chunk has them already.
func (w *Writer) Schema(s *event.Schema) {
	if number, ok := w.schemas[s]; ok {
		w.Len(number)
		return
	}
	if w.schemas == nil {
		w.schemas = map[*event.Schema]int{}
	}
	w.Len(len(w.schemas))
	w.schemas[s] = len(w.schemas)
	w.Columns(s.Columns)
}

// Reader decodes what a Writer wrote. After the first fault, every read gives a
// zero value and Err says so.
type Reader struct {
	Bytes   []byte
	Err     error
	schemas []*event.Schema
}

// Check marks the state as corrupt unless ok is set, and reports whether all is well so far.
func (r *Reader) Check(ok bool) bool {
	if !ok {
		r.Bytes, r.Err = nil, ErrCorrupt
	}
	return r.Err == nil
}

// Int reads a signed number.
func (r *Reader) Int() int64 {
	n, size := binary.Varint(r.Bytes)
	if !r.Check(size > 0) {
		return 0
	}
	r.Bytes = r.Bytes[size:]
	return n
}

// Uint reads an unsigned number.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(r.Bytes)
	if !r.Check(size > 0) {
		return 0
	}
	r.Bytes = r.Bytes[size:]
	return n
}

// Index reads a number below limit.
func (r *Reader) Index(limit int) int {
	n := r.Uint()
	if !r.Check(n < uint64(limit)) {
		return 0
	}
	return int(n)
}

// Len reads the length of a list, each item of which takes at least a byte.
func (r *Reader) Len() int {
	n := r.Uint()
	if !r.Check(n <= uint64(len(r.Bytes))) {
		return 0
	}
	return int(n)
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Index(2) == 1 }

// Raw reads what String wrote, without copying it.
func (r *Reader) Raw() []byte {
	n := r.Len()
	raw := r.Bytes[:n]
	r.Bytes = r.Bytes[n:]
	return raw
}

// Text reads what String wrote.
func (r *Reader) Text() string { return string(r.Raw()) }

// Value reads one value of a list.
func (r *Reader) Value() event.Value {
	v, rest, err := event.ReadBinary(r.Bytes)
	if r.Check(err == nil) {
		r.Bytes = rest
	}
	return v
}

// Values reads a list of values.
func (r *Reader) Values() []event.Value {
	values := make([]event.Value, r.Len())
	for i := range values {
		values[i] = r.Value()
	}
	return values
}

// Frame reads a saved frame into today's layout. A field that was not kept then is "not sent".
func (r *Reader) Frame(f *Frame) []event.Value {
	n := r.Len()
	if !r.Check(n == 0 || n == len(f.stored)) || (n == 0 && (len(f.stored) > 0 || len(f.Slots) == 0)) {
		return nil
	}
	saved := slices.Repeat([]event.Value{event.NotSent()}, len(f.Slots))
	for _, place := range f.stored {
		if v := r.Value(); place >= 0 {
			saved[place] = v
		}
	}
	return saved
}

// Columns reads the description of a row.
func (r *Reader) Columns() []event.Column {
	columns := make([]event.Column, r.Len())
	for i := range columns {
		columns[i] = event.Column{Name: r.Text(), Kind: event.Kind(r.Index(int(event.KindAny) + 1)), SQLType: r.Text(), Exact: r.Bool()}
	}
	return columns
}

// Schema reads a schema.
func (r *Reader) Schema() *event.Schema {
	number := r.Index(len(r.schemas) + 1)
	if number == len(r.schemas) {
		r.schemas = append(r.schemas, &event.Schema{Columns: r.Columns()})
	}
	return r.schemas[number]
}
