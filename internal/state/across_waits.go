package state

import (
	"cmp"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
)

// openWaits is the waits that a clear across DAGs follows although they have no input on record: those that timed out,
// and those of runs that were cleared before, whose own consumers may be stale.
type openWaits struct {
	world   *facts.Reader
	byTopic map[string][]*openWait // by the DAG or the dataset that they name
}

type openWait struct {
	run   *plan.RunFact
	inst  *plan.Instance // nil for the run as a whole
	taken bool
}

func (tx *Tx) openWaits() (*openWaits, error) {
	waits := &openWaits{world: tx.Facts(), byTopic: map[string][]*openWait{}}
	gaveUp, err := tx.FindRuns(dagrun.StopCauseEQ(api.GaveUp))
	if err != nil {
		return nil, err
	}
	for _, run := range gaveUp {
		waits.add(run, nil)
	}
	instances, err := tx.find(taskinstance.StopCauseEQ(api.GaveUp), facts.StateIn(api.Failed))
	if err != nil {
		return nil, err
	}
	cleared, err := tx.FindRuns(dagrun.StateIn(facts.Unended...), dagrun.ClearedAtNotNil())
	if err != nil {
		return nil, err
	}
	for _, run := range cleared {
		if run.StartedAt == nil {
			waits.add(run, nil)
		}
		if slices.ContainsFunc(run.Graph.Tasks, func(task *dag.Task) bool { return len(task.Needs) > 0 || task.WaitFor != nil }) {
			waiting, err := tx.Instances(run, facts.StateIn(api.None, api.Deferred))
			if err != nil {
				return nil, err
			}
			instances = append(instances, waiting...)
		}
	}
	for _, in := range instances {
		waits.add(in.Run, facts.Instance(in.TaskInstance, in.Task))
	}
	return waits, nil
}

func (o *openWaits) add(run *Run, inst *plan.Instance) {
	var topics []string
	needs := run.Graph.Needs
	if inst != nil {
		needs = inst.Task.Needs
		if inst.Task.WaitFor != nil {
			topics = append(topics, inst.Task.WaitFor.Dag)
		}
		if inst.Task.TriggerDag != nil && inst.State == api.Failed {
			topics = append(topics, inst.Task.TriggerDag.Dag)
		}
	}
	for _, need := range needs {
		topics = append(topics, cmp.Or(need.Dag, need.Dataset))
	}
	wait := &openWait{run: facts.Run(run.DagRun, run.Graph), inst: inst}
	for _, topic := range topics {
		o.byTopic[topic] = append(o.byTopic[topic], wait)
	}
}

// take returns, as uses with no ID, the waits for what has been cleared of a run. Each is returned once.
func (o *openWaits) take(source *reach) (uses []*ent.RunInput) {
	graph := source.run.Graph
	topics := []string{graph.Name}
	for _, task := range graph.Tasks {
		topics = append(topics, task.Outlets...)
	}
	redone := func(task *dag.Task) bool {
		_, cleared := source.tasks[task.Name]
		return cleared
	}
	fact := facts.Run(source.run.DagRun, graph)
	for _, topic := range topics {
		for _, wait := range o.byTopic[topic] {
			if wait.taken || wait.run.ID == fact.ID {
				continue
			}
			kind, waited := wait.run.WaitedFor(o.world, wait.inst, fact, redone)
			if !waited {
				continue
			}
			wait.taken = true
			use := &ent.RunInput{RunID: wait.run.ID, Kind: kind, SourceRunID: fact.ID}
			if wait.inst != nil {
				use.TaskName = wait.inst.Task.Name
			}
			uses = append(uses, use)
		}
	}
	return uses
}
