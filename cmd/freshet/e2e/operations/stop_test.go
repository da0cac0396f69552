package operations_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

func TestAServerGoesOnAnsweringWhileTasksWithoutRetriesFinish(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		p := servertest.Serve(t, url)
		gate := servertest.NewLatch(t)
		p.Apply(`[{name: d, tasks: [{name: once, bash: %[1]q}, {name: again, retries: 1, bash: %[1]q}]}, {name: empty, tasks: [{name: t}]}]`, gate.Wait())
		run := p.Trigger("d")
		p.AwaitTask(run, "once", "RUNNING")
		p.AwaitTask(run, "again", "RUNNING")
		p.Signal(syscall.SIGTERM)
		p.AwaitTask(run, "again", "SCHEDULED")

		if out, err := servertest.Command(t, "trigger", "empty", "--data", p.Data, "--token", p.Token); err != nil {
			t.Errorf("a command does not find the server: %v\n%s", err, out)
		}
		p.Succeeded("empty", 1)
		if status, _ := p.Get("/readyz"); (status == http.StatusOK) != (url == "") {
			t.Errorf("/readyz gives %d", status)
		}
		gate.Set(t, "")
		if code := p.AwaitExit(); code != 0 {
			t.Errorf("it exited with %d", code)
		}
		p.Start()
		p.AwaitReady()
		p.Succeeded("d", 1)
	})
}

func TestASecondSignalStopsAServerAtOnce(t *testing.T) {
	t.Parallel()
	p := servertest.Serve(t, "")
	p.Apply(`{name: d, tasks: [{name: t, bash: %q}]}`, servertest.NewLatch(t).Wait())
	run := p.Trigger("d")
	p.AwaitTask(run, "t", "RUNNING")
	p.Signal(syscall.SIGTERM)
	p.Until("the drain to begin", func() bool { return strings.Contains(p.Log(), `"without_retries":1`) })
	p.Signal(syscall.SIGTERM)
	p.AwaitExit()
	p.Start()
	p.AwaitReady()
	if task := p.AwaitTask(run, "t", "FAILED"); !strings.Contains(task.Error, "its runner is stopping") {
		t.Errorf("it failed with %q", task.Error)
	}
}

func TestASensorWhoseRunnerIsKilledPokesAgain(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0), func(c *server.Config) { c.RunnerLease = time.Second })
	p := servertest.NewProcess(t, "runner", "--server", s.URL, "--token", s.AdminToken)
	p.Start()
	gate := servertest.NewLatch(t)
	s.Apply(`{name: d, tasks: [{name: poke, sensor: {bash: %[1]q, mode: poke}}, {name: reschedule, sensor: {bash: %[1]q}}]}`, gate.Wait())
	run := s.Trigger("d")
	s.AwaitTask(run, "poke", "RUNNING")
	s.AwaitTask(run, "reschedule", "RUNNING")
	p.Kill()
	gate.Set(t, "")
	servertest.JoinRunner(t, s, nil, runner.Config{})
	for _, task := range s.Tasks(s.Succeeded("d", 1)[0]) {
		if task.TryNumber != 1 {
			t.Errorf("%s took %d tries", task.TaskName, task.TryNumber)
		}
	}
}
