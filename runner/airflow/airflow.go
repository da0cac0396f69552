// Package airflow is the airflow action: it runs one task of an unchanged Airflow 2 or 3 DAG file,
// with no Airflow server or database.
//
// Each job is forked from a warm parent that holds Airflow in memory. A task runs under Airflow's own code, whose calls to
// its database or its API the code in python/ turns into the few requests that protocol.go answers. Only python/airflow2
// and python/airflow3 may know what differs between the versions. All of python/ but the latter must run on Python 3.9.
package airflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/warm"
)

// Action runs airflow tasks. Its zero value is ready, and starts nothing until the first one.
type Action struct {
	// LongLived says that the action outlives its tries, so it may keep processes between them: a deferred task's trigger, and a spare.
	LongLived bool

	configured sync.Once
	pool       warm.Pool
	parked     parking
	spare      spare
}

func (a *Action) parents() *warm.Pool {
	a.configured.Do(func() { a.pool.IdleLimit = idleLimit })
	return &a.pool
}

// Close ends the warm parents and the parked triggers. Call it after the last try.
func (a *Action) Close() error {
	a.parked.close()
	a.spare.running.Wait()
	a.parents().Close()
	return nil
}

// Run runs one try of an Airflow task, or the Airflow callbacks that a Freshet callback stands for.
func (a *Action) Run(ctx context.Context, t *action.Try) error {
	w, err := describe(t)
	if err != nil {
		return err
	}
	w.Parks = a.LongLived
	for {
		if since, deferred := parkedSince(w.Resume); deferred && a.LongLived {
			if w.Event, err = a.awaitEvent(ctx, t, *w, since); err != nil {
				return err
			}
		}
		end, err := a.perform(ctx, t, w)
		if err != nil {
			return err
		}
		if _, deferred := parkedSince(end.Resume); !deferred {
			return end.apply(t)
		}
		w.Resume = end.Resume
	}
}

// perform forks the task, and returns how it said that its stay ended.
func (a *Action) perform(ctx context.Context, t *action.Try, w *work) (*ending, error) {
	s := &session{try: t}
	err := a.fork(ctx, s, w)
	if err == nil && s.ending.Outcome != api.Errored && s.ending.Outcome != api.Fatal {
		err = s.unread
	}
	if err == nil {
		return s.ending, nil
	}
	if refused := (*RefusedError)(nil); errors.As(err, &refused) {
		return nil, action.Fatal(err)
	}
	if s.hasCallbacks && ctx.Err() == nil {
		// The process died before it could call them, or did not know that it had failed.
		w.Callback, w.Error = "on_failure", err.Error()
		if w.RetriesLeft > 0 {
			w.Callback = "on_retry"
		}
		if err := a.fork(ctx, &session{try: t}, w); err != nil {
			t.Logf("The task's %s callbacks did not finish: %v", w.Callback, err)
		}
	}
	return nil, err
}

// Job is work for a module of the caller's, which joins the package in python/ and has a run() like that of task.py.
type Job struct {
	Interpreter string
	Modules     fs.FS
	Module      string
	File        string // an Airflow file whose providers are worth loading ahead; may be empty
	Dir         string
	Env         []string
	Request     any // the module finds it in its work
	// Next answers the module's "next" request, by which it gives one answer and asks for more work.
	Next func(answer json.RawMessage) any
}

// Do runs a job as if it were a try, whose log and whose variables and connections it has. It returns the job's answer.
func (a *Action) Do(ctx context.Context, t *action.Try, job Job) (json.RawMessage, error) {
	s := &session{try: t, next: job.Next}
	w := &work{File: job.File, Dir: job.Dir, Env: job.Env, Request: job.Request, interpreter: job.Interpreter, module: job.Module, modules: job.Modules}
	if err := a.fork(ctx, s, w); err != nil {
		return nil, err
	}
	return s.ending.Answer, nil
}

func describe(t *action.Try) (*work, error) {
	from := t.Work
	w := &work{
		InstanceID: from.InstanceID, TryNumber: from.TryNumber, MapIndex: from.MapIndex, RetriesLeft: retriesLeft(from),
		DagName: from.DagName, TaskName: from.Task.Name, RunID: from.RunID, RunName: from.RunName, LogURL: from.LogURL,
		FirstStartedAt: from.FirstStartedAt.UTC(), Item: from.Item, Updates: from.Updates, Resume: from.Resume,
		Callback: from.Callback, Error: from.Error, module: "task",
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
