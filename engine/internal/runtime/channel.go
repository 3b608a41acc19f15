package runtime

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/engine/internal/op"
	"github.com/pgcep/pgcep/engine/internal/plan"
)

// leastIndexed is how many subscribers must test a field before an index beats their own filters.
const leastIndexed = 3

// channel is the subscribers to one source. Its index leaves out those whose
// filter cannot hold; the others still evaluate theirs.
type channel struct {
	from plan.Selector
	seen uint64
	// always are the subscribers that no index covers, and guards is theirs until it is built.
	always []subscriber
	guards [][]plan.Guard
	fields []*fieldIndex
}

// fieldIndex is the subscribers that compare one field with constants of one class.
type fieldIndex struct {
	binding *op.Binding
	class   event.Kind
	all     []subscriber
	equal   map[string][]subscriber
	// ranges is sorted by low, and is a search tree with each root in the middle of its part.
	ranges []interval
	// lows is that of each range, and reaches the greatest high up to it. They rule out most values quickly.
	lows, reaches []float64

	value [1]event.Value
	key   []byte
}

type interval struct {
	low, high float64
	// highest is the greatest high of the subtree.
	highest float64
	sub     subscriber
}

type indexKey struct {
	field plan.Field
	class event.Kind
}

func keyOf(g *plan.Guard) indexKey {
	if len(g.Values) == 0 {
		return indexKey{g.Field, plan.GuardClass(event.Int(0))}
	}
	return indexKey{g.Field, plan.GuardClass(g.Values[0])}
}

// choose picks for each subscriber the guard that it shares with the fewest others, or nil.
func (c *channel) choose() []*plan.Guard {
	type constant struct {
		indexKey
		value string
	}
	constantOf := func(g *plan.Guard) constant {
		if len(g.Values) == 0 {
			return constant{keyOf(g), fmt.Sprint(g.Low, g.High)}
		}
		return constant{keyOf(g), string(g.Values[0].AppendKey(nil))}
	}
	sharing := map[constant]int{}
	for _, guards := range c.guards {
		for i := range guards {
			sharing[constantOf(&guards[i])]++
		}
	}
	cost := func(g *plan.Guard) int {
		if len(g.Values) == 0 && (math.IsInf(g.Low, 0) || math.IsInf(g.High, 0)) {
			return sharing[constantOf(g)] + len(c.guards)/2
		}
		return sharing[constantOf(g)]
	}
	chosen := make([]*plan.Guard, len(c.guards))
	for i, guards := range c.guards {
		for j := range guards {
			if chosen[i] == nil || cost(&guards[j]) < cost(chosen[i]) {
				chosen[i] = &guards[j]
			}
		}
	}
	return chosen
}

func (c *channel) index() {
	chosen, users := c.choose(), map[indexKey]int{}
	for _, g := range chosen {
		if g != nil {
			users[keyOf(g)]++
		}
	}
	subscribers, fields := c.always, map[indexKey]*fieldIndex{}
	c.always, c.guards = nil, nil
	for i, g := range chosen {
		if g == nil || users[keyOf(g)] < leastIndexed {
			c.always = append(c.always, subscribers[i])
			continue
		}
		key := keyOf(g)
		if fields[key] == nil {
			fields[key] = &fieldIndex{binding: op.NewBinding([]plan.Field{g.Field}), class: key.class, equal: map[string][]subscriber{}}
			c.fields = append(c.fields, fields[key])
		}
		fields[key].add(g, subscribers[i])
	}
	for _, f := range c.fields {
		slices.SortStableFunc(f.ranges, func(a, b interval) int { return cmp.Compare(a.low, b.low) })
		measure(f.ranges)
		reach := math.Inf(-1)
		for _, r := range f.ranges {
			reach = max(reach, r.high)
			f.lows, f.reaches = append(f.lows, r.low), append(f.reaches, reach)
		}
	}
}

func (f *fieldIndex) add(g *plan.Guard, sub subscriber) {
	f.all = append(f.all, sub)
	if len(g.Values) == 0 {
		f.ranges = append(f.ranges, interval{low: g.Low, high: g.High, sub: sub})
	}
	for _, v := range g.Values {
		key := string(v.AppendKey(nil))
		if subs := f.equal[key]; len(subs) == 0 || subs[len(subs)-1] != sub {
			f.equal[key] = append(subs, sub)
		}
	}
}

// measure sets highest throughout a tree, and returns that of its root.
func measure(tree []interval) float64 {
	if len(tree) == 0 {
		return math.Inf(-1)
	}
	middle := len(tree) / 2
	tree[middle].highest = max(tree[middle].high, measure(tree[:middle]), measure(tree[middle+1:]))
	return tree[middle].highest
}

// stab delivers to each interval that holds x.
func stab(tree []interval, x float64, a op.Arrival) {
	for len(tree) > 0 {
		middle := len(tree) / 2
		root := &tree[middle]
		switch {
		case root.highest < x:
			return
		case root.low > x:
			tree = tree[:middle]
			continue
		}
		if middle > 0 && tree[middle/2].highest >= x {
			stab(tree[:middle], x, a)
		}
		if x <= root.high {
			root.sub.accept(a)
		}
		tree = tree[middle+1:]
	}
}

func (c *channel) deliver(a op.Arrival) {
	c.seen++
	acceptAll(c.always, a)
	for _, f := range c.fields {
		f.deliver(a)
	}
}

func (f *fieldIndex) deliver(a op.Arrival) {
	f.binding.Fill(f.value[:], a)
	v := f.value[0].Scalar()
	switch {
	case v.IsNull():
		return
	case plan.GuardClass(v) != f.class || (v.Kind().IsNumber() && math.IsNaN(v.Float())):
		acceptAll(f.all, a) // a comparison may convert it, or fail
		return
	}
	if len(f.equal) > 0 {
		f.key = v.AppendKey(f.key[:0])
		acceptAll(f.equal[string(f.key)], a)
	}
	if len(f.ranges) > 0 && f.covers(v.Float()) {
		stab(f.ranges, v.Float(), a)
	}
}

// covers reports whether some range holds x.
func (f *fieldIndex) covers(x float64) bool {
	last := 0
	for left := len(f.lows); left > 1; left -= left / 2 {
		step := 0 // chosen without a branch, which the processor could only guess
		if f.lows[last+left/2] <= x {
			step = left / 2
		}
		last += step
	}
	return f.lows[last] <= x && x <= f.reaches[last]
}

func acceptAll(subscribers []subscriber, a op.Arrival) {
	for _, sub := range subscribers {
		sub.accept(a)
	}
}
