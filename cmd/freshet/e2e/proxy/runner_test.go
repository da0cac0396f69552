package proxy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/graph/client/remote"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

func startWithRunner(t *testing.T, at site) proxied {
	p := start(t, at)
	servertest.JoinRunner(t, p.Server, remote.New(p.Base, p.Token), runner.Config{})
	return p
}

// expectWholeLogs runs tasks side by side that each print some MB at once, and a result.
func expectWholeLogs(t *testing.T, p proxied) {
	const lines = 400_000
	var want strings.Builder
	for n := range lines {
		fmt.Fprintln(&want, n+1)
	}
	p.Apply(`{name: loud, tasks: [{name: a, bash: seq %d}, {name: b, bash: seq %[1]d}, {name: c, bash: seq %[1]d}]}`, lines)
	run := p.Trigger("loud")
	p.Succeeded("loud", 1)
	for _, task := range p.Tasks(run) {
		if log, result := p.Output(task); !strings.Contains(log, want.String()) || result != fmt.Sprintf(`"%d"`, lines) {
			t.Errorf("%s returned %s, and its log of %d bytes lacks some of the %d that it printed", task.TaskName, result, len(log), want.Len())
		}
	}
}

func TestLogsFitTheDefaultLimit(t *testing.T) {
	t.Parallel()
	p := startWithRunner(t, stripping)
	expectWholeLogs(t, p)
	if n := p.refusals(); n > 0 {
		t.Errorf("nginx refused %d requests", n)
	}
}

func TestReportsGoInPartsThroughALowerLimit(t *testing.T) {
	t.Parallel()
	p := startWithRunner(t, site{"", "client_max_body_size 100k; " + atRoot.location})
	expectWholeLogs(t, p)
	p.Apply(`{name: wide, tasks: [{name: a, bash: "echo ${#WIDE}", env: {WIDE: "{{ 'x' * 120000 }}"}}]}`)
	if got := p.ResultOf(p.Trigger("wide"), "a"); got != "120000" || p.refusals() == 0 {
		t.Errorf("the task with large rendered fields returned %s, after %d refusals", got, p.refusals())
	}
}

// Random text is the least that gzip can do for an XCom.
const largeResults = `
name: large
tasks:
  - {name: one, bash: "head -c 786420 /dev/urandom | base64 -w0"}
  - {name: read, upstream: one, bash: "echo {{ ti.xcom_pull('one') | length }}"}
  - {name: plain, bash: 'for key in a b c; do echo "$key=$(seq -s, 100000)" >> $FRESHET_XCOM; done'}
  - {name: random, bash: 'echo began; for key in a b c; do echo "$key=$(head -c 700000 /dev/urandom | base64 -w0)" >> $FRESHET_XCOM; done'}`

func TestLargeResultsBehindTheDefaultLimit(t *testing.T) {
	t.Parallel()
	p := startWithRunner(t, atRoot)
	p.Apply(largeResults)
	run := p.Trigger("large")
	if got := p.ResultOf(run, "read"); got != "1048560" {
		t.Errorf("the largest XCom was read as %s characters", got)
	}
	p.AwaitTask(run, "plain", "SUCCESS")
	failed := p.AwaitTask(run, "random", "FAILED")
	if log, _ := p.Output(failed); !strings.Contains(failed.Error, "client_max_body_size") || !strings.Contains(log, "began") {
		t.Errorf("it failed with %q, and the log %q", failed.Error, log)
	}
}

func TestLargeResultsBehindTheDocumentedSettings(t *testing.T) {
	t.Parallel()
	p := startWithRunner(t, documented(t))
	p.Apply(largeResults)
	p.Trigger("large")
	p.Succeeded("large", 1)
}
