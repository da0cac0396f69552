package operate

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/store"
)

// consumers is what a clear across DAGs stores beside the instances that it resets.
type consumers struct {
	holds    []*ent.Hold
	onlyWait map[int]bool // trigger_dag instances that are to wait for their cleared child again, not to restart it
}

// reach is how far a clear has got in one run.
type reach struct {
	*selected
	all    []runs.Instance
	chosen map[int]bool
	tasks  map[string]bool // cleared; false for a trigger_dag task that only waits again
	uses   []*ent.RunInput // where other runs consumed this one, and the clear has not yet followed
}

// followConsumers widens a clear to every run that consumed what it clears, at any distance.
func (tx *Tx) followConsumers(parts []*selected) ([]*selected, consumers, error) {
	found := consumers{onlyWait: map[int]bool{}}
	reached := map[int]*reach{}
	var order, queue []*reach
	enter := func(part *selected) (r *reach, err error) {
		r = &reach{selected: part, chosen: map[int]bool{}, tasks: map[string]bool{}}
		for _, in := range part.instances {
			r.chosen[in.ID], r.tasks[in.TaskName] = true, true
		}
		if r.all, err = tx.runs.Instances(part.run); err != nil {
			return nil, err
		}
		if r.uses, err = tx.DB.RunInput.Query().Where(runinput.SourceRunID(part.run.ID)).Order(runinput.ByID()).All(tx.Ctx); err != nil {
			return nil, fmt.Errorf("find the consumers of %s: %w", part.run.Name, err)
		}
		overwritten, err := tx.overwrittenUses(part.run)
		if err != nil {
			return nil, err
		}
		r.uses = append(r.uses, overwritten...)
		reached[part.run.ID], order, queue = r, append(order, r), append(queue, r)
		return r, nil
	}
	waits := tx.openWaits()
	var held []*ent.RunInput
	for _, part := range parts {
		if _, err := enter(part); err != nil {
			return nil, found, err
		}
	}
	for count := 0; len(queue) > 0; queue = queue[1:] {
		source := queue[0]
		uses, err := waits.take(source)
		if err != nil {
			return nil, found, fmt.Errorf("find the runs that wait for %s: %w", source.run.Name, err)
		}
		uses = append(source.uses, uses...)
		source.uses = nil
		for _, use := range uses {
			if !source.affects(use) {
				source.uses = append(source.uses, use)
				continue
			}
			consumer := reached[use.RunID]
			if consumer == nil {
				run, err := tx.runs.Run(use.RunID)
				if err != nil {
					return nil, found, err
				}
				if run.Graph.TrackOnly || run.Void() {
					continue
				}
				if err := authz.Require(tx.Ctx, authz.Operate, run.Graph.Name); err != nil {
					return nil, found, fmt.Errorf("a run that consumed %s cannot be cleared: %w", source.run.Graph.Name, err)
				}
				if consumer, err = enter(&selected{run: run}); err != nil {
					return nil, found, err
				}
				count += len(consumer.all)
				if count > maxCleared {
					return nil, found, errTooMany
				}
			}
			consumer.take(use)
			queue = append(queue, consumer)
			if use.ID != 0 && !awaitsChild(consumer.run.Graph, use) {
				held = append(held, use)
			}
		}
	}
	found.holds = holdsFor(held, reached, order)
	parts = nil
	for _, r := range order {
		r.instances = slices.DeleteFunc(r.all, func(in runs.Instance) bool { return !r.chosen[in.ID] || in.State == api.Removed })
		for _, in := range r.instances {
			found.onlyWait[in.ID] = !r.tasks[in.TaskName]
		}
		parts = append(parts, r.selected)
	}
	return parts, found, nil
}

// overwrittenUses lists where needs took the updates of the DAG's other runs of a run's interval, as uses of that run:
// once it has run again, the data that they read is gone.
func (tx *Tx) overwrittenUses(run *runs.Run) ([]*ent.RunInput, error) {
	if !slices.ContainsFunc(run.Graph.Tasks, func(task *dag.Task) bool { return len(task.Outlets) > 0 }) {
		return nil, nil
	}
	twins, err := tx.DB.DagRun.Query().Where(dagrun.DagID(run.DagID), dagrun.DataIntervalEnd(run.DataIntervalEnd),
		dagrun.DataIntervalStart(run.DataIntervalStart), dagrun.IDNEQ(run.ID)).Order(ent.Desc(dagrun.FieldID)).Limit(store.Chunk).IDs(tx.Ctx)
	if len(twins) == 0 {
		return nil, err
	}
	uses, err := tx.DB.RunInput.Query().Where(runinput.SourceRunIDIn(twins...), runinput.KindEQ(api.NeedsLink), runinput.UpdateIDNotNil(),
		runinput.RunIDNEQ(run.ID)).Order(runinput.ByID()).All(tx.Ctx)
	for _, use := range uses {
		use.SourceRunID = run.ID
	}
	return uses, err
}

// holdsFor returns the rows of the holds that some uses call for. The user of an update is also held for the other cleared runs
// that write the same interval, since whichever of them ends last would leave it stale.
func holdsFor(uses []*ent.RunInput, reached map[int]*reach, order []*reach) (rows []*ent.Hold) {
	keyOf := func(r *reach) [3]int64 {
		return [3]int64{int64(r.run.DagID), r.run.DataIntervalStart.UnixMicro(), r.run.DataIntervalEnd.UnixMicro()}
	}
	twins := map[[3]int64][]*reach{}
	for _, r := range order {
		twins[keyOf(r)] = append(twins[keyOf(r)], r)
	}
	for _, use := range uses {
		for _, source := range twins[keyOf(reached[use.SourceRunID])] {
			if source.run.ID == use.SourceRunID || use.UpdateID != 0 && source.run.ID != use.RunID && source.tasks[use.SourceTaskName] {
				rows = append(rows, &ent.Hold{RunID: use.RunID, TaskName: use.TaskName, SourceRunID: source.run.ID, SourceTaskName: use.SourceTaskName})
			}
		}
	}
	return rows
}

// affects reports whether what has been cleared of the run is what a consumer used.
func (r *reach) affects(use *ent.RunInput) bool {
	restarts, cleared := r.tasks[use.SourceTaskName]
	if use.Kind == api.TriggerLink {
		task := r.run.Graph.Task(use.SourceTaskName)
		return restarts && task != nil && task.TriggerDag != nil && task.TriggerDag.Reset
	}
	return cleared || use.SourceTaskName == ""
}

// awaitsChild reports whether a use is a trigger_dag task's wait for its child. No other run could end that wait, so it needs no hold.
func awaitsChild(graph *dag.Graph, use *ent.RunInput) bool {
	user := graph.Task(use.TaskName)
	return use.Kind == api.SensorLink && user != nil && user.TriggerDag != nil
}

// take clears the task that used something and all after it, or the whole run if that used it.
func (r *reach) take(use *ent.RunInput) {
	graph := r.run.Graph
	added := map[string]bool{}
	if use.TaskName == "" {
		r.whole = true
		for _, task := range graph.Tasks {
			added[task.Name] = true
		}
	} else if user := graph.Task(use.TaskName); user != nil {
		for _, task := range withSetups(append([]*dag.Task{user}, plan.Descendants(user)...)) {
			added[task.Name] = true
		}
		added[user.Name] = !awaitsChild(graph, use)
	}
	for _, in := range r.all {
		if restarts, ok := added[in.TaskName]; ok {
			r.chosen[in.ID], r.tasks[in.TaskName] = true, restarts || r.tasks[in.TaskName]
		}
	}
}
