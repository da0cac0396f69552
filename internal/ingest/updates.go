package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
)

// updateOutputs makes the dataset updates of those runs that have completed agree with what is now known of them.
// An event that comes after a run's COMPLETE may add an output, give its nominal times, or show that an update was none.
func (tx *Tx) updateOutputs(runs []*outsideRun) error {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *outsideRun) bool { return r.Completed == 0 || len(r.Outputs) == 0 })
	var outputs []string
	for _, r := range runs {
		outputs = slices.AppendSeq(outputs, maps.Keys(r.Outputs))
	}
	if err := tx.datasets.Load(outputs...); err != nil {
		return err
	}
	var due []datasets.UpdateSpec
	for _, r := range runs {
		specs, err := tx.updatesDue(r)
		if err != nil {
			return fmt.Errorf("update the outputs of %s: %w", r.Job.Value, err)
		}
		due = append(due, specs...)
	}
	_, err := tx.datasets.Record(due...)
	return err
}

// updatesDue amends the updates that a run has made, and returns those that it has yet to.
func (tx *Tx) updatesDue(r *outsideRun) (due []datasets.UpdateSpec, _ error) {
	owner, err := tx.ownerOf(r)
	if err != nil {
		return nil, err
	}
	declared, around, err := tx.declaredAbove(r, owner)
	if err != nil {
		return nil, err
	}
	if owner.Found() && owner.Callback != "" {
		owner = runs.Instance{}
	}
	withheld := owner.Found() && !tx.mayRelease(r, owner)
	if withheld && !r.attached {
		return nil, nil
	}
	interval := *cmp.Or(r.Nominal(), around, &plan.Interval{Start: r.Completed.Time(), End: r.Completed.Time()})
	for uri, use := range r.Outputs {
		if use.Dropped() || withheld {
			declared = append(declared, uri)
		}
	}
	spared := map[string]bool{}
	for _, uri := range declared {
		if _, err := tx.datasets.FirstOfDataset(uri, spared); err != nil {
			return nil, err
		}
	}
	spec := datasets.UpdateSpec{Interval: interval, Key: datasets.ReportedKey + r.id, By: r.Job.Value}
	if owner.Found() {
		if spec.Producer, err = tx.runs.AsProducer(owner); err != nil {
			return nil, err
		}
	}
	if err := tx.datasets.Amend(r.Updated.URIs, r.Updated.Interval, spec, spared); err != nil {
		return nil, err
	}
	if r.attached && owner.Found() {
		if err := tx.runs.AdoptUpdates(owner, r.Updated.URIs, spec.Key, withheld); err != nil {
			return nil, err
		}
	}
	updated := map[string]bool{}
	var reached []string
	spec.Reached = r.Updated.URIs
	for _, spec.URI = range slices.Sorted(maps.Keys(r.Outputs)) {
		if spared[spec.URI] {
			continue
		}
		fresh, err := tx.datasets.FirstOfDataset(spec.URI, updated)
		if err != nil {
			return nil, err
		}
		aliases, err := tx.datasets.Aliases(spec.URI)
		if err != nil {
			return nil, err
		}
		reached = append(append(reached, spec.URI), aliases...)
		if fresh && (r.Updated.Lacks(spec.URI) || slices.ContainsFunc(aliases, r.Updated.Lacks)) {
			due = append(due, spec)
		}
	}
	r.Updated = (openlineage.Updated{})
	if len(updated) > 0 {
		r.Updated = openlineage.Updated{URIs: slices.Compact(slices.Sorted(slices.Values(reached))), Interval: interval}
	}
	return due, nil
}

// declaredAbove returns the outlets of the task that a run is or descends from, which that task's success updates, and
// the interval of the task's run. Until the runs in between have reported, the task may be any in its DAG.
func (tx *Tx) declaredAbove(r *outsideRun, owner runs.Instance) (outlets []string, _ *plan.Interval, _ error) {
	if owner.Found() {
		uris, err := catalog.Updated(tx.Ctx, tx.DB, owner.Run.Graph.Name, owner.Task)
		return slices.Clone(uris), new(owner.Run.Interval()), err
	}
	id, ok := openlineage.RunOf(r.root.Run.ID)
	if !ok {
		return nil, nil, nil
	}
	err := tx.runs.LoadRuns([]int{id})
	run := tx.runs.LoadedRun(id)
	if run == nil || own(run, r.root.Job.Namespace).Whole().Run.ID != r.root.Run.ID {
		return nil, nil, err
	}
	for _, task := range run.Graph.Tasks {
		outlets = append(outlets, task.Outlets...)
	}
	return outlets, new(run.Interval()), nil
}
