package state

import (
	"cmp"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/ent/try"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/plan"
)

// The runs of a track_only DAG follow Airflow's events. Times and try numbers decide what stands, never the order of arrival.

var byAirflow = change{reason: "Airflow reported it", forced: true}

// track passes on to track_only DAGs what these runs say of them.
func (tx *Tx) track(runs []*outsideRun) error {
	reports := make([]*openlineage.AirflowRun, len(runs))
	var names []string
	for i, r := range runs {
		reports[i] = r.Airflow()
		if reports[i] != nil {
			names = append(names, reports[i].Dag)
		}
	}
	if err := tx.readDags(names...); err != nil {
		return err
	}
	for i, a := range reports {
		if a == nil || tx.writer.dags[a.Dag] == nil {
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
func (tx *Tx) trackedRun(a *openlineage.AirflowRun) (*Run, error) {
	d, err := tx.dag(a.Dag)
	if err != nil {
		return nil, err
	}
	key := "airflow " + a.Name
	run, err := tx.RunByKey(d, key)
	if run == nil && err == nil && d.Active && d.Graph.TrackOnly {
		run, err = tx.CreateRun(d, RunSpec{Kind: api.TrackedRun, Key: key, Name: a.Name, LogicalDate: a.LogicalDate, Interval: a.Interval, Conf: a.Conf, DueAt: a.DueAt})
	}
	if run == nil || err != nil {
		return nil, err
	}
	started := cmp.Or(a.StartedAt, run.StartedAt, &a.DueAt)
	if run.StartedAt != nil && !started.After(*run.StartedAt) {
		return run, nil
	}
	run.StartedAt = started
	tx.saveRun(run)
	if run.State == api.RunRunning || run.State.Ended() && !started.After(*run.EndedAt) {
		return run, nil
	}
	return run, tx.moveRun(run, api.RunRunning, byAirflow)
}

// trackEnd ends the run if Airflow has, with the tasks that sent no event of their own: the skipped, the empty and the doomed.
func (tx *Tx) trackEnd(run *Run, r *outsideRun, a *openlineage.AirflowRun) error {
	ended := r.Ended.TimeOrNil()
	if ended == nil || ended.Before(*run.StartedAt) || run.EndedAt != nil && ended.Before(*run.EndedAt) {
		return nil
	}
	instances, err := tx.Instances(run)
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
		err = tx.moveRun(run, to, byAirflow)
	}
	run.EndedAt, run.Error, run.Spent = ended, Storable(r.Problem()), int64(ended.Sub(*run.StartedAt))
	tx.saveRun(run)
	return err
}

func lastNews(in Instance) time.Time { return *cmp.Or(in.EndedAt, in.StartedAt, &time.Time{}) }

func (tx *Tx) moveTracked(in Instance, to api.TaskState, ended *time.Time) (err error) {
	if to != in.State {
		err = tx.move(in, to, byAirflow)
	}
	in.EndedAt = ended
	tx.save(in)
	return err
}

func (tx *Tx) trackTry(run *Run, r *outsideRun, a *openlineage.AirflowRun) error {
	in, err := tx.trackedInstance(run, a)
	if in.row == nil || err != nil {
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
		err = tx.storeTrackedTry(in, a.Try, to, *started, *ended, Storable(r.Problem()))
	}
	if a.Try < in.TryNumber || err != nil {
		return err
	}
	// The end of the DAG run has the last word on whatever came before it.
	settled := run.State.Ended() && !cmp.Or(ended, started).After(*run.EndedAt)
	if a.Try > in.TryNumber && !settled && in.State.Ended() { // it was cleared, so a second success is news
		in.State = api.None
		if err := tx.takeBack(run, []string{in.TaskName}); err != nil {
			return err
		}
	}
	in.TryNumber, in.StartedAt, in.FirstStartedAt, in.Error, in.DueAt = a.Try, started, started, Storable(r.Problem()), nil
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

func (tx *Tx) storeTrackedTry(in Instance, number int, state api.TaskState, started, ended time.Time, problem string) error {
	if _, err := tx.DB.Try.Delete().Where(try.InstanceID(in.ID), try.Number(number)).Exec(tx.ctx); err != nil {
		return err
	}
	return tx.DB.Try.Create().SetInstanceID(in.ID).SetNumber(number).SetState(state).SetStartedAt(started).SetEndedAt(ended).
		SetRunner("").SetError(problem).Exec(tx.ctx)
}

// trackedInstance finds the instance of a try, or makes it if it is an item of a mapped task.
// It returns none for a task that the DAG's document lacks.
func (tx *Tx) trackedInstance(run *Run, a *openlineage.AirflowRun) (Instance, error) {
	task := run.Graph.Task(a.Task)
	if task == nil {
		return Instance{}, nil
	}
	find := func(index int) ([]Instance, error) {
		return tx.Instances(run, taskinstance.TaskName(a.Task), taskinstance.MapIndex(index))
	}
	found, err := find(a.MapIndex)
	if len(found) == 0 && err == nil {
		if err := tx.addItem(run, a, find); err != nil {
			return Instance{}, err
		}
		found, err = find(a.MapIndex)
	}
	if err != nil {
		return Instance{}, err
	}
	return found[0], nil
}

// addItem makes an instance, in place of the one that stood for all items if that is still there.
func (tx *Tx) addItem(run *Run, a *openlineage.AirflowRun, find func(int) ([]Instance, error)) error {
	stand, err := find(-1)
	if err != nil {
		return err
	}
	if len(stand) > 0 && stand[0].TryNumber == 0 {
		if err := tx.DB.TaskInstance.DeleteOneID(stand[0].ID).Exec(tx.ctx); err != nil {
			return err
		}
		delete(tx.writer.instances, stand[0].ID)
	}
	tx.revise(run)
	return instanceInserter.Insert(tx.Conn, newInstance(run, run.Graph.Task(a.Task), a.MapIndex, nil))
}
