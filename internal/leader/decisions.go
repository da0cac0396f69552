package leader

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/store"
)

// ApplyDecisions carries out what the leading scheduler asks for.
func (s *Service) ApplyDecisions(ctx context.Context, d api.Decisions) (*api.Applied, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, err
	}
	applied := &api.Applied{}
	type item struct {
		do        func(*Tx) error
		rejection api.Rejection // what to report if it fails
	}
	items := []item{{do: func(tx *Tx) error { return tx.prefetch(d) }}}
	// unsure is kept when a change is run again, which can only make a run start later.
	unsure, expansions := map[string]bool{}, make([]expanding, len(d.Runs))
	for i := range d.Runs {
		items = append(items, item{func(tx *Tx) (err error) {
			expansions[i], err = tx.applyInLine(&d.Runs[i], unsure)
			return err
		}, api.Rejection{RunID: d.Runs[i].RunID}})
	}
	for _, spec := range d.NewRuns {
		items = append(items, item{func(tx *Tx) error {
			spec.Start = spec.Start && !unsure[spec.Dag]
			return tx.runs.MakeRun(spec)
		}, api.Rejection{Dag: spec.Dag}})
	}
	for _, step := range d.Backfills {
		items = append(items, item{func(tx *Tx) error { return tx.operate.StepBackfill(step) }, api.Rejection{Dag: step.Dag}})
	}
	for _, name := range d.Freshness {
		if applied.NextCheck == nil {
			applied.NextCheck = map[string]time.Time{}
		}
		items = append(items, item{func(tx *Tx) (err error) { applied.NextCheck[name], err = tx.deadlines.JudgeFreshness(name); return err }, api.Rejection{Dag: name}})
	}
	if d.Deadlines {
		items = append(items, item{do: func(tx *Tx) (err error) { applied.NextDeadline, err = tx.deadlines.JudgeDeadlines(); return err }})
	}
	if d.Skip != nil {
		items = append(items, item{do: func(tx *Tx) error { return tx.noteSkip(*d.Skip) }})
	}
	if d.Watched != nil {
		items = append(items, item{do: func(tx *Tx) (err error) {
			applied.Rest, err = tx.dispatch.WatchRunners(*d.Watched, d.SinceLastCheck)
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
		if items[i].rejection != (api.Rejection{}) && tx.dags.RenamedAfter(d.Seen) { // it may have looked for a DAG in vain
			return commit.ErrStale
		}
		if restsOn[i] > 0 && earlier[restsOn[i]] != nil {
			if errors.Is(earlier[restsOn[i]], runs.ErrFrozen) {
				return runs.ErrFrozen
			}
			return commit.ErrStale
		}
		return items[i].do(tx)
	})
	for i, left := range expansions {
		if errs[1+i] == nil {
			errs[1+i] = s.finishExpanding(ctx, d.Runs[i].RunID, left)
		}
	}
	for i, err := range errs {
		rejection := items[i].rejection
		if err == nil {
			continue
		}
		if code := api.CodeOf(err); code == api.NotLeader || code == api.Unavailable || rejection == (api.Rejection{}) {
			return nil, err
		}
		rejection.Later = errors.Is(err, runs.ErrFrozen)
		if !rejection.Later && !errors.Is(err, commit.ErrStale) && api.CodeOf(err) != api.NotFound {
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
	var inputs []api.Input
	for _, p := range d.Runs {
		runs = append(runs, p.RunID)
		for _, step := range p.Steps {
			instances, inputs = append(instances, step.InstanceID), append(inputs, step.Inputs...)
		}
		inputs = append(inputs, p.Inputs...)
	}
	for _, input := range inputs[:min(len(inputs), store.Chunk)] {
		if input.RunID != 0 && input.UpdateID == 0 {
			runs = append(runs, input.RunID)
		}
	}
	for _, spec := range d.NewRuns {
		dags = append(dags, spec.Dag)
	}
	_, err := tx.runs.InstancesByID(instances[:min(len(instances), store.Chunk)])
	return errors.Join(err, tx.runs.LoadRuns(runs), tx.dags.Load(dags...))
}

// applyInLine applies a plan, but starts no run in a place that another may not have left.
// unsure gathers the DAGs for which the plan of a run under way has been refused.
func (tx *Tx) applyInLine(p *api.RunPlan, unsure map[string]bool) (expanding, error) {
	run, err := tx.runs.Run(p.RunID)
	if err != nil {
		return expanding{}, err
	}
	if p.To == api.RunRunning && unsure[run.Graph.Name] {
		return expanding{}, commit.ErrStale
	}
	left, err := tx.runs.ApplyPlan(run, p)
	if err != nil && p.From == api.RunRunning {
		unsure[run.Graph.Name] = true
	}
	return expanding{left, run.Revision}, err
}

// expanding is the expansions that a plan has only begun, and the revision that it left its run at.
type expanding struct {
	left     []runs.Expansion
	revision int
}

// finishExpanding takes the remaining steps of long lists, between other callers' commits.
func (s *Service) finishExpanding(ctx context.Context, runID int, e expanding) error {
	for _, first := range e.left {
		for next := &first; next != nil; {
			step, revision := *next, e.revision
			err := s.Write(ctx, func(tx *Tx) error {
				run, err := tx.runs.Run(runID)
				if err != nil || run.Revision != revision {
					return cmp.Or[error](err, commit.ErrStale)
				}
				next, err = tx.runs.Expand(run, step)
				e.revision = run.Revision
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
