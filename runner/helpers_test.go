package runner_test

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner"
)

// start runs a runner until stop is called or the test ends.
func start(t testing.TB, server *runnertest.Server, config runner.Config) (stop func() error) {
	if config.Drain == 0 {
		config.Drain = -1
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- runner.New(server, config).Run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	t.Cleanup(func() { _ = stop() })
	return stop
}

// serve returns a server with a runner.
func serve(t *testing.T) *runnertest.Server {
	server := runnertest.New()
	start(t, server, runner.Config{})
	return server
}

func bash(script string) *api.Work { return runnertest.Work(runnertest.Bash(script)) }

func logHas(text string) func(runnertest.Try) bool {
	return func(try runnertest.Try) bool { return strings.Contains(try.Log(), text) }
}

func wantOutcome(t *testing.T, try runnertest.Try, outcome api.Outcome, inError string) {
	t.Helper()
	if try.Result.Outcome != outcome || !strings.Contains(try.Result.Error, inError) {
		t.Fatalf("got %s (%q), want %s (%q); log:\n%.2000s", try.Result.Outcome, try.Result.Error, outcome, inError, try.Log())
	}
}

// gate returns a command that waits, and the function that lets it go on.
func gate(t *testing.T) (wait string, open func()) {
	file := t.TempDir() + "/gate"
	return "for i in {1..6000}; do [ -e " + file + " ] && break; sleep 0.01; done", func() {
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Error(err)
		}
	}
}

// wantGone waits for the death of each process whose ID a script printed as "pid N".
func wantGone(t *testing.T, log string, count int) {
	t.Helper()
	for line := range strings.Lines(log) {
		pid, ok := strings.CutPrefix(strings.TrimSpace(line), "pid ")
		if _, err := strconv.Atoi(pid); !ok || err != nil {
			continue
		}
		count--
		eventually(t, "process "+pid+" is gone", func() bool { return isGone(t, pid) })
	}
	if count != 0 {
		t.Fatalf("the log names %d processes too few:\n%s", count, log)
	}
}

func isGone(t *testing.T, pid string) bool {
	t.Helper()
	state, err := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	if _, exited := err.(*exec.ExitError); err != nil && !exited { //nolint:errorlint // Output does not wrap it
		t.Fatal(err)
	}
	return err != nil || strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}

// eventually polls for what gives no signal. The tasks in these tests sleep for longer than it waits.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func sensor(script string, interval, timeout time.Duration) *api.Work {
	work := runnertest.Work(&dag.Task{Name: "s", Action: dag.Action{Sensor: &dag.Sensor{Bash: &script, PokeInterval: interval, Timeout: timeout}}})
	work.FirstStartedAt = time.Now()
	return work
}
