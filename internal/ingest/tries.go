package ingest

import (
	"github.com/freshet-dev/freshet/ent/outsiderun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/runs"
)

// The outputs of an outside job that a try started are the task's own. They become updates once both have succeeded.

// ownerOf returns the task instance that a run is or descends from, if it has one that still exists.
func (tx *Tx) ownerOf(r *outsideRun) (runs.Instance, error) {
	if r.try.InstanceID == 0 {
		return runs.Instance{}, nil
	}
	found, err := tx.runs.InstancesByID([]int{r.try.InstanceID})
	if len(found) == 0 {
		return runs.Instance{}, err
	}
	return found[0], nil
}

// mayRelease reports whether the try of a completed run has succeeded. If it still may, it is told to look for outputs then.
func (tx *Tx) mayRelease(r *outsideRun, owner runs.Instance) bool {
	if r.try.TryNumber != 0 && r.try.TryNumber != owner.TryNumber {
		return false
	}
	if owner.State != api.Success && owner.StartedAt != nil && !owner.Detail.HasJobs {
		owner.Detail.HasJobs = true
		tx.runs.Save(owner)
		if r.State() == r.was { // other servers forget what they remember only when there is an event
			tx.Emit(r.stateEvent())
		}
	}
	return owner.State == api.Success
}

// ofTry reads the runs that descend from an instance's latest try.
func (f *family) ofTry(in runs.Instance) ([]*outsideRun, error) {
	return f.read(f.tx.DB.OutsideRun.Query().Where(outsiderun.InstanceID(in.ID),
		outsiderun.Or(outsiderun.TryNumber(in.TryNumber), outsiderun.TryNumberIsNil())).Order(outsiderun.ByID()))
}

// UnfinishedOutputs returns the URIs of the datasets that the jobs of a try have begun to write, but not completed.
func (tx *Tx) UnfinishedOutputs(in runs.Instance) (map[string]bool, error) {
	runs, err := tx.newFamily().ofTry(in)
	uris := map[string]bool{}
	for _, r := range runs {
		for uri := range r.Outputs {
			if r.Completed == 0 && err == nil {
				_, err = tx.datasets.FirstOfDataset(uri, uris)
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
		if !owner.Found() || owner.State != api.Success || owner.Run.ClearedAt == nil {
			continue
		}
		if err := tx.runs.SettleAgain(owner); err != nil {
			return err
		}
		tx.runs.Revise(owner.Run) // which wakes them
	}
	return nil
}

// ReleaseOutputs makes the updates that waited for a try's success.
func (tx *Tx) ReleaseOutputs(in runs.Instance) error {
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
