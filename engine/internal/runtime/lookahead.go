package runtime

import (
	"github.com/pgcep/pgcep/engine/internal/op"
	"github.com/pgcep/pgcep/engine/internal/plan"
)

// lookahead fetches the groups that a window's next events will probably need. With many
// groups, waiting for each in its turn is most of an event's time. A wrong guess changes no result.
type lookahead struct {
	node *node
	// slots are those of the fields that make up the key, and columns their places in an event.
	slots, columns []int
	// last is the serial of the rule's last event, and fetched that of the last one looked at.
	last, fetched uint64
	keys          [op.FetchedKeys][]byte
}

// lookAhead puts a lookahead before next, if the rule has a window over plain fields.
func (n *node) lookAhead(next op.Next) op.Next {
	r, l := n.rule, &lookahead{node: n}
	if r.Window == nil || r.Match != nil || len(r.Keys) == 0 {
		return next
	}
	for _, key := range r.Keys {
		if key.Expr.Op != plan.OpSlot {
			return next
		}
		l.slots = append(l.slots, key.Expr.Slot)
	}
	return func(at int64) {
		// Only two events in a row suggest that the next ones are this rule's too.
		if serial := n.rt.serial; serial > l.fetched && serial == l.last+1 {
			l.fetch()
		}
		l.last = n.rt.serial
		next(at)
	}
}

func (l *lookahead) fetch() {
	n := l.node
	events := n.rt.upcoming[:min(len(n.rt.upcoming), op.FetchedKeys)]
	l.fetched = n.rt.serial + op.FetchedKeys - 1
	columns, schema := n.ports[0].fields.Columns(l.columns[:0], l.slots)
	if l.columns = columns; schema == nil || !n.OutgrewCache() {
		return
	}
	count := 0
	for i := range events {
		if e := &events[i]; e.Schema == schema && len(e.Fields) == len(schema.Columns) {
			key := l.keys[count][:0]
			for _, column := range columns {
				key = op.AppendKey(key, e.Fields[column])
			}
			l.keys[count] = key
			count++
		}
	}
	for _, store := range n.Stores {
		store.Fetch(l.keys[:count])
	}
}
