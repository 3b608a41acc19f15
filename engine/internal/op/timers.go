package op

import "encoding/binary"

// timer is an entry of a binary heap, ordered by time and key. Its time may be
// before the cell's: a postponed timer, such as a session's after each event, is
// moved only once it reaches the top.
type timer[S any] struct {
	due int64
	// head is the key's first bytes. All groups of a window are due at once, and it orders them without a look at their cells.
	head [2]uint64
	cell *Cell[S]
}

func newTimer[S any](c *Cell[S]) timer[S] {
	return timer[S]{c.due, [2]uint64{binary.BigEndian.Uint64(c.short[:]), binary.BigEndian.Uint64(c.short[8:])}, c}
}

func (t *timer[S]) before(u *timer[S]) bool {
	switch {
	case t.due != u.due:
		return t.due < u.due
	case t.head[0] != u.head[0]:
		return t.head[0] < u.head[0]
	case t.head[1] != u.head[1]:
		return t.head[1] < u.head[1]
	}
	return t.cell.Key < u.cell.Key
}

// Arm sets the cell's timer, or with Never unsets it.
func (k *Keyed[S]) Arm(c *Cell[S], due int64) {
	c.due = due
	switch at := int(c.timerAt) - 1; {
	case due == Never:
		k.disarm(c)
	case at < 0:
		k.timers = append(k.timers, timer[S]{})
		k.rise(len(k.timers)-1, newTimer(c))
	case due < k.timers[at].due:
		k.rise(at, newTimer(c))
	}
	if k.role&OwnClock == 0 {
		k.ctx.Earliest = min(k.ctx.Earliest, due)
	}
}

func (k *Keyed[S]) disarm(c *Cell[S]) {
	at, last := int(c.timerAt)-1, len(k.timers)-1
	if at < 0 {
		return
	}
	moved := k.timers[last]
	k.timers[last] = timer[S]{}
	k.timers = k.timers[:last]
	c.timerAt, c.due = 0, Never
	if at < last {
		k.sink(at, moved)
	}
}

// NextTimer implements Store.
func (k *Keyed[S]) NextTimer() (due int64, key string) {
	for len(k.timers) > 0 {
		top := k.timers[0]
		if top.due == top.cell.due {
			return top.due, top.cell.Key
		}
		k.sink(0, newTimer(top.cell))
	}
	return Never, ""
}

// FireTimer fires the timer that NextTimer returned.
func (k *Keyed[S]) FireTimer() {
	top := k.timers[0]
	k.disarm(top.cell)
	k.Touch(top.cell)
	k.behavior.Expire(top.cell, top.due)
}

// rise puts t at the free place, or above it.
func (k *Keyed[S]) rise(free int, t timer[S]) {
	for free > 0 {
		parent := (free - 1) / 2
		if !t.before(&k.timers[parent]) {
			break
		}
		k.place(free, k.timers[parent])
		free = parent
	}
	k.place(free, t)
}

// sink moves the free place down to a leaf and lets t rise from there. Timers
// mostly belong near the leaves, so this takes half the comparisons.
func (k *Keyed[S]) sink(free int, t timer[S]) {
	for child := 2*free + 1; child < len(k.timers); child = 2*free + 1 {
		if child+1 < len(k.timers) && k.timers[child+1].before(&k.timers[child]) {
			child++
		}
		k.place(free, k.timers[child])
		free = child
	}
	k.rise(free, t)
}

func (k *Keyed[S]) place(at int, t timer[S]) {
	k.timers[at] = t
	t.cell.timerAt = int32(at + 1)
}
