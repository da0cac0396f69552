package coverage

import (
	"slices"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// unblockBatches sees to the other runs of each DAG under match: batch that the plan expects to be started.
// Such a DAG gets no new run while one waits, so their needs stand in the way of the refresh too.
func (p *planner) unblockBatches() {
	// Both lists grow meanwhile.
	for i := 0; i < len(p.batches); i++ {
		d := p.batches[i]
		for _, r := range p.findRuns(p.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.StateEQ(api.RunWaiting)).Order(dagrun.ByID())) {
			p.gate(r)
			for _, task := range r.Graph.Tasks {
				if p.progress(r, task.Name) == pending {
					p.wants(r, task, false)
				}
			}
		}
		var starters []string
		for _, uri := range d.Graph.OnDatasets.Datasets() {
			starters = append(starters, p.world.Producers(uri)...)
		}
		for j := 0; j < len(p.added) && p.failure() == nil; j++ {
			if step := p.added[j]; slices.Contains(starters, step.DagName) && !p.made[newRunOf(d, step.Interval, "")] {
				p.prepareBeside(d, step, starters)
			}
		}
	}
}

// prepareBeside sees to the needs of the run that a new run of a producer starts in passing. Those may take a still earlier
// run of the producer, and so on. That ends where it has runs already, and without any it counts as needing its own past.
func (p *planner) prepareBeside(d *plan.Dag, step *Step, starters []string) {
	for _, name := range starters {
		if p.world.RunBefore(name, step.LogicalDate) == nil {
			p.creating[name]++
			defer func() { p.creating[name]-- }()
		}
	}
	if p.prepare(d, &plan.RunFact{Graph: d.Graph, Kind: api.DatasetRun, LogicalDate: step.Start, Interval: step.Interval}, "") == blocked {
		p.block(Obstacle{Interval: step.Interval, DagName: &d.Graph.Name},
			"DAG %s will be started for that time too, and under match: batch that run holds back the others while it waits: refresh again once its datasets are made", d.Graph.Name)
	}
}

// expectStart notes that the plan counts on updates to start a DAG.
func (p *planner) expectStart(d *plan.Dag) {
	if d.Graph.Match == dag.MatchBatch && !slices.Contains(p.batches, d) {
		p.batches = append(p.batches, d)
	}
}
