package runs

import (
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/plan"
)

// lookAhead is how many of a run's next instances are read at once. Their IDs follow the order of the tasks.
const lookAhead = 256

// ScheduleFollowers schedules the tasks that waited for nothing but a task that has just succeeded.
// Wherever more than the graph has a say, it leaves them to the scheduler.
func (tx *Tx) ScheduleFollowers(done Instance) error {
	run, followers := done.Run, plan.Followers(done.Task)
	if len(followers) == 0 || done.Detail.Choice != nil || run.State != api.RunRunning || run.ClearedAt != nil {
		return nil
	}
	if d, err := tx.dags.Row(run.Graph.Name); err != nil || d.Paused {
		return err
	}
	ids := make([]int, len(followers))
	for i, task := range followers {
		if run.ahead[task.Name] == 0 && i == 0 {
			next, err := tx.Instances(run, taskinstance.IDGT(done.ID), taskinstance.IDLTE(done.ID+lookAhead))
			if err != nil {
				return err
			}
			run.ahead = make(map[string]int, len(next))
			for _, in := range next {
				run.ahead[in.TaskName] = in.ID
			}
		}
		ids[i] = run.ahead[task.Name]
		if ids[i] == 0 {
			return nil
		}
	}
	instances, err := tx.InstancesByID(ids)
	for _, in := range instances {
		if err == nil && in.State == api.None {
			err = tx.applyStep(in, api.Step{To: api.Scheduled, Reason: "the task before it succeeded"})
		}
	}
	return err
}

// rememberAhead keeps the first instances of a new run that may start soon, so that they need not be read.
func (tx *Tx) rememberAhead(run *Run, made []*ent.TaskInstance) {
	if run.State != api.RunQueued {
		return
	}
	made = made[:min(len(made), lookAhead)]
	run.ahead = make(map[string]int, len(made))
	for _, row := range made {
		run.ahead[row.TaskName] = tx.adopt(row).ID
	}
}

// startAtOnce starts a run that has just been made, with the plan that the scheduler would send next. That saves a commit.
func (tx *Tx) startAtOnce(run *Run) error {
	if run.made == nil || run.State != api.RunQueued || run.Revision > 0 || len(run.Graph.Tasks) > lookAhead {
		return nil
	}
	planned := plan.Run{RunFact: run.made.RunFact}
	if _, err := tx.ApplyPlan(run, new(planned.Start(tx.Now))); err != nil {
		return err
	}
	planned.Load(run.made.Instances())
	world := tx.Facts()
	next := planned.Advance(world, tx.Now)
	if err := world.Err(); err != nil || next.Plan == nil || slices.ContainsFunc(next.Plan.Steps, func(step api.Step) bool { return step.Expand }) {
		return err
	}
	_, err := tx.ApplyPlan(run, next.Plan)
	return err
}
