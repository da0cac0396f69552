package scheduler

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/plan"
)

func TestAChangeWakesExactlyTheWaitsThatItConcerns(t *testing.T) {
	t.Parallel()
	chance := rand.New(rand.NewPCG(1, 2))
	pick := func(among ...string) string { return among[chance.IntN(len(among))] }
	drawInterval := func() plan.Interval {
		if chance.IntN(200) == 0 {
			return plan.Interval{}
		}
		start := time.Unix(chance.Int64N(400)-100, 0)
		return plan.Interval{Start: start, End: start.Add(time.Duration(chance.IntN(3)*chance.IntN(10)) * time.Second)}
	}
	concerns := func(w plan.Watch, dag, task string, changed plan.Interval) bool {
		reaches := !changed.End.Before(w.Interval.Start) && (w.OrLater && changed.Instant() || !changed.Start.After(w.Interval.End))
		return w.Dag == dag && (task == "" || w.Task == task || w.Task == plan.AnyTask) && (reaches || w.Interval.End.IsZero() || changed.End.IsZero())
	}
	index, r, model, woken := watches{}, &run{}, map[int][]plan.Watch{}, 0
	for range 2000 {
		for range 5 {
			wait := plan.Wait{InstanceID: chance.IntN(500)}
			for range chance.IntN(4) {
				wait.Watches = append(wait.Watches, plan.Watch{Dag: pick("a", "b"), Task: pick("", "t", "u", plan.AnyTask), Interval: drawInterval(), OrLater: chance.IntN(8) == 0})
			}
			index.set(r, wait)
			model[wait.InstanceID] = wait.Watches
		}
		dag, task, changed := pick("a", "b"), pick("", "t"), drawInterval()
		var got, want []int
		index.take(topic{dag: dag}, task, changed, func(w *waiter) { got = append(got, w.instance) })
		for _, id := range slices.Sorted(maps.Keys(model)) {
			if slices.ContainsFunc(model[id], func(w plan.Watch) bool { return concerns(w, dag, task, changed) }) {
				want, model[id] = append(want, id), nil
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("a change to %s/%s for %v woke %v, want %v", dag, task, changed, got, want)
		}
		woken += len(got)
	}
	for _, w := range r.waiters {
		index.remove(w)
	}
	if woken < 1000 || len(index) > 0 {
		t.Errorf("%d were woken, and %d topics are left", woken, len(index))
	}
}
