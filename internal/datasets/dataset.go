package datasets

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/store"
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

var datasetInserter = store.NewInserter[ent.Dataset](dataset.Table, "ON CONFLICT DO NOTHING", dataset.FieldURI, dataset.FieldCreatedAt)

// IDs makes those of these datasets that do not exist, and returns a map that has the IDs of all, by URI.
func (tx *Tx) IDs(uris ...string) (map[string]int, error) {
	known := tx.datasets
	unknown := func() []string {
		missing := slices.DeleteFunc(slices.Clone(uris), func(uri string) bool { return known[uri] != 0 })
		slices.Sort(missing)
		return slices.Compact(missing)
	}
	read := func() error {
		for chunk := range slices.Chunk(unknown(), store.Chunk) {
			found, err := tx.DB.Dataset.Query().Where(dataset.URIIn(chunk...)).All(tx.Ctx)
			if err != nil {
				return fmt.Errorf("read datasets: %w", err)
			}
			for _, row := range found {
				known[row.URI] = row.ID
			}
		}
		return nil
	}
	if err := read(); err != nil {
		return nil, err
	}
	var rows []*ent.Dataset
	for _, uri := range unknown() {
		rows = append(rows, &ent.Dataset{URI: uri, CreatedAt: tx.Now})
	}
	if err := datasetInserter.Insert(tx.Conn, rows...); err != nil {
		return nil, fmt.Errorf("make datasets: %w", err)
	}
	return known, read()
}
