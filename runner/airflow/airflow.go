// Package airflow is the airflow action: it runs one task of an unchanged Airflow 3 DAG file,
// with no Airflow server or database.
//
// A warm parent holds Airflow in memory and forks a keeper for each try, which forks the task. The task runs under
// the Task SDK's own runner, whose requests the code in python/ turns into the few that protocol.go answers.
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
)

// Action runs airflow tasks. Its zero value is ready, and starts nothing until the first one.
type Action struct {
	mu      sync.Mutex
	parents map[string]*parent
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

// fork runs w in a fresh process. It returns an error unless the process said how the try ended.
func (a *Action) fork(ctx context.Context, s *session, w *work) error {
	p := a.acquire(w.interpreter, s.try.Host.Environ, w.Env)
	defer a.release(p)
	child, err := p.fork(ctx, w.File)
	if err != nil {
		return err
	}
	err = child.attend(ctx, s, w)
	if s.ending != nil {
		return nil
	}
	return cmp.Or(err, errors.New("the task's process exited without a result"))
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
