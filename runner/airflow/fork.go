package airflow

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/runner/process"
	"github.com/freshet-dev/freshet/runner/warm"
)

//go:embed python/*.py python/*/*.py
var modules embed.FS

const (
	// idleLimit is how long a parent keeps its memory with no task.
	idleLimit = 30 * time.Minute
	// timeoutGrace is for on_kill and the callbacks of a task that has timed out.
	timeoutGrace = 10 * time.Second
	// exitRefused is how entry.py says that the interpreter will not do.
	exitRefused = 78
)

// startupPrefixes name the variables that Python or Airflow read as they load. Tasks that differ in them cannot share a parent.
var startupPrefixes = []string{"AIRFLOW__", "AIRFLOW_HOME=", "AIRFLOW_CONFIG=", "PYTHON", "LD_"}

// fork runs w in a fresh process. It returns an error unless the process said how it ended.
func (a *Action) fork(ctx context.Context, s *session, w *work) error {
	status, err := a.converse(ctx, s.try.Host.Environ, w, s.try.Log, s.answer, stopFor)
	return s.outcome(status, err)
}

// outcome returns why a process that has gone left no ending, or nil if it left one.
func (s *session) outcome(status syscall.WaitStatus, err error) error {
	err = s.try.Ended(status, err)
	if s.ending != nil {
		return nil
	}
	return cmp.Or(explain(err), ErrNoResult)
}

// ErrNoResult is a process that exited with status 0 before it had finished.
var ErrNoResult = errors.New("the process exited without a result")

// converse gives w to a fresh process, and answers its requests until it has gone.
func (a *Action) converse(ctx context.Context, environ []string, w *work, log io.Writer, answer answerer, stop func(context.Context) warm.Stop) (syscall.WaitStatus, error) {
	p, err := a.processFor(ctx, w.program(environ), w.File)
	if err != nil {
		return 0, err
	}
	p.log.set(log)
	life, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	var serving sync.WaitGroup
	var broken error
	serving.Go(func() {
		broken = serve(p.channel, w, answer)
		if broken != nil {
			abandon(broken)
		}
	})
	status, err := p.Wait(life, func() warm.Stop { return stop(ctx) })
	p.channel.Close()
	serving.Wait()
	return status, cmp.Or(broken, err)
}

func (w *work) program(environ []string) *warm.Program {
	startup := slices.DeleteFunc(slices.Clone(w.Env), func(pair string) bool {
		return !slices.ContainsFunc(startupPrefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
	sources := []fs.FS{modules}
	if w.modules != nil {
		sources = append(sources, w.modules)
	}
	return &warm.Program{
		Package:     warm.Package{Name: "freshet_airflow", Entry: "entry", Modules: sources},
		Interpreter: w.interpreter, Args: []string{w.module}, Env: slices.Concat(environ, startup),
	}
}

// stopFor returns one of the signals that parent.py names.
func stopFor(ctx context.Context) warm.Stop {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return warm.Stop{Signal: syscall.SIGALRM, Grace: timeoutGrace}
	}
	return warm.Stop{Signal: syscall.SIGUSR1, Grace: process.KillAfter}
}

// RefusedError says that an interpreter has no Airflow, or one that lacks what Freshet needs.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// explain turns a *warm.LoadError into an error for the user, and returns any other as it is.
func explain(err error) error {
	failure, found := errors.AsType[*warm.LoadError](err)
	switch {
	case !found:
		return err
	case failure.State == nil || failure.State.Success():
		return fmt.Errorf("start Airflow's Python: %w; give the path of the python that has Airflow installed", err)
	case failure.State.ExitCode() == exitRefused:
		return &RefusedError{Reason: failure.LastLine()}
	default:
		return fmt.Errorf("load Airflow with %w", err)
	}
}
