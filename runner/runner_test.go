package runner_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner"
)

func TestSlotsBoundWhatRuns(t *testing.T) {
	t.Parallel()
	server, marks := runnertest.New(), t.TempDir()+"/marks"
	var refs []api.TryRef
	for range 12 {
		refs = append(refs, server.Add(bash(fmt.Sprintf("printf + >>%s; sleep 0.02; printf - >>%[1]s", marks))))
	}
	start(t, server, runner.Config{Slots: 3})
	for _, ref := range refs {
		if try := server.Ended(t, ref); try.Reports != 1 {
			t.Errorf("a silent task took %d reports", try.Reports)
		}
	}
	text, _ := os.ReadFile(marks)
	for i := range text {
		if running := 2*strings.Count(string(text[:i]), "+") - i; running > 3 || len(text) != 24 {
			t.Fatalf("%d at once in %s", running, text)
		}
	}
}

func TestLogsAndRenderedFieldsAreLive(t *testing.T) {
	t.Parallel()
	server := serve(t)
	wait, open := gate(t)
	work := bash("echo {{ ds }}; " + wait + "; echo second")
	work.LogOffset = 100
	ref := server.Add(work)
	try := server.Watch(t, ref, "the first line is in", logHas("2023-07-01\n"))
	if try.Result != nil || try.Chunks[0].Offset != 100 || !strings.Contains(string(try.Rendered), "2023-07-01") {
		t.Errorf("so far: %+v", try)
	}
	open()
	if log := server.Ended(t, ref).Log(); log != "2023-07-01\nsecond\n" {
		t.Errorf("log is %q", log)
	}
}

func TestAHugeLogKeepsItsStartAndEndInSmallBatches(t *testing.T) {
	t.Parallel()
	const size = 40 << 20
	server, done := runnertest.New(), t.TempDir()+"/done"
	server.Before = func(method string) error {
		if _, err := os.Stat(done); err != nil && method == "ReportTries" {
			return runnertest.ErrAway
		}
		return nil
	}
	start(t, server, runner.Config{})
	try := server.Ended(t, server.Add(bash(fmt.Sprintf(
		`echo first; head -c %d /dev/zero; for k in a b c d; do printf $k=; head -c 1000000 /dev/zero | tr '\0' x; echo; done >$FRESHET_XCOM
		printf '\nlast\n'; touch %s`, size-len("first\n\nlast\n"), done))))
	wantOutcome(t, try, api.Succeeded, "")
	var head, tail int
	for _, chunk := range try.Chunks {
		end := chunk.Offset + len(chunk.Data)
		head += max(0, min(end, api.LogHeadBytes)-chunk.Offset)
		tail += max(0, end-max(chunk.Offset, size-api.LogTailBytes))
	}
	log := try.Log()
	if head != api.LogHeadBytes || tail != api.LogTailBytes || len(log) > size/2 || !strings.HasPrefix(log, "first\n") || !strings.HasSuffix(log, "\nlast\n") {
		t.Errorf("kept %d of the head, %d of the tail and %d in all", head, tail, len(log))
	}
	server.Change(func() {
		if largest := slices.Max(server.Batches); largest > 5<<20 {
			t.Errorf("a batch had %d bytes", largest)
		}
	})
}

// Calls fail at random, before or after they take effect.
func TestEveryTryRunsOnceThroughOutages(t *testing.T) {
	t.Parallel()
	server, marks, random := runnertest.New(), t.TempDir()+"/marks", rand.New(rand.NewPCG(1, 2))
	server.Before = func(string) error {
		return []error{runnertest.ErrAway, runnertest.Refusal("UNAVAILABLE"), nil, nil, nil, nil, nil, nil, nil, nil}[random.IntN(10)]
	}
	server.After = server.Before
	server.Variables = map[string]*api.Value{"v": {Found: true, Value: []byte(`"value"`)}}
	start(t, server, runner.Config{Slots: 8})
	var refs []api.TryRef
	for i := range 80 {
		refs = append(refs, server.Add(bash(fmt.Sprintf("echo %d >>%s; echo {{ var.value.v }}", i, marks))))
	}
	for _, ref := range refs {
		if try := server.Ended(t, ref); try.XCom(api.ReturnValue) != `"value"` {
			t.Fatalf("got %s: %s", try.XCom(api.ReturnValue), try.Result.Error)
		}
	}
	text, _ := os.ReadFile(marks)
	if ran := strings.Fields(string(text)); len(ran) != len(refs) {
		t.Errorf("%d starts of %d tries", len(ran), len(refs))
	}
}

