package window

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/engine/internal/op"
)

// fixedGroup is one group's open tumbling or hopping windows.
type fixedGroup struct {
	// closes is the end of the next window to close.
	closes int64
	// newest, unless it has no events, starts after the older panes, which are sorted.
	newest pane
	room   room
	older  []pane

	keys []event.Value
	// fired holds the ends of the open windows that fired early.
	fired []int64
	// last outlives the panes, for the resolution of an empty window.
	last []event.Value
}

type pane struct {
	start int64
	tally
}

// search returns the index of the first older pane that starts at or after t.
func (g *fixedGroup) search(t int64) int {
	i, _ := slices.BinarySearchFunc(g.older, t, func(p pane, t int64) int { return cmp.Compare(p.start, t) })
	return i
}

func (g *fixedGroup) newestWithin(from, to int64) bool {
	return g.newest.events > 0 && from <= g.newest.start && g.newest.start < to
}

func (g *fixedGroup) panesWithin(from, to int64) iter.Seq[*pane] {
	return func(yield func(*pane) bool) {
		for i := g.search(from); i < len(g.older) && g.older[i].start < to; i++ {
			if !yield(&g.older[i]) {
				return
			}
		}
		if g.newestWithin(from, to) {
			yield(&g.newest)
		}
	}
}

// firstPane returns nil if there is none.
func (g *fixedGroup) firstPane() *pane {
	for p := range g.panesWithin(op.Dawn, op.Never) {
		return p
	}
	return nil
}

// paneAt returns nil at the byte cap.
func (f *fixed) paneAt(g *fixedGroup, start int64) *pane {
	if g.newestWithin(start, start+1) {
		return &g.newest
	}
	i := g.search(start)
	switch {
	case i < len(g.older) && g.older[i].start == start:
		return &g.older[i]
	case g.firstPane() != nil && !f.ctx.Room():
		return nil
	case i < len(g.older) || g.newestWithin(start, op.Never):
		g.older = slices.Insert(g.older, i, pane{start: start})
		return &g.older[i]
	case g.newest.events > 0:
		g.newest.states = slices.Clone(g.newest.states)
		g.older = append(g.older, g.newest)
	}
	g.newest = pane{start, tally{states: g.room.states(f.set.Len())}}
	return &g.newest
}

// total returns the tally of a window, which is valid until the next call.
func (f *fixed) total(g *fixedGroup, window span) *tally {
	f.set.Reset(f.sum.states)
	f.sum = tally{states: f.sum.states}
	for p := range g.panesWithin(window.start, window.end) {
		if f.grid.pane == f.grid.size { // a tumbling window is one pane
			return &p.tally
		}
		f.merge(&f.sum, &p.tally)
	}
	return &f.sum
}

func (f *fixed) dropPanes(c *op.Cell[fixedGroup], from, to int64) {
	g := &c.State
	for p := range g.panesWithin(from, to) {
		f.store.Grow(c, -f.size(&p.tally), -int(p.events))
	}
	g.older = slices.Delete(g.older, g.search(from), g.search(to))
	if g.newestWithin(from, to) {
		g.newest, g.room = pane{}, room{}
	}
}
