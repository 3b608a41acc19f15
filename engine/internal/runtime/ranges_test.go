package runtime

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pgcep/pgcep/engine/internal/op"
)

type counter struct{ count int }

func (c *counter) accept(op.Arrival) { c.count++ }

func TestRangesFindWhatAScanDoes(t *testing.T) {
	numbers := []float64{
		math.Inf(-1), -math.MaxFloat64, -1e300, -3, -0.1, 0, math.SmallestNonzeroFloat64, 0.1, 1, math.Nextafter(1, 2), 7, 1 << 53, math.MaxFloat64, math.Inf(1),
	}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var r ranges
		for range 1 + random.IntN(4) {
			r.tree = append(r.tree, interval{low: numbers[random.IntN(len(numbers))], high: numbers[random.IntN(len(numbers))], sub: &counter{}})
		}
		r.prepare()
		for _, x := range numbers {
			r.deliver(x, op.Arrival{})
			for _, i := range r.tree {
				c := i.sub.(*counter)
				if holds := i.low <= x && x <= i.high; c.count > 1 || holds != (c.count == 1) {
					t.Fatalf("seed %d: [%g, %g] got %g %d times", seed, i.low, i.high, x, c.count)
				}
				c.count = 0
			}
		}
	}
}
