package ingest

import (
	"context"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
)

// sender is the try that brings some events with its own token. It is zero for any other caller.
// The runs that a try tells of are its own, whatever parent they name, and it may tell of no others.
type sender struct {
	try      api.TryRef
	dagID    int
	confined bool // an admin did not register its DAG
}

func (s *Service) senderOf(ctx context.Context) (sender, error) {
	try := authz.Caller(ctx).Try
	if err := authz.RequireLineageReporter(ctx); err != nil || try == (api.TryRef{}) {
		return sender{}, err
	}
	ti, err := s.Store.Read.TaskInstance.Query().Where(taskinstance.ID(try.InstanceID), taskinstance.TryNumber(try.TryNumber)).
		WithRun(func(q *ent.DagRunQuery) { q.WithDag() }).Only(ctx)
	if ent.MaskNotFound(err) != nil {
		return sender{}, fmt.Errorf("read the task that sends lineage events: %w", err)
	}
	if ti == nil || !runs.Held(ti) || ti.Edges.Run == nil || ti.Edges.Run.Edges.Dag == nil {
		return sender{}, api.Errorf(api.Forbidden, "the try that this token was made for is not running")
	}
	return sender{try, ti.Edges.Run.DagID, registry.Confines(ti.Edges.Run.Edges.Dag, ti.Edges.Run.VersionID)}, nil
}

// sign marks an event as the sender's, and takes out of it what the sender may not say.
func (from sender) sign(e *openlineage.Event) error {
	if from.try == (api.TryRef{}) {
		return nil
	}
	other, isTry := openlineage.TryOf(e.RunID)
	if _, isRun := openlineage.RunOf(e.RunID); isRun || isTry && other != from.try {
		return errNotOwnRun(e.RunID)
	}
	e.Sender = from.try
	if from.confined { // joining two datasets bears on every DAG that uses either
		for _, list := range [][]openlineage.Dataset{e.Inputs, e.Outputs} {
			for i := range list {
				list[i].Aliases = nil
			}
		}
	}
	return nil
}

// keepToOwnDatasets drops the facets of the datasets that the author of a confined sender's DAG may not describe.
func (from sender) keepToOwnDatasets(ctx context.Context, db *ent.Client, arrivals []*arrival) error {
	if !from.confined {
		return nil
	}
	var described []*openlineage.Dataset
	var uris []string
	for _, a := range arrivals {
		for _, list := range [][]openlineage.Dataset{a.event.Inputs, a.event.Outputs} {
			for i := range list {
				if list[i].Described() {
					described, uris = append(described, &list[i]), append(uris, list[i].URI)
				}
			}
		}
	}
	closed, err := datasets.ClosedTo(ctx, db, from.dagID, uris)
	for _, d := range described {
		if closed[d.URI] {
			d.DropFacets()
		}
	}
	return err
}

// claim gives a run to the try that sent one of its events, unless others have told of it already.
func (r *outsideRun) claim(try api.TryRef) error {
	if try == (api.TryRef{}) {
		return nil
	}
	if r.First != 0 && r.try.InstanceID != try.InstanceID && r.sender != try {
		return errNotOwnRun(r.id)
	}
	r.sender = try
	return nil
}

func errNotOwnRun(id string) error {
	return api.Errorf(api.BadInput, "run %s does not belong to this task: a task's token reports only the runs that it starts, so give this one a new ID", id)
}
