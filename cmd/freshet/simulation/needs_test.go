package simulation

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// source is a run, or a task in one. It is zero for an update from outside.
type source struct {
	run  *run
	task string
}

func (s source) String() string {
	switch {
	case s.run == nil:
		return "outside"
	case s.task == "":
		return s.run.String()
	}
	return s.run.task(s.task).String()
}

// withdrawals counts the times that a success of the source was taken back.
func (s source) withdrawals() int {
	switch {
	case s.run == nil:
		return 0
	case s.task == "":
		return s.run.withdrawals
	}
	return s.run.task(s.task).withdrawals
}

// result is something that counts toward a need at this moment.
type result struct {
	source
	interval
	update *update
	sure   bool // by any reading of the docs, it counts for all of its interval
}

// demand is what a need comes to for one run.
type demand struct {
	periods []interval // each must be covered
	anyOne  bool       // instead, one result is enough
	certain bool       // the docs leave no doubt about the periods
	extra   []interval // not waited for, but read if they are there
}

func (d demand) metBy(results []result) bool {
	parts := make([]interval, len(results))
	for i, r := range results {
		parts[i] = r.interval
	}
	if d.anyOne || !d.certain {
		return len(results) > 0
	}
	return every(d.periods, func(period interval) bool { return period.coveredBy(parts) })
}

func (d demand) wants(i interval) bool {
	return d.anyOne || !d.certain || slices.ContainsFunc(slices.Concat(d.periods, d.extra), func(period interval) bool {
		return period.overlap(i) > 0 || i.length() == 0 && i.end.After(period.start)
	})
}

func (w *world) demand(r *run, n need) demand {
	mine := interval{r.start.Add(time.Duration(n.Offset - n.Lookback)), r.end.Add(time.Duration(n.Offset))}
	// The docs do not say whether a shift of a day follows the local clock when that changes.
	_, before := mine.start.In(r.zone).Zone()
	_, after := r.end.In(r.zone).Zone()
	exact := before == after || n.Offset == 0 && n.Lookback == 0
	up := w.dag(n.Dag)
	if up == nil || up.timeline == nil {
		var extra []interval
		if beginning, known := w.beginningOf(n.Dataset); r.kind == api.ScheduledRun && beginning.After(mine.start) && beginning.Before(mine.end) {
			extra = []interval{{mine.start, beginning}}
			mine.start, exact = beginning, exact && known
		}
		return demand{periods: []interval{mine}, anyOne: mine.length() == 0, certain: exact, extra: extra}
	}
	slots, certain := up.timeline.around(mine, w.now())
	certain = certain && exact
	ended := filter(slots, func(s slot) bool { return !s.end.After(mine.end) })
	needed := filter(slots, func(s slot) bool {
		twice, length := 2*s.overlap(mine), min(s.length(), s.calendar.usualLength())
		if n.OnlyEnded && s.end.After(mine.end) {
			return false
		}
		return twice > length || twice == length && !s.end.After(mine.end)
	})
	if len(needed) == 0 {
		needed = ended[len(ended)-1:]
	}
	if r.kind == api.ScheduledRun || !up.StartDate.IsZero() {
		beginning, known := up.timeline.beginning(w.now())
		certain = certain && known
		if since := filter(needed, func(s slot) bool { return !s.start.Before(beginning) }); len(since) > 0 {
			needed = since
		} else if up.StartDate.IsZero() {
			certain = false // the docs do not say what a run needs that lies wholly before upstream's first
		}
	}
	d := demand{certain: certain}
	for _, s := range needed {
		d.periods = append(d.periods, s.interval)
	}
	return d
}

// beginningOf returns the first interval of a dataset's producers, or the zero time unless each has a schedule and no start_date.
func (w *world) beginningOf(uri string) (first time.Time, certain bool) {
	certain = true
	for _, d := range w.dags {
		if !slices.ContainsFunc(d.Tasks, func(t taskSpec) bool {
			return slices.ContainsFunc(t.Outlets, func(outlet string) bool { return w.aliases.same(outlet, uri) })
		}) {
			continue
		}
		if d.timeline == nil || !d.StartDate.IsZero() {
			return time.Time{}, true
		}
		beginning, known := d.timeline.beginning(w.now())
		if first.IsZero() || beginning.Before(first) {
			first = beginning
		}
		certain = certain && known
	}
	return first, certain
}

