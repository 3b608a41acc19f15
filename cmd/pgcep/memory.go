package main

import (
	"os"
	"runtime/debug"
)

// paceCollector lets garbage reach 24 MB plus half of the live heap. By default a
// small heap is collected dozens of times a second, and a large one doubles.
// The ballast counts as live heap while it is kept, but is never touched and so takes no memory.
func paceCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	debug.SetGCPercent(50)
	return make([]byte, 48<<20)
}
