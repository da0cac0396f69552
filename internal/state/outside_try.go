package state

import (
	"fmt"

	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/outsiderun"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/openlineage"
)

// The outputs of an outside job that a try started are the task's own. They become updates once both have succeeded.

// ownerOf returns the task instance that a run is or descends from, if it has one that still exists.
func (tx *Tx) ownerOf(r *outsideRun) (Instance, error) {
	if r.try.InstanceID == 0 {
		return Instance{}, nil
	}
	found, err := tx.instances([]int{r.try.InstanceID})
	if len(found) == 0 {
		return Instance{}, err
	}
	return found[0], nil
}

// mayRelease reports whether the try of a completed run has succeeded. If it still may, it is told to look for outputs then.
func (tx *Tx) mayRelease(r *outsideRun, owner Instance) bool {
	if r.try.TryNumber != 0 && r.try.TryNumber != owner.TryNumber {
		return false
	}
	if owner.State != api.Success && owner.StartedAt != nil && !owner.Detail.HasJobs {
		owner.Detail.HasJobs = true
		tx.save(owner)
		if r.State() == r.was { // other servers forget what they remember only when there is an event
			tx.Emit(r.stateEvent())
		}
	}
	return owner.State == api.Success
}

// releaseOutputs makes the updates that waited for a try's success.
func (tx *Tx) releaseOutputs(in Instance) error {
	f := tx.newFamily()
	runs, err := f.read(tx.DB.OutsideRun.Query().Where(outsiderun.InstanceID(in.ID),
		outsiderun.Or(outsiderun.TryNumber(in.TryNumber), outsiderun.TryNumberIsNil())).Order(outsiderun.ByID()))
	if err != nil {
		return err
	}
	f.relate(runs)
	if err := tx.updateOutputs(runs); err != nil {
		return err
	}
	return f.save(runs)
}

// adoptUpdates gives a task the updates that a run made before it was known to be that task's.
func (tx *Tx) adoptUpdates(made openlineage.Updated, spec UpdateSpec, withheld bool) error {
	datasets, err := tx.Datasets(made.URIs...)
	if err != nil {
		return err
	}
	owner := spec.producer
	for _, uri := range made.URIs {
		ids, err := tx.DB.DataUpdate.Query().Where(dataupdate.DatasetID(datasets[uri]), dataupdate.Key(spec.Key)).IDs(tx.ctx)
		if err == nil {
			err = tx.DB.DataUpdate.Update().Where(dataupdate.IDIn(ids...)).SetRunID(owner.RunID).SetTaskName(owner.TaskName).Exec(tx.ctx)
		}
		if err == nil {
			err = tx.DB.RunInput.Update().Where(runinput.UpdateIDIn(ids...)).SetSourceRunID(owner.RunID).SetSourceTaskName(owner.TaskName).Exec(tx.ctx)
		}
		if err == nil && withheld {
			err = tx.withdraw(dataupdate.IDIn(ids...))
		}
		if err != nil {
			return fmt.Errorf("give the update of %s to task %s: %w", uri, owner.TaskName, err)
		}
	}
	return nil
}
