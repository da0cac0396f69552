package lineage

import (
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// checkNeed warns of a need on a DAG that will keep some runs waiting for long, or for ever.
func (e *proposal) checkNeed(d *dag.Graph, task string, need dag.Need, blamed string) {
	upstream := e.dag(need.Dag)
	if upstream == nil || e.hides(need.Dag) || e.hides(d.Name) || d.TrackOnly {
		return
	}
	who := subject(d.Name, task)
	if !upstream.Timetable.Repeats() {
		if need.OnlyEnded {
			e.warn(CodeNoEffect, blamed, "%s sets only_ended, but DAG %q has no repeating schedule whose intervals could be left out: remove it", who, need.Dag)
		}
		return
	}
	if outlasts(d.Timetable, upstream.Timetable, need, e.now) {
		e.warn(CodeNeverMet, blamed, "%s needs intervals of DAG %q that come after its end_date, %s, and will wait for ever: move that, or drop the need",
			who, need.Dag, upstream.Timetable.End.In(upstream.Timetable.Location).Format(time.DateOnly))
		return
	}
	if need.OnlyEnded || !d.Timetable.Repeats() || need.Offset < 0 && plan.WaitsFor(e, need, d.Name, nil) {
		return
	}
	key := meeting{calendarOf(d), calendarOf(upstream), need.Offset}
	wait, known := e.waits[key]
	if !known {
		wait = longestWait(d.Timetable, upstream.Timetable, need)
		e.waits[key] = wait
	}
	if wait > upstream.Timetable.Usual() {
		e.warn(CodeLongWait, blamed, "%s needs DAG %q, some of whose intervals are unusually long, so some runs will wait %s for one to end: "+
			"to go on with what had ended, set only_ended: true on the need", who, need.Dag, timetable.FormatDuration(wait))
	}
}

// Graph and Producers let the planner follow waits through the DAGs as they would be.
func (e *proposal) Graph(name string) *dag.Graph { return e.dag(name) }

func (e *proposal) Producers(uri string) []string {
	return dagNames(e.neighbours(datasetRole, uri, up))
}

// recheckNeeds judges the needs that unchanged DAGs have on one that is changed.
func (e *proposal) recheckNeeds(dependents []Use, target string) {
	for _, use := range dependents {
		if use.How != EdgeNeeds {
			continue
		}
		d := e.dag(use.Dag)
		needs := d.Needs
		if task := d.Task(use.Task); task != nil {
			needs = task.Needs
		}
		for _, need := range needs {
			if need.Dag == target {
				e.checkNeed(d, use.Task, need, target)
			}
		}
	}
}

func lastNeeded(mine, upstream timetable.Timetable, need dag.Need, run timetable.Interval) (last, period timetable.Interval) {
	period = plan.Window(need, mine.Span(run), mine.Location)
	return upstream.Needed(timetable.Need{Period: period, OnlyEnded: need.OnlyEnded}).Last, period
}

// outlasts reports whether upstream's end_date has passed, and a DAG has runs that need what comes after it.
func outlasts(mine, upstream timetable.Timetable, need dag.Need, now time.Time) bool {
	if upstream.End.IsZero() || !upstream.End.Before(now) {
		return false
	}
	if mine.End.IsZero() && (mine.Repeats() || !mine.Scheduled()) {
		return true
	}
	run, ok := mine.LatestEndedBy(now.AddDate(1000, 0, 0))
	last, _ := lastNeeded(mine, upstream, need, run)
	return ok && last.Start.After(upstream.End)
}

// longestWait returns how long past the end of its period a run may wait for an upstream interval to end.
// It looks at a year of the DAG's runs, or at as many as meets does.
func longestWait(mine, upstream timetable.Timetable, need dag.Need) (longest time.Duration) {
	from := sampleStart(mine, upstream)
	mine.End, upstream.End = time.Time{}, time.Time{}
	for year, leaps := from.AddDate(1, 0, 0), 0; from.Before(year) && leaps < maxLeaps; leaps++ {
		run, ok := firstFrom(mine, from)
		if !ok {
			break
		}
		last, period := lastNeeded(mine, upstream, need, run)
		longest, from = max(longest, last.End.Sub(period.End)), run.Start.Add(1)
		// The runs after it that still lie in the same upstream interval wait less.
		if last.End.After(period.End) {
			from = from.Add(max(0, last.End.Sub(period.End)-period.End.Sub(period.Start)))
		}
	}
	return longest
}
