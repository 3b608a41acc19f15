package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/pgcep/pgcep/engine"
)

const recordFormat = 1

// Record is a part of a checkpoint, besides the engine's chunks.
type Record interface {
	Mark | State | Ruleset | Activation
}

// Encode returns a line with the format and a checksum, and then the record as JSON.
func Encode[R Record](record *R) []byte {
	body, err := json.Marshal(record)
	if err != nil {
		panic(err) // records are plain data
	}
	return fmt.Appendf(nil, "%d %x\n%s", recordFormat, xxhash.Sum64(body), body)
}

// Decode reads what Encode wrote. It fails with engine.ErrCorrupt or engine.ErrNewerFormat.
func Decode[R Record](data []byte) (*R, error) {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	var format int
	var sum uint64
	_, err := fmt.Sscanf(string(header), "%d %x", &format, &sum)
	if format > recordFormat {
		return nil, fmt.Errorf("%w (format %d)", engine.ErrNewerFormat, format)
	}
	record := new(R)
	if err != nil || sum != xxhash.Sum64(body) || json.Unmarshal(body, record) != nil {
		return nil, engine.ErrCorrupt
	}
	return record, nil
}
