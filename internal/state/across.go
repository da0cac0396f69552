package state

import (
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/auth"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// consumers is what a clear across DAGs stores beside the instances that it resets.
type consumers struct {
	holds    []any        // rows for holdInserter
	onlyWait map[int]bool // trigger_dag instances that are to wait for their cleared child again, not to restart it
}

// reach is how far a clear has got in one run.
type reach struct {
	*selected
	all    []Instance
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
		if r.all, err = tx.Instances(part.run); err != nil {
			return nil, err
		}
		if r.uses, err = tx.DB.RunInput.Query().Where(runinput.SourceRunID(part.run.ID)).Order(runinput.ByID()).All(tx.ctx); err != nil {
			return nil, fmt.Errorf("find the consumers of %s: %w", part.run.Name, err)
		}
		reached[part.run.ID], order, queue = r, append(order, r), append(queue, r)
		return r, nil
	}
	for _, part := range parts {
		if _, err := enter(part); err != nil {
			return nil, found, err
		}
	}
	for count := 0; len(queue) > 0; queue = queue[1:] {
		source := queue[0]
		uses := source.uses
		source.uses = nil
		for _, use := range uses {
			if !source.affects(use) {
				source.uses = append(source.uses, use)
				continue
			}
			consumer := reached[use.RunID]
			if consumer == nil {
				run, err := tx.run(use.RunID)
				if err != nil {
					return nil, found, err
				}
				if run.Graph.TrackOnly {
					continue
				}
				if err := auth.Require(tx.ctx, auth.Operate, run.Graph.Name); err != nil {
					return nil, found, fmt.Errorf("a run that consumed %s cannot be cleared: %w", source.run.Graph.Name, err)
				}
				if consumer, err = enter(&selected{run: run}); err != nil {
					return nil, found, err
				}
				if count += len(consumer.all); count > maxCleared {
					return nil, found, errTooMany
				}
			}
			consumer.take(use)
			queue = append(queue, consumer)
			if !awaitsChild(consumer.run.Graph, use) {
				found.holds = append(found.holds, int64(use.RunID), use.TaskName, int64(use.SourceRunID), use.SourceTaskName)
			}
		}
	}
	parts = nil
	for _, r := range order {
		r.instances = slices.DeleteFunc(r.all, func(in Instance) bool { return !r.chosen[in.ID] || in.State == api.Removed })
		for _, in := range r.instances {
			found.onlyWait[in.ID] = !r.tasks[in.TaskName]
		}
		parts = append(parts, r.selected)
	}
	return parts, found, nil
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
