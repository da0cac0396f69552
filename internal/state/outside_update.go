package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/plan"
)

// updateOutputs makes the dataset updates of those runs that have completed agree with what is now known of them.
// An event that comes after a run's COMPLETE may add an output, give its nominal times, or show that an update was none.
func (tx *Tx) updateOutputs(runs []*outsideRun) error {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *outsideRun) bool { return r.Completed == 0 || len(r.Outputs) == 0 })
	var outputs []string
	for _, r := range runs {
		outputs = slices.AppendSeq(outputs, maps.Keys(r.Outputs))
	}
	if err := tx.readAliases(outputs...); err != nil {
		return err
	}
	var due []UpdateSpec
	for _, r := range runs {
		specs, err := tx.updatesDue(r)
		if err != nil {
			return fmt.Errorf("update the outputs of %s: %w", r.Job.Value, err)
		}
		due = append(due, specs...)
	}
	_, err := tx.RecordUpdates(due...)
	return err
}

// updatesDue amends the updates that a run has made, and returns those that it has yet to.
func (tx *Tx) updatesDue(r *outsideRun) (due []UpdateSpec, _ error) {
	owner, err := tx.ownerOf(r)
	if err != nil {
		return nil, err
	}
	declared, around, err := tx.declaredAbove(r, owner)
	if err != nil {
		return nil, err
	}
	if owner.row != nil && owner.Callback != "" {
		owner = Instance{}
	}
	withheld := owner.row != nil && !tx.mayRelease(r, owner)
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
		if _, err := tx.firstOfDataset(uri, spared); err != nil {
			return nil, err
		}
	}
	spec := UpdateSpec{Interval: interval, Key: "openlineage " + r.id, By: r.Job.Value, producer: owner}
	if err := tx.amendUpdates(r.Updated, spec, spared); err != nil {
		return nil, err
	}
	if r.attached && owner.row != nil {
		if err := tx.adoptUpdates(r.Updated, spec, withheld); err != nil {
			return nil, err
		}
	}
	updated := map[string]bool{}
	for _, spec.URI = range slices.Sorted(maps.Keys(r.Outputs)) {
		if spared[spec.URI] {
			continue
		}
		fresh, err := tx.firstOfDataset(spec.URI, updated)
		if err != nil {
			return nil, err
		}
		if fresh && slices.ContainsFunc(tx.writer.aliases[spec.URI], r.Updated.Lacks) {
			due = append(due, spec)
		}
	}
	r.Updated = (openlineage.Updated{})
	if len(updated) > 0 {
		r.Updated = openlineage.Updated{URIs: slices.Sorted(maps.Keys(updated)), Interval: interval}
	}
	return due, nil
}

// declaredAbove returns the outlets of the task that a run is or descends from, which that task's success updates, and
// the interval of the task's run. Until the runs in between have reported, the task may be any in its DAG.
func (tx *Tx) declaredAbove(r *outsideRun, owner Instance) (outlets []string, _ *plan.Interval, _ error) {
	if owner.row != nil {
		return slices.Clone(owner.Task.Outlets), new(owner.Run.interval()), nil
	}
	id, ok := openlineage.RunOf(r.root.Run.ID)
	if !ok {
		return nil, nil, nil
	}
	err := tx.readRuns([]int{id})
	run := tx.writer.runs[id]
	if run == nil || run.own(r.root.Job.Namespace).Whole().Run.ID != r.root.Run.ID {
		return nil, nil, err
	}
	for _, task := range run.Graph.Tasks {
		outlets = append(outlets, task.Outlets...)
	}
	return outlets, new(run.interval()), nil
}

// amendUpdates gives a run's updates their true interval, and takes back those of spared datasets that no run has consumed.
func (tx *Tx) amendUpdates(made openlineage.Updated, spec UpdateSpec, spared map[string]bool) error {
	moved := !made.Interval.Start.Equal(spec.Interval.Start) || !made.Interval.End.Equal(spec.Interval.End)
	for _, uri := range made.URIs {
		if !moved && !spared[uri] {
			continue
		}
		datasets, err := tx.Datasets(uri)
		if err != nil {
			return err
		}
		update := []predicate.DataUpdate{dataupdate.DatasetID(datasets[uri]), dataupdate.Key(spec.Key)}
		consumers, err := tx.DB.DataUpdate.Query().Where(update...).QueryPending().QueryDag().Select(entdag.FieldName).Strings(tx.ctx)
		if err != nil {
			return err
		}
		var count int
		e := &api.Event{Kind: api.DatasetEvent, State: api.Revised, DatasetURI: uri, MapIndex: -1, Detail: &api.EventDetail{Interval: &spec.Interval, Consumers: consumers}}
		if spared[uri] {
			e.State, e.Detail.Interval = api.Deleted, &made.Interval
			count, err = tx.DB.DataUpdate.Delete().Where(append(update, dataupdate.Not(dataupdate.HasInputs()))...).Exec(tx.ctx)
		} else {
			count, err = tx.DB.DataUpdate.Update().Where(update...).SetDataIntervalStart(spec.Interval.Start).SetDataIntervalEnd(spec.Interval.End).Save(tx.ctx)
		}
		if err != nil {
			return err
		}
		if count > 0 {
			tx.Emit(e)
		}
	}
	return nil
}
