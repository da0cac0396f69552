package explain

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// estimate is when something should be done.
type estimate struct {
	at     time.Time // at the earliest
	unsure bool      // part of the way there has no known length
	stuck  bool      // it waits for a person
	fails  bool      // it will end, but badly
}

func (a estimate) and(b estimate) estimate {
	if b.at.After(a.at) {
		a.at = b.at
	}
	return estimate{a.at, a.unsure || b.unsure, a.stuck || b.stuck, a.fails || b.fails}
}

func (a estimate) hopeless() bool { return a.stuck || a.fails }

func (a estimate) misses(due time.Time) bool { return a.hopeless() || a.at.After(due) }

// soonest returns the best of some alternatives, of which there must be one.
func soonest(options []estimate) estimate {
	best := options[0]
	for _, other := range options[1:] {
		if best.hopeless() && !other.hopeless() || best.hopeless() == other.hopeless() && other.at.Before(best.at) {
			best = other
		}
	}
	return best
}

// shown returns the time, if it can be relied on.
func (a estimate) shown() *time.Time {
	if a.unsure || a.hopeless() {
		return nil
	}
	return &a.at
}

// ExpectedEnds returns when runs should end, for those of which that can be said.
func (e *Explainer) ExpectedEnds(runIDs []int) (map[int]*time.Time, error) {
	e.expect(runIDs...)
	ends := map[int]*time.Time{}
	for _, id := range runIDs {
		if r := e.visibleRun(id); r != nil && r.State.Ended() {
			ends[id] = r.row.EndedAt
		} else if r != nil {
			ends[id] = e.estimate(r.subject()).shown()
		}
	}
	return ends, e.failure()
}

// estimate says when a subject will have succeeded, or have come.
func (e *Explainer) estimate(s subject) estimate {
	if known, ok := e.estimates[s]; ok {
		return known
	}
	e.estimates[s] = estimate{at: e.Now, unsure: true} // for a circle that leads back here
	if e.exhausted() || s.dag != "" && !e.Visible(s.dag) {
		return e.estimates[s]
	}
	var found estimate
	switch s.sort {
	case ofRun:
		found = e.estimateRun(s)
	case ofComing:
		found = e.estimateComing(s)
	default:
		found = e.passing(e.links(s))
	}
	e.estimates[s] = found
	return found
}

// passing says when some links will all have passed.
func (e *Explainer) passing(links []link) estimate {
	all := estimate{at: e.Now}
	var options []estimate
	for _, l := range links {
		one := estimate{at: e.Now, unsure: l.open, stuck: l.stuck}
		if l.Until != nil {
			one = one.and(estimate{at: *l.Until})
		}
		if len(l.after) > 0 {
			ends := make([]estimate, len(l.after))
			for i, holder := range l.after {
				ends[i] = e.estimate(holder)
				ends[i].fails = false
			}
			one = one.and(soonest(ends))
		}
		for _, next := range l.next {
			one = one.and(e.estimate(next))
		}
		one.stuck, one.fails = one.hopeless(), false
		if l.either {
			options = append(options, one)
		} else {
			all = all.and(one)
		}
	}
	if len(options) > 0 {
		return all.and(soonest(options))
	}
	return all
}

func (e *Explainer) estimateRun(s subject) estimate {
	r := e.run(s.run)
	switch {
	case r == nil || r.Graph.TrackOnly && !r.State.Ended():
		return estimate{at: e.Now, unsure: true}
	case r.State.Ended():
		return estimate{at: e.Now, fails: r.State == api.RunFailed && s.task == "" || len(e.links(s)) > 0}
	}
	return e.forecast(r.subject(), s.task, r, func() estimate {
		if r.Started && r.State != api.RunQueued {
			return estimate{at: e.Now}
		}
		return e.passing(e.links(r.subject()))
	})
}

// estimateComing plays through the run that a DAG has yet to get.
func (e *Explainer) estimateComing(s subject) estimate {
	d := e.world.Dag(s.dag)
	if d == nil {
		return estimate{at: e.Now, stuck: true}
	}
	interval := s.interval
	if scheduled, ok := e.scheduled(d, interval); ok {
		interval = scheduled
	} else if !interval.End.After(interval.Start) {
		interval = plan.Interval{Start: e.Now, End: e.Now}
	}
	r := &run{Run: plan.Run{RunFact: plan.RunFact{Graph: d.Graph, Interval: interval, LogicalDate: interval.Start}}}
	whole := s
	whole.task = ""
	return e.forecast(whole, s.task, r, func() estimate {
		start := e.passing(e.links(whole))
		if start.stuck {
			return start
		}
		return start.and(e.passing(e.screen(e.follow(r.Unmet(e.world, "", d.Graph.Needs)))))
	})
}

