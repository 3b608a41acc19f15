package agg

import (
	"encoding/binary"
	"errors"

	"github.com/pgcep/pgcep/engine/event"
)

var errMalformed = errors.New("malformed aggregate state")

// reader decodes states. After a fault it gives zeros.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) require(ok bool) bool {
	if !ok {
		r.rest, r.failed = nil, true
	}
	return !r.failed
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if !r.require(size > 0) {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// length reads a number of things that each take at least a byte.
func (r *reader) length() int {
	if n := r.number(); r.require(n <= uint64(len(r.rest))) {
		return int(n)
	}
	return 0
}

func (r *reader) value() event.Value {
	v, rest, err := event.ReadBinary(r.rest)
	if r.require(err == nil) {
		r.rest = rest
	}
	return v
}

// quantity reads a number or a duration.
func (r *reader) quantity() event.Value {
	if v := r.value(); r.require(v.Kind().IsNumber() || v.Kind() == event.KindDuration) {
		return v
	}
	return event.Int(0)
}
