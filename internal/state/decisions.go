package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/store"
)

// errStale refuses a decision that was made on facts which have since changed.
var errStale = api.Errorf(api.Conflict, "the decision is stale")

// ApplyDecisions carries out what the leading scheduler asks for.
func (s *State) ApplyDecisions(ctx context.Context, d api.Decisions) (*api.Applied, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, err
	}
	applied := &api.Applied{}
	type item struct {
		do        func(*Tx) error
		rejection api.Rejection // what to report if it fails
	}
	items := []item{{do: func(tx *Tx) error { return tx.prefetch(d) }}}
	unsure := map[string]bool{}
	for i := range d.Runs {
		items = append(items, item{func(tx *Tx) error { return tx.applyInLine(&d.Runs[i], unsure) }, api.Rejection{RunID: d.Runs[i].RunID}})
	}
	for _, spec := range d.NewRuns {
		items = append(items, item{func(tx *Tx) error { return tx.makeRun(spec) }, api.Rejection{Dag: spec.Dag}})
	}
	for _, step := range d.Backfills {
		items = append(items, item{func(tx *Tx) error { return tx.stepBackfill(step) }, api.Rejection{Dag: step.Dag}})
	}
	for _, name := range d.Freshness {
		if applied.NextCheck == nil {
			applied.NextCheck = map[string]time.Time{}
		}
		items = append(items, item{func(tx *Tx) (err error) { applied.NextCheck[name], err = tx.judgeFreshness(name); return err }, api.Rejection{Dag: name}})
	}
	if d.Deadlines {
		items = append(items, item{do: func(tx *Tx) (err error) { applied.NextDeadline, err = tx.judgeDeadlines(); return err }})
	}
	if d.Skip != nil {
		items = append(items, item{do: func(tx *Tx) error { return tx.noteSkip(*d.Skip) }})
	}
	if d.Watched != nil {
		items = append(items, item{do: func(tx *Tx) (err error) {
			applied.Rest, err = tx.watchRunners(*d.Watched, d.SinceLastCheck)
			return err
		}})
	}
	// A later item may rest on an earlier one of the same run or DAG, and must not pass it.
	latest := make(map[api.Rejection]int, len(items))
	restsOn := make([]int, len(items)) // 0, which is the prefetch, for none
	for i, one := range items {
		if one.rejection != (api.Rejection{}) {
			restsOn[i], latest[one.rejection] = latest[one.rejection], i
		}
	}
	errs := s.WriteEach(ctx, len(items), func(tx *Tx, i int, earlier []error) error {
		if err := tx.requireEpoch(d.Epoch); err != nil {
			return err
		}
		if restsOn[i] > 0 && earlier[restsOn[i]] != nil {
			return errStale
		}
		return items[i].do(tx)
	})
	for i, err := range errs {
		rejection := items[i].rejection
		if err == nil {
			continue
		}
		if code := api.CodeOf(err); code == api.NotLeader || code == api.Unavailable || rejection == (api.Rejection{}) {
			return nil, err
		}
		if !errors.Is(err, errStale) && api.CodeOf(err) != api.NotFound {
			rejection.Error = err.Error()
		}
		applied.Rejections = append(applied.Rejections, rejection)
	}
	return applied, nil
}

// prefetch reads in a few queries what the items would read one by one.
func (tx *Tx) prefetch(d api.Decisions) error {
	var runs, instances []int
	var dags []string
	for _, p := range d.Runs {
		runs = append(runs, p.RunID)
		for _, step := range p.Steps {
			instances = append(instances, step.InstanceID)
		}
	}
	for _, spec := range d.NewRuns {
		dags = append(dags, spec.Dag)
	}
	_, err := tx.instances(instances[:min(len(instances), store.Chunk)])
	return errors.Join(err, tx.readRuns(runs), tx.readDags(dags...))
}

