package runs

import (
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
)

const recalled = "something that it was to start on has been cleared or marked"

// recallFollowers has the tasks after some others judged again, where they are ready for a runner but have not begun.
func (tx *Tx) recallFollowers(run *Run, tasks []string) error {
	if run.State != api.RunRunning {
		return nil
	}
	ready, err := tx.Instances(run, facts.StateIn(api.Scheduled), taskinstance.StartedAtIsNil())
	if len(ready) == 0 {
		return err
	}
	var before []*dag.Task
	for _, name := range tasks {
		before = append(before, run.Graph.Members(name)...)
	}
	after := sets.Of(plan.Descendants(before...))
	return tx.Unschedule(run, slices.DeleteFunc(ready, func(in Instance) bool { return !after[in.Task] }), recalled)
}

// recallConsumers has the runs and tasks that took some results, but have not begun, wait for them again.
func (tx *Tx) recallConsumers(uses []*ent.RunInput) error {
	type user struct {
		run  int
		task string
		kind api.LinkKind
	}
	seen := map[user]bool{}
	for _, use := range uses {
		who := user{use.RunID, use.TaskName, use.Kind}
		if seen[who] || use.Edges.Run.State.Ended() || use.Kind != api.NeedsLink && use.Kind != api.DatasetLink {
			continue
		}
		seen[who] = true
		consumer, err := tx.Run(use.RunID)
		if err == nil {
			err = tx.recall(consumer, use)
		}
		if err != nil && api.CodeOf(err) != api.InvalidDag {
			return err
		}
	}
	return nil
}

func (tx *Tx) recall(run *Run, use *ent.RunInput) error {
	ready := []predicate.TaskInstance{facts.StateIn(api.Scheduled), taskinstance.StartedAtIsNil()}
	if use.TaskName != "" {
		instances, err := tx.Instances(run, append(ready, taskinstance.TaskName(use.TaskName))...)
		if len(instances) == 0 {
			return err
		}
		tx.Revise(run)
		return tx.Unschedule(run, instances, recalled)
	}
	// A run of which only part was cleared has its needs judged before it starts again, but keeps the updates that started it.
	begun, err := tx.BegunTasks(run)
	if err != nil || run.StopCause != "" || len(begun[run.ID]) > 0 && (use.Kind == api.DatasetLink || run.StartedAt != nil) {
		return err
	}
	instances, err := tx.Instances(run, ready...)
	if err != nil {
		return err
	}
	run.ClearedAt = new(tx.Now)
	tx.Revise(run)
	if err := tx.Unschedule(run, instances, recalled); err != nil {
		return err
	}
	return tx.Requeue(recalled, begun, run)
}

// Unschedule takes instances that are ready for a runner back to NONE. The caller must revise the run.
func (tx *Tx) Unschedule(run *Run, ready []Instance, reason string) error {
	var consumers []string
	for _, in := range ready {
		if err := tx.Move(in, api.None, Change{Reason: reason}); err != nil {
			return err
		}
		if len(in.Task.Needs) > 0 {
			consumers = append(consumers, in.TaskName)
		}
	}
	if len(consumers) == 0 {
		return nil
	}
	begun, err := tx.BegunTasks(run)
	if err != nil {
		return err
	}
	return tx.dropInputs(run, consumers, begun[run.ID])
}
