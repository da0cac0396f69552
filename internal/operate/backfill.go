package operate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/backfill"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/timetable"
)

// maxBackfill is the most intervals that one backfill may span.
const maxBackfill = 100_000

// BackfillRequest asks to run a DAG over the logical dates from From to To, inclusive.
type BackfillRequest struct {
	Dag           string
	From, To      time.Time
	Redo          backfill.Redo
	MaxActiveRuns int // 0 is the DAG's own limit
	Conf          json.RawMessage
	Upstream      bool // first fill in the upstream intervals that it needs
	Downstream    bool // let its dataset updates start consumers
	DryRun        bool
}

// BackfillPlan is what a backfill does to one DAG.
type BackfillPlan struct {
	ID    int // 0 in a dry run, and when there is nothing to do
	Dag   string
	Dates []BackfillDate

	total int // of those that are not kept
}

// BackfillDate is one interval of a BackfillPlan.
type BackfillDate struct {
	plan.Interval
	LogicalDate time.Time
	Action      string        // CREATE, REDO or KEEP
	Existing    *api.RunState // of the run that it has
}

// Backfill starts a backfill, and with Upstream those that it needs. It returns their plans, the one asked for last.
func (s *Service) Backfill(ctx context.Context, request BackfillRequest) (plans []BackfillPlan, err error) {
	if err := authz.Require(ctx, authz.Operate, request.Dag); err != nil {
		return nil, err
	}
	if request.To.Before(request.From) || request.MaxActiveRuns < 0 {
		return nil, api.Errorf(api.BadInput, "a backfill must not end before it starts, or have a negative limit")
	}
	requests := []BackfillRequest{request}
	err = s.look(ctx, func(tx *Tx) error {
		if request.Upstream {
			if requests, err = tx.withUpstream(request); err != nil {
				return err
			}
		}
		plans = make([]BackfillPlan, len(requests))
		for i, one := range requests {
			if plans[i], err = tx.planBackfill(one); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || request.DryRun {
		return plans, err
	}
	return plans, s.Write(ctx, func(tx *Tx) (err error) {
		for i := 0; i < len(plans) && err == nil; i++ {
			plans[i].ID, err = tx.startBackfill(requests[i], plans[i])
		}
		return err
	})
}

// ended lists the intervals of a DAG whose logical dates lie in a range, and which have ended.
func (tx *Tx) ended(table timetable.Timetable, from, to time.Time, most int) (dates []BackfillDate) {
	for interval := range table.Between(from, to) {
		if interval.End.After(tx.Now) || len(dates) == most {
			break
		}
		dates = append(dates, BackfillDate{Interval: interval, LogicalDate: table.LogicalDate(interval)})
	}
	return dates
}

func (tx *Tx) planBackfill(request BackfillRequest) (made BackfillPlan, err error) {
	d, err := tx.dags.Permitted(request.Dag, authz.Operate)
	if err != nil {
		return made, err
	}
	if _, err := runs.Runnable(d, request.Conf); err != nil {
		return made, err
	}
	if !d.Graph.Timetable.Dated() {
		return made, api.Errorf(api.BadInput, "DAG %s has no schedule, so it has no intervals to fill: trigger it, or backfill its producers", d.Name)
	}
	intervals := tx.ended(d.Timetable(), request.From, request.To, maxBackfill+1)
	if len(intervals) > maxBackfill {
		return made, api.Errorf(api.LimitExceeded, "the range has more than the limit of %d intervals of %s", maxBackfill, d.Name)
	}
	existing, err := tx.DB.DagRun.Query().Where(dagrun.DagID(d.ID), dagrun.LogicalDateGTE(request.From), dagrun.LogicalDateLTE(request.To)).
		Select(dagrun.FieldKey, dagrun.FieldState, dagrun.FieldStopCause).All(tx.Ctx)
	if err != nil {
		return made, fmt.Errorf("read the runs of %s: %w", d.Name, err)
	}
	states := map[string]*api.RunState{}
	for _, run := range existing {
		if run.StopCause != api.WrongClock {
			states[run.Key] = &run.State
		}
	}
	made.Dag = d.Name
	for _, date := range intervals {
		date.Existing = states[facts.DateKey(date.LogicalDate)]
		date.Action = backfillAction(request.Redo, date.Existing)
		if date.Action != keep {
			made.total++
		}
		made.Dates = append(made.Dates, date)
	}
	return made, nil
}

// startBackfill stores a backfill, unless it has nothing to do. Its steps look again at each date's run.
func (tx *Tx) startBackfill(request BackfillRequest, planned BackfillPlan) (id int, _ error) {
	d, err := tx.dags.Permitted(request.Dag, authz.Operate)
	if err != nil || planned.total == 0 {
		return 0, err
	}
	conf, err := runs.Runnable(d, request.Conf)
	if err != nil {
		return 0, err
	}
	from, to := planned.Dates[0].LogicalDate, planned.Dates[len(planned.Dates)-1].LogicalDate
	if request.MaxActiveRuns == 0 {
		request.MaxActiveRuns = d.Graph.MaxActiveRuns
	}
	row, err := tx.DB.Backfill.Create().SetDagID(d.ID).SetState(backfill.StateRUNNING).SetFrom(from).SetTo(to).SetNext(from).SetRedo(request.Redo).
		SetDownstream(request.Downstream).SetMaxActiveRuns(request.MaxActiveRuns).SetConf(conf).SetTotal(planned.total).
		SetCreatedAt(tx.Now).SetCreatedBy(authz.Caller(tx.Ctx).Name).Save(tx.Ctx)
	if err != nil {
		return 0, fmt.Errorf("store the backfill of %s: %w", d.Name, err)
	}
	tx.emitBackfill(d.Name, row.ID, backfill.StateRUNNING)
	return row.ID, tx.Audit("backfill", d.Name, from.Format(time.RFC3339)+" to "+to.Format(time.RFC3339))
}

const create, redo, keep = "CREATE", "REDO", "KEEP"

// backfillAction says what a backfill does with a date. It never disturbs a run that has not ended.
func backfillAction(choice backfill.Redo, existing *api.RunState) string {
	switch {
	case existing == nil:
		return create
	case choice == backfill.RedoALL && existing.Ended(), choice == backfill.RedoFAILED && *existing == api.RunFailed:
		return redo
	}
	return keep
}

func (tx *Tx) emitBackfill(dagName string, id int, state backfill.State) {
	tx.Emit(&api.Event{Kind: api.BackfillEvent, State: string(state), DagName: dagName, Message: fmt.Sprint("backfill ", id), MapIndex: -1})
}

// StepBackfill gives runs to a backfill's next dates, or ends one that has none left.
func (tx *Tx) StepBackfill(step api.BackfillStep) error {
	row, err := tx.DB.Backfill.Get(tx.Ctx, step.ID)
	if ent.IsNotFound(err) || err == nil && row.State != backfill.StateRUNNING {
		return commit.ErrStale
	} else if err != nil {
		return fmt.Errorf("read backfill %d: %w", step.ID, err)
	}
	update := tx.Later.Backfill.Update().Where(backfill.ID(row.ID))
	if row.Next == nil {
		if busy, err := tx.DB.DagRun.Query().Where(dagrun.BackfillID(row.ID), dagrun.StateIn(facts.Unended...)).Exist(tx.Ctx); busy || err != nil {
			return errors.Join(err, commit.ErrStale)
		}
		return tx.endBackfill(step.Dag, row.ID, backfill.StateDONE)
	}
	d, err := tx.dags.Get(step.Dag)
	if err != nil {
		return err
	}
	if frozen, _, err := tx.frozen(); err != nil || frozen[d.ID] {
		return cmp.Or[error](err, runs.ErrFrozen)
	}
	const mostLookedAt = 200 // so that a long stretch of dates to keep does not hold up other writes
	intervals := tx.ended(d.Timetable(), *row.Next, row.To, mostLookedAt+1)
	keys := make([]string, min(len(intervals), mostLookedAt))
	for i := range keys {
		keys[i] = facts.DateKey(intervals[i].LogicalDate)
	}
	existing, err := tx.runs.RunsByKeys(d, keys)
	if err != nil {
		return err
	}
	const mostTasks = 1000
	for places := min(step.Places, 1+mostTasks/(1+len(d.Graph.Tasks))); len(existing) > 0 && places > 0; intervals, existing = intervals[1:], existing[1:] {
		took, err := tx.fill(d, row, intervals[0], existing[0])
		if err != nil {
			return err
		}
		if took {
			places--
		}
	}
	if len(intervals) > 0 {
		return update.SetNext(intervals[0].LogicalDate).Exec(tx.Ctx)
	}
	tx.emitBackfill(d.Name, row.ID, backfill.StateRUNNING)
	return update.ClearNext().Exec(tx.Ctx)
}

// endBackfill keeps a backfill's tally as it is now, since its runs may be cleared, or redone by another.
func (tx *Tx) endBackfill(dagName string, id int, state backfill.State) error {
	tallies, err := facts.BackfillTallies(tx.Ctx, tx.DB, []int{id})
	if err != nil {
		return err
	}
	tally := tallies[id]
	tally.Failed, tally.Active = tally.Failed+tally.Active, 0 // canceled, with only their teardowns left
	tx.emitBackfill(dagName, id, state)
	return tx.Later.Backfill.Update().Where(backfill.ID(id)).SetState(state).SetTally(tally).Exec(tx.Ctx)
}

func (tx *Tx) fill(d registry.Dag, row *ent.Backfill, date BackfillDate, run *runs.Run) (took bool, _ error) {
	conf := row.Conf
	if string(conf) == "null" {
		conf = nil
	}
	if run == nil {
		_, err := tx.runs.CreateRun(d, runs.RunSpec{Kind: api.BackfillRun, Key: facts.DateKey(date.LogicalDate), LogicalDate: date.LogicalDate, Interval: date.Interval, Conf: conf, BackfillID: row.ID})
		return true, err
	}
	if !run.Void() && backfillAction(row.Redo, &run.State) == keep {
		return false, nil
	}
	run.BackfillID = row.ID
	if err := tx.Later.DagRun.Update().Where(dagrun.ID(run.ID)).SetBackfillID(row.ID).Exec(tx.Ctx); err != nil {
		return false, err
	}
	return true, tx.runs.Redo(run, date.Interval, conf, "a backfill redoes it")
}
