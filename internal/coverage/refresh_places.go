package coverage

import (
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// line names the runs that share one max_active_runs: those of a running backfill, or with 0 the DAG's others.
type line struct{ dag, backfill int }

// placeIn sees whether a run that waits for a place will get one. It will not while every place is taken by a run that cannot
// go on, such as one with a sensor on a paused DAG. backfillID is that of the run, or 0.
func (p *planner) placeIn(d *plan.Dag, backfillID int) outlook {
	lineOf := func(backfillID int) (line, int) {
		running := p.runningBackfills()
		if at := slices.IndexFunc(running, func(b *ent.Backfill) bool { return b.ID == backfillID }); at >= 0 {
			return line{d.ID, backfillID}, running[at].MaxActiveRuns
		}
		return line{dag: d.ID}, d.Graph.MaxActiveRuns
	}
	own, limit := lineOf(backfillID)
	if found, known := p.places[own]; known {
		return found
	}
	p.places[own] = coming // should a holder wait for a run of its own line
	probe := p.prober()
	holders := slices.DeleteFunc(probe.findRuns(p.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.StateEQ(api.RunRunning))), func(r *run) bool {
		other, _ := lineOf(r.BackfillID)
		return other != own
	})
	if len(holders) >= limit {
		holders = slices.DeleteFunc(holders, func(r *run) bool { return probe.make(result{run: r}).outlook < delayed })
	}
	p.check(probe.failure())
	if len(holders) >= limit {
		p.places[own] = delayed
		p.block(Obstacle{Interval: p.period, DagName: &d.Graph.Name},
			"the max_active_runs of %[1]s are all taken by runs that wait for a paused DAG, or for what cannot be made: see freshet why %[1]s", d.Graph.Name)
	}
	return p.places[own]
}

// prober returns a planner whose steps are thrown away, for runs that the refresh waits for and has no business making.
func (p *planner) prober() *planner {
	if p.probe == nil {
		reader := New(p.ctx, p.Sources)
		reader.thorough = true
		p.probe = reader.newPlanner(p.period, nil)
		p.probe.beginRound()
		p.probe.probe = p.probe
	}
	return p.probe
}
