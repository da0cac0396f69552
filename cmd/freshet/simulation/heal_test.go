package simulation

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"
)

const (
	mostAttempts = 4       // at one root, before it counts as one that does not help
	mostPatience = 2 * day // how long a user waits for what is not due; a weekly run would fill the scenario with daily ones
)

// heal does what why says, for each run that has not ended, until the run has ended or waits only for a later day.
func (w *world) heal() {
	w.work()
	var waiting []*run
	for _, d := range w.dags {
		waiting = append(waiting, filter(d.runs, func(r *run) bool { return !r.state.Ended() })...)
	}
	deadline := w.now().Add(mostPatience)
	for _, r := range waiting {
		attempts := map[string]int{}
		for !r.state.Ended() && w.actOnWhy(r, attempts, deadline) {
			w.work()
		}
	}
}

// actOnWhy acts on the first root, or else waits, and reports whether it did either.
func (w *world) actOnWhy(r *run, attempts map[string]int, deadline time.Time) bool {
	const mostActions = 200
	reasons := w.checkWhy(r)
	attempts[""]++
	// A limit on active runs is lifted by acting on the runs that are listed below it.
	if at := slices.IndexFunc(reasons, func(why reason) bool { return why.Root && why.Kind != "MAX_ACTIVE_RUNS" }); at >= 0 {
		root := reasons[at]
		key := fmt.Sprint(root.Kind, root.DagName, root.RunID, root.TaskName, root.DatasetURI, root.LogicalDate)
		if root.Kind == "DATASET" {
			key += root.Message // only that tells one missing interval from another
		}
		attempts[key]++
		if attempts[key] > mostAttempts || attempts[""] > mostActions {
			violate(rootsUnlock, "%s is still %s because:%s", r, r.state, outline(reasons))
		}
		w.note("%s waits, so the user acts on %s: %s", r, root.Kind, root.Message)
		w.actOn(root, r, w.waiter(r, reasons[:at+1]), attempts[key])
		return true
	}
	if at := slices.IndexFunc(reasons, func(why reason) bool { return why.Kind == "MAX_ACTIVE_RUNS" }); at >= 0 && at+1 < len(reasons) && attempts[""] <= mostActions {
		if holder := w.runs[reasons[at+1].RunID]; holder != nil && holder != r {
			return w.actOnWhy(holder, attempts, deadline)
		}
	}
	next := endOfTime
	for _, why := range reasons {
		if slices.Contains(passing, why.Kind) && !why.Until.IsZero() {
			next = earlier(next, why.Until)
		}
	}
	if !slices.ContainsFunc(reasons, func(why reason) bool { return why.Kind == "NOT_DUE" || why.Kind == "DELAY" }) || attempts[""] > mostActions {
		violate(rootsUnlock, "nothing is running, and %s is still %s because:%s", r, r.state, outline(reasons))
	}
	if next.After(deadline) {
		return false
	}
	w.note("%s waits, so the user waits until %s", r, stamp(next))
	w.wait(step{For: duration(next.Sub(w.now()) + time.Second)})
	return true
}

// waiter returns the nearest run above a root that has not ended, given the reasons up to the root.
func (w *world) waiter(top *run, reasons []reason) *run {
	depth := reasons[len(reasons)-1].Depth
	for _, why := range slices.Backward(reasons) {
		if why.Depth >= depth {
			continue
		}
		depth = why.Depth
		if r := w.runs[why.RunID]; r != nil && !r.state.Ended() {
			return r
		}
	}
	return top
}

// actOn does what the docs tell a user to do about a root, which holds the top run back through the waiter.
func (w *world) actOn(root reason, top, waiter *run, attempt int) {
	s := step{Dag: root.DagName, Task: root.TaskName}
	r := w.runs[root.RunID]
	if r != nil {
		s.Dag, s.Run = r.dag.Name, slices.Index(r.dag.runs, r)
	}
	switch root.Kind {
	case "PAUSED":
		s.Verb = "unpause"
		w.pause(s)
	case "TASK_FAILED", "CHECK_FAILED", "UPSTREAM":
		s.Downstream = true
		w.clear(s)
	case "APPROVAL":
		w.answer(s)
	case "RUN_FAILED":
		w.clear(step{Dag: s.Dag, Run: s.Run})
	case "WRONG_STATE":
		// A task that has succeeded without writing what is waited for has not started its outside job. The user fixes that.
		if t := r.task(s.Task); t != nil && t.succeeded() {
			t.startsJob = true
		}
		s.As, s.Downstream = "success", true
		switch attempt { // the docs offer each of these
		case 1:
			w.clear(s)
		case 3:
			w.clear(step{Dag: s.Dag, Run: s.Run})
		default:
			w.mark(s)
		}
	case "CYCLE":
		s.As = "success"
		w.mark(s)
	case "NO_RUN":
		w.supplyRun(root, top, waiter)
	case "DATASET":
		lacking, named := intervalIn(root.Message)
		if !named {
			lacking = waiter.interval
		} else if attempt > 1 {
			lacking.end = lacking.end.Add(time.Second) // a message leaves out the fractions of a second
		}
		w.updateDataset(step{Dataset: root.DatasetURI, At: lacking.start, For: duration(lacking.length())})
	default:
		violate(rootsUnlock, "the docs name nothing to do about the root %s: %s", root.Kind, root.Message)
	}
}

var describedInterval = regexp.MustCompile(`(\d{4}-[\dT:.+-]+[\dZ])(?: to (\d{4}-[\dT:.+-]+[\dZ]))?`)

// intervalIn returns the first interval or instant that a message names.
func intervalIn(message string) (named interval, found bool) {
	ends := describedInterval.FindStringSubmatch(message)
	if ends == nil {
		return named, false
	}
	must(named.start.UnmarshalText([]byte(ends[1])))
	must(named.end.UnmarshalText([]byte(cmp.Or(ends[2], ends[1]))))
	return named, true
}

func (w *world) supplyRun(root reason, top, waiter *run) {
	d, s := w.dag(root.DagName), step{Dag: root.DagName, At: root.LogicalDate}
	switch {
	case d.timeline == nil:
		// A run with no date covers whatever has ended, so the waiter's interval must have.
		w.wait(step{For: duration(max(waiter.end.Sub(w.now()), 0))})
		w.trigger(step{Dag: d.Name})
	case s.At.Before(d.StartDate):
		// Nothing can be run before its start_date, so all that the user can do is give up.
		w.cancel(step{Dag: top.dag.Name, Run: slices.Index(top.dag.runs, top)})
	case !w.tryBackfill(s):
		w.trigger(s)
	}
}
