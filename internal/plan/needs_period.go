package plan

import (
	"cmp"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// Asked is what one need of one run comes to.
type Asked struct {
	Period    Interval // that runs or updates must cover
	Upstream  *Dag     // nil for a dataset, and for a DAG that is not registered
	Scheduled bool     // upstream's schedule says which intervals that takes
	Intervals timetable.Range

	watches []Watch // of the DAGs whose edits would change the answer
}

// Ask works out what a need asks for in this run. It reads DAGs, but no runs or updates.
func (r *RunFact) Ask(w World, need dag.Need) Asked {
	own := r.Graph.Timetable
	if own.Trigger {
		if d := w.Dag(r.Graph.Name); d != nil && d.Timetable.Trigger {
			own = d.Timetable
		}
	}
	asked := Asked{Period: Window(need, own.Span(r.Interval), r.Graph.Timetable.Location)}
	if need.Dataset != "" {
		if r.onlyEnded(w, need, &asked) {
			asked.Period = endedPart(w, need.Dataset, asked.Period)
		}
		return asked
	}
	asked.Upstream = w.Dag(need.Dag)
	if asked.Upstream == nil || !asked.Upstream.Timetable.Dated() {
		return asked
	}
	table, wanted := asked.Upstream.Timetable, timetable.Need{Period: asked.Period}
	if r.Kind == api.ScheduledRun {
		wanted.From = asked.Upstream.firstScheduled()
	}
	needed := table.Needed(wanted)
	if needed.Last.End.After(asked.Period.End) && r.onlyEnded(w, need, &asked) {
		wanted.OnlyEnded = true
		needed = table.Needed(wanted)
	}
	if asked.Upstream.LastInterval == nil && !asked.Upstream.Graph.TrackOnly {
		asked.watches = append(asked.watches, Watch{Dag: need.Dag}) // its first run may show that it starts later
	}
	asked.Scheduled, asked.Intervals = true, needed
	asked.Period = Interval{Start: needed.First.Start, End: needed.Last.End}
	return asked
}

// onlyEnded reports whether a need leaves out what had not ended by the end of its period. A negative offset that breaks
// a loop implies that, or a long interval upstream would wait for the very run that waits for it.
func (r *RunFact) onlyEnded(w World, need dag.Need, asked *Asked) bool {
	return need.OnlyEnded || r.breaksLoop(w, need, asked)
}

func (r *RunFact) breaksLoop(w World, need dag.Need, asked *Asked) bool {
	return need.Offset < 0 && WaitsFor(worldLinks{w}, need, r.Graph.Name, func(name string) {
		asked.watches = append(asked.watches, Watch{Dag: name, Interval: instant(endOfTime)}) // which only an edit touches
	})
}

// opensLoop reports whether a need that breaks a loop asks only for time before its upstream starts, and where that is.
// The first run of a loop must go ahead on nothing, since whatever came before it would need its own past in turn.
func (r *RunFact) opensLoop(w World, need dag.Need, asked *Asked) (time.Time, bool) {
	start, tooEarly := asked.Intervals.Start, asked.Intervals.TooEarly
	if need.Dataset != "" && need.Offset < 0 {
		start, _ = r.producersStart(w, need.Dataset)
		tooEarly = !start.Before(asked.Period.End)
	}
	return start, tooEarly && r.breaksLoop(w, need, asked)
}

// producersStart returns where the first of a dataset's producers starts, as this run sees them, and whether none has a
// start_date. It returns the zero time unless each has a schedule and a start.
func (r *RunFact) producersStart(w World, uri string) (first time.Time, implied bool) {
	implied = true
	for _, name := range w.Producers(uri) {
		d := w.Dag(name)
		if d == nil || !d.Timetable.Repeats() || d.Timetable.Start.IsZero() && r.Kind != api.ScheduledRun {
			return time.Time{}, false
		}
		implied = implied && d.Timetable.Start.IsZero()
		first = Earliest(first, cmp.Or(d.Timetable.Start, d.firstScheduled()))
	}
	return first, implied
}

// endedPart cuts a period back to the last interval of a dataset's scheduled producers that had ended by its end.
func endedPart(w World, uri string, period Interval) Interval {
	var last Interval
	for _, name := range w.Producers(uri) {
		if d := w.Dag(name); d != nil && d.Timetable.Repeats() {
			ended := d.Timetable.Span(d.Timetable.Needed(timetable.Need{Period: instant(period.End)}).Last)
			if ended.End.After(last.End) {
				last = ended
			}
		}
	}
	switch {
	case last.End.IsZero() || period.Instant():
		return period
	case last.End.After(period.Start):
		return Interval{Start: period.Start, End: last.End}
	}
	return last
}

// Window returns the interval that a need asks about, given its holder's own.
// Whole days are counted on the calendar, so that a clock change does not move midnight.
func Window(need dag.Need, mine Interval, zone *time.Location) Interval {
	shift := func(t time.Time, by time.Duration) time.Time {
		const day = 24 * time.Hour
		if by%day == 0 {
			return t.In(zone).AddDate(0, 0, int(by/day)).UTC()
		}
		return t.Add(by)
	}
	if need.Offset != 0 {
		start, end := shift(mine.Start, need.Offset), shift(mine.End, need.Offset)
		if !end.After(start) { // an hour that the other day lacks
			end = start.Add(mine.End.Sub(mine.Start))
		}
		mine = Interval{Start: start, End: end}
	}
	if need.Lookback != 0 {
		mine.Start = shift(mine.Start, -need.Lookback)
	}
	return mine
}
