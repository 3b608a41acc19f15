package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/pgcep/pgcep/internal/e2e"
	"github.com/pgcep/pgcep/internal/pgtest"
)

// cost is what one run of a program took.
type cost struct {
	took time.Duration
	// peak is its greatest resident size in bytes, or 0 without Linux's /proc.
	peak int64
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// measure polls for the peak, because the one that wait reports includes the parent's.
func measure(b *testing.B, cmd *exec.Cmd) (c cost) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	began := time.Now()
	must(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for poll := time.Tick(10 * time.Millisecond); ; {
		select {
		case err := <-done:
			if c.took = time.Since(began); err != nil {
				b.Fatalf("%s: %v\n%s", cmd, err, &stderr)
			}
			return c
		case <-poll:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			if found := highWaterMark.FindSubmatch(status); found != nil {
				kilobytes, _ := strconv.ParseInt(string(found[1]), 10, 64)
				c.peak = kilobytes << 10
			}
		}
	}
}

// replay runs the rules over a file of events. It returns the median time, the greatest peak and the file of results.
func replay(b *testing.B, rules, events string, workers int) (c cost, results string) {
	p := e2e.NewProject(b, &pgtest.Database{URL: "postgres://unused", Slot: "unused"}, rules, fmt.Sprintf("cep: {worker_threads: %d}", workers))
	results = filepath.Join(p.Dir, "results")
	var took []time.Duration
	for range rounds {
		out, err := os.Create(results)
		must(b, err)
		cmd := p.Command(b.Context(), "replay", events)
		cmd.Stdout = out
		one := measure(b, cmd)
		must(b, out.Close())
		took, c.peak = append(took, one.took), max(c.peak, one.peak)
	}
	c.took = median(took)
	return c, results
}

// writeEvents writes a file of what write prints, and returns its path.
func writeEvents(b *testing.B, write func(w *bufio.Writer)) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "events.jsonl"))
	must(b, err)
	w := bufio.NewWriter(file)
	write(w)
	must(b, w.Flush())
	must(b, file.Close())
	return file.Name()
}

func eachLine(b *testing.B, path string, take func(line []byte)) {
	file, err := os.Open(path)
	must(b, err)
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		take(lines.Bytes())
	}
	must(b, lines.Err())
}

func countLines(b *testing.B, path string) (count int) {
	eachLine(b, path, func([]byte) { count++ })
	return count
}
