// Package checks owns the results of checks, wherever those are defined: on a task, in a dbt project or in an OpenLineage event.
//
// A result is stored once, under the URI that it was reported for, so joining and splitting datasets moves none. It goes with
// its task instance. Recording one decides nothing: a try whose check has failed says so in its own outcome.
package checks

import (
	"context"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent/checkresult"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/runs"
)

// Service takes the writes that are about checks alone.
type Service struct{ commit.Subject[*Tx] }

// Tx is the checks' side of a transaction.
type Tx struct {
	*commit.Tx
	datasets *datasets.Tx
}

// New adds the checks to a writer.
func New(w *commit.Writer, data *datasets.Tx) *Service {
	return &Service{commit.NewSubject(w, &Tx{w.Tx(), data}, commit.Hooks{})}
}

// Origin is the try or the outside run that reports some results.
type Origin struct {
	key, reporter string
	at            time.Time     // zero for a try, whose results come in order
	in            runs.Instance // not found for an outside run that no task started
	try           int
}

// OfTry is the origin of what an instance's latest try reports.
func OfTry(in runs.Instance) Origin {
	return Origin{key: fmt.Sprintf("try %d/%d", in.ID, in.TryNumber), reporter: in.Run.Graph.Name + "/" + in.TaskName, in: in, try: in.TryNumber}
}

// reporters lists the names under which a try's task may have reported, since it or its DAG may have been renamed.
func (o Origin) reporters() (all []string) {
	if !o.in.Found() {
		return []string{o.reporter}
	}
	graph := o.in.Run.Graph
	for _, dagName := range graph.AllNames() {
		all = append(all, dagName+"/"+o.in.TaskName)
		for other, here := range graph.Names.Tasks {
			if here == o.in.TaskName {
				all = append(all, dagName+"/"+other)
			}
		}
	}
	return all
}

// OfJob is the origin of what an outside job reports in an event. runID is empty if the event has no run, and job if it has no job.
func OfJob(job, runID string, at time.Time) Origin {
	if runID == "" {
		runID = job + " " + at.Format(time.RFC3339Nano)
	}
	return Origin{key: outsideKey(runID), reporter: job, at: at}
}

func outsideKey(runID string) string { return "openlineage " + runID }

// Under returns the origin of an outside run that a try has started. An instance that was not found changes nothing.
func (o Origin) Under(in runs.Instance, try int) Origin {
	o.in, o.try = in, try
	return o
}

// RetireCheck takes a check off a dataset's checks, until it is reported again.
func (s *Service) RetireCheck(ctx context.Context, uri, name string) (err error) {
	// Whoever reads the dataset relies on its checks, so the right to drop one cannot be confined to some DAGs.
	if err := authz.Require(ctx, authz.Operate, authz.Everything); err != nil {
		return err
	}
	if uri, err = dataseturi.Normalize(uri); err != nil {
		return api.Errorf(api.BadInput, "%s", err)
	}
	return s.Write(ctx, func(tx *Tx) error {
		uris, err := catalog.URIs(ctx, tx.DB, []string{uri})
		if err != nil {
			return err
		}
		count, err := tx.DB.CheckResult.Update().Where(isLatest, checkresult.URIIn(uris[uri]...), checkresult.Name(commit.Storable(name))).SetLatest(false).Save(ctx)
		if err != nil {
			return err
		} else if count == 0 {
			return api.Errorf(api.NotFound, "%s has no check named %.100q", uri, name)
		}
		e := &api.Event{Kind: api.DatasetChangeEvent, State: api.Described, DatasetURI: uri, MapIndex: -1, Message: "check " + name + " was retired", Detail: &api.EventDetail{}}
		if e.Detail.Aliases, err = tx.datasets.Aliases(uri); err != nil {
			return err
		}
		tx.Emit(e)
		return tx.Audit("retireCheck", "", uri+" "+name)
	})
}
