package runs

import (
	"errors"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
)

func (tx *Tx) ApplyPlan(run *Run, p *api.RunPlan) error {
	ids := make([]int, len(p.Steps))
	inputs := slices.Clone(p.Inputs)
	for i, step := range p.Steps {
		ids[i], inputs = step.InstanceID, append(inputs, step.Inputs...)
	}
	instances, err := tx.InstancesByID(ids)
	if err != nil {
		return err
	}
	if run.Revision != p.Revision || run.State != p.From || len(instances) != len(ids) {
		return commit.ErrStale
	}
	seen := map[int]bool{}
	for i, step := range p.Steps {
		if in := instances[i]; !seen[in.ID] && (in.RunID != run.ID || in.State != step.From || in.TryNumber != step.TryNumber) {
			return commit.ErrStale
		}
		seen[step.InstanceID] = true
	}
	if err := tx.checkInputs(inputs); err != nil {
		return err
	}
	// A pause revises only the runs that are under way, and the scheduler may read one of those before it hears of the pause.
	if p.To == api.RunRunning || slices.ContainsFunc(p.Steps, func(step api.Step) bool { return step.Begins || step.To == api.Scheduled }) {
		if d, err := tx.dags.Row(run.Graph.Name); err != nil || d.Paused {
			return errors.Join(err, commit.ErrStale)
		}
	}
	for i, step := range p.Steps {
		if err := tx.applyStep(instances[i], step); err != nil {
			return err
		}
	}
	if err := tx.consume(run, "", p.Inputs...); err != nil {
		return err
	}
	switch {
	case p.Stop != "":
		return tx.Abort(run, p.Stop, Change{Reason: p.Reason})
	case p.To == api.RunFailed && p.Reason != "":
		run.Error, run.StopCause = p.Reason, api.Canceled
		fallthrough
	case p.To != "":
		return tx.MoveRun(run, p.To, Change{Reason: p.Reason})
	}
	return nil
}

func (tx *Tx) applyStep(in Instance, step api.Step) error {
	if step.Expand {
		return tx.expand(in.Run, in.Task)
	}
	if err := tx.consume(in.Run, in.TaskName, step.Inputs...); err != nil {
		return err
	}
	how := Change{Reason: step.Reason}
	fresh, onlyWaits := in.FirstStartedAt == nil, in.Detail.Resumes
	if step.Begins {
		if err := tx.BeginTry(in); err != nil {
			return err
		}
		in.ScheduledAt, in.Detail.Choice = new(tx.Now), step.Choice
	}
	if step.GaveUp {
		in.StopCause = api.GaveUp
	}
	switch {
	case step.Retry:
		return tx.Fail(in, step.Reason, Delayed)
	case step.Gate:
		in.ScheduledAt, in.Detail.Gated = new(tx.Now), true
	case step.To == api.Scheduled && !in.Detail.Resumes:
		in.ScheduledAt = new(tx.Now)
	case step.To == api.Failed:
		in.Error = commit.Storable(step.Reason)
	case step.Begins && in.Task.TriggerDag != nil:
		return tx.triggerChild(in, fresh && !onlyWaits)
	case step.Begins && in.Task.WaitFor != nil:
		if err := tx.renderDates(in); err != nil {
			return tx.failOn(in, err)
		}
	}
	return tx.Move(in, step.To, how)
}

// failOn fails a try for a refusal, and passes on any other error.
func (tx *Tx) failOn(in Instance, err error) error {
	if code := api.CodeOf(err); code == "" || code == api.Unavailable {
		return err
	}
	return tx.Fail(in, err.Error(), Delayed)
}

// MakeRun makes a run of an interval of the timetable, or from dataset updates.
func (tx *Tx) MakeRun(spec api.NewRun) error {
	d, err := tx.dags.Get(spec.Dag)
	if err != nil {
		return err
	}
	if d.VersionID != spec.VersionID || d.Paused || !d.Active {
		return commit.ErrStale
	}
	if len(spec.Updates) > 0 {
		return tx.runFromUpdates(d, spec.Updates)
	}
	return tx.scheduleRun(d, spec.Interval)
}
