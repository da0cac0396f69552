package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
)

// Line is the runs that share one limit on active runs: those of a DAG, or of one backfill.
type Line struct {
	queued  []*Run // oldest first
	running []*Run
	waiting map[*Run]struct{}
}

// ActiveLimit returns how many runs may be active in a line: that of a backfill, while it lasts, or with nil the DAG's.
func (d *Dag) ActiveLimit(b *Backfill) int {
	if b != nil {
		return b.MaxActiveRuns
	}
	return d.Graph.MaxActiveRuns
}

func older(a, b *Run) int {
	return cmp.Or(a.LogicalDate.Compare(b.LogicalDate), cmp.Compare(a.ID, b.ID))
}

// Place files a run under its present state. One that has ended leaves the line.
func (l *Line) Place(run *Run) {
	l.Remove(run)
	switch run.State {
	case api.RunQueued:
		at, _ := slices.BinarySearchFunc(l.queued, run, older)
		l.queued = slices.Insert(l.queued, at, run)
	case api.RunRunning:
		at, _ := slices.BinarySearchFunc(l.running, run, older)
		l.running = slices.Insert(l.running, at, run)
	case api.RunWaiting:
		if l.waiting == nil {
			l.waiting = map[*Run]struct{}{}
		}
		l.waiting[run] = struct{}{}
	}
}

// Remove takes a run out of the line.
func (l *Line) Remove(run *Run) {
	delete(l.waiting, run)
	for _, runs := range []*[]*Run{&l.queued, &l.running} {
		if at, found := slices.BinarySearchFunc(*runs, run, older); found && at == 0 {
			(*runs)[0], *runs = nil, (*runs)[1:]
		} else if found {
			*runs = slices.Delete(*runs, at, at+1)
		}
	}
}

// Len counts the runs that have not ended.
func (l *Line) Len() int { return len(l.queued) + len(l.running) + len(l.waiting) }

// Places returns how many more runs are worth making now.
func (l *Line) Places(limit int) int {
	return min(limit-len(l.queued)-len(l.running), MaxWaiting-len(l.waiting))
}

// HasRoom reports whether some new runs could all start at once, with none ahead of them.
func (l *Line) HasRoom(limit, runs int) bool {
	return len(l.queued) == 0 && len(l.running)+runs <= limit
}

// Holders returns the runs that keep a queued run from starting: all that are running, if they leave no place.
func (l *Line) Holders(limit int) []*Run {
	if len(l.running) < limit {
		return nil
	}
	return l.running
}

// Runs lists the runs that have not ended.
func (l *Line) Runs() []*Run {
	runs := slices.Concat(l.queued, l.running)
	for run := range l.waiting {
		runs = append(runs, run)
	}
	return runs
}

// Admit starts queued runs, oldest first, while there are places. It returns its plans and the runs that it started.
// When there is none, the newest run that is blocked by its past gives its place to an older one.
func (l *Line) Admit(limit int, now time.Time) (plans []api.RunPlan, started []*Run) {
	for len(l.queued) > 0 {
		next := l.queued[0]
		if l.Holders(limit) != nil {
			blocked := l.blockedAfter(next)
			if blocked == nil {
				break
			}
			plans = append(plans, blocked.Yield())
			l.Place(blocked)
			continue
		}
		plans, started = append(plans, next.Start(now)), append(started, next)
		l.Place(next)
	}
	return plans, started
}

func (l *Line) blockedAfter(earlier *Run) *Run {
	for _, run := range slices.Backward(l.running) {
		if !run.LogicalDate.After(earlier.LogicalDate) {
			break
		}
		if run.BlockedByPast() {
			return run
		}
	}
	return nil
}
