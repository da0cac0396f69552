package ingest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/runs"
)

// The runs of a track_only DAG follow Airflow's events. Times and try numbers decide what stands, never the order of arrival.

var byAirflow = runs.Change{Reason: "Airflow reported it", Forced: true}

// track passes on to track_only DAGs what these runs say of them.
func (tx *Tx) track(runs []*outsideRun) error {
	reports := make([]*openlineage.AirflowRun, len(runs))
	var names []string
	for i, r := range runs {
		if r.sender != (api.TryRef{}) { // a task does not speak for Airflow
			continue
		}
		reports[i] = r.Airflow()
		if reports[i] == nil {
			continue
		}
		name, err := tx.dags.Follow(reports[i].Dag)
		if err != nil {
			return err
		}
		reports[i].Dag, names = name, append(names, name)
	}
	if err := tx.dags.Load(names...); err != nil {
		return err
	}
	for i, a := range reports {
		if a == nil || !tx.dags.IsLoaded(a.Dag) {
			continue
		}
		run, err := tx.trackedRun(a)
		switch {
		case run == nil:
		case a.Task == "":
			err = tx.trackEnd(run, runs[i], a)
		default:
			err = tx.trackTry(run, runs[i], a)
		}
		if err != nil && api.CodeOf(err) != api.InvalidDag {
			return fmt.Errorf("track run %s of %s: %w", a.Name, a.Dag, err)
		}
	}
	return nil
}

// trackedRun finds or makes the run, and starts it, again if it was cleared. A DAG that now runs here gets no new one.
func (tx *Tx) trackedRun(a *openlineage.AirflowRun) (*runs.Run, error) {
	d, err := tx.dags.Get(a.Dag)
	if err != nil {
		return nil, err
	}
	key := facts.TrackedKey(a.Name)
	run, err := tx.runs.RunByKey(d, key)
	if run == nil && err == nil && d.Active && d.Graph.TrackOnly {
		run, err = tx.runs.CreateRun(d, runs.RunSpec{Kind: api.TrackedRun, Key: key, Name: a.Name, LogicalDate: a.LogicalDate, Interval: a.Interval, Conf: a.Conf, DueAt: a.DueAt})
	}
	if run == nil || err != nil {
		return nil, err
	}
	started := cmp.Or(a.StartedAt, run.StartedAt, &a.DueAt)
	if run.StartedAt != nil && !started.After(*run.StartedAt) {
		return run, nil
	}
	run.StartedAt = started
	tx.runs.SaveRun(run)
	if run.State == api.RunRunning || run.State.Ended() && !started.After(*run.EndedAt) {
		return run, nil
	}
	return run, tx.runs.MoveRun(run, api.RunRunning, byAirflow)
}

// trackEnd ends the run if Airflow has, with the tasks that sent no event of their own: the skipped, the empty and the doomed.
func (tx *Tx) trackEnd(run *runs.Run, r *outsideRun, a *openlineage.AirflowRun) error {
	ended := r.Ended.TimeOrNil()
	if ended == nil || ended.Before(*run.StartedAt) || run.EndedAt != nil && ended.Before(*run.EndedAt) {
		return nil
	}
	instances, err := tx.runs.Instances(run)
	if err != nil {
		return err
	}
	for _, in := range instances {
		// Airflow gives one state for all the items of a mapped task.
		to, told := a.TaskStates[in.TaskName]
		if !told || to == in.State || in.MapIndex >= 0 && in.State.Ended() || lastNews(in).After(*ended) {
			continue
		}
		if err := tx.moveTracked(in, to, in.EndedAt); err != nil {
			return err
		}
	}
	to := api.RunFailed
	if r.State() == openlineage.Completed {
		to = api.RunSuccess
	}
	if run.State != to {
		err = tx.runs.MoveRun(run, to, byAirflow)
	}
	run.EndedAt, run.Error, run.Spent = ended, commit.Storable(r.Problem()), int64(ended.Sub(*run.StartedAt))
	tx.runs.SaveRun(run)
	return err
}

