package op

import "unsafe"

// With many groups, most of the engine's time goes to waiting for their memory. The loops here read
// it ahead and change nothing. No step needs the one before it, so their waits overlap.
const (
	// FetchedKeys is the most keys that Fetch takes.
	FetchedKeys = 32
	// cachedBytes is how much state the processor's cache is likely to hold anyway.
	cachedBytes = 512 << 10
	cacheLine   = 64
	// hotBytes is the start of a cell, which every event changes.
	hotBytes = 4 * cacheLine
)

// OutgrewCache reports whether the rule has enough state for Fetch to pay.
func (c *Context) OutgrewCache() bool { return c.Bytes > cachedBytes }

// Fetch implements Store.
func (k *Keyed[S]) Fetch(keys [][]byte) {
	t := &k.cells
	if t.count == 0 {
		return
	}
	var hashes [FetchedKeys]uint32
	var cells [FetchedKeys]*Cell[S]
	for i, key := range keys {
		hashes[i] = t.hash(View(key))
	}
	for i, hash := range hashes[:len(keys)] {
		cells[i] = t.guess(hash)
	}
	for _, c := range cells[:len(keys)] {
		if c != nil {
			k.read(c, hotBytes)
		}
	}
}

// fetchTimers reads, once in a few timers, the cells in the top five levels of the heap.
func (k *Keyed[S]) fetchTimers() {
	if k.timersFired++; k.timersFired%8 != 0 || !k.ctx.OutgrewCache() {
		return
	}
	for _, t := range k.timers.heap[:min(len(k.timers.heap), 31)] {
		k.read(k.timers.cells[t.id], unsafe.Sizeof(Cell[S]{}))
	}
}

// read touches the cell's first bytes.
func (k *Keyed[S]) read(c *Cell[S], bytes uintptr) {
	var sum byte
	for at := uintptr(0); at < min(unsafe.Sizeof(*c), bytes); at += cacheLine {
		sum += *(*byte)(unsafe.Add(unsafe.Pointer(c), at))
	}
	k.fetched += sum
}
