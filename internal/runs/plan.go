package runs

import (
	"errors"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
)

// ApplyPlan carries out a plan for a run, unless it is stale. It returns the expansions that it has only begun.
func (tx *Tx) ApplyPlan(run *Run, p *api.RunPlan) (begun []Expansion, _ error) {
	instances, err := tx.checkPlan(run, p)
	if err != nil {
		return nil, err
	}
	for i, step := range p.Steps {
		var left *Expansion
		if step.Expand {
			left, err = tx.expand(instances[i])
		} else {
			err = tx.applyStep(instances[i], step)
		}
		if err != nil {
			return nil, err
		}
		if left != nil {
			begun = append(begun, *left)
		}
	}
	if err := tx.consume(run, "", p.Inputs...); err != nil {
		return nil, err
	}
	switch {
	case p.Stop != "":
		err = tx.Abort(run, p.Stop, Change{Reason: p.Reason})
	case p.To == api.RunFailed && p.Reason != "":
		run.Error, run.StopCause = p.Reason, api.Canceled
		fallthrough
	case p.To != "":
		err = tx.MoveRun(run, p.To, Change{Reason: p.Reason})
	}
	return begun, err
}

// checkPlan refuses a plan that is stale, and returns the instance of each of its steps.
func (tx *Tx) checkPlan(run *Run, p *api.RunPlan) ([]Instance, error) {
	ids := make([]int, len(p.Steps))
	inputs := slices.Clone(p.Inputs)
	for i, step := range p.Steps {
		ids[i], inputs = step.InstanceID, append(inputs, step.Inputs...)
	}
	instances, err := tx.InstancesByID(ids)
	if err != nil {
		return nil, err
	}
	if err := tx.checkNotFrozen(run.DagID, append(inputs, api.Input{RunID: run.ID})); err != nil {
		return nil, err
	}
	if run.Revision != p.Revision || run.State != p.From || len(instances) != len(ids) {
		return nil, commit.ErrStale
	}
	seen := map[int]bool{}
	for i, step := range p.Steps {
		if in := instances[i]; !seen[in.ID] && (in.RunID != run.ID || in.State != step.From || in.TryNumber != step.TryNumber) {
			return nil, commit.ErrStale
		}
		seen[step.InstanceID] = true
	}
	if err := tx.checkInputs(inputs); err != nil {
		return nil, err
	}
	// A pause revises only the runs that are under way, and the scheduler may read one of those before it hears of the pause.
	if p.To == api.RunRunning || slices.ContainsFunc(p.Steps, func(step api.Step) bool { return step.Begins || step.To == api.Scheduled }) {
		if d, err := tx.dags.Row(run.Graph.Name); err != nil || d.Paused {
			return nil, errors.Join(err, commit.ErrStale)
		}
	}
	return instances, nil
}

func (tx *Tx) applyStep(in Instance, step api.Step) error {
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
	case step.Begins && in.Task.Approval != nil:
		return tx.askAsWritten(in)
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
	if err := tx.checkNotFrozen(d.ID, nil); err != nil {
		return err
	}
	if len(spec.Updates) > 0 {
		return tx.runFromUpdates(d, spec.Updates, spec.Start)
	}
	return tx.scheduleRun(d, spec.Interval)
}

// ErrFrozen refuses a decision about a run that a large operation is working on, or one that rests on such a run.
var ErrFrozen = api.Errorf(api.Conflict, "a large operation is under way")

func (tx *Tx) checkNotFrozen(dagID int, inputs []api.Input) error {
	dags, frozen, err := tx.Frozen()
	if dags[dagID] || len(frozen) > 0 && slices.ContainsFunc(inputs, func(input api.Input) bool { return frozen[input.RunID] }) {
		return ErrFrozen
	}
	return err
}