func lastNews(in runs.Instance) time.Time { return *cmp.Or(in.EndedAt, in.StartedAt, &time.Time{}) }

func (tx *Tx) moveTracked(in runs.Instance, to api.TaskState, ended *time.Time) (err error) {
	if to != in.State {
		err = tx.runs.Move(in, to, byAirflow)
	}
	in.EndedAt = ended
	tx.runs.Save(in)
	return err
}

func (tx *Tx) trackTry(run *runs.Run, r *outsideRun, a *openlineage.AirflowRun) error {
	in, err := tx.trackedInstance(run, a)
	if !in.Found() || err != nil {
		return err
	}
	r.try, r.tracked = api.TryRef{InstanceID: in.ID, TryNumber: a.Try}, true
	started, ended := cmp.Or(r.Started, r.First).TimeOrNil(), r.Ended.TimeOrNil()
	to := api.Running
	if r.State() == openlineage.Completed {
		to = api.Success
	} else if ended != nil {
		to = api.Failed
	}
	if ended != nil {
		err = tx.storeTrackedTry(in, a.Try, to, *started, *ended, commit.Storable(r.Problem()))
	}
	if a.Try < in.TryNumber || err != nil {
		return err
	}
	// The end of the DAG run has the last word on whatever came before it.
	settled := run.State.Ended() && !cmp.Or(ended, started).After(*run.EndedAt)
	if a.Try > in.TryNumber && !settled && in.State.Ended() { // it was cleared, so a second success is news
		in.State = api.None
		if err := tx.runs.TakeBack(runs.Part{Run: run, Tasks: []string{in.TaskName}}); err != nil {
			return err
		}
	}
	in.TryNumber, in.StartedAt, in.FirstStartedAt, in.Error, in.DueAt = a.Try, started, started, commit.Storable(r.Problem()), nil
	switch {
	case settled && in.State.Ended() && (a.MapIndex < 0 || ended == nil):
		to = in.State
	case settled && ended == nil && run.State == api.RunSuccess:
		to = api.Success
	case settled && ended == nil:
		to = api.Failed
	case !settled && to == api.Failed && a.Try <= in.Task.Retries:
		to, in.DueAt = api.UpForRetry, new(ended.Add(plan.RetryDelay(in.Task, a.Try)))
	}
	return tx.moveTracked(in, to, ended)
}

func (tx *Tx) storeTrackedTry(in runs.Instance, number int, state api.TaskState, started, ended time.Time, problem string) error {
	if _, err := tx.DB.Try.Delete().Where(try.InstanceID(in.ID), try.Number(number)).Exec(tx.Ctx); err != nil {
		return err
	}
	return tx.DB.Try.Create().SetInstanceID(in.ID).SetNumber(number).SetState(state).SetStartedAt(started).SetEndedAt(ended).
		SetRunner("").SetError(problem).Exec(tx.Ctx)
}

// trackedInstance finds the instance of a try, or makes it if it is an item of a mapped task.
// It returns none for a task that the DAG's document lacks.
func (tx *Tx) trackedInstance(run *runs.Run, a *openlineage.AirflowRun) (runs.Instance, error) {
	task := run.Graph.Task(a.Task)
	if task == nil {
		return runs.Instance{}, nil
	}
	find := func(index int) ([]runs.Instance, error) {
		return tx.runs.Instances(run, taskinstance.TaskName(a.Task), taskinstance.MapIndex(index))
	}
	found, err := find(a.MapIndex)
	if len(found) == 0 && err == nil {
		if err := tx.addItem(run, a, find); err != nil {
			return runs.Instance{}, err
		}
		found, err = find(a.MapIndex)
	}
	if err != nil {
		return runs.Instance{}, err
	}
	return found[0], nil
}

// addItem makes an instance, in place of the one that stood for all items if that is still there.
func (tx *Tx) addItem(run *runs.Run, a *openlineage.AirflowRun, find func(int) ([]runs.Instance, error)) error {
	stand, err := find(-1)
	if err != nil {
		return err
	}
	return tx.runs.AddInstance(run, run.Graph.Task(a.Task), a.MapIndex, stand)
}
