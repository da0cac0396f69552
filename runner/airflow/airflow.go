// Package airflow is the airflow action: it runs one task of an unchanged Airflow 3 DAG file,
// with no Airflow server or database.
//
// Each try is forked from a warm parent that holds Airflow in memory. The task runs under the Task SDK's own runner,
// whose requests the code in python/ turns into the few that protocol.go answers.
package airflow

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow/launch"
	"github.com/freshet-dev/freshet/runner/warm"
)

// Action runs airflow tasks. Its zero value is ready, and starts nothing until the first one.
type Action struct {
	configured sync.Once
	pool       warm.Pool
}

func (a *Action) parents() *warm.Pool {
	a.configured.Do(func() { a.pool.IdleLimit = idleLimit })
	return &a.pool
}

// Close ends the warm parents. Call it after the last try.
func (a *Action) Close() error {
	a.parents().Close()
	return nil
}

// Run runs one try of an Airflow task, or the Airflow callbacks that a Freshet callback stands for.
func (a *Action) Run(ctx context.Context, t *action.Try) error {
	w, err := describe(t)
	if err != nil {
		return err
	}
	s := &session{try: t}
	err = a.fork(ctx, s, w)
	if s.ending != nil {
		return s.ending.apply(t)
	}
	if refused := (*launch.RefusedError)(nil); errors.As(err, &refused) {
		return action.Fatal(err)
	}
	if s.hasCallbacks && ctx.Err() == nil {
		// The process died before it could call them.
		w.Callback, w.Error = "on_failure", err.Error()
		if w.RetriesLeft > 0 {
			w.Callback = "on_retry"
		}
		if err := a.fork(ctx, &session{try: t}, w); err != nil {
			t.Logf("The task's %s callbacks did not finish: %v", w.Callback, err)
		}
	}
	return err
}

func describe(t *action.Try) (*work, error) {
	from := t.Work
	w := &work{
		InstanceID: from.InstanceID, TryNumber: from.TryNumber, MapIndex: from.MapIndex, RetriesLeft: retriesLeft(from),
		RunName: from.RunName, RunKind: from.RunKind, FirstStartedAt: from.FirstStartedAt.UTC(),
		LogicalDate: from.LogicalDate.UTC(), IntervalStart: from.DataIntervalStart.UTC(), IntervalEnd: from.DataIntervalEnd.UTC(),
		Conf: from.Conf, Item: from.Item, Updates: from.Updates, Resume: from.Resume,
		Callback: from.Callback, Error: from.Error,
	}
	if from.Subject.InstanceID != 0 {
		w.InstanceID, w.TryNumber = from.Subject.InstanceID, from.Subject.TryNumber
	}
	var err error
	text := func(field, source string) string {
		rendered, renderErr := t.Render().Text("airflow."+field, source)
		err = errors.Join(err, renderErr)
		return rendered
	}
	settings := from.Task.Airflow
	w.File, w.Dag, w.Task = t.Path(text("file", settings.File)), text("dag", settings.Dag), text("task", settings.Task)
	w.interpreter = cmp.Or(text("interpreter", settings.Interpreter), "python3")
	if err != nil {
		return nil, err
	}
	if strings.Contains(w.interpreter, "/") {
		w.interpreter = t.Path(w.interpreter)
	}
	if w.Env, err = t.Env(); err != nil {
		return nil, err
	}
	if w.Dir, err = t.Dir(); err != nil {
		return nil, err
	}
	return w, nil
}

// retriesLeft only chooses between the task's retry and failure callbacks; the server decides what is retried.
func retriesLeft(w *api.Work) int {
	if w.Callback != "" { // its Failures are its own, and not its task's
		return 0
	}
	return max(0, w.Task.Retries-w.Failures)
}
