package airflow

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/runner/airflow/launch"
	"github.com/freshet-dev/freshet/runner/process"
	"github.com/freshet-dev/freshet/runner/warm"
)

//go:embed python/*.py
var modules embed.FS

const (
	// idleLimit is how long a parent keeps its memory with no task.
	idleLimit = 30 * time.Minute
	// timeoutGrace is for on_kill and the callbacks of a task that has timed out.
	timeoutGrace = 10 * time.Second
)

// startupPrefixes name the variables that Python or Airflow read as they load. Tasks that differ in them cannot share a parent.
var startupPrefixes = []string{"AIRFLOW__", "AIRFLOW_HOME=", "AIRFLOW_CONFIG=", "PYTHON", "LD_"}

// fork runs w in a fresh process. It returns an error unless the process said how the try ended.
func (a *Action) fork(ctx context.Context, s *session, w *work) error {
	channel, theirs, err := warm.SocketPair()
	if err != nil {
		return err
	}
	life, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	var serving sync.WaitGroup
	var broken error
	startup := slices.DeleteFunc(slices.Clone(w.Env), func(pair string) bool {
		return !slices.ContainsFunc(startupPrefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
	program := launch.Program(w.interpreter, modules, slices.Concat(s.try.Host.Environ, startup))
	status, err := a.parents().Run(life, program, &warm.Task{
		Hint: w.File, Stdout: s.try.Log, Files: []*os.File{theirs},
		Started: func() {
			theirs.Close()
			serving.Go(func() {
				broken = s.serve(channel, w)
				if broken != nil {
					abandon(broken)
				}
			})
		},
		Stop: func() warm.Stop { return stopFor(ctx) },
	})
	theirs.Close()
	channel.Close()
	serving.Wait()

	err = s.try.Ended(status, err)
	if s.ending != nil {
		return nil
	}
	return cmp.Or(broken, launch.Explain(err), errors.New("the task's process exited without a result"))
}

// stopFor returns one of the signals that task.py handles.
func stopFor(ctx context.Context) warm.Stop {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return warm.Stop{Signal: syscall.SIGALRM, Grace: timeoutGrace}
	}
	return warm.Stop{Signal: syscall.SIGUSR1, Grace: process.KillAfter}
}
