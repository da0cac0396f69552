package ingest

import (
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/checks"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/runs"
)

// storeAssertions records the assertions of some events, once their runs have been given to the tries that started them.
func (tx *Tx) storeAssertions(events []*openlineage.Event, f *family) error {
	for _, e := range events {
		results := e.Checks()
		if len(results) == 0 {
			continue
		}
		from, try := checks.OfJob(strings.TrimPrefix(e.Job.Path(), "/"), e.RunID, e.Stamp.Time()), e.Sender
		if r := f.runs[e.RunID]; r != nil {
			try = r.try
		}
		in, err := tx.instanceOf(try)
		if err != nil {
			return err
		}
		if err := tx.checks.Record(from.Under(in, try.TryNumber), results...); err != nil {
			return err
		}
	}
	return nil
}

// adoptAssertions follows the stored runs that have only now been found to descend from a try.
func (tx *Tx) adoptAssertions(changed []*outsideRun) error {
	for _, r := range changed {
		if !r.attached {
			continue
		}
		in, err := tx.instanceOf(r.try)
		if in.Found() {
			err = tx.checks.Adopt(r.id, in, r.try.TryNumber)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// instanceOf finds none for the zero try, and for one that has been deleted.
func (tx *Tx) instanceOf(try api.TryRef) (runs.Instance, error) {
	if try.InstanceID == 0 {
		return runs.Instance{}, nil
	}
	found, err := tx.runs.InstancesByID([]int{try.InstanceID})
	if len(found) == 0 {
		return runs.Instance{}, err
	}
	return found[0], nil
}
