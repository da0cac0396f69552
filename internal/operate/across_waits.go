package operate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dependency"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/sets"
)

// openWaits is the waits that a clear across DAGs follows although they have no input on record: those that timed out,
// and those of runs that were cleared before, whose own consumers may be stale.
type openWaits struct {
	tx      *Tx
	world   *facts.Reader
	topics  map[string]bool        // whose waiters have been read
	dags    map[int]bool           // likewise
	byTopic map[string][]*openWait // by the DAG or the dataset that they name
	uris    map[string][]string    // all of a dataset's, by each outlet that has been asked about
}

type openWait struct {
	run   *plan.RunFact
	inst  *plan.Instance // nil for the run as a whole
	taken bool
}

func (tx *Tx) openWaits() *openWaits {
	return &openWaits{tx: tx, world: tx.runs.Facts(), topics: map[string]bool{}, dags: map[int]bool{}, byTopic: map[string][]*openWait{},
		uris: map[string][]string{}}
}

// read adds the waits of the DAGs that name any of some DAGs or datasets.
func (o *openWaits) read(topics []string) error {
	tx := o.tx
	topics = slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return o.topics[topic] })
	if len(topics) == 0 {
		return nil
	}
	maps.Copy(o.topics, sets.Of(topics))
	dags, err := tx.DB.Dependency.Query().Where(dependency.KindIn(api.NeedsLink, api.SensorLink, api.TriggerLink),
		dependency.Or(dependency.TargetDagIn(topics...), catalog.OfDatasets(topics...))).
		Unique(true).Select(dependency.FieldDagID).Ints(tx.Ctx)
	dags = slices.DeleteFunc(dags, func(id int) bool { return o.dags[id] })
	if len(dags) == 0 {
		return err
	}
	maps.Copy(o.dags, sets.Of(dags))
	runs, err := tx.runs.FindRuns(dagrun.DagIDIn(dags...), dagrun.Or(dagrun.StopCauseEQ(api.GaveUp), dagrun.And(dagrun.StateIn(facts.Unended...), dagrun.ClearedAtNotNil())))
	if err != nil {
		return err
	}
	instances, err := tx.runs.FindInstances(taskinstance.StopCauseEQ(api.GaveUp), facts.StateIn(api.Failed), taskinstance.HasRunWith(dagrun.DagIDIn(dags...)))
	if err != nil {
		return err
	}
	for _, run := range runs {
		if run.StartedAt == nil {
			o.add(run, nil)
		}
		if !run.State.Ended() {
			waiting, err := tx.runs.Instances(run, facts.StateIn(api.None, api.Deferred))
			if err != nil {
				return err
			}
			instances = append(instances, waiting...)
		}
	}
	for _, in := range instances {
		o.add(in.Run, facts.Instance(in.TaskInstance, in.Task))
	}
	return nil
}

func (o *openWaits) add(run *runs.Run, inst *plan.Instance) {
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
func (o *openWaits) take(source *reach) (uses []*ent.RunInput, _ error) {
	graph := source.run.Graph
	topics := []string{graph.Name}
	updated := map[*dag.Task][]string{}
	for _, task := range graph.Tasks {
		uris, err := catalog.Updated(o.tx.Ctx, o.tx.DB, graph.Name, task)
		if err != nil {
			return nil, err
		}
		topics, updated[task] = append(topics, uris...), uris
	}
	aliases, err := catalog.URIs(o.tx.Ctx, o.tx.DB, slices.DeleteFunc(slices.Clone(topics[1:]), func(uri string) bool { return o.uris[uri] != nil }))
	if err != nil {
		return nil, err
	}
	maps.Copy(o.uris, aliases)
	for _, uri := range topics[1:] {
		topics = append(topics, o.uris[uri][1:]...)
	}
	if err := o.read(slices.Concat(topics, graph.Names.Former)); err != nil {
		return nil, err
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
			kind, waited := wait.run.WaitedFor(o.world, wait.inst, fact, redone, updated)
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
	return uses, o.world.Err()
}
