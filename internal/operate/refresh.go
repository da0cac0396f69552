package operate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/coverage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/store"
)

// fill is new runs that an operation gives a DAG once its clears are done: by a backfill, or one from updates.
type fill struct {
	Dag     string    `json:"dag"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
	Total   int       `json:"total,omitempty"`
	Updates []int     `json:"updates,omitempty"`
}

// Refresh runs what is stale, failed or missing of a dataset in a period. The caller must be one who may see the dataset.
//
// It is one clear, whose holds keep the order, followed by backfills, whose runs wait for their needs like any other.
func (s *Service) Refresh(ctx context.Context, uri string, period plan.Interval, dryRun bool) (found *coverage.Refresh, err error) {
	if err := authz.RequireSome(ctx, authz.Operate); err != nil {
		return nil, err
	}
	caller := authz.Caller(ctx)
	_, err = s.perform(ctx, dryRun, func(tx *Tx) (_ *operation, err error) {
		if err := tx.spend(s.Small + 1); err != nil { // how far upstream it leads is not known, so it is never planned inside the writer
			return nil, err
		}
		visible := func(name string) bool { return caller.Can(authz.View, name) }
		found, err = coverage.New(ctx, coverage.Sources{DB: tx.DB, Graphs: s.graphs, Now: tx.Now, Visible: visible}).Refresh(uri, period)
		if err != nil {
			return nil, err
		}
		return tx.planRefresh(found.Steps)
	})
	return found, err
}

// planRefresh turns steps into an operation. Its audit entries leave out the dataset, which the viewers of an upstream DAG may not see.
func (tx *Tx) planRefresh(steps []*coverage.Step) (*operation, error) {
	actor := authz.Caller(tx.Ctx).Name
	op := &operation{Action: refreshDataset, Actor: actor, Reason: "refreshed by " + actor}
	dates, cleared := map[string][]time.Time{}, 0
	var scheduled []string
	for _, step := range steps {
		if step.Action == coverage.Follow {
			continue
		}
		if err := authz.Require(tx.Ctx, authz.Operate, step.DagName); err != nil {
			return nil, fmt.Errorf("the refresh needs a run of %s: %w", step.DagName, err)
		}
		switch {
		case step.Action == coverage.Redo:
			p := &part{RunID: *step.RunID, Instances: step.Instances, Tasks: step.Tasks, Whole: step.Whole, OnlyWait: step.OnlyWait, Kept: step.Kept, Upgrade: step.Upgrade,
				Subject: fmt.Sprintf("the run of %s %v", step.LogicalDate.UTC().Format(time.RFC3339), step.Tasks)}
			for _, h := range step.Holds {
				p.Holds = append(p.Holds, &ent.Hold{RunID: p.RunID, TaskName: h.Task, SourceRunID: h.SourceRun, SourceTaskName: h.SourceTask})
			}
			op.Parts, cleared = append(op.Parts, p), cleared+len(p.Instances)
		case step.Updates != nil:
			op.Fills = append(op.Fills, &fill{Dag: step.DagName, Updates: step.Updates})
		default:
			if dates[step.DagName] == nil {
				scheduled = append(scheduled, step.DagName)
			}
			dates[step.DagName] = append(dates[step.DagName], step.LogicalDate)
		}
	}
	if cleared > maxCleared {
		return nil, api.Errorf(api.LimitExceeded, "this would clear more than the limit of %d task instances: refresh a shorter period", maxCleared)
	}
	for _, name := range scheduled {
		fills, err := tx.backfillsOf(name, dates[name])
		if err != nil {
			return nil, err
		}
		op.Fills = append(op.Fills, fills...)
	}
	return op, nil
}

// backfillsOf returns as few backfills as give runs to some dates of a DAG, and to no others.
func (tx *Tx) backfillsOf(name string, dates []time.Time) (fills []*fill, _ error) {
	slices.SortFunc(dates, time.Time.Compare)
	if len(dates) == 1 {
		return []*fill{{Dag: name, From: dates[0], To: dates[0], Total: 1}}, nil
	}
	all, err := tx.planBackfill(BackfillRequest{Dag: name, From: dates[0], To: dates[len(dates)-1], Redo: backfill.RedoNONE})
	var open *fill
	for _, date := range all.Dates {
		_, wanted := slices.BinarySearchFunc(dates, date.LogicalDate, time.Time.Compare)
		switch {
		case date.Action == keep:
		case !wanted:
			open = nil
		case open == nil:
			open = &fill{Dag: name, From: date.LogicalDate, To: date.LogicalDate, Total: 1}
			fills = append(fills, open)
		default:
			open.To, open.Total = date.LogicalDate, open.Total+1
		}
	}
	return fills, err
}

// fillSome carries out about size instances' worth of an operation's fills, and returns how many are then done.
func (tx *Tx) fillSome(op *operation, done, size int) (int, error) {
	for ; done < len(op.Fills) && size > 0; done, size = done+1, size-runWeight {
		f := op.Fills[done]
		name, err := tx.dags.Follow(f.Dag) // it may have been renamed since the plan was made
		if err != nil {
			return done, err
		}
		d, err := tx.dags.Get(name)
		switch {
		case api.CodeOf(err) == api.NotFound || err == nil && !d.Active: // it has gone since the plan was made
			continue
		case err != nil:
		case f.Updates == nil:
			_, err = tx.startBackfill(BackfillRequest{Dag: name, Redo: backfill.RedoNONE, Downstream: true},
				BackfillPlan{Dates: []BackfillDate{{LogicalDate: f.From}, {LogicalDate: f.To}}, total: f.Total})
		default:
			size -= len(d.Graph.Tasks)
			err = tx.startOnUpdates(d, f.Updates)
		}
		if err != nil {
			return done, err
		}
	}
	return done, nil
}

// startOnUpdates makes a run from updates, unless one of them has been consumed or withdrawn since the plan was made.
func (tx *Tx) startOnUpdates(d registry.Dag, updates []int) error {
	for ids := range slices.Chunk(updates, store.Chunk) {
		consumed, err := coverage.Consumed(tx.Ctx, tx.DB, d.ID, ids)
		if consumed || err != nil {
			return err
		}
		count, err := tx.DB.DataUpdate.Query().Where(dataupdate.IDIn(ids...), dataupdate.WithdrawnAtIsNil()).Count(tx.Ctx)
		if count < len(ids) || err != nil {
			return err
		}
	}
	if frozen, _, err := tx.frozen(); err != nil || frozen[d.ID] || d.Graph.OnDatasets == nil {
		return err
	}
	if err := tx.runs.RunOnUpdates(d, updates); err != nil {
		return err
	}
	return tx.Audit(refreshDataset, d.Name, fmt.Sprint("a run from updates ", updates))
}
