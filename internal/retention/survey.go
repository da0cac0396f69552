package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Survey reads what every DAG has yet to do, and returns the horizons that follow.
func Survey(ctx context.Context, db *ent.Client, graphs *catalog.Graphs, cutoff time.Time) (*Horizons, error) {
	// Work passes from a schedule, a backfill or a pending update to a run, and from a run to a pending update.
	// So the runs are read both first and last, and what moves meanwhile is seen at one end.
	from := map[*dag.Graph]time.Time{}
	world := facts.New(ctx, db, graphs)
	addRuns := func() {
		for _, run := range world.Runs() {
			lower(from, run.Graph, run.LogicalDate)
			lower(from, run.Graph, run.Interval.Start)
		}
	}
	addRuns()
	current := map[int]*dag.Graph{}
	for _, d := range world.Dags() {
		current[d.ID] = d.Graph
		lower(from, d.Graph, scheduledFrom(d, cutoff))
	}
	backfills, err := db.Backfill.Query().Where(backfill.StateEQ(backfill.StateRUNNING)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the backfills: %w", err)
	}
	for _, row := range backfills {
		lower(from, current[row.DagID], row.From)
	}
	for _, id := range world.PendingDags() {
		for _, update := range world.Pending(id, 0) {
			lower(from, current[id], update.Interval.Start)
		}
	}
	addRuns()
	delete(from, nil) // a DAG that does not compile, or that is newer than the list
	work := make([]Work, 0, len(from))
	for graph, date := range from {
		one := Work{Graph: graph, From: date}
		for _, task := range graph.Tasks {
			if task.Dbt == nil {
				continue
			}
			uris, err := catalog.Updated(ctx, db, graph.Name, task)
			if err != nil {
				return nil, err
			}
			one.Models = append(one.Models, uris...)
		}
		work = append(work, one)
	}
	return NewHorizons(cutoff, work), world.Err()
}

// scheduledFrom returns the earliest date that a DAG's schedule has yet to reach. It is no later than the start of the
// interval that the cutoff falls in, so that a run which is kept may be cleared and find what it needs.
func scheduledFrom(d *plan.Dag, cutoff time.Time) time.Time {
	from := cutoff
	if latest, ok := d.Timetable.LatestEndedBy(cutoff); ok && d.Timetable.Repeats() {
		from = latest.Start
	}
	if next, ok := d.Upcoming(cutoff); ok && !d.Graph.TrackOnly && next.Start.Before(from) {
		from = next.Start
	}
	return from
}
