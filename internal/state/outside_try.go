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

// ofTry reads the runs that descend from an instance's latest try.
func (f *family) ofTry(in Instance) ([]*outsideRun, error) {
	return f.read(f.tx.DB.OutsideRun.Query().Where(outsiderun.InstanceID(in.ID),
		outsiderun.Or(outsiderun.TryNumber(in.TryNumber), outsiderun.TryNumberIsNil())).Order(outsiderun.ByID()))
}

// unfinishedOutputs returns the URIs of the datasets that the jobs of a try have begun to write, but not completed.
func (tx *Tx) unfinishedOutputs(in Instance) (map[string]bool, error) {
	runs, err := tx.newFamily().ofTry(in)
	uris := map[string]bool{}
	for _, r := range runs {
		for uri := range r.Outputs {
			if r.Completed == 0 && err == nil {
				_, err = tx.firstOfDataset(uri, uris)
			}
		}
	}
	return uris, err
}

// releaseLateHolds lets go the consumers that were held for jobs which have completed only after the rerun of their task.
func (tx *Tx) releaseLateHolds(runs []*outsideRun) error {
	for _, r := range runs {
		if r.Completed == 0 || len(r.Outputs) == 0 {
			continue
		}
		owner, err := tx.ownerOf(r)
		if err != nil {
			return err
		}
		if owner.row == nil || owner.State != api.Success || owner.Run.ClearedAt == nil {
			continue
		}
		if err := tx.settleAgain(owner); err != nil {
			return err
		}
		tx.revise(owner.Run) // which wakes them
	}
	return nil
}

// releaseOutputs makes the updates that waited for a try's success.
func (tx *Tx) releaseOutputs(in Instance) error {
	f := tx.newFamily()
	runs, err := f.ofTry(in)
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
