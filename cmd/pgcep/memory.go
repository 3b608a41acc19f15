package main

import (
	"os"
	"runtime/debug"
)

// paceCollector lets garbage reach 16 MB plus half of the live heap. By default a
// small heap is collected dozens of times a second, and a large one doubles.
// The ballast counts as live heap while it is kept, but is never touched and so takes no memory.
func paceCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	debug.SetGCPercent(50)
	return make([]byte, 32<<20)
}

// relaxCollector is for loading rules, where each collection only scans the same rules again.
func relaxCollector() (undo func()) {
	percent := debug.SetGCPercent(400)
	return func() { debug.SetGCPercent(percent) }
}
