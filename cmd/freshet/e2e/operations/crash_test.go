package operations_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestCrashEndsATryAndRetriesItAtOnce(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		p := servertest.Serve(t, url, "--runner-lease", "1h") // a restart need not wait for it
		p.Apply(`{name: d, tasks: [
			{name: retried, retries: 1, retry_delay: 1h, bash: "echo try {{ ti.try_number }}; test {{ ti.try_number }} = 2 || sleep 600"},
			{name: once, bash: "echo began; sleep 600"}]}`)
		run := p.Trigger("d")
		for name, text := range map[string]string{"retried": "try 1", "once": "began"} {
			task := p.AwaitTask(run, name, "RUNNING")
			p.Until("the log to be stored", func() bool { log, _ := p.Output(task); return strings.Contains(log, text) })
		}
		p.Kill()
		began := time.Now()
		p.Start()
		p.AwaitReady()
		p.Await("d", "FAILED")
		t.Logf("recovered in %.2f s", time.Since(began).Seconds())
		p.AwaitTask(run, "retried", "SUCCESS")
		once := p.AwaitTask(run, "once", "FAILED")
		if log, _ := p.Output(once); once.TryNumber != 1 || !strings.Contains(once.Error, "restarted") || !strings.Contains(log, "began") {
			t.Errorf("the task with no retries is %+v, with the log %q", once, log)
		}
	})
}

func TestCrashOfARunnerLosesItsLease(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		s := servertest.Start(t, url, sharedSecrets, servertest.Slots(0), runnerLease(time.Second))
		s.Apply(`{name: d, tasks: [{name: t, bash: "sleep 600"}]}`)
		runner := servertest.NewProcess(t, "runner", "--server", s.Base, "--token", s.Token, "--name", "doomed")
		runner.Start()
		run := s.Trigger("d")
		s.AwaitTask(run, "t", "RUNNING")
		runner.Kill()
		if task := s.AwaitTask(run, "t", "FAILED"); !strings.Contains(task.Error, "doomed, was silent") {
			t.Errorf("the task failed with %q", task.Error)
		}
	})
}

func TestFreezeOfTheOnlyServerLosesNoTry(t *testing.T) {
	servertest.Slow(t)
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		const lease = 4 * time.Second
		p, done := servertest.Serve(t, url, "--runner-lease", lease.String()), servertest.NewLatch(t)
		p.Apply(ticking+"\n---\n"+`{name: d, tasks: [{name: t, bash: %q}]}`, done.Wait())
		p.AwaitTask(p.Trigger("d"), "t", "RUNNING")
		p.Freeze()
		time.Sleep(lease + time.Second/2) // as when a laptop sleeps
		p.Signal(syscall.SIGCONT)
		expectEveryInterval(p.Client)
		done.Set(t, "")
		p.Succeeded("d", 1)
	})
}

func runnerLease(lease time.Duration) func(*server.Config) {
	return func(c *server.Config) { c.RunnerLease = lease }
}

func TestOnlySilenceWithinTheWatchEndsALease(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", runnerLease(time.Hour))
	s.Apply(`{name: d, tasks: [{name: t, bash: "sleep 600"}]}`)
	run := s.Trigger("d")
	s.AwaitTask(run, "t", "RUNNING")
	now := time.Now()
	for _, tt := range []struct {
		from, to, sinceLastCheck time.Duration
		want                     string
	}{
		{-2 * time.Hour, 30 * time.Minute, 0, "RUNNING"},                // it was heard within the last lease
		{2 * time.Hour, 150 * time.Minute, 0, "RUNNING"},                // it has been silent for long, but mostly during an outage
		{-2 * time.Hour, 70 * time.Minute, 50 * time.Minute, "RUNNING"}, // it was on time at the last look
		{2 * time.Hour, 3 * time.Hour, 20 * time.Minute, "FAILED"},
	} {
		watched := servertest.Vars{"start": now.Add(tt.from), "end": now.Add(tt.to)}
		s.Do(`mutation($d: Decisions!) { applyDecisions(decisions: $d) }`, servertest.Vars{"d": servertest.Vars{"epoch": 1, "watched": watched, "sinceLastCheck": tt.sinceLastCheck}}, nil)
		if got := s.Tasks(run)[0].State; got != tt.want {
			t.Errorf("after a watch from %s to %s the task is %s, want %s", tt.from, tt.to, got, tt.want)
		}
	}
}