// demandOnStart is what a need asks of a consumer that starts. One that has been let through is not judged anew by an edit
// of upstream's schedule, although it is by a clear.
func (w *world) demandOnStart(r *run, n *need) demand {
	d := w.demand(r, *n)
	if passed, ok := r.passed[n]; ok && !d.metBy(w.results(*n, d)) {
		return passed
	}
	return d
}

// reach is the most that a result of a run can cover: an instant among its inputs covers whatever had ended by then.
func (r *run) reach(i interval) interval {
	if r != nil && slices.ContainsFunc(r.consumed, func(u *update) bool { return u.run.reach(u.interval).length() == 0 }) {
		return interval{i.end, i.end}
	}
	return i
}

// results lists what counts toward a need now.
func (w *world) results(n need, d demand) (found []result) {
	for _, u := range w.updates {
		if u.isOf(n.Dataset) && u.counts() && d.wants(u.run.reach(u.interval)) {
			found = append(found, result{u.source, u.run.reach(u.interval), u, !u.misdated && (u.run == nil || u.run.claimsAll())})
		}
	}
	if n.Dag == "" {
		return found
	}
	for _, r := range w.dag(n.Dag).runs {
		counts, sure := r.state == api.RunSuccess && r.count(api.Failed) == 0, r.count(api.UpstreamFailed) == 0
		if t := r.task(n.Task); t != nil {
			sure = t.all(api.Success) || n.AllowedStates != nil && t.all(api.Success, api.Skipped)
			counts = sure || t.succeeded()
		}
		if counts && !r.premature && d.wants(r.reach(r.interval)) {
			regular := r.dag.timeline == nil || r.kind == api.ScheduledRun || r.kind == api.BackfillRun
			found = append(found, result{source{r, n.Task}, r.reach(r.interval), nil, sure && regular && r.claimsAll()})
		}
	}
	return found
}

// claimsAll reports whether a run surely stands for all of its interval, and not only for the parts that its inputs cover.
func (r *run) claimsAll() bool { return len(r.consumed) == 0 && r.kind != api.TriggeredRun }

func (w *world) surelyMet(r *run, needs []need) bool {
	return every(needs, func(n need) bool {
		d := w.demand(r, n)
		sure := filter(w.results(n, d), func(found result) bool { return found.sure && (!d.anyOne || !found.end.After(r.end)) })
		if d.anyOne && n.Dag != "" && !every(w.dag(n.Dag).latestRuns(d.periods[0].end), func(latest *run) bool {
			return slices.ContainsFunc(sure, func(found result) bool { return found.run == latest })
		}) {
			return false // an instant needs the latest that had ended by then, and an earlier one does not stand in for it
		}
		return d.certain && d.metBy(sure)
	})
}

// latestRuns lists the runs whose interval was the last to end by a moment.
func (d *dag) latestRuns(by time.Time) []*run {
	ended := filter(d.runs, func(r *run) bool { return !r.end.After(by) })
	return filter(ended, func(r *run) bool { return every(ended, func(other *run) bool { return !other.end.After(r.end) }) })
}

// blockers lists the existing runs and tasks for which a wait that has just timed out was waiting.
func (w *world) blockers(r *run, needs []need) (found []source) {
	for _, n := range needs {
		d := w.demand(r, n)
		results := w.results(n, d)
		if n.Dag == "" || !d.certain || d.anyOne {
			continue
		}
		for _, up := range w.dag(n.Dag).runs {
			if up.kind == api.ScheduledRun && slices.ContainsFunc(d.periods, up.equal) && !(demand{periods: []interval{up.interval}, certain: true}).metBy(results) {
				found = append(found, source{up, n.Task})
			}
		}
	}
	return found
}
