package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner"
	"github.com/freshet-dev/freshet/runner/confine"
	"github.com/freshet-dev/freshet/runner/runnertest"
	"github.com/freshet-dev/freshet/runner/sandbox"
)

func serveConfined(t testing.TB, policy *confine.Policy) (server *runnertest.Server, stop func() error) {
	if err := sandbox.Check(); err != nil {
		t.Skip("this machine cannot confine tasks: ", err)
	}
	if err := policy.Settle(); err != nil {
		t.Fatal(err)
	}
	server = runnertest.New()
	return server, start(t, server, runner.Config{Confine: policy})
}

func confined(script string) *api.Work {
	work := bash(script)
	work.Confined = true
	return work
}

func TestAConfinedTaskReadsSoftwareButNoCredentials(t *testing.T) {
	home, data := t.TempDir(), t.TempDir()
	files := map[string]bool{
		"notes": true, ".ssh/key": false, ".netrc": false, ".opened/config": true, ".opened/server.key": false,
		".tool/bin/tool": true, ".tool/lib/code": true, ".tool/credentials": false, "linked/key": false, "mounted/token": false,
	}
	for name := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal("cannot write ", path)
		}
	}
	if os.Symlink("linked", home+"/.linked") != nil || os.Symlink(home+"/mounted/token", data+"/token") != nil {
		t.Fatal("cannot make links")
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", os.Getenv("PATH")+":"+home+"/.tool/bin")
	server, _ := serveConfined(t, &confine.Policy{Secret: []string{data, home + "/.opened/server.key"}, Read: []string{home + "/.opened"}})
	for name, readable := range files {
		if try := server.Ended(t, server.Add(confined("cat "+home+"/"+name))); (try.Result.Outcome == api.Succeeded) != readable {
			t.Errorf("reading %s: %s: %s", name, try.Result.Outcome, try.Log())
		}
	}
}

func TestAConfinedTaskIsKeptFromOtherTries(t *testing.T) {
	t.Parallel()
	server, _ := serveConfined(t, &confine.Policy{})
	for _, other := range []*api.Work{bash(""), confined("")} {
		*other.Task.Bash = `touch file; echo "$PWD/file $$ ready"; sleep 60`
		said := strings.Fields(server.Watch(t, server.Add(other), "its word", logHas("ready")).Log())
		for _, script := range []string{"cat " + said[0], "rm " + said[0], "cat /proc/" + said[1] + "/environ"} {
			wantOutcome(t, server.Ended(t, server.Add(confined(script))), api.Errored, "exit code 1")
		}
	}
	try := server.Ended(t, server.Add(confined(`grep -E '^(CapPrm|NoNewPrivs)' /proc/self/status | tr -d '\t\n'`)))
	if got := try.XCom(api.ReturnValue); got != `"CapPrm:0000000000000000NoNewPrivs:1"` {
		t.Errorf("it has %s", got)
	}
}

func TestAConfinedTaskEndsAsAnyOtherDoes(t *testing.T) {
	t.Parallel()
	const script = `trap 'echo tidied; exit' TERM; sleep 60 & echo pid $!; wait`
	server, stop := serveConfined(t, &confine.Policy{})
	slow := confined("sleep 60")
	slow.Task.ExecutionTimeout = 50 * time.Millisecond
	wantOutcome(t, server.Ended(t, server.Add(slow)), api.Errored, "execution_timeout")
	wantOutcome(t, server.Ended(t, server.Add(confined("exit 100"))), api.Fatal, "exit code 100")

	ordered, drained := server.Add(confined(script)), server.Add(confined(script))
	server.Watch(t, ordered, "its word", logHas("pid"))
	server.Watch(t, drained, "its word", logHas("pid"))
	server.Order(t, &api.Order{Stop: []api.TryRef{ordered}})
	wantOutcome(t, server.Ended(t, ordered), api.Stopped, "order")
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	wantOutcome(t, server.Ended(t, drained), api.Interrupted, "stopping")
	for _, ref := range []api.TryRef{ordered, drained} {
		wantGone(t, server.Watch(t, ref, "its word", logHas("tidied")).Log(), 1)
	}
}

func BenchmarkConfinedTask(b *testing.B) {
	server, _ := serveConfined(b, &confine.Policy{})
	for b.Loop() {
		if try := server.Ended(b, server.Add(confined("true"))); try.Result.Outcome != api.Succeeded {
			b.Fatal(try.Result.Error)
		}
	}
}
