// Package window aggregates each group's events over fixed, trailing, session and
// count windows, or over all time.
package window

import (
	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/engine/internal/agg"
	"github.com/pgcep/pgcep/engine/internal/op"
	"github.com/pgcep/pgcep/engine/internal/plan"
)

// Operator aggregates the context's row.
type Operator interface {
	// Add takes the row as an event of the group.
	Add(key string, at int64)
}

// New returns the operator for the rule's window.
func New(ctx *op.Context, rule *plan.Rule, sink op.Sink) Operator {
	a := newAggregator(ctx, rule, sink)
	switch rule.Window.Kind {
	case plan.WindowFixed:
		return newFixed(a)
	case plan.WindowTrailing:
		return newTrailing(a)
	case plan.WindowSession:
		return newSessions(a)
	default:
		return newBatches(a)
	}
}

// tallyOverhead is about what a tally costs beside its aggregates and fields.
const tallyOverhead = 80

// tally is the aggregates of some events, and the fields of the last to arrive.
type tally struct {
	states   []agg.State
	last     []event.Value
	sequence uint64
	events   int64
}

// room holds a few aggregates inside their group's cell. Each pointer that an
// event must follow is a miss of the cache, and those take most of its time.
type room [2]agg.State

// states returns empty aggregates, in the room if they fit.
func (r *room) states(count int) []agg.State {
	if count > len(r) {
		return make([]agg.State, count)
	}
	*r = room{}
	return r[:count]
}

// span is a window's bounds.
type span struct {
	start, end, duration int64
}

func between(start, end int64) span { return span{start, end, end - start} }

// aggregator is what every kind of window does alike.
type aggregator struct {
	ctx      *op.Context
	spec     *plan.Window
	builtins plan.Builtins
	sink     op.Sink
	keys     *op.Frame
	last     *op.Frame
	history  *history

	set     *agg.Set
	bounded bool
	inputs  []event.Value
	values  []event.Value
}

func newAggregator(ctx *op.Context, rule *plan.Rule, sink op.Sink) *aggregator {
	spec := rule.Window
	a := &aggregator{
		ctx: ctx, spec: spec, builtins: rule.Builtins, sink: sink,
		keys: op.NewFrame(spec.Keys), last: op.NewFrame(spec.Last),
		set:    op.NewAggregates(spec.Aggregations),
		inputs: make([]event.Value, len(spec.Aggregations)),
		values: make([]event.Value, len(spec.Aggregations)),
	}
	a.bounded = a.set.Bounded()
	if len(spec.Previous) > 0 {
		a.history = newHistory(ctx, spec)
	}
	return a
}

// evaluate does all that can fail for the row, before any state changes.
func (a *aggregator) evaluate() bool {
	if err := a.set.Inputs(a.ctx.Row, a.inputs); err != nil {
		a.ctx.Fail(err)
		return false
	}
	return a.bounded || a.ctx.Room()
}

// open returns the key's cell, in which keys finds the place for the group key.
func open[S any](a *aggregator, store *op.Keyed[S], key string, keys func(*S) *[]event.Value) *op.Cell[S] {
	c := store.Find(key)
	if c == nil {
		if c = store.Create(key); c != nil {
			store.Grow(c, a.keys.Update(keys(&c.State), a.ctx.Row), 0)
		}
	}
	return c
}

// add counts the evaluated row, and returns by how much t grew.
func (a *aggregator) add(t *tally) (grew int) {
	if t.states == nil {
		t.states = make([]agg.State, a.set.Len())
	}
	if t.events == 0 {
		grew = a.size(t)
	}
	t.sequence = a.ctx.NextSequence()
	t.events++
	return grew + a.set.Add(t.states, a.inputs, t.sequence) + a.last.Update(&t.last, a.ctx.Row)
}

func (a *aggregator) size(t *tally) int {
	return tallyOverhead + a.set.Size(t.states) + op.Size(t.last)
}

// merge adds from to into, which then shares its last event.
func (a *aggregator) merge(into, from *tally) {
	a.set.Merge(into.states, from.states)
	into.events += from.events
	if from.sequence > into.sequence {
		into.last, into.sequence = from.last, from.sequence
	}
}

// aggregate puts t's aggregates into the row.
func (a *aggregator) aggregate(t *tally) bool {
	if err := a.set.Values(t.states, a.values); err != nil {
		a.ctx.Fail(err)
		return false
	}
	for i, v := range a.values {
		a.ctx.Row[a.spec.Aggregations[i].Slot] = v
	}
	return true
}

// describe puts all of a result but its aggregates into the row.
func (a *aggregator) describe(key string, keys, last []event.Value, window span) {
	row := a.ctx.Row
	a.keys.Load(keys, row)
	a.last.Load(last, row)
	row[a.builtins.WindowStart] = event.Timestamp(window.start)
	row[a.builtins.WindowEnd] = event.Timestamp(window.end)
	if slot := a.builtins.WindowDuration; slot != plan.NoSlot {
		row[slot] = milliseconds(window.duration)
	}
	if a.history != nil {
		a.history.recall(key, window.start)
	}
	a.ctx.Aggregations++
}

// offer gives t as the group's result, and reports whether HAVING held.
func (a *aggregator) offer(key string, keys []event.Value, t *tally, window span, at int64) bool {
	if !a.aggregate(t) {
		return false
	}
	a.describe(key, keys, t.last, window)
	return a.sink.Offer(key, at)
}

// close ends a window. Under EMIT EARLY, it has had its chance to fire.
func (a *aggregator) close(key string, keys []event.Value, t *tally, window span, at int64) {
	a.ctx.WindowsClosed++
	if !a.aggregate(t) {
		return
	}
	a.describe(key, keys, t.last, window)
	if a.history != nil {
		a.history.record(key, window)
	}
	if !a.spec.Early {
		a.sink.Offer(key, at)
	}
}

// empty resolves a group whose window holds nothing.
func (a *aggregator) empty(key string, keys, last []event.Value, window span, at int64) {
	if a.sink.Firing(key) && a.aggregate(&tally{states: make([]agg.State, a.set.Len())}) {
		a.describe(key, keys, last, window)
		a.sink.Resolve(key, at)
	}
}

func (a *aggregator) writeTally(w *op.Writer, t *tally) {
	w.Int(t.events)
	w.Uint(t.sequence)
	w.Values(t.last)
	w.Bytes = a.set.Append(w.Bytes, t.states)
}

func (a *aggregator) readTally(r *op.Reader) tally {
	t := tally{events: r.Int(), sequence: r.Uint(), last: r.Frame(a.last), states: make([]agg.State, a.set.Len())}
	if rest, err := a.set.Read(r.Bytes, t.states); r.Check(err == nil) {
		r.Bytes = rest
	}
	return t
}

func milliseconds(micros int64) event.Value {
	if micros%1000 == 0 {
		return event.Int(micros / 1000)
	}
	return event.Decimal(micros, 3)
}