// forecast says when a task, a group or with no name the whole run will end. It goes through the tasks once for each run.
func (e *Explainer) forecast(key subject, name string, r *run, start func() estimate) estimate {
	ends, known := e.forecasts[key]
	if !known {
		// A circle of runs that leads back here sees the tasks that have been gone through so far.
		ends = slices.Repeat([]estimate{{at: e.Now, unsure: true}}, len(r.Graph.Tasks))
		e.forecasts[key] = ends
		from := start()
		for _, task := range r.Graph.Tasks {
			ends[task.Index] = e.taskEnd(r, task, from, ends)
		}
	}
	all := estimate{at: e.Now}
	for _, task := range r.Graph.Members(name) {
		all = all.and(ends[task.Index])
	}
	if name == "" {
		for _, end := range ends {
			all = all.and(end)
		}
		all.fails = slices.ContainsFunc(plan.Leaves(r.Graph), func(leaf *dag.Task) bool { return ends[leaf.Index].fails })
	}
	return all
}

func (e *Explainer) taskEnd(r *run, task *dag.Task, start estimate, ends []estimate) estimate {
	ready := start.and(afterUpstream(task, ends))
	if r.ID == 0 || !r.Started && !r.Cleared {
		return e.fromScratch(r, task, ready)
	}
	end := estimate{at: e.Now}
	waiting := map[api.TaskState]int{}
	for _, inst := range e.load(r).Instances(task) {
		row := r.rows[inst.ID]
		switch {
		case inst.State.Ended():
			end.fails = end.fails || !r.fine(inst)
		case inst.State == api.Running || inst.State == api.Queued || inst.State == api.UpForReschedule || inst.State == api.Deferred && task.External:
			if row.StartedAt != nil {
				end = end.and(e.lasting(r, task, estimate{at: *row.StartedAt}))
			}
		case waiting[inst.State] > 0: // it fares like the first
		case inst.State == api.None && (!r.Started || e.behindOthers(r, inst)):
			end = end.and(e.fromScratch(r, task, ready))
		case inst.State == api.Deferred && !inst.Gated:
			end = end.and(e.estimate(r.part(ofInstance, inst)))
		default:
			end = end.and(e.lasting(r, task, start.and(e.estimate(r.part(ofInstance, inst)))))
		}
		waiting[inst.State]++
	}
	return end
}

// afterUpstream says when the tasks before one will let it run.
func afterUpstream(task *dag.Task, ends []estimate) (ready estimate) {
	if len(task.Upstream) == 0 || task.TriggerRule == dag.Always {
		return ready
	}
	var outcomes plan.Tally
	before := make([]estimate, len(task.Upstream))
	for i, up := range task.Upstream {
		before[i], ready = ends[up.Index], ready.and(ends[up.Index])
		if before[i].fails {
			outcomes.Failed++
		} else {
			outcomes.Succeeded++
		}
	}
	if plan.Rule(task.TriggerRule, plan.Tally{Succeeded: 1, Unfinished: 1}).Next == api.Scheduled { // one is enough
		ready = soonest(before)
	}
	ready.fails = !task.Teardown && plan.Rule(task.TriggerRule, outcomes).Next == api.UpstreamFailed
	return ready
}

// fromScratch says when a task that the planner has not yet come to will end.
func (e *Explainer) fromScratch(r *run, task *dag.Task, ready estimate) estimate {
	if ready.hopeless() {
		return ready
	}
	reasons := r.Unmet(e.world, task.Name, task.Needs)
	if sensor := task.WaitFor; sensor != nil && len(sensor.LogicalDates) == 0 {
		reasons = append(reasons, r.Awaited(e.world, &plan.Instance{Task: task})...)
	}
	return e.lasting(r, task, ready.and(e.passing(e.screen(e.follow(reasons)))))
}

// lasting adds the time that a task usually takes.
func (e *Explainer) lasting(r *run, task *dag.Task, from estimate) estimate {
	if !task.NeedsRunner() && !task.External && task.Approval == nil && (task.TriggerDag == nil || !task.TriggerDag.Wait) {
		return from
	}
	usual, known := e.world.UsualDurations(r.Graph)[task.Name]
	from.at, from.unsure = from.at.Add(usual), from.unsure || !known
	return from
}
