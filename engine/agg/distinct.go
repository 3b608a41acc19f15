package agg

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/pgcep/pgcep/engine/event"
)

// distinct gives each different input to another function once, in sorted order.
type distinct struct {
	growing
	inner function
	// countOnly keeps the inputs' keys, and not their values.
	countOnly bool
	key       []byte
}

// entry is one different input, and how often it is there.
type entry struct {
	value *event.Value
	times uint64
}

func (f *distinct) entryBytes(key int) int {
	const overhead = 56
	if f.countOnly {
		return overhead + key
	}
	return overhead + event.Null().Size() + 2*key
}

func (st *State) entries() map[string]*entry {
	if st.more == nil {
		return nil
	}
	return st.more.distinct
}

func (f *distinct) add(st *State, v event.Value, _ uint64) int {
	f.key = v.AppendKey(f.key[:0])
	return f.put(st, v, 1)
}

// put adds the input whose key is in f.key.
func (f *distinct) put(st *State, v event.Value, times uint64) (grew int) {
	more := st.extra()
	e := more.distinct[string(f.key)]
	if e == nil {
		if more.distinct == nil {
			more.distinct = map[string]*entry{}
		}
		e, grew = &entry{}, f.entryBytes(len(f.key))
		more.distinct[string(f.key)] = e
		more.bytes += grew
	}
	if e.times += times; !f.countOnly && (e.value == nil || order(v, *e.value) > 0) {
		e.value = new(v.Clone())
	}
	return grew
}

func (f *distinct) remove(st *State, v event.Value) {
	f.key = v.AppendKey(f.key[:0])
	e := st.entries()[string(f.key)]
	if e == nil {
		return
	}
	if e.times--; e.times == 0 {
		delete(st.more.distinct, string(f.key))
		st.more.bytes -= f.entryBytes(len(f.key))
	}
}

func (f *distinct) merge(into, from *State) {
	for key, e := range from.entries() {
		var v event.Value
		if f.key = append(f.key[:0], key...); !f.countOnly {
			v = *e.value
		}
		f.put(into, v, e.times)
	}
}

func (f *distinct) result(st *State) (event.Value, error) {
	if f.countOnly {
		return event.Int(int64(len(st.entries()))), nil
	}
	values := make([]event.Value, 0, len(st.entries()))
	for _, e := range st.entries() {
		values = append(values, *e.value)
	}
	slices.SortFunc(values, order)
	var once State
	for i, v := range values {
		f.inner.add(&once, v, uint64(i))
	}
	return f.inner.result(&once)
}

// write gives each entry as its value or, under countOnly, its key as text.
func (f *distinct) write(dst []byte, st *State) []byte {
	entries := st.entries()
	dst = binary.AppendUvarint(dst, uint64(len(entries)))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		e, v := entries[key], event.Text(key)
		if !f.countOnly {
			v = *e.value
		}
		dst = binary.AppendUvarint(v.AppendBinary(dst), e.times)
	}
	return dst
}

func (f *distinct) read(r *reader, st *State) {
	next := r.quantity
	if _, collects := f.inner.(collector); collects || f.countOnly {
		next = r.value
	}
	for range r.length() {
		v := next()
		if f.key = append(f.key[:0], v.Text()...); !f.countOnly {
			f.key = v.AppendKey(f.key[:0])
		}
		f.put(st, v, r.number())
	}
}
