package airflow_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow"
)

func (y *try) wantProcessGone(t *testing.T) {
	t.Helper()
	if y.log.pid == 0 || syscall.Kill(y.log.pid, 0) == nil {
		t.Errorf("process %d was not started, or is still there:\n%s", y.log.pid, y.said())
	}
}

func TestStopEndsEveryProcess(t *testing.T) {
	for _, task := range []string{"sleeps", "stubborn"} {
		t.Run(task, func(t *testing.T) {
			ctx, stop := context.WithCancelCause(t.Context())
			defer stop(nil)
			y := newTry(t, task)
			y.log.onPID = func() { stop(action.ErrStopped) }
			y.run(ctx).want(t, api.Stopped).wantProcessGone(t)
			if strings.Contains(y.said(), "callback") {
				t.Errorf("a stop is no failure, yet it called back:\n%s", y.said())
			}
		})
	}
}

// expiring is a context whose deadline passes when the test says so.
type expiring struct {
	context.Context
	done chan struct{}
}

func (e expiring) Done() <-chan struct{} { return e.done }

func (e expiring) Err() error {
	select {
	case <-e.done:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func TestTimeoutKillsAndCallsBack(t *testing.T) {
	ctx := expiring{context.Background(), make(chan struct{})}
	y := newTry(t, "sleeps")
	y.log.onPID = func() { close(ctx.done) }
	y.run(ctx).want(t, api.Errored, "Sending SIGTERM", "callback failure for sleeps").wantProcessGone(t)
}

func TestNothingOutlivesATry(t *testing.T) {
	newTry(t, "leaves").run(t.Context()).want(t, api.Succeeded).wantProcessGone(t)
}

func TestTaskOutlivesItsParentAndAnotherStarts(t *testing.T) {
	var own airflow.Action
	defer own.Close()
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	y := newTry(t, "sleeps")
	y.action = &own
	y.log.onPID = func() {
		own.Close()
		stop(action.ErrStopped)
	}
	y.run(ctx).want(t, api.Stopped).wantProcessGone(t)

	y = newTry(t, "nothing")
	y.action = &own
	y.run(t.Context()).want(t, api.Succeeded)
}

func TestAnotherMajorVersionIsRefused(t *testing.T) {
	y, site := newTry(t, "nothing"), t.TempDir()
	record := filepath.Join(site, "apache_airflow_core-4.0.0.dist-info")
	if err := os.Mkdir(record, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(record, "METADATA"), []byte("Name: apache-airflow-core\nVersion: 4.0.0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	y.Task.Env["PYTHONPATH"] = site
	y.run(t.Context()).want(t, api.Fatal, "has Airflow 4.0.0, and Freshet runs Airflow 2 and 3")
}
