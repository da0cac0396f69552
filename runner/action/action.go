// Package action does what a task asks for. To add an action, write one file with a function of type Func
// (or any Action), and give it a line in pick.
//
// It owns a try while it runs: its files, environment, log and results. Logs, errors and rendered fields are masked before
// they leave a Try, and every action returns once its context ends.
package action

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

// Action does the work of one try. It returns once ctx ends, which is how timeouts and stop orders reach it.
//
// Nil is success. An error fails the try and may be retried, unless it comes from Fatal, Skip or Reschedule.
// Errors are masked before they leave the runner.
type Action interface {
	Run(ctx context.Context, t *Try) error
}

// Func is an Action with no state. It finds its settings in t.Work.Task.
type Func func(ctx context.Context, t *Try) error

// Run calls f.
func (f Func) Run(ctx context.Context, t *Try) error { return f(ctx, t) }

// Probe looks once for what a sensor waits for. False is "not yet"; an error fails the try.
type Probe func(ctx context.Context, t *Try) (bool, error)

// pick is the table of actions.
func (h *Host) pick(a *dag.Action) Action {
	switch {
	case a.Bash != nil:
		return Func(runBash)
	case a.Python != nil:
		return Func(runPython)
	case a.HTTP != nil:
		return Func(runHTTP)
	case a.SQL != nil:
		return Func(runSQL)
	case a.Email != nil:
		return Func(runEmail)
	case a.Container != nil:
		return Func(runContainer)
	case a.Dbt != nil:
		return Func(runDbt)
	case a.Sensor != nil:
		return Func(runSensor)
	case a.Airflow != nil:
		return h.Airflow
	}
	return nil
}

// pickProbe is the table of probes.
func pickProbe(s *dag.Sensor) Probe {
	switch {
	case s.Bash != nil:
		return probeBash
	case s.Python != nil:
		return probePython
	case s.HTTP != nil:
		return probeHTTP
	case s.SQL != nil:
		return probeSQL
	case s.File != nil:
		return probeFile
	case s.SFTP != nil:
		return probeSFTP
	case s.S3 != nil:
		return probeS3
	case s.Time != nil:
		return probeTime
	}
	return nil
}

// outcomeError is an error that chooses the try's outcome.
type outcomeError struct {
	error
	skip     bool
	resumeAt time.Time
	resume   []byte
	approval []byte
}

func (e *outcomeError) Unwrap() error { return e.error }

// Fatal fails the try with no retry.
func Fatal(err error) error { return &outcomeError{error: err} }

// Skip ends the task as skipped. The reason goes to the log.
func Skip(reason string) error { return &outcomeError{error: errors.New(reason), skip: true} }

// AskPerson frees the slot until a person has answered an api.Approval, which is given as JSON, or until that times out.
// The same try is then taken up again with resume, an object, to which the server has added any answer.
func AskPerson(approval, resume []byte) error {
	return &outcomeError{error: errors.New("waits for a person"), resumeAt: time.Now(), resume: resume, approval: approval}
}

// Reschedule frees the slot. The same try is taken up again at the given time, with resume (JSON, or nil) in Work.Resume.
func Reschedule(at time.Time, resume []byte) error {
	return &outcomeError{error: fmt.Errorf("goes on at %s", at.UTC().Format(time.RFC3339)), resumeAt: at, resume: resume}
}
