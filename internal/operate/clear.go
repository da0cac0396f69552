package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/internal/authz"
)

// ClearOptions says how to clear.
type ClearOptions struct {
	FailedOnly    bool
	AcrossDags    bool
	LatestVersion bool
	DryRun        bool
}

// Clear has task instances run again, and returns their IDs. Their earlier tries and logs stay.
func (s *Service) Clear(ctx context.Context, selection Selection, options ClearOptions) (ids []int, err error) {
	selection.failedOnly = options.FailedOnly
	err = s.Write(ctx, func(tx *Tx) error {
		parts, err := tx.selectRuns(selection, true)
		if err != nil {
			return err
		}
		parts = slices.DeleteFunc(parts, func(part *selected) bool { return len(part.instances) == 0 })
		var beyond consumers
		if options.AcrossDags {
			if parts, beyond, err = tx.followConsumers(parts); err != nil {
				return err
			}
		}
		ids = idsOf(parts)
		if options.DryRun {
			return nil
		}
		if err := tx.runs.Hold(beyond.holds); err != nil {
			return fmt.Errorf("hold the consumers: %w", err)
		}
		for _, part := range parts {
			if err := tx.runs.Clear(part.run, part.instances, part.whole, "cleared by "+authz.Caller(ctx).Name); err != nil {
				return err
			}
			for _, in := range part.instances {
				if beyond.onlyWait[in.ID] {
					in.Detail.Resumes = true
					tx.runs.Save(in)
				}
			}
			if options.LatestVersion {
				if err := tx.runs.Upgrade(part.run); err != nil {
					return err
				}
			}
			if err := tx.Audit("clear", part.run.Graph.Name, part.describe()); err != nil {
				return err
			}
		}
		return nil
	})
	return ids, err
}
