package simulation

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	clearReachesConsumers = "a clear across DAGs reaches every consumer"
	nothingStaysStale     = "once a clear across DAGs has run out, nothing downstream is stale"
)

// downstreamOf lists some tasks, and every task that has to run again after them: those that read what they wrote or timed
// out waiting for it, and the tasks after those, at any distance.
func (w *world) downstreamOf(tasks []*task) (reached []source) {
	restarted := map[source]bool{} // false for a trigger_dag task that only waits for its child again
	add := func(t *task, restarts bool) {
		s := source{t.run, t.Name}
		if _, known := restarted[s]; !known {
			reached = append(reached, s)
		}
		restarted[s] = restarted[s] || restarts
	}
	affected := func(s source) bool {
		return slices.ContainsFunc(reached, func(other source) bool { return other.run == s.run && (s.task == "" || s.task == other.task) })
	}
	for _, t := range tasks {
		add(t, true)
	}
	for known := -1; known != len(reached); {
		known = len(reached)
		for _, d := range w.dags {
			for _, r := range d.runs {
				for _, reading := range r.readings {
					follows := reading.used() && slices.ContainsFunc(reading.needed(), func(in input) bool {
						return affected(in.source) && (reading.kind != api.TriggerLink || restarted[in.source])
					})
					for _, t := range r.tasks {
						if follows && (reading.task == "" || d.leadsTo(reading.task, t.Name)) {
							add(t, t.Name != reading.task || t.TriggerDag == nil)
						}
					}
				}
				for _, t := range r.tasks {
					if slices.ContainsFunc(r.blockers, affected) && r.state == api.RunFailed || slices.ContainsFunc(t.blockers, affected) {
						add(t, true)
					}
				}
			}
		}
	}
	return reached
}

// checkConsumersAreCleared checks what a clear across DAGs did outside the run that it was given.
func (w *world) checkConsumersAreCleared(cleared *run, reached []source) {
	for _, s := range reached {
		if t := s.run.task(s.task); s.run != cleared && !t.all(api.None, api.Restarting, api.Deferred) {
			violate(clearReachesConsumers, "%s depends on what was cleared, and is still %s", t, t.instances[0].state)
		}
	}
}

// repair does what a user would at the end of a bad week: puts the clock right, gets everything going again, and then
// redoes one run with all that consumed it.
func (w *world) repair(s step) {
	if w.clock.skew != 0 {
		w.correct(s)
	}
	w.heal()
	reached := w.clearAndFollow(step{Dag: s.Dag, Run: s.Run, Across: true})
	w.work()
	var runs []*run
	for _, s := range reached {
		if !slices.Contains(runs, s.run) {
			runs = append(runs, s.run)
		}
	}
	// The clear has run out only if nothing else holds any of them back.
	if every(runs, func(r *run) bool { return r.state == api.RunSuccess }) {
		for _, r := range runs {
			w.checkNothingIsStale(r, reached)
		}
	}
	w.heal()
}

func (w *world) checkNothingIsStale(r *run, redone []source) {
	wasRedone := func(s source) bool {
		return slices.ContainsFunc(redone, func(other source) bool { return other.run == s.run && (s.task == "" || s.task == other.task) })
	}
	for _, reading := range r.readings {
		for _, in := range reading.needed() {
			if reading.used() && reading.kind != api.TriggerLink && wasRedone(in.source) && in.outdated() {
				violate(nothingStaysStale, "%s last read %s before that was redone", source{r, reading.task}, in.source)
			}
		}
	}
	for _, e := range w.provenance(r) {
		if e.Stale && e.ToRunID == r.id && wasRedone(source{w.runs[e.FromRunID], e.FromTask}) {
			violate(nothingStaysStale, "%s is stale", w.describe(e))
		}
	}
}
