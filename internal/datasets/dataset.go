package datasets

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/plan"
)

// Limits on what comes with a dataset update.
const (
	MaxDetails = 64 << 10
	maxKey     = 500
)

// UpdateSpec describes a dataset update to record.
type UpdateSpec struct {
	URI      string
	Interval plan.Interval
	Details  json.RawMessage
	Key      string // a repeat records nothing; empty is no key
	By       string // who reported it, if no task did

	// Reached has the dataset's URIs as they were when the update with this key was recorded. If the report that it comes from
	// has since added aliases, the update is given to the DAGs that listen only to those.
	Reached []string

	Producer *Producer // nil if it came from outside
}

// Producer is the task that makes an update.
type Producer struct {
	Event    api.Event // names the task and its run
	Interval plan.Interval
	Claims   []plan.Interval // of its run
	Quiet    bool            // its updates start no consumer

	// Serve is set if its run has been cleared. It gives an update to the runs that are held for it, and returns the IDs of their DAGs.
	Serve func(*ent.DataUpdate) ([]int, error)
}

// UpdateDataset records that a dataset was written elsewhere, and returns the update's ID.
// With one end of its interval it is that instant, and with none it is now.
func (s *Service) UpdateDataset(ctx context.Context, uri string, start, end *time.Time, key string, details json.RawMessage) (id int, err error) {
	// An update can start any DAG, so the right to make one cannot be confined to some.
	if !authz.Caller(ctx).Can(authz.Operate, authz.Everything) {
		if err := authz.Require(ctx, authz.Report, authz.Everything); err != nil {
			return 0, err
		}
	}
	if uri, err = dataseturi.Normalize(uri); err != nil {
		return 0, api.Errorf(api.BadInput, "%s", err)
	}
	err = s.Write(ctx, func(tx *Tx) error {
		interval := plan.Interval{Start: *cmp.Or(start, end, new(tx.Now)), End: *cmp.Or(end, start, new(tx.Now))}
		before := tx.Changes()
		id, err = tx.recordOne(UpdateSpec{URI: uri, Interval: interval, Details: details, Key: key, By: authz.Caller(ctx).Name})
		if err != nil || tx.Changes() == before {
			return err
		}
		return tx.Audit("updateDataset", "", uri)
	})
	return id, err
}

func (spec *UpdateSpec) check() error {
	switch {
	case spec.Interval.End.Before(spec.Interval.Start):
		return api.Errorf(api.BadInput, "the data interval ends before it starts")
	case len(spec.Details) > MaxDetails:
		return api.Errorf(api.LimitExceeded, "the details of an update of %s are larger than the limit of %d KiB", spec.URI, MaxDetails>>10)
	case len(spec.Key) > maxKey:
		return api.Errorf(api.LimitExceeded, "the idempotency key is longer than the limit of %d bytes", maxKey)
	}
	return cmp.Or(api.CheckDate(spec.Interval.Start), api.CheckDate(spec.Interval.End))
}
