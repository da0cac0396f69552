package operate

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// withUpstream returns, furthest upstream first, the requests that give a backfill's runs what they need, and then its own.
// A DAG that needs its own past, or one already met on the way, is not filled back further: that would have no end.
func (tx *Tx) withUpstream(request BackfillRequest) ([]BackfillRequest, error) {
	var order []string
	ranges, starts := map[string]plan.Interval{}, map[string]bool{}
	var visit func(name string, dates plan.Interval, path []string) error
	visit = func(name string, dates plan.Interval, path []string) error {
		d, err := tx.dags.Get(name)
		if slices.Contains(path, name) || api.CodeOf(err) == api.NotFound && len(path) > 0 {
			return nil
		} else if err != nil {
			return err
		}
		known, seen := ranges[name]
		if seen {
			dates = plan.Hull(dates, known)
			if dates.Start.Equal(known.Start) && dates.End.Equal(known.End) {
				return nil
			}
		}
		ranges[name] = dates
		intervals := tx.ended(d.Timetable(), dates.Start, dates.End, maxBackfill)
		if len(intervals) > 0 {
			needed, err := tx.neededDates(d, intervals[0], intervals[len(intervals)-1])
			if err != nil {
				return err
			}
			for _, upstream := range needed {
				starts[upstream.dag] = starts[upstream.dag] || upstream.starts
				if err := visit(upstream.dag, upstream.dates, append(slices.Clip(path), name)); err != nil {
					return err
				}
			}
		}
		if !seen {
			order = append(order, name)
		}
		return nil
	}
	if err := visit(request.Dag, plan.Interval{Start: request.From, End: request.To}, nil); err != nil {
		return nil, err
	}
	var requests []BackfillRequest
	for _, name := range order[:len(order)-1] {
		requests = append(requests, BackfillRequest{Dag: name, From: ranges[name].Start, To: ranges[name].End, Redo: backfill.RedoFAILED,
			Downstream: request.Downstream || starts[name], DryRun: request.DryRun})
	}
	return append(requests, request), nil
}

type neededDates struct {
	dag    string
	starts bool          // its updates must start the DAGs in between
	dates  plan.Interval // the first and the last logical date
}

// neededDates lists the scheduled DAGs that a DAG's runs from one date to another wait for, with the dates.
func (tx *Tx) neededDates(d registry.Dag, first, last BackfillDate) (found []neededDates, _ error) {
	world := tx.runs.Facts()
	add := func(name string, starts bool, dates func(*plan.Dag, BackfillDate) []time.Time) {
		upstream := world.Dag(name)
		if upstream == nil || !upstream.Active || upstream.Graph.TrackOnly || !upstream.Timetable.Dated() {
			return
		}
		if all := append(dates(upstream, first), dates(upstream, last)...); len(all) > 0 {
			found = append(found, neededDates{name, starts, plan.Interval{Start: slices.MinFunc(all, time.Time.Compare), End: slices.MaxFunc(all, time.Time.Compare)}})
		}
	}
	needs := slices.Clone(d.Graph.Needs)
	for _, task := range d.Graph.Tasks {
		needs = append(needs, task.Needs...)
		if sensor := task.WaitFor; sensor != nil && len(sensor.LogicalDates) == 0 {
			add(sensor.Dag, false, func(_ *plan.Dag, mine BackfillDate) []time.Time {
				return []time.Time{mine.LogicalDate.Add(-sensor.ExecutionDelta)}
			})
		}
	}
	for _, need := range needs {
		ask := func(mine BackfillDate) plan.Asked {
			run := plan.RunFact{Graph: d.Graph, Kind: api.BackfillRun, LogicalDate: mine.LogicalDate, Interval: mine.Interval}
			return run.Ask(world, need)
		}
		var uris []string
		if upstream := world.Dag(need.Dag); need.Dag == "" {
			uris = []string{need.Dataset}
		} else if upstream != nil && !upstream.Timetable.Dated() {
			uris = upstream.Graph.OnDatasets.Datasets()
		}
		add(need.Dag, false, func(upstream *plan.Dag, mine BackfillDate) []time.Time {
			needed := ask(mine).Intervals
			return []time.Time{upstream.Timetable.LogicalDate(needed.First), upstream.Timetable.LogicalDate(needed.Last)}
		})
		// A producer with no schedule is reached through the datasets that start it.
		for i := 0; i < len(uris); i++ {
			for _, name := range world.Producers(uris[i]) {
				if producer := world.Dag(name); producer != nil && !producer.Timetable.Dated() {
					uris = append(uris, slices.DeleteFunc(producer.Graph.OnDatasets.Datasets(), func(uri string) bool { return slices.Contains(uris, uri) })...)
				}
				add(name, uris[i] != need.Dataset, func(upstream *plan.Dag, mine BackfillDate) []time.Time {
					return tx.touching(upstream.Timetable, ask(mine).Period)
				})
			}
		}
	}
	return found, world.Err()
}

// touching lists the logical dates of a producer whose updates would cover an interval that is wanted.
func (tx *Tx) touching(producer timetable.Timetable, wanted plan.Interval) (dates []time.Time) {
	from := wanted.Start
	if before, ok := producer.LatestEndedBy(from); ok && wanted.Instant() {
		return []time.Time{producer.LogicalDate(before)}
	} else if ok {
		from = before.End
	}
	for _, date := range tx.ended(producer, from, wanted.End.Add(-time.Microsecond), maxBackfill) {
		dates = append(dates, date.LogicalDate)
	}
	return dates
}
