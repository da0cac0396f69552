package runner_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner"
	"github.com/freshet-dev/freshet/runner/confine"
)

func serveConfined(t testing.TB, policy *confine.Policy) (server *runnertest.Server, stop func() error) {
	runnertest.NeedSandbox(t)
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

// plant makes an empty file, and the folders above it.
func plant(t *testing.T, path string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func symlink(t *testing.T, target, path string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path), os.Symlink(target, path)); err != nil {
		t.Fatal(err)
	}
}

func wantReadable(t *testing.T, server *runnertest.Server, folder string, files map[string]bool) {
	t.Helper()
	for name, readable := range files {
		try := server.Ended(t, server.Add(confined("cat "+folder+"/"+name)))
		if (try.Result.Outcome == api.Succeeded) != readable || strings.Contains(try.Log(), "confined this task") == readable {
			t.Errorf("reading %s: %s: %s", name, try.Result.Outcome, try.Log())
		}
	}
}

func TestAConfinedTaskReadsSoftwareButNoCredentials(t *testing.T) {
	home, data := t.TempDir(), t.TempDir()
	files := map[string]bool{
		"notes": true, ".ssh/key": false, ".netrc": false, ".opened/config": true, ".opened/server.key": false,
		".tool/bin/tool": true, ".tool/lib/code": true, ".tool/credentials": false, "linked/key": false, "mounted/token": false,
		".local/share/pipx/venvs/dbt/bin/dbt": true, ".local/pipx/venvs/dbt/bin/dbt": true, ".local/share/uv/tools/dbt/bin/dbt": true,
		".local/share/uv/credentials/credentials.toml": false,
	}
	for name := range files {
		plant(t, filepath.Join(home, name))
	}
	symlink(t, "linked", home+"/.linked")
	symlink(t, home+"/mounted/token", data+"/token")
	t.Setenv("HOME", home)
	t.Setenv("PATH", os.Getenv("PATH")+":"+home+"/.tool/bin")
	server, _ := serveConfined(t, &confine.Policy{Secret: []string{data, home + "/.opened/server.key"}, Read: []string{home + "/.opened"}})
	wantReadable(t, server, home, files)
}

func TestTheDataFolderIsClosedHoweverItIsNamed(t *testing.T) {
	project := t.TempDir()
	t.Chdir(project)
	files := map[string]bool{"v1/data/token": false, "v1/job.py": true, ".env": false}
	for name := range files {
		plant(t, name)
	}
	symlink(t, "v1", "current")
	symlink(t, "current/data", "data")
	for _, data := range []string{"v1/data", "./v1/data/", project + "/v1/data", "../" + filepath.Base(project) + "/v1/data", "data", "current/data"} {
		server, _ := serveConfined(t, &confine.Policy{Secret: []string{data}})
		wantReadable(t, server, project, files)
	}

	server, _ := serveConfined(t, &confine.Policy{Secret: []string{"current/data"}})
	plant(t, "v2/data/token")
	symlink(t, "v2", "current") // a deploy, while the server still has the first open
	wantReadable(t, server, project, map[string]bool{"v1/data/token": false, "v2/data/token": false})
}

func TestNoWritablePathLeadsToTheServersFiles(t *testing.T) {
	root := t.TempDir()
	plant(t, root+"/real/token")
	plant(t, root+"/project/.env")
	symlink(t, "../real", root+"/shared/link")
	symlink(t, "shared/link", root+"/chain")
	t.Chdir(root + "/project")
	for _, path := range []string{root + "/shared/link", root + "/shared/link/later", "../chain"} {
		for _, policy := range []confine.Policy{{Secret: []string{path}}, {ReadOnly: []string{path}}} {
			policy.Write = []string{root + "/shared"}
			if err := policy.Settle(); err == nil || !strings.Contains(err.Error(), "shared/link") {
				t.Errorf("%+v gave %v", policy, err)
			}
		}
	}
	if err := (&confine.Policy{Write: []string{"."}}).Settle(); err == nil || !strings.Contains(err.Error(), ".env") {
		t.Errorf("the folder with .env gave %v", err)
	}
	if err := (&confine.Policy{Secret: []string{root + "/real"}, Write: []string{root + "/shared"}}).Settle(); err != nil {
		t.Errorf("a link that the server does not follow gave %v", err)
	}
}

func TestAQuietRefusalIsExplained(t *testing.T) {
	t.Parallel()
	server, _ := serveConfined(t, &confine.Policy{})
	closed := t.TempDir()
	plant(t, closed+"/file")
	for script, explained := range map[string]bool{
		"touch " + closed + "/new 2> /dev/null": strings.HasPrefix(closed, "/tmp/"),
		"exit 23":                               true, // all that curl -s says
		"ln " + closed + "/file .":              true,
		"echo /tmp/x":                           false,
		"exit 1":                                false,
	} {
		if log := server.Ended(t, server.Add(confined(script))).Log(); strings.Contains(log, "$TMPDIR") != explained {
			t.Errorf("%s logged %q", script, log)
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

func TestADaemonEndsWithItsConfinedTry(t *testing.T) {
	t.Parallel()
	server, _ := serveConfined(t, &confine.Policy{})
	try := server.Ended(t, server.Add(confined(`mkfifo up; (setsid sh -c 'echo pid $$ > up; sleep 100; :' > /dev/null 2>&1 &); cat up`)))
	wantGone(t, try.Log(), 1)
}

func BenchmarkConfinedTask(b *testing.B) {
	server, _ := serveConfined(b, &confine.Policy{})
	for b.Loop() {
		if try := server.Ended(b, server.Add(confined("true"))); try.Result.Outcome != api.Succeeded {
			b.Fatal(try.Result.Error)
		}
	}
}
