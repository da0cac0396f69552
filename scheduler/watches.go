package scheduler

import (
	"math"
	"math/rand/v2"

	"github.com/freshet-dev/freshet/internal/plan"
)

// topic is a DAG or a dataset.
type topic struct{ dag, dataset string }

// aspect is what is watched of a topic.
type aspect struct {
	task    string
	orLater bool
}

// waiter is a task instance that waits, or with instance 0 its run.
type waiter struct {
	run      *run
	instance int
	watches  []watch
}

type watch struct {
	topic
	aspect
	span
}

// watches indexes waits by what they wait for, and for which interval, so that they cost nothing until that changes.
type watches map[topic]map[aspect]*span

// bounds returns an interval's ends. The zero interval is all time.
func bounds(i plan.Interval) (from, to int64) {
	if i.End.IsZero() {
		return math.MinInt64, math.MaxInt64
	}
	return i.Start.UnixMicro(), i.End.UnixMicro()
}

// set replaces what an instance, or with ID 0 the run, is watching.
func (ws watches) set(r *run, wait plan.Wait) {
	ws.remove(r.waiters[wait.InstanceID])
	if len(wait.Watches) == 0 {
		return
	}
	w := &waiter{run: r, instance: wait.InstanceID, watches: make([]watch, len(wait.Watches))}
	if r.waiters == nil {
		r.waiters = map[int]*waiter{}
	}
	r.waiters[w.instance] = w
	for i, wanted := range wait.Watches {
		one := &w.watches[i]
		*one = watch{topic{wanted.Dag, wanted.Dataset}, aspect{wanted.Task, wanted.OrLater}, span{lot: rand.Uint64(), waiter: w}}
		one.from, one.to = bounds(wanted.Interval)
		if ws[one.topic] == nil {
			ws[one.topic] = map[aspect]*span{}
		}
		ws[one.topic][one.aspect] = ws[one.topic][one.aspect].with(&one.span)
	}
}

func (ws watches) remove(w *waiter) {
	if w == nil {
		return
	}
	delete(w.run.waiters, w.instance)
	for i := range w.watches {
		one := &w.watches[i]
		trees := ws[one.topic]
		trees[one.aspect] = trees[one.aspect].without(&one.span)
		if trees[one.aspect] == nil {
			delete(trees, one.aspect)
			if len(trees) == 0 {
				delete(ws, one.topic)
			}
		}
	}
	w.watches = nil
}

// take removes the waiters that a change concerns, and hands them to wake. The change is to one task, or with no name
// to a whole run, DAG or dataset. Its interval is zero if it has none.
func (ws watches) take(about topic, task string, changed plan.Interval, wake func(*waiter)) {
	trees := ws[about]
	if trees == nil {
		return
	}
	var found []*span
	search := func(of aspect) {
		from, to := bounds(changed)
		if of.orLater && changed.Instant() {
			from = math.MinInt64
		}
		found = trees[of].touching(found, from, to)
	}
	if task == "" {
		for of := range trees {
			search(of)
		}
	} else {
		for _, of := range [...]aspect{{task, false}, {task, true}, {plan.AnyTask, false}, {plan.AnyTask, true}} {
			search(of)
		}
	}
	for _, s := range found {
		if w := s.waiter; w.watches != nil {
			ws.remove(w)
			wake(w)
		}
	}
}
