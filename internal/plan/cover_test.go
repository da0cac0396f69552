package plan

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// The model has a flag for each second that is still missing.
func TestGapsAreWhatNoPartHasCovered(t *testing.T) {
	t.Parallel()
	chance := rand.New(rand.NewPCG(3, 4))
	span := func(from, to int) Interval {
		return Interval{Start: time.Unix(int64(from), 0), End: time.Unix(int64(to), 0)}
	}
	for range 300 {
		left, missing := gaps{span(10, 50)}, slices.Concat(make([]bool, 10), slices.Repeat([]bool{true}, 40), make([]bool, 20))
		for range 30 {
			from := chance.IntN(60)
			to := from + chance.IntN(6)
			covered, before := []Interval{span(from, to)}, slices.Clone(missing)
			clear(missing[from:to])
			if from == to { // an instant takes the gaps that have ended, and leaves the one that it is in
				for from > 0 && missing[from] && missing[from-1] {
					from--
				}
				clear(missing[:from])
			}
			helped := left.helpedBy(covered)
			left = left.without(covered)
			got := make([]bool, len(missing))
			for _, gap := range left {
				for second := gap.Start.Unix(); second < gap.End.Unix(); second++ {
					got[second] = true
				}
			}
			if !slices.Equal(got, missing) || helped == slices.Equal(before, missing) {
				t.Fatalf("%v helped: %t, and left %v", covered, helped, left)
			}
		}
	}
}
