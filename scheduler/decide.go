package scheduler

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Bounds on one pass, so that a large backlog is worked off between other work.
const (
	runsPerPass    = 500
	dagsPerPass    = 500
	newRunsPerPass = 100 // of one DAG
)

// decide plans the runs that have changed, then fills the places that are free, then makes the runs that are due.
func (l *leader) decide(world plan.Reader, now time.Time) api.Decisions {
	decisions := l.next
	decisions.Epoch, decisions.Seen, l.next = l.epoch, l.cursor, api.Decisions{}

	runs := shift(&l.dirtyRuns, runsPerPass)
	for _, r := range runs {
		r.dirty = false
	}
	l.advance(&decisions, world, now, runs)

	dags := shift(&l.dirtyDags, dagsPerPass)
	var started []*run
	for _, d := range dags {
		d.dirty = false
		if d.Dag == nil || d.Paused {
			continue
		}
		admit := func(line *plan.Line, limit int) {
			plans, admitted := line.Admit(limit, now)
			decisions.Runs = append(decisions.Runs, plans...)
			for _, r := range admitted {
				started = append(started, l.runs[r.ID])
			}
		}
		admit(&d.line, d.ActiveLimit(nil))
		for _, id := range slices.Sorted(maps.Keys(d.backfills)) {
			admit(&d.backfills[id].line, d.ActiveLimit(d.backfills[id].Backfill))
		}
	}
	l.advance(&decisions, world, now, started)

	for _, d := range dags {
		if d.Dag != nil {
			l.contain(api.Rejection{Dag: d.name}, func() { l.makeRuns(&decisions, world, now, d) })
		}
	}
	return decisions
}

// shift takes up to count items from a queue: the oldest, and a few of the newest, so that what has just happened
// need not wait behind a backlog.
func shift[T any](queue *[]T, count int) []T {
	all := *queue
	if len(all) <= count {
		*queue = nil
		return all
	}
	newest := len(all) - count/10
	taken := slices.Concat(all[:count-count/10], all[newest:])
	*queue = all[count-count/10 : newest]
	return taken
}

// contain keeps a fault in planning one run or DAG from stopping the others.
func (l *leader) contain(rejection api.Rejection, work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			rejection.Error = fmt.Sprintf("panic: %v\n%s", cause, debug.Stack())
			l.backOff(rejection)
		}
	}()
	work()
}

func (l *leader) advance(decisions *api.Decisions, world plan.Reader, now time.Time, runs []*run) {
	runs = slices.DeleteFunc(runs, func(r *run) bool { return r.gone || r.dag.Dag == nil })
	readInstances(world, runs)
	for _, r := range runs {
		l.contain(api.Rejection{RunID: r.ID}, func() {
			before := r.State
			next := r.Advance(world, now)
			if next.Plan != nil {
				decisions.Runs = append(decisions.Runs, *next.Plan)
			}
			for _, wait := range next.Waits {
				l.watches.set(r, wait)
			}
			l.alarms.set(subject{kind: planRun, run: r.ID}, shared(next.Until, now))
			if next.More {
				l.touchRun(r)
			}
			if r.State != before {
				l.place(r)
			} else if r.BlockedByPast() {
				l.touchDag(r.dag)
			}
		})
	}
}

// makeRuns asks for the runs that a DAG's schedule, datasets and backfills call for.
func (l *leader) makeRuns(decisions *api.Decisions, world plan.Reader, now time.Time, d *dagState) {
	due, next := d.Due(now, l.outages, d.line.Places(d.ActiveLimit(nil)))
	if l.NoSchedules {
		due, next = nil, time.Time{}
	}
	for _, interval := range due {
		decisions.NewRuns = append(decisions.NewRuns, api.NewRun{Dag: d.name, VersionID: d.VersionID, Interval: interval})
		d.LastInterval = &interval
	}
	l.alarms.set(subject{kind: planDag, dag: d.name}, next)
	if len(due) > 0 {
		l.touchDag(d) // a date that already has its run makes no event
	}
	if d.Paused || !d.Active {
		return
	}
	if d.Graph.OnDatasets != nil {
		before := len(decisions.NewRuns)
		l.matchUpdates(decisions, world, d)
		made := decisions.NewRuns[before:]
		for i := range made {
			made[i].Start = len(due) == 0 && d.line.HasRoom(d.ActiveLimit(nil), len(made))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.backfills)) {
		b := d.backfills[id]
		if places := b.line.Places(d.ActiveLimit(b.Backfill)); b.Exhausted && b.line.Len() == 0 || !b.Exhausted && places > 0 {
			decisions.Backfills = append(decisions.Backfills, api.BackfillStep{ID: id, Dag: d.name, Places: min(places, newRunsPerPass)})
			l.touchDag(d)
		}
	}
}

func (l *leader) matchUpdates(decisions *api.Decisions, world plan.Reader, d *dagState) {
	if d.pending {
		if d.matcher == nil {
			d.matcher = plan.NewMatcher(d.Graph)
			d.readGathered(world)
		}
		d.matcher.Add(world.Pending(d.ID, d.matcher.Last()))
		d.pending = false
	}
	if d.matcher == nil || !d.matcher.Unseen() {
		return
	}
	most := newRunsPerPass
	if d.Graph.Match == dag.MatchBatch {
		most = 1
		if len(d.runs) > 0 {
			return
		}
	}
	var made []plan.Interval
	hasRun := func(interval plan.Interval) bool {
		return slices.ContainsFunc(made, interval.Equal) || world.Matched(d.ID, interval)
	}
	for range most {
		updates := d.matcher.Next(hasRun)
		if updates == nil {
			return
		}
		spec := api.NewRun{Dag: d.name, VersionID: d.VersionID, Interval: plan.Spanned(updates)}
		for _, update := range updates {
			spec.Updates = append(spec.Updates, update.ID)
		}
		decisions.NewRuns, made = append(decisions.NewRuns, spec), append(made, spec.Interval)
	}
	l.touchDag(d)
}
