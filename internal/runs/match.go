package runs

import (
	"fmt"
	"strconv"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
)

// runFromUpdates consumes pending updates: into a new run, or under match: interval into the run that their interval has.
func (tx *Tx) runFromUpdates(d registry.Dag, ids []int, start bool) error {
	rows, described, err := tx.datasets.Consume(d.ID, ids)
	if err != nil {
		return err
	}
	updates, inputs := asInputs(rows)
	if err := tx.checkNotFrozen(d.ID, inputs); err != nil {
		return err
	}
	run, err := tx.matchedRun(d, updates)
	if err != nil {
		return err
	}
	if err := tx.consume(run, "", inputs...); err != nil {
		return err
	}
	if described != nil && run.ClearedAt == nil {
		run.common = NewWork(run.DagRun, run.Graph)
		if run.common.Updates, err = tx.datasets.AsNamedBy(run.Graph.OnDatasets, described); err != nil {
			return err
		}
	}
	if !start {
		return nil
	}
	return tx.startAtOnce(run)
}

func asInputs(rows []*ent.DataUpdate) ([]*plan.Update, []api.Input) {
	updates, inputs := make([]*plan.Update, len(rows)), make([]api.Input, len(rows))
	for i, row := range rows {
		updates[i], inputs[i] = facts.Update(row, ""), api.Input{Kind: api.DatasetLink, UpdateID: row.ID, RunID: row.RunID, Task: row.TaskName}
	}
	return updates, inputs
}

// RunOnUpdates starts a DAG on updates, which are in order, whether or not they are pending for it. It must not have consumed any.
func (tx *Tx) RunOnUpdates(d registry.Dag, ids []int) error {
	if err := tx.datasets.Pend(d.ID, ids); err != nil {
		return err
	}
	rows, _, err := tx.datasets.Consume(d.ID, ids)
	if err != nil {
		return err
	}
	updates, inputs := asInputs(rows)
	run, err := tx.matchedRun(d, updates)
	if err != nil {
		return err
	}
	return tx.consume(run, "", inputs...)
}

// matchedRun makes or reruns the run that is to consume some updates, which are in order.
func (tx *Tx) matchedRun(d registry.Dag, updates []*plan.Update) (_ *Run, err error) {
	last, interval := updates[len(updates)-1].ID, plan.Spanned(updates)
	spec := RunSpec{Kind: api.DatasetRun, Key: "update " + strconv.Itoa(last), Suffix: "__" + strconv.Itoa(last&idMask),
		LogicalDate: interval.Start, Interval: interval, Claims: updates[0].Claims}
	if d.Graph.DatedByUpdate {
		spec.LogicalDate = updates[len(updates)-1].At
	}
	if d.Graph.Match == dag.MatchInterval {
		spec.Key, spec.Suffix = facts.DateKey(interval.Start), ""
		if run, err := tx.RunByKey(d, spec.Key); err != nil {
			return nil, err
		} else if run != nil {
			return run, tx.rematch(d, run, interval, last)
		}
	}
	if len(updates) > 1 || len(d.Graph.OnDatasets.Datasets()) > 1 {
		if spec.Claims, err = tx.claims(d, interval, last); err != nil {
			return nil, err
		}
	}
	return tx.CreateRun(d, spec)
}

// rematch reruns a run for further updates, whose interval it then spans too. A run of the timetable keeps its own.
func (tx *Tx) rematch(d registry.Dag, run *Run, interval plan.Interval, last int) error {
	if run.Kind == api.DatasetRun || !d.Graph.Timetable.Dated() {
		interval = plan.Hull(interval, run.Interval())
		claims, err := tx.claims(d, interval, last)
		if err == nil {
			err = tx.reshape(run, interval, claims)
		}
		if err != nil {
			return err
		}
	}
	return tx.rerun(run, "a dataset was updated again for its interval")
}

// claims returns the parts of an interval that a DAG's datasets had covered by the update with the ID last, whatever has come since.
func (tx *Tx) claims(d registry.Dag, interval plan.Interval, last int) ([]plan.Interval, error) {
	world := tx.Facts()
	claims := plan.Claims(d.Graph.OnDatasets, interval, func(uri string) []*plan.Update { return world.UpdatesOverAsOf(uri, interval, last) })
	return claims, world.Err()
}

// reshape changes what a run covers. The caller must clear it.
func (tx *Tx) reshape(run *Run, interval plan.Interval, claims []plan.Interval) error {
	run.DataIntervalStart, run.DataIntervalEnd, run.Claims = interval.Start.UTC(), interval.End.UTC(), claims
	update := tx.Later.DagRun.Update().Where(dagrun.ID(run.ID)).SetDataIntervalStart(run.DataIntervalStart).SetDataIntervalEnd(run.DataIntervalEnd)
	if claims == nil {
		update.ClearClaims()
	} else {
		update.SetClaims(claims)
	}
	if err := update.Exec(tx.Ctx); err != nil {
		return fmt.Errorf("change the interval of %s: %w", run.Name, err)
	}
	return nil
}

// consumedUpdates lists the updates that started a run, as its templates see them.
func (tx *Tx) consumedUpdates(run *Run) ([]api.Update, error) {
	var found []struct {
		ID      int       `json:"id"`
		URI     string    `json:"uri"`
		At      time.Time `json:"at"`
		Start   time.Time `json:"data_interval_start"`
		End     time.Time `json:"data_interval_end"`
		Details []byte    `json:"details"`
		Task    string    `json:"task_name"`
		Run     string    `json:"run"`
		Dag     string    `json:"dag"`
	}
	err := tx.DB.RunInput.Query().Where(runinput.RunID(run.ID), runinput.KindEQ(api.DatasetLink)).Modify(func(s *sql.Selector) {
		u := sql.Table(dataupdate.Table).As("u")
		r, g := sql.Table("dag_runs").As("r"), sql.Table(entdag.Table).As("g")
		s.Join(u).On(s.C(runinput.FieldUpdateID), u.C("id")).
			LeftJoin(r).On(u.C("run_id"), r.C("id")).LeftJoin(g).On(r.C("dag_id"), g.C("id")).
			Select(u.C("id"), u.C("uri"), u.C("at"), u.C("data_interval_start"), u.C("data_interval_end"), u.C("details"), u.C("task_name"),
				sql.As(r.C("name"), "run"), sql.As(g.C("name"), "dag")).OrderBy(u.C("id"))
	}).Scan(tx.Ctx, &found)
	if err != nil {
		return nil, fmt.Errorf("read the updates that started %s: %w", run.Name, err)
	}
	updates := make([]api.Update, 0, len(found))
	for i, u := range found {
		if i == 0 || u.ID != found[i-1].ID { // a migration may have merged two of its inputs' updates
			updates = append(updates, api.Update{URI: u.URI, At: u.At, DataIntervalStart: u.Start, DataIntervalEnd: u.End, Details: u.Details,
				DagName: u.Dag, RunName: u.Run, TaskName: u.Task})
		}
	}
	return tx.datasets.AsNamedBy(run.Graph.OnDatasets, updates)
}
