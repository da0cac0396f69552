package operate

import (
	"cmp"
	"context"
	"time"

	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/settings"
)

// StartForTask makes the run that a running task asks for. The caller must have checked that the request is that task's.
// A confined task may start only the DAG that its document names, which its author was allowed to trigger.
// A request without Reset may be sent again after a lost reply: it gets the same answer, and changes nothing.
func (s *Service) StartForTask(ctx context.Context, instanceID int, request api.RunRequest) (started api.StartedRun, _ error) {
	date := request.LogicalDate.UTC().Truncate(time.Microsecond)
	if err := api.CheckDate(date); err != nil {
		return started, err
	}
	if err := settings.CheckName("run", request.Name); err != nil {
		return started, err
	}
	err := s.Write(ctx, func(tx *Tx) error {
		in, err := tx.runs.Instance(instanceID)
		if err != nil {
			return err
		}
		own, err := tx.dags.Row(in.Run.Graph.Name)
		if err != nil {
			return err
		}
		child, err := tx.dags.Follow(request.Dag)
		if err != nil {
			return err
		}
		if registry.Confines(own, in.Run.VersionID) && in.Task.Starts() != child {
			return api.Errorf(api.Forbidden, "no admin registered this version of %s, so its task may start only a DAG that is named in its document", own.Name)
		}
		d, err := tx.dags.Get(child)
		if err != nil {
			return err
		}
		spec := runs.RunSpec{Kind: api.TriggeredRun, Key: facts.DateKey(date), Name: request.Name, LogicalDate: date}
		var onTimetable bool
		spec.Interval, onTimetable = d.Timetable().At(date)
		if spec.Conf, err = runs.Runnable(d, request.Conf); err != nil {
			return err
		}
		taken, err := tx.runs.FindRuns(dagrun.And(dagrun.DagID(d.ID), dagrun.Or(dagrun.Key(spec.Key), dagrun.Name(spec.Name))))
		if err != nil {
			return err
		}
		var run *runs.Run
		switch {
		case len(taken) > 0 && !request.Reset:
			started = api.StartedRun{Name: taken[0].Name}
			if taken[0].Name == request.Name {
				started.Started, err = tx.startedBy(in, taken[0])
			}
			return err
		case onTimetable && spec.Interval.End.After(tx.Now):
			return notEnded(d, spec.Interval)
		case len(taken) == 0:
			run, err = tx.runs.CreateChild(d, spec, in)
		default:
			run, err = taken[0], tx.runs.Redo(taken[0], taken[0].Interval(), spec.Conf, "a task of "+own.Name+" started it again")
		}
		if err != nil {
			return err
		}
		started = api.StartedRun{Name: run.Name, Started: true}
		return tx.Audit("triggerDag", d.Name, run.Name)
	})
	return started, err
}

// startedBy reports whether an instance's running try made or reset a run.
// It cannot tell for a mapped instance, since a run's input does not say which of them it came from,
// nor for a try that has been rescheduled, whose runner does not know what it started before that.
func (tx *Tx) startedBy(in runs.Instance, run *runs.Run) (bool, error) {
	if in.MapIndex >= 0 || in.Detail.Resumes || in.StartedAt == nil || cmp.Or(run.ClearedAt, &run.CreatedAt).Before(*in.StartedAt) {
		return false, nil
	}
	return tx.DB.RunInput.Query().Where(runinput.RunID(run.ID), runinput.KindEQ(api.TriggerLink),
		runinput.SourceRunID(in.RunID), runinput.SourceTaskName(in.TaskName)).Exist(tx.Ctx)
}
