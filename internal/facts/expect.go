package facts

import (
	"time"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
)

// Expect reads the DAGs that some needs name in one query. Those with schedules then have their runs read together too.
func (r *Reader) Expect(needs []dag.Need) {
	var names []string
	for _, need := range needs {
		if need.Dag != "" {
			names = append(names, need.Dag)
		}
	}
	r.expected = nil
	if len(names) < 2 {
		return
	}
	for _, d := range r.KeepDags(sets.Distinct(names)...) {
		if known := r.Dag(d.Graph.Name); known != nil && known.Graph.Timetable.Dated() { // as it was first read
			r.expected = append(r.expected, d.Graph.Name)
		}
	}
}

// runsOverExpected answers RunsOver for all the DAGs that are expected, since needs of one run mostly ask for one interval.
func (r *Reader) runsOverExpected(i plan.Interval) map[string][]*plan.RunFact {
	ids := make([]int, len(r.expected))
	for at, name := range r.expected {
		ids[at] = r.Dag(name).ID
	}
	runs := r.runs(r.db.DagRun.Query().Where(dagrun.DagIDIn(ids...), NotVoid(), overlapping(i)))
	r.list(runs)
	byDag := map[string][]*plan.RunFact{}
	for _, run := range newestFirst(runs, func(run *plan.RunFact) int { return run.ID }) {
		byDag[run.Graph.Name] = append(byDag[run.Graph.Name], run)
	}
	for _, name := range r.expected {
		remember(r, question{"runs", name, i.Start.UnixMicro(), i.End.UnixMicro()}, func() []*plan.RunFact { return byDag[name] })
	}
	r.expected = nil // one that asks for another interval is read alone
	return byDag
}

// window is the rows that overlap a stretch of time.
type window[T any] struct {
	over plan.Interval
	rows []T
}

// readAhead returns the rows that overlap an interval. A pass often asks for one interval after another, as in a backfill.
// So once it has asked for one with few rows, it reads those of the intervals that follow the next along with it.
func readAhead[T any](r *Reader, key question, i plan.Interval, interval func(T) plan.Interval, read func(plan.Interval) []T) (rows []T) {
	const intervals, few = 32, 32
	last := remember(r, key, func() *window[T] { return &window[T]{} })
	if last.over.End.IsZero() || i.Start.Before(last.over.Start) || i.End.After(last.over.End) {
		over, length := i, i.End.Sub(i.Start)
		follows := !last.over.End.IsZero() && i.Start.Sub(last.over.End).Abs() <= length
		perInterval := float64(len(last.rows)) * length.Seconds() / max(last.over.End.Sub(last.over.Start).Seconds(), 1)
		if follows && perInterval <= few && length < 366*24*time.Hour {
			over.End = i.End.Add(intervals * length)
		}
		*last = window[T]{over, read(over)}
	}
	for _, row := range last.rows {
		if own := interval(row); !own.End.Before(i.Start) && !own.Start.After(i.End) {
			rows = append(rows, row)
		}
	}
	return rows
}
