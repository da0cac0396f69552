package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/runs"
)

// ClearOptions says how to clear.
type ClearOptions struct {
	FailedOnly    bool
	AcrossDags    bool
	LatestVersion bool
	DryRun        bool
}

// Clear has task instances run again, and returns their IDs. Their earlier tries and logs stay.
func (s *Service) Clear(ctx context.Context, selection Selection, options ClearOptions) ([]int, error) {
	selection.failedOnly = options.FailedOnly
	actor := authz.Caller(ctx).Name
	return s.perform(ctx, options.DryRun, func(tx *Tx) (*operation, error) {
		var chosen []*selected
		err := tx.selectRuns(selection, true, func(one *selected, _ []runs.Instance) {
			if len(one.instances) > 0 {
				chosen = append(chosen, one)
			}
		})
		if err == nil {
			err = tx.keepBuiltModels(s.graphs, chosen)
		}
		if err == nil && options.AcrossDags {
			chosen, err = tx.followConsumers(chosen)
		}
		op := &operation{Action: clearTasks, Actor: actor, Reason: "cleared by " + actor, LatestVersion: options.LatestVersion}
		for _, one := range chosen {
			p := &part{RunID: one.run.ID, Instances: idsOf(one.instances), Tasks: runs.TaskNames(one.instances), Whole: one.whole,
				Kept: one.kept, OnlyWait: one.onlyWait, Holds: one.holds, Subject: one.describe()}
			op.Parts, op.touched = append(op.Parts, p), append(op.touched, p.Instances...)
		}
		return op, err
	})
}

func (tx *Tx) clear(op *operation, pieces []*piece) error {
	var instances []runs.Instance
	var cleared []runs.Cleared
	var holds []*ent.Hold
	for _, p := range pieces {
		instances = append(instances, p.instances...)
		if p.last {
			holds = append(holds, p.Holds...)
			cleared = append(cleared, runs.Cleared{Part: runs.Part{Run: p.run, Tasks: p.Tasks, Kept: p.Kept}, Whole: p.Whole, HadResults: !p.first || runs.HasResults(p.run, p.instances)})
		}
	}
	if err := tx.hold(holds); err != nil {
		return fmt.Errorf("hold the consumers: %w", err)
	}
	if err := tx.runs.Reset(op.Reason, instances...); err != nil {
		return err
	}
	for _, p := range pieces {
		if p.first || p.last {
			tx.runs.NoteClear(p.run)
		}
	}
	if err := tx.runs.EndClear(op.Reason, cleared...); err != nil {
		return err
	}
	for _, p := range pieces {
		for _, in := range p.instances {
			if slices.Contains(p.OnlyWait, in.ID) {
				in.Detail.Resumes = true
				tx.runs.Save(in)
			}
		}
		if p.last && (op.LatestVersion || p.Upgrade) {
			if err := tx.runs.Upgrade(p.run); err != nil {
				return err
			}
		}
	}
	return nil
}

// hold stores holds, but for those whose producer has been deleted since they were planned.
func (tx *Tx) hold(holds []*ent.Hold) error {
	sources := make([]int, len(holds))
	for i, h := range holds {
		sources[i] = h.SourceRunID
	}
	if err := tx.runs.LoadRuns(sources); err != nil {
		return err
	}
	holds = slices.DeleteFunc(holds, func(h *ent.Hold) bool { return tx.runs.LoadedRun(h.SourceRunID) == nil })
	for _, h := range holds { // an earlier step may have moved the producer to a version that has renamed its task
		h.SourceTaskName = tx.runs.LoadedRun(h.SourceRunID).Graph.Follow(h.SourceTaskName)
	}
	return tx.runs.Hold(holds)
}
