package operate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// reach is how far a clear has got in one run.
type reach struct {
	*selected
	taken map[string]bool // the tasks of which every instance is cleared
	tasks map[string]bool // cleared; false for a trigger_dag task that only waits again
	uses  []*ent.RunInput // where other runs consumed this one, and the clear has not yet followed
	read  bool            // its uses have been
}

// followConsumers widens a clear to every run that consumed what it clears, at any distance.
func (tx *Tx) followConsumers(parts []*selected) ([]*selected, error) {
	reached := map[int]*reach{}
	var order, queue []*reach
	enter := func(part *selected) *reach {
		r := &reach{selected: part, taken: map[string]bool{}, tasks: map[string]bool{}}
		for _, in := range part.instances {
			r.tasks[in.TaskName] = true
		}
		reached[part.run.ID], order, queue = r, append(order, r), append(queue, r)
		return r
	}
	for _, part := range parts {
		enter(part)
	}
	waits := tx.openWaits()
	var held []*ent.RunInput
	for read := 0; len(queue) > 0; queue = queue[1:] {
		source := queue[0]
		if !source.read {
			if err := tx.readUses(order[read:]); err != nil {
				return nil, fmt.Errorf("find the consumers of %s: %w", source.run.Name, err)
			}
			read = len(order)
		}
		uses, err := waits.take(source)
		if err != nil {
			return nil, fmt.Errorf("find the runs that wait for %s: %w", source.run.Name, err)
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
					return nil, err
				}
				if run.Graph.TrackOnly || run.Void() {
					continue
				}
				if err := authz.Require(tx.Ctx, authz.Operate, run.Graph.Name); err != nil {
					return nil, fmt.Errorf("a run that consumed %s cannot be cleared: %w", source.run.Graph.Name, err)
				}
				if len(order) > maxCleared {
					return nil, errTooMany
				}
				consumer = enter(&selected{run: run})
			}
			consumer.take(use)
			queue = append(queue, consumer)
			if use.ID != 0 && !awaitsChild(consumer.run.Graph, use) {
				held = append(held, use)
			}
		}
	}
	for _, h := range holdsFor(held, reached, order) {
		reached[h.RunID].holds = append(reached[h.RunID].holds, h)
	}
	return tx.widen(order, reached)
}

// widen adds to each part the instances of the tasks that the clear has reached.
func (tx *Tx) widen(order []*reach, reached map[int]*reach) (parts []*selected, _ error) {
	var wider []*runs.Run
	count := 0
	for _, r := range order {
		parts = append(parts, r.selected)
		if len(r.taken) > 0 {
			wider = append(wider, r.run)
		}
	}
	return parts, tx.withInstances(wider, func(run *runs.Run, all []runs.Instance) error {
		r := reached[run.ID]
		chosen := sets.Of(idsOf(r.instances))
		r.instances = those(all, func(in runs.Instance) bool { return chosen[in.ID] || r.taken[in.TaskName] })
		r.onlyWait = idsOf(those(r.instances, func(in runs.Instance) bool { return !r.tasks[in.TaskName] }))
		count += len(r.instances)
		if count > maxCleared {
			return errTooMany
		}
		return nil
	})
}

// readUses finds where some runs were consumed, and reads those consumers.
func (tx *Tx) readUses(all []*reach) error {
	for chunk := range slices.Chunk(all, store.Chunk) {
		sources, err := tx.twinsOf(chunk)
		if err != nil {
			return err
		}
		for _, r := range chunk {
			r.read, sources[r.run.ID] = true, append(sources[r.run.ID], r)
		}
		var consumers []int
		for ids := range slices.Chunk(slices.Sorted(maps.Keys(sources)), store.Chunk) {
			uses, err := tx.DB.RunInput.Query().Where(runinput.SourceRunIDIn(ids...)).Order(runinput.ByID()).Limit(tx.mayRead/runWeight + 1).All(tx.Ctx)
			if err := cmp.Or(err, tx.spend(len(uses)*runWeight)); err != nil {
				return err
			}
			for _, use := range uses {
				consumers = append(consumers, use.RunID)
				for _, r := range sources[use.SourceRunID] {
					if use.SourceRunID == r.run.ID || use.Kind == api.NeedsLink && use.UpdateID != 0 && use.RunID != r.run.ID {
						own := *use
						own.SourceRunID = r.run.ID
						r.uses = append(r.uses, &own)
					}
				}
			}
		}
		if err := tx.runs.LoadRuns(consumers); err != nil {
			return err
		}
	}
	return nil
}

// twinsOf finds the other runs that have the DAG and the interval of some, and returns by the ID of each whose twin it is.
// Where a need took a twin's update, it counts as a use of the run: once that has run again, the data that it read is gone.
func (tx *Tx) twinsOf(all []*reach) (map[int][]*reach, error) {
	byKey, twins := map[[3]int64][]*reach{}, map[int][]*reach{}
	var dags []int
	var ends []time.Time
	for _, r := range all {
		if slices.ContainsFunc(r.run.Graph.Tasks, (*dag.Task).UpdatesDatasets) {
			key := twinKey(r.run.DagRun)
			byKey[key], dags, ends = append(byKey[key], r), append(dags, r.run.DagID), append(ends, r.run.DataIntervalEnd)
		}
	}
	if len(dags) == 0 {
		return twins, nil
	}
	found, err := tx.DB.DagRun.Query().Where(dagrun.DagIDIn(sets.Distinct(dags)...), dagrun.DataIntervalEndIn(ends...)).
		Select(dagrun.FieldDagID, dagrun.FieldDataIntervalStart, dagrun.FieldDataIntervalEnd).All(tx.Ctx)
	for _, row := range found {
		for _, r := range byKey[twinKey(row)] {
			if r.run.ID != row.ID {
				twins[row.ID] = append(twins[row.ID], r)
			}
		}
	}
	return twins, err
}

func twinKey(run *ent.DagRun) [3]int64 {
	return [3]int64{int64(run.DagID), run.DataIntervalStart.UnixMicro(), run.DataIntervalEnd.UnixMicro()}
}

// holdsFor returns the rows of the holds that some uses call for. The user of an update is also held for the other cleared runs
// that write the same interval, since whichever of them ends last would leave it stale.
func holdsFor(uses []*ent.RunInput, reached map[int]*reach, order []*reach) (rows []*ent.Hold) {
	keyOf := func(r *reach) [3]int64 { return twinKey(r.run.DagRun) }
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
	return cleared && !slices.Contains(r.kept, use.UpdateID) || use.SourceTaskName == ""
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
	r.kept = nil // what its models were made from is to be redone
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
	for name, restarts := range added {
		r.taken[name], r.tasks[name] = true, restarts || r.tasks[name]
	}
}
