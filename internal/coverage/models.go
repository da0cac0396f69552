package coverage

import (
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// A dbt task is judged model by model. What it consumed, and each task before it, bears only on the models that are made from
// the datasets which that stands for. One that stands for none of the task's sources bears on all.

// project is the models of one dbt task, by the IDs of their datasets.
type project struct {
	from    map[int][]int
	sources map[int]bool
}

type taskOfDag struct{ dag, task string }

// projectOf returns nil for a task that is judged as a whole.
func (c *Reader) projectOf(graph *dag.Graph, name string) *project {
	task := graph.Task(name)
	if task == nil || task.Dbt == nil {
		return nil
	}
	key := taskOfDag{graph.Name, name}
	if c.projects[key] != nil {
		return c.projects[key]
	}
	found, err := catalog.FoundFor(c.ctx, c.DB, graph.Name, task)
	c.check(err)
	sources := found.Sources()
	uris := slices.Clone(sources)
	for _, model := range found.Models {
		uris = append(uris, model.URI)
	}
	identities, err := catalog.Identities(c.ctx, c.DB, uris)
	c.check(err)
	idOf := func(uri string) int {
		if identity := identities[uri]; identity != nil {
			return identity.ID
		}
		return 0
	}
	p := &project{from: map[int][]int{}, sources: map[int]bool{}}
	for _, uri := range sources {
		p.sources[idOf(uri)] = true
	}
	for _, model := range found.Models {
		from := make([]int, len(model.From))
		for i, uri := range model.From {
			from[i] = idOf(uri)
		}
		p.from[idOf(model.URI)] = from
	}
	c.projects[key] = p
	return p
}

func (c *Reader) hasModel(graph *dag.Graph, task string, datasetID int) bool {
	p := c.projectOf(graph, task)
	return p != nil && p.from[datasetID] != nil
}

// writing returns a task's result as the writer of one dataset.
func (c *Reader) writing(r *run, task string, datasetID int) result {
	of := result{run: r, task: task}
	if r != nil && c.hasModel(r.Graph, task, datasetID) && r.Graph.Task(task).Expand == nil {
		of.model = datasetID
	}
	return of
}

// whole returns the result of the task that a model is part of.
func (of result) whole() result {
	of.model = 0
	return of
}

// built returns, by dataset, the updates of a task in a run that still count.
func (c *Reader) built(of result) map[int]*ent.DataUpdate {
	of = of.whole()
	if c.standing[of] == nil {
		c.standing[of] = map[int]*ent.DataUpdate{}
		for _, u := range c.findUpdates(maxRuns+1, c.DB.DataUpdate.Query().Where(dataupdate.RunID(of.run.ID), dataupdate.TaskName(of.task), dataupdate.WithdrawnAtIsNil())) {
			c.standing[of][u.DatasetID] = u
		}
	}
	return c.standing[of]
}

// influence is something that a dbt task works from.
type influence struct {
	sources []int // that it stands for; none if it bears on every model
	stale   bool
	at      time.Time // when it was made, if a model may have been built before that
}

func (c *Reader) influences(of result) (all []influence) {
	of = of.whole()
	if known, ok := c.influencesOf[of]; ok {
		return known
	}
	r := of.run
	task, p := r.Graph.Task(of.task), c.projectOf(r.Graph, of.task)
	for _, in := range r.inputs {
		if in.task != "" && in.task != of.task {
			continue
		}
		one := influence{stale: in.stale || c.willRedo(in.source) || c.stale(in.source), at: in.writtenAt}
		if p.sources[in.dataset] {
			one.sources = []int{in.dataset}
		}
		if source := in.source.run; in.dataset == 0 && source != nil && source.Cleared {
			one.at = source.WaitsSince
		}
		all = append(all, one)
	}
	seen := map[*dag.Task]bool{}
	for queue := slices.Clone(task.Upstream); len(queue) > 0; queue = queue[1:] {
		switch before := queue[0]; {
		case seen[before]:
		case before.Kind() == "empty" && len(before.Outlets) == 0 && len(before.Needs) == 0: // it only joins edges
			queue = append(queue, before.Upstream...)
		default:
			all = append(all, c.influenceOf(r, task, before, p))
		}
		seen[queue[0]] = true
	}
	c.influencesOf[of] = all
	return all
}

func (c *Reader) influenceOf(r *run, task, before *dag.Task, p *project) influence {
	one := influence{stale: c.staleUpstream(r, task, before)}
	for _, uri := range before.Outlets {
		if id := c.world.DatasetID(uri); p.sources[id] {
			one.sources = append(one.sources, id)
		}
	}
	if earlier := c.projectOf(r.Graph, before.Name); earlier != nil {
		for id := range earlier.from {
			if p.sources[id] {
				one.sources = append(one.sources, id)
			}
		}
	}
	if r.Cleared && !before.Setup && !before.Teardown && !plan.StartsEarly(task) {
		for _, in := range c.instancesOf(r, before.Name) {
			if in.State == api.Success && in.EndedAt != nil && in.EndedAt.After(one.at) {
				one.at = *in.EndedAt
			}
		}
	}
	return one
}

// staleModel is stale for one model. A later try may have left it as an earlier one built it, so it goes by its own time.
func (c *Reader) staleModel(of result) bool {
	from, update := c.projectOf(of.run.Graph, of.task).from[of.model], c.built(of)[of.model]
	for _, one := range c.influences(of) {
		bears := len(one.sources) == 0 || slices.ContainsFunc(one.sources, func(id int) bool { return slices.Contains(from, id) })
		if bears && (one.stale || update != nil && one.at.After(update.At)) {
			return true
		}
	}
	return slices.ContainsFunc(from, func(id int) bool {
		input := c.writing(of.run, of.task, id)
		return input.model != 0 && c.stale(input)
	})
}

// isFresh reports whether a model is built, from nothing that has changed since or is to.
func (c *Reader) isFresh(of result) bool { return c.built(of)[of.model] != nil && !c.stale(of) }

// freshUpdates lists the updates of a dbt task's models that a rerun need not make again.
func (c *Reader) freshUpdates(r *run, task string) (ids []int) {
	if c.projectOf(r.Graph, task) == nil {
		return nil
	}
	for dataset, update := range c.built(result{run: r, task: task}) {
		if of := c.writing(r, task, dataset); of.model != 0 && c.isFresh(of) {
			ids = append(ids, update.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// KeptByClear lists the updates that still count when some tasks of a run are cleared: those of the models of its failed
// dbt tasks that are not stale, and are not made from any of the other tasks.
func (c *Reader) KeptByClear(runID int, cleared, failedDbt []string) (ids []int, _ error) {
	c.thorough = true
	c.readRuns(runID)
	r := c.runs[runID]
	if r == nil {
		return nil, c.failure()
	}
	one := &redo{tasks: map[string]bool{}}
	for _, name := range cleared {
		one.tasks[name] = true
	}
	c.redone[r] = one
	c.forgetStaleness()
	for _, name := range failedDbt {
		ids = append(ids, c.freshUpdates(r, name)...)
	}
	return ids, c.failure()
}

func (c *Reader) forgetStaleness() {
	c.staleness, c.influencesOf = map[result]bool{}, map[result][]influence{}
}

// IsStale reports whether anything that an update was made from has since been redone or cleared.
func (c *Reader) IsStale(u *ent.DataUpdate) (bool, error) {
	c.readRuns(u.RunID)
	return c.stale(c.maker(u)), c.failure()
}
