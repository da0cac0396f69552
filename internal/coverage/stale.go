package coverage

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// result is what a task or a group has made in a run, or with no name the run as a whole.
type result struct {
	run  *run
	task string
	// Of a trigger_dag task: only the start of its child, which owes nothing to that child's end.
	start bool
	// Of a dbt task: only the model that has this dataset.
	model int
}

func (r *run) members(name string) []*dag.Task {
	if name == "" {
		return r.Graph.Tasks
	}
	return r.Graph.Members(name)
}

// input is something that a task consumed, or with no name its run.
type input struct {
	kind   api.LinkKind
	task   string
	source result // that now stands for it; with no run if it came from outside
	stale  bool   // it has itself been redone since

	dataset   int       // if it is an update
	writtenAt time.Time // of that, or of the one that has taken its place
}

// trace reads what some runs were made from, at any distance, with a few queries for each step away.
func (c *Reader) trace(level []*run) {
	for {
		var ids []int
		for _, r := range level {
			if r != nil && !r.traced {
				ids = append(ids, r.ID)
			}
		}
		if !c.thorough {
			ids = c.sift(ids)
			c.readRuns(slices.Clone(ids)...)
		}
		for _, r := range level {
			if r != nil {
				r.traced = true
			}
		}
		if len(ids) == 0 || c.err != nil {
			return
		}
		rows := c.readInputs(ids)
		standings, err := Judge{DB: c.DB, World: c.world, Run: c.fact}.Standings(c.ctx, rows)
		c.check(err)
		var writers []int
		for _, standing := range standings {
			if standing.Newer != nil {
				writers = append(writers, standing.Newer.RunID)
			}
		}
		c.readRuns(writers...)
		level = nil
		for _, row := range rows {
			in := &input{kind: row.Kind, task: row.TaskName, stale: standings[row.ID].Stale,
				source: result{run: c.runs[row.SourceRunID], task: row.SourceTaskName, start: row.Kind == api.TriggerLink}}
			// Of a hidden DAG, only what has become of its updates may be known.
			if row.SourceRunID != 0 && in.source.run == nil && row.UpdateID == 0 || in.source.start && !in.source.resetsChild() {
				continue
			}
			if update := cmp.Or(standings[row.ID].Newer, row.Edges.DataUpdate); update != nil {
				in.source, in.dataset, in.writtenAt = c.maker(update), update.DatasetID, update.At
			}
			consumer := c.runs[row.RunID]
			consumer.inputs, level = append(consumer.inputs, in), append(level, in.source.run)
		}
	}
}

// resetsChild reports whether a task runs its child again when it is cleared. If not, the child was meant to stand alone.
func (of result) resetsChild() bool {
	if of.run == nil {
		return false
	}
	task := of.run.Graph.Task(of.task)
	return task != nil && task.TriggerDag != nil && task.TriggerDag.Reset
}

func (c *Reader) fact(id int) *plan.RunFact {
	if r := c.runs[id]; r != nil {
		return r.RunFact
	}
	return nil
}

// readInputs returns the inputs of some runs with their updates, and reads the runs that they came from.
func (c *Reader) readInputs(runs []int) (inputs []*ent.RunInput) {
	for chunk := range slices.Chunk(sets.Distinct(runs), store.Chunk) {
		rows, err := c.DB.RunInput.Query().Where(runinput.RunIDIn(chunk...)).Limit(maxInputs + 1).All(c.ctx)
		c.check(err)
		inputs = append(inputs, rows...)
		if len(inputs) > maxInputs {
			c.check(errTooManyInputs)
			return nil
		}
	}
	var sources, updates []int
	for _, in := range inputs {
		sources = append(sources, in.SourceRunID)
		if in.UpdateID != 0 && c.updates[in.UpdateID] == nil {
			updates = append(updates, in.UpdateID)
		}
	}
	c.readRuns(sources...)
	for chunk := range slices.Chunk(sets.Distinct(updates), store.Chunk) {
		c.findUpdates(maxRuns+1, c.DB.DataUpdate.Query().Where(dataupdate.IDIn(chunk...)))
	}
	for _, in := range inputs {
		in.Edges.DataUpdate = c.updates[in.UpdateID]
	}
	return inputs
}

