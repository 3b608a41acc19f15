package engine_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/event"
)

func discard(*event.Result) error { return nil }

// stream submits b.N events, 10,000 to a second of the clock, over 10,000 keys.
func stream(b *testing.B, rules string, o engine.Options, names ...string) {
	random := rand.New(rand.NewPCG(1, 0))
	events := make([]event.Event, 1<<16)
	for i := range events {
		events[i] = pushed(names[random.IntN(len(names))], 0, random.Int64N(10_000), random.Int64N(1_000_000))
	}
	e := engine.New(compile(b, rules, nil), o)
	b.ReportAllocs()
	b.ResetTimer()
	for n := 0; n < b.N; n += 1024 {
		batch := events[n%len(events):][:min(1024, b.N-n)]
		for i := range batch {
			batch[i].Position.LSN, batch[i].Time = uint64(n+i), int64(n+i)*100
		}
		if err := e.Submit(batch, discard); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func BenchmarkRule(b *testing.B) {
	const sum = "SELECT k, COUNT(*) AS n, SUM(v) AS s FROM a WHERE v > 10 WINDOW %s GROUP BY k"
	for _, c := range []struct{ name, rule string }{
		{"filter", "FROM a WHERE v < 100"},
		{"tumbling", fmt.Sprintf(sum, "TUMBLING(1 MINUTE)")},
		{"hopping", fmt.Sprintf(sum, "SLIDING(5 MINUTES, 1 MINUTE)")},
		{"session", fmt.Sprintf(sum, "SESSION(5 SECONDS)")},
		{"trailing", fmt.Sprintf(sum, "SLIDING(10 SECONDS)") + " HAVING n > 100"},
		{"sequence", "PATTERN SEQUENCE(a[v < 200000], a[v > 800000]) WITHIN 5 SECONDS GROUP BY k"},
		{"join", "SELECT x.k FROM a[v < 100000] x JOIN a[v > 900000] y ON y.k = x.k WITHIN 1 SECOND"},
		// Every event opens a candidate and extends all others.
		{"burst", "SELECT 1 AS one PATTERN SEQUENCE(REPEAT(a, 3), b) WITHIN 1 MINUTE"},
	} {
		b.Run(c.name, func(b *testing.B) {
			stream(b, "CREATE RULE r AS "+c.rule+" ACTION db_write('out');", engine.Options{}, "a")
		})
	}
}

func BenchmarkManyFilters(b *testing.B) {
	for _, count := range []int{10, 10_000} {
		var rules strings.Builder
		for i := range count {
			fmt.Fprintf(&rules, "CREATE RULE r%d AS FROM a WHERE v BETWEEN %d AND %d ACTION log('x');", i, i*100, i*100+1)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) { stream(b, rules.String(), engine.Options{}, "a") })
		b.Run(fmt.Sprint("load ", count), func(b *testing.B) {
			for b.Loop() {
				engine.New(compile(b, rules.String(), nil), engine.Options{})
			}
		})
	}
}

func BenchmarkOpenAbsences(b *testing.B) {
	r := newRig(b, compile(b, "CREATE RULE r AS SELECT x.k PATTERN NOT(b[k = x.k]) AFTER a AS x WITHIN 1 DAY ACTION log('x');", nil), engine.Options{})
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for k := range int64(b.N) {
		r.submit(pushed("a", k, k, 0))
	}
	b.StopTimer()
	runtime.GC()
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/float64(r.Stats().Rules[0].Candidates), "B/timer")
}