// applyInLine applies a plan, but starts no run in a place that another may not have left.
// unsure gathers the DAGs for which the plan of a run under way has been refused.
func (tx *Tx) applyInLine(p *api.RunPlan, unsure map[string]bool) error {
	run, err := tx.run(p.RunID)
	if err != nil {
		return err
	}
	if p.To == api.RunRunning && unsure[run.Graph.Name] {
		return errStale
	}
	err = tx.applyPlan(run, p)
	if err != nil && p.From == api.RunRunning {
		unsure[run.Graph.Name] = true
	}
	return err
}

func (tx *Tx) applyPlan(run *Run, p *api.RunPlan) error {
	ids := make([]int, len(p.Steps))
	inputs := slices.Clone(p.Inputs)
	for i, step := range p.Steps {
		ids[i], inputs = step.InstanceID, append(inputs, step.Inputs...)
	}
	instances, err := tx.instances(ids)
	if err != nil {
		return err
	}
	if run.Revision != p.Revision || run.State != p.From || len(instances) != len(ids) {
		return errStale
	}
	seen := map[int]bool{}
	for i, step := range p.Steps {
		if in := instances[i]; !seen[in.ID] && (in.RunID != run.ID || in.State != step.From || in.TryNumber != step.TryNumber) {
			return errStale
		}
		seen[step.InstanceID] = true
	}
	if err := tx.checkInputs(inputs); err != nil {
		return err
	}
	// A pause revises only the runs that are under way, and the scheduler may read one of those before it hears of the pause.
	if p.To == api.RunRunning || slices.ContainsFunc(p.Steps, func(step api.Step) bool { return step.Begins || step.To == api.Scheduled }) {
		if d, err := tx.dagRow(run.Graph.Name); err != nil || d.Paused {
			return errors.Join(err, errStale)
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
		return tx.abort(run, p.Stop, change{reason: p.Reason})
	case p.To == api.RunFailed && p.Reason != "":
		run.Error, run.StopCause = p.Reason, api.Canceled
		fallthrough
	case p.To != "":
		return tx.moveRun(run, p.To, change{reason: p.Reason})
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
	how := change{reason: step.Reason}
	fresh, onlyWaits := in.FirstStartedAt == nil, in.Detail.Resumes
	if step.Begins {
		if err := tx.beginTry(in); err != nil {
			return err
		}
		in.ScheduledAt, in.Detail.Choice = &tx.Now, step.Choice
	}
	if step.GaveUp {
		in.StopCause = api.GaveUp
	}
	switch {
	case step.Retry:
		return tx.fail(in, step.Reason, delayed)
	case step.Gate:
		in.ScheduledAt, in.Detail.Gated = &tx.Now, true
	case step.To == api.Scheduled && !in.Detail.Resumes:
		in.ScheduledAt = &tx.Now
	case step.To == api.Failed:
		in.Error = Storable(step.Reason)
	case step.Begins && in.Task.TriggerDag != nil:
		return tx.triggerChild(in, fresh && !onlyWaits)
	case step.Begins && in.Task.WaitFor != nil:
		if err := tx.renderDates(in); err != nil {
			return tx.failOn(in, err)
		}
	}
	return tx.move(in, step.To, how)
}

// failOn fails a try for a refusal, and passes on any other error.
func (tx *Tx) failOn(in Instance, err error) error {
	if code := api.CodeOf(err); code == "" || code == api.Unavailable {
		return err
	}
	return tx.fail(in, err.Error(), delayed)
}

// makeRun makes a run of an interval of the timetable, or from dataset updates.
func (tx *Tx) makeRun(spec api.NewRun) error {
	d, err := tx.dag(spec.Dag)
	if err != nil {
		return err
	}
	if d.VersionID != spec.VersionID || d.Paused || !d.Active {
		return errStale
	}
	if len(spec.Updates) > 0 {
		return tx.runFromUpdates(d, spec.Updates)
	}
	return tx.scheduleRun(d, spec.Interval)
}