func (c *Reader) findUpdates(most int, query *ent.DataUpdateQuery) []*ent.DataUpdate {
	rows, err := query.Limit(most).Select(updateColumns...).All(c.ctx)
	c.check(err)
	if len(rows) > maxRuns {
		c.check(errTooManyUpdates)
		return nil
	}
	for _, row := range rows {
		c.updates[row.ID] = row
	}
	return rows
}

// stale reports whether anything that a result was made from, at any distance, has since been redone or cleared,
// or is to be by the refresh that is being planned.
func (c *Reader) stale(of result) bool {
	r := of.run
	if r == nil {
		return false
	}
	if !r.traced {
		c.trace([]*run{r})
	}
	if len(r.inputs) == 0 && !r.Cleared && c.redone[r] == nil {
		return false
	}
	if known, ok := c.staleness[of]; ok {
		return known
	}
	c.staleness[of] = false // should it lead back to itself
	if of.model != 0 {
		c.staleness[of] = c.staleModel(of)
		return c.staleness[of]
	}
	stale := c.staleInput(result{run: r})
	if task := r.Graph.Task(of.task); task == nil {
		stale = stale || slices.ContainsFunc(r.members(of.task), func(member *dag.Task) bool { return c.stale(result{run: r, task: member.Name}) })
	} else {
		stale = stale || c.staleInput(of) || slices.ContainsFunc(task.Upstream, func(before *dag.Task) bool { return c.staleUpstream(r, task, before) })
	}
	c.staleness[of] = stale
	return stale
}

// staleInput looks at what a task itself consumed, or with no name the run itself.
func (c *Reader) staleInput(of result) bool {
	return slices.ContainsFunc(of.run.inputs, func(in *input) bool {
		return of.consumed(in) && (in.stale || c.willRedo(in.source) || c.stale(in.source))
	})
}

func (of result) consumed(in *input) bool {
	return in.task == of.task && (!of.start || in.kind != api.SensorLink)
}

// staleUpstream reports whether a task is stale through one just before it in its own run. A setup that runs again
// for another task changes no data.
func (c *Reader) staleUpstream(r *run, task, before *dag.Task) bool {
	upstream, early := result{run: r, task: before.Name}, plan.StartsEarly(task)
	feeds := !before.Setup && !before.Teardown && !task.Teardown
	waited, rerun := true, false
	if early || r.Cleared {
		waited, rerun = c.order(r, task, before, early)
	}
	return feeds && rerun || waited && (feeds && c.willRedo(upstream) || c.stale(upstream))
}

// order reports whether a task waited for one before it, and whether that one has been cleared since the task began.
func (c *Reader) order(r *run, task, before *dag.Task, early bool) (waited, rerun bool) {
	began := map[int]time.Time{} // by map index, if each item follows only its own
	index := func(in *ent.TaskInstance) int {
		if task.Expand != nil && task.Expand == before.Expand {
			return in.MapIndex
		}
		return -1
	}
	for _, in := range c.instancesOf(r, task.Name) {
		at := cmp.Or(in.StartedAt, in.EndedAt)
		if first, ok := began[index(in)]; at != nil && in.State != api.Restarting && (!ok || at.Before(first)) {
			began[index(in)] = *at
		}
	}
	waited = !early || len(began) == 0
	for _, in := range c.instancesOf(r, before.Name) {
		at, begun := began[index(in)]
		switch {
		case !begun:
		case in.State.Ended() && (in.EndedAt == nil || !in.EndedAt.After(at)):
			waited = true
		case r.Cleared && r.WaitsSince.After(at) && r.progressOf(in) != skipped:
			// A task that goes ahead of those before it may simply have been quicker than their first try.
			rerun = rerun || !early || in.TryNumber > 1 || in.TryNumber == 1 && in.StartedAt == nil
		}
	}
	return waited, rerun
}
