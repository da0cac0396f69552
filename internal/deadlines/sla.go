package deadlines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/deadline"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/runs"
)

// JudgeDeadlines records a miss for each deadline that has passed, and returns the next.
func (tx *Tx) JudgeDeadlines() (next time.Time, _ error) {
	const most = 200
	open, err := tx.DB.Deadline.Query().Order(deadline.ByAt(), deadline.ByID()).Limit(most + 1).All(tx.Ctx)
	if err != nil {
		return next, fmt.Errorf("read the deadlines: %w", err)
	}
	explainer := tx.explainer()
	for i, due := range open {
		if !due.At.Before(tx.Now) || i == most {
			return due.At.Add(time.Microsecond), nil
		}
		if err := tx.DB.Deadline.DeleteOneID(due.ID).Exec(tx.Ctx); err != nil {
			return next, err
		}
		run, err := tx.runs.Run(due.RunID)
		if err == nil {
			err = tx.missDeadline(run, due, explainer)
		}
		if err != nil && api.CodeOf(err) != api.InvalidDag {
			return next, err
		}
	}
	return next, nil
}

func (tx *Tx) missDeadline(run *runs.Run, due *ent.Deadline, explainer *explain.Explainer) error {
	blocking, err := explainer.RunBlockers(run.ID, due.TaskName)
	if err != nil {
		return err
	}
	create := tx.DB.SlaMiss.Create()
	late := "run " + run.Name
	if due.TaskName != "" {
		late = "task " + due.TaskName + " in " + late
		create.SetTaskName(due.TaskName)
	}
	message := fmt.Sprintf("%s of %s had not succeeded by %s", late, run.Graph.Name, due.At.In(run.Graph.Timetable.Location).Format(time.RFC3339))
	if err := create.SetDagID(run.DagID).SetRunID(run.ID).SetKey(fmt.Sprint(run.ID, " ", due.TaskName)).SetDeadline(due.At).
		SetDetectedAt(tx.Now).SetBlockingTasks(blocking).SetMessage(message).Exec(tx.Ctx); err != nil {
		return fmt.Errorf("record an SLA miss: %w", err)
	}
	e := run.Event(api.SLAMissEvent, "", message)
	e.TaskName = due.TaskName
	tx.Emit(e)
	return tx.runs.CallBack(run, due.TaskName, -1, facts.OnSLAMiss, api.InstanceDetail{Cause: message})
}

// RiskInterval is how often the leader looks for deadlines that are at risk.
const RiskInterval = 5 * time.Second

// RaiseRisks raises SLA_RISK for the deadlines ahead that are expected to be missed, and returns their number.
// Each call judges a bounded share of those that have had none, going on from where the last one stopped.
// It reads outside any transaction, and writes only if there is something to raise.
func (s *Service) RaiseRisks(ctx context.Context) (raised int, _ error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return 0, err
	}
	const most = 500
	open, err := s.Store.Read.Deadline.Query().Where(deadline.IDGT(int(s.riskCursor.Swap(0))), deadline.ExpectedAtIsNil()).
		Order(deadline.ByID()).Limit(most).All(ctx)
	if len(open) == 0 {
		return 0, err
	}
	judged := 0
	risks, err := explain.Ask(ctx, s.answers, func(e *explain.Explainer) (risks map[int]*explain.Risk, err error) {
		risks, judged, err = e.Endangered(open)
		return risks, err
	})
	judged = max(judged, 1)
	if judged < len(open) || judged == most { // one that is too large even alone is passed over
		s.riskCursor.Store(int64(open[judged-1].ID))
	}
	if len(risks) == 0 || err != nil {
		return 0, err
	}
	open = slices.DeleteFunc(open, func(due *ent.Deadline) bool { return risks[due.ID] == nil })
	err = s.Write(ctx, func(tx *Tx) error {
		// A risk is raised only once, so one that has passed since that snapshot must not be.
		risks, _, err := tx.explainer().Endangered(open)
		if err != nil {
			return err
		}
		raised = 0
		for _, due := range open {
			risk := risks[due.ID]
			if risk == nil {
				continue
			}
			count, err := tx.DB.Deadline.Update().Where(deadline.ID(due.ID), deadline.ExpectedAtIsNil(), deadline.AtGTE(tx.Now)).
				SetExpectedAt(*cmp.Or(risk.ExpectedEnd, &due.At)).Save(ctx)
			if err != nil {
				return fmt.Errorf("mark a deadline as at risk: %w", err)
			} else if count == 0 {
				continue
			}
			run, err := tx.runs.Run(due.RunID)
			if err != nil {
				return err
			}
			e := run.Event(api.SLARiskEvent, "", risk.Message)
			e.TaskName = due.TaskName
			tx.Emit(e)
			raised++
		}
		return nil
	})
	return raised, err
}
