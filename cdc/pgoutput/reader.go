// Package pgoutput decodes version 1 of Postgres's logical replication
// protocol. It does no I/O, checks every bound, and allocates nothing for a row.
package pgoutput

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrMalformed means that a message does not follow the protocol.
var ErrMalformed = errors.New("malformed pgoutput message")

// The first byte of a message.
const (
	TagBegin    = 'B'
	TagCommit   = 'C'
	TagOrigin   = 'O'
	TagRelation = 'R'
	TagType     = 'Y'
	TagInsert   = 'I'
	TagUpdate   = 'U'
	TagDelete   = 'D'
	TagTruncate = 'T'
	TagMessage  = 'M'
)

// reader yields zeros once it has run past the end, so that callers check once, with end.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) fail() { r.rest, r.failed = nil, true }

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) uint8() uint8 {
	if b := r.take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

func (r *reader) uint16() uint16 {
	if b := r.take(2); len(b) == 2 {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

func (r *reader) uint32() uint32 {
	if b := r.take(4); len(b) == 4 {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

func (r *reader) uint64() uint64 {
	if b := r.take(8); len(b) == 8 {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

func (r *reader) cstring() []byte {
	text, rest, found := bytes.Cut(r.rest, []byte{0})
	if !found {
		r.fail()
		return nil
	}
	r.rest = rest
	return text
}

func (r *reader) expect(tag byte) {
	if r.uint8() != tag {
		r.fail()
	}
}

// end reports whether the message was exactly as long as its content.
func (r *reader) end(what string) error {
	if r.failed || len(r.rest) > 0 {
		return fmt.Errorf("%w: %s", ErrMalformed, what)
	}
	return nil
}
