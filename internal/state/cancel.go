package state

import (
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/plan"
)

// abort fails a run and stops whatever it has not finished. It lets teardowns whose setup has succeeded run first,
// unless it has been aborted before.
func (tx *Tx) abort(run *Run, cause api.StopCause, how change) error {
	instances, err := tx.Instances(run)
	if err != nil {
		return err
	}
	again := run.StopCause != ""
	tx.revise(run)
	run.Error, run.StopCause = Storable(how.reason), cause
	setUp := map[*dag.Task]bool{}
	for _, in := range instances {
		setUp[in.Task] = setUp[in.Task] || in.Task.Setup && in.State == api.Success
	}
	spared := false
	for _, in := range instances {
		if in.State.Ended() {
			continue
		}
		if !again && run.StartedAt != nil && in.Task.Teardown && slices.ContainsFunc(in.Task.Upstream, func(up *dag.Task) bool { return setUp[up] }) {
			spared = true
			continue
		}
		to := api.Failed
		if in.StartedAt == nil {
			to = api.Skipped
		}
		in.Error, in.StopCause = "the run was stopped: "+run.Error, api.Canceled
		if err := tx.move(in, to, change{reason: in.Error, forced: true, unsettled: true}); err != nil {
			return err
		}
	}
	if spared {
		return nil
	}
	return tx.moveRun(run, api.RunFailed, how)
}

func (in Instance) canceled() bool { return in.StopCause == api.Canceled }

func (in Instance) countsAsFailed() bool {
	state := plan.CountsAs(in.State, in.canceled())
	return state == api.Failed || state == api.UpstreamFailed
}

// canceledAfter returns the instances that are brought back when some others of their run are cleared or marked: those after
// them that a cancel skipped. Making good a canceled instance also brings back those that have since failed for want of it.
func canceledAfter(chosen, all []Instance) []Instance {
	if len(chosen) == len(all) || !slices.ContainsFunc(all, Instance.canceled) {
		return nil
	}
	// Within a mapped group an item leads only to its own, so each group is followed apart.
	type item struct {
		group *dag.Expansion
		index int
	}
	ids, items, byGroup := map[int]bool{}, map[item]bool{}, map[*dag.Expansion][]*dag.Task{}
	for _, in := range chosen {
		ids[in.ID], items[item{in.Task.Expand, in.MapIndex}] = true, true
		byGroup[in.Task.Expand] = append(byGroup[in.Task.Expand], in.Task)
	}
	after, itemAfter := map[*dag.Task]bool{}, map[*dag.Task]bool{}
	for group, tasks := range byGroup {
		for _, task := range plan.Descendants(tasks...) {
			if group != nil && task.Expand == group && !items[item{group, -1}] {
				itemAfter[task] = true
			} else {
				after[task] = true
			}
		}
	}
	madeGood := slices.ContainsFunc(chosen, Instance.canceled)
	back := withTheirSetups(all, func(in Instance) bool {
		undone := in.State == api.Skipped && in.canceled() || in.State == api.UpstreamFailed && madeGood
		return undone && !ids[in.ID] && (after[in.Task] || itemAfter[in.Task] && (in.MapIndex < 0 || items[item{in.Task.Expand, in.MapIndex}]))
	})
	return slices.DeleteFunc(back, func(in Instance) bool { return ids[in.ID] })
}