func TestARescheduledTryIsNotEndedByItsOldReport(t *testing.T) {
	t.Parallel()
	server := runnertest.New()
	wait, open := gate(t)
	var outcomes []api.Outcome
	claimed, lost := false, false
	server.OnResult = func(try runnertest.Try) *api.Work {
		outcomes = append(outcomes, try.Result.Outcome)
		if len(outcomes) > 1 {
			return nil
		}
		again := sensor("echo again; "+wait, time.Hour, 0)
		again.InstanceID = try.Work.InstanceID
		return again
	}
	// The reply to the first result is lost, and no report gets through until the runner holds the try anew.
	mark := t.TempDir() + "/mark"
	wait = "touch " + mark + "; " + wait
	server.After = func(method string) error {
		if method == "ReportTries" && len(outcomes) == 1 && !lost {
			lost = true
			return runnertest.ErrAway
		}
		return nil
	}
	server.Before = func(method string) error {
		if method != "ReportTries" || !lost || claimed {
			return nil
		}
		_, err := os.Stat(mark)
		claimed = err == nil
		return runnertest.ErrAway
	}
	start(t, server, runner.Config{})
	ref := server.Add(sensor("false", time.Hour, 0))
	server.Watch(t, ref, "it pokes again", logHas("again\n"))
	open()
	server.Until(t, "there are two results", func() bool { return len(outcomes) == 2 })
	if outcomes[1] != api.Succeeded {
		t.Errorf("outcomes are %v", outcomes)
	}
}

func TestATryThatShouldNotRunIsStopped(t *testing.T) {
	t.Parallel()
	t.Run("by the lease after a broken stream", func(t *testing.T) {
		t.Parallel()
		server := runnertest.New()
		server.Lease.Seconds = 3600
		start(t, server, runner.Config{})
		ref := server.Add(bash("echo up; sleep 100"))
		server.Watch(t, ref, "it runs", logHas("up"))
		server.Change(func() { server.Lease.Stop = []api.TryRef{ref} })
		server.Order(t, nil)
		wantOutcome(t, server.Ended(t, ref), api.Stopped, "")
	})
	t.Run("by a refused report", func(t *testing.T) {
		t.Parallel()
		server := runnertest.New()
		start(t, server, runner.Config{Slots: 1})
		ref := server.Add(bash("echo pid $$; for i in {1..2000}; do sleep 0.05; echo; done"))
		log := server.Watch(t, ref, "it runs", logHas("\n")).Log()
		server.Change(func() { server.Refuse[ref] = true })
		wantGone(t, log, 1)
		wantOutcome(t, server.Ended(t, server.Add(bash("true"))), api.Succeeded, "")
	})
}

func TestAnUnknownRunnerSendsAHeartbeatFirst(t *testing.T) {
	t.Parallel()
	server := runnertest.New()
	server.Lease.Seconds = 3600
	server.Before = func(method string) error {
		if method == "ClaimTries" && len(server.Beats) < 2 {
			return runnertest.Refusal("UNKNOWN_RUNNER")
		}
		return nil
	}
	start(t, server, runner.Config{})
	wantOutcome(t, server.Ended(t, server.Add(bash("true"))), api.Succeeded, "")
}

func TestARefusedRunnerEndsItsTasksAndSaysWhy(t *testing.T) {
	t.Parallel()
	server := runnertest.New()
	server.Lease.Seconds = 0.1
	ended := make(chan error)
	go func() { ended <- runner.New(server, runner.Config{Drain: time.Hour}).Run(context.Background()) }()
	log := server.Watch(t, server.Add(bash("echo pid $$; sleep 100")), "it runs", logHas("\n")).Log()
	server.Change(func() { server.Before = func(string) error { return runnertest.Refusal("UNAUTHENTICATED") } })
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "UNAUTHENTICATED") {
		t.Errorf("Run returned %v", err)
	}
	wantGone(t, log, 1)
	if err := runner.New(server, runner.Config{}).Run(context.Background()); err == nil {
		t.Error("a runner started with a refused token")
	}
}

func TestCleanStop(t *testing.T) {
	t.Parallel()
	for drain, outcome := range map[time.Duration]api.Outcome{time.Hour: api.Succeeded, time.Millisecond: api.Interrupted} {
		t.Run(string(outcome), func(t *testing.T) {
			t.Parallel()
			server := runnertest.New()
			server.Lease.Seconds = 0.3
			stop := start(t, server, runner.Config{Drain: drain})
			wait, open := gate(t)
			ref := server.Add(bash("echo up; " + wait))
			server.Watch(t, ref, "it runs", logHas("up"))
			go func() { _ = stop() }()
			server.Until(t, "the runner drains", func() bool { return server.Beats[len(server.Beats)-1].Draining })
			late := server.Add(bash("true"))
			if outcome == api.Succeeded {
				open()
			}
			if err := stop(); err != nil {
				t.Fatal(err)
			}
			wantOutcome(t, server.Ended(t, ref), outcome, "")
			if last := server.Beats[len(server.Beats)-1]; !last.Gone || len(last.Tries) > 0 {
				t.Errorf("the last heartbeat is %+v", last)
			}
			if try := server.Watch(t, late, "now", func(runnertest.Try) bool { return true }); try.Reports > 0 {
				t.Error("a draining runner claimed work")
			}
		})
	}
}
