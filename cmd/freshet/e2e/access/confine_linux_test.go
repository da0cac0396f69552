package access_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// applyFile registers a document as that of a file, and returns the effect and the codes of the warnings.
func applyFile(c servertest.Client, file, source string) string {
	c.T.Helper()
	var data struct {
		ApplyDagFiles struct {
			Dags     []struct{ Effect string }
			Warnings []struct{ Code string }
		}
	}
	c.Do(`mutation($source: String!, $file: String) { applyDagFiles(files: {source: $source, file: $file}) { dags { effect } warnings { code } } }`,
		servertest.Vars{"source": source, "file": file}, &data)
	return fmt.Sprint(data.ApplyDagFiles.Dags[0].Effect, data.ApplyDagFiles.Warnings)
}

func endedTasks(c servertest.Client, run servertest.Run) (tasks []servertest.Task) {
	c.T.Helper()
	c.Until("the run to end", func() bool {
		answer := c.RawAnswer(fmt.Sprintf(`{ node(id: %q) { ... on DagRun { state } } }`, run.ID))
		return strings.Contains(answer, "SUCCESS") || strings.Contains(answer, "FAILED")
	})
	return c.Tasks(run)
}

func putFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAnAuthorsOrdinaryDagNeedsNoFlags(t *testing.T) {
	runnertest.NeedSandbox(t)
	t.Parallel()
	project := t.TempDir()
	s := servertest.Start(t, "", func(c *server.Config) { c.Data = filepath.Join(project, ".freshet") })
	s.Do(`mutation { setVariable(name: "api_key", value: "hush-hush") { name } }`, nil, nil)
	putFile(t, filepath.Join(project, "helpers.py"), "def double(n): return 2 * n\n")
	putFile(t, filepath.Join(project, "jobs.py"), `
import multiprocessing, helpers
def total(n, ti):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map(helpers.double, [n, ti.xcom_pull("shell", key="rows")])
`)
	applyFile(clientWith(s.Client, "AUTHOR sales"), filepath.Join(project, "sales.yaml"), `
name: sales
params: {n: 4}
tasks:
  - name: shell
    bash: |
      echo here > file; mkdir ~/.config; mv file "$(mktemp -d)"; echo {{ var.value.api_key }} > /dev/stderr
      echo '{"rows": 21}' >> "$FRESHET_XCOM"
      echo {{ params.n }}
  - {name: python, upstream: [shell], python: {callable: "jobs.py:total", args: ["{{ params.n }}"]}}
  - {name: each, upstream: [python], expand: {n: {xcom: python}}, bash: "echo {{ item.n }}"}
  - {name: sensor, sensor: {file: "job*.py"}}
  - {name: skips, bash: exit 99}`)
	var got []string
	for _, task := range endedTasks(s.Client, s.Trigger("sales")) {
		log, xcom := s.Output(task)
		got = append(got, strings.TrimSpace(fmt.Sprint(task.TaskName, " ", task.State, " ", xcom, " ", task.Error)))
		if task.TaskName == "shell" && (!strings.Contains(log, "***") || strings.Contains(log, "hush") || strings.Contains(log, "confined")) {
			t.Errorf("the log is %q", log)
		}
	}
	for _, want := range []string{`shell SUCCESS "4"`, `python SUCCESS [8,42]`, `each SUCCESS "8"`, `each SUCCESS "42"`, `sensor SUCCESS`, `skips SKIPPED`} {
		if all := strings.Join(got, "\n"); !strings.Contains(all, want) {
			t.Errorf("want %s in:\n%s", want, all)
		}
	}
}

func TestAnAuthorsTaskIsKeptFromTheServer(t *testing.T) {
	runnertest.NeedSandbox(t)
	t.Parallel()
	open, closed := t.TempDir(), t.TempDir()
	s := servertest.Start(t, "", func(c *server.Config) { c.ConfinedWrite = []string{open} })
	token := filepath.Join(s.Config.Data, server.TokenFile)
	s.Do(`mutation($path: String) { setConnection(name: "db", input: {type: "sqlite", host: $path}) { name } }`, servertest.Vars{"path": open + "/own.db"}, nil)
	author := clientWith(s.Client, "AUTHOR *")
	try := func(c servertest.Client, action string) (servertest.Task, string) {
		c.Apply(`{name: d, tasks: [{name: t, %s}]}`, action)
		task := endedTasks(c, c.Trigger("d"))[0]
		log, xcom := c.Output(task)
		return task, log + xcom + task.Error
	}
	for _, action := range []string{
		`bash: "cat ` + token + `"`,
		`bash: "cat admin-token", cwd: "` + s.Config.Data + `"`,
		`bash: "ln -s ` + token + ` $FRESHET_XCOM"`,
		`bash: "touch ` + closed + `/file"`,
		`python: {callable: "shutil:copy", args: ["` + token + `", "copy"]}`,
		`sql: {connection: db, file: "` + token + `"}`,
		`sql: {connection: db, query: "ATTACH '` + s.Config.Data + `/freshet.db' AS server"}`,
	} {
		if task, said := try(author, action); task.State != "FAILED" || strings.Contains(said, s.AdminToken) || !strings.Contains(said, "Freshet confined this task") {
			t.Errorf("%s is %s, and said %s", action, task.State, said)
		}
	}
	if task, said := try(author, `container: {image: none}`); task.State != "FAILED" || !strings.Contains(said, "--trust-authors") {
		t.Errorf("a container is %s, and said %s", task.State, said)
	}
	for _, action := range []string{`bash: "touch ` + open + `/file"`, `sql: {connection: db, query: "CREATE TABLE t (n)"}`} {
		if task, said := try(author, action); task.State != "SUCCESS" {
			t.Errorf("%s is %s, and said %s", action, task.State, said)
		}
	}
	if task, said := try(s.Client, `bash: "cat `+token+`"`); task.State != "SUCCESS" {
		t.Errorf("an admin's task is %s, and said %s", task.State, said)
	}

	author.Apply(`{name: calls, on_success: [{bash: "test -s %[1]s; cat %[1]s || touch %[2]s/refused"}], tasks: [{name: t}]}`, token, open)
	author.Trigger("calls")
	s.Until("the callback to be refused", func() bool { _, err := os.Stat(open + "/refused"); return err == nil })
}

func TestWhoeverRegisteredLastDecides(t *testing.T) {
	runnertest.NeedSandbox(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		source := `{name: d, tasks: [{name: t, bash: "cat ` + filepath.Join(s.Config.Data, server.TokenFile) + ` > /dev/null"}]}`
		author := clientWith(s.Client, "AUTHOR d")
		for i, step := range []struct {
			who                 servertest.Client
			file, effect, state string
		}{
			{author, "/a/d.yaml", "CREATED[]", "FAILED"},
			{s.Client, "/a/d.yaml", "UPDATED[]", "SUCCESS"},
			{author, "/a/d.yaml", "UNCHANGED[]", "SUCCESS"},
			{author, "/b/d.yaml", "UPDATED[{CONFINED}]", "FAILED"},
			{clientWith(s.Client, "ADMIN d"), "/b/d.yaml", "UNCHANGED[]", "FAILED"},
		} {
			effect := applyFile(step.who, step.file, source)
			if task := endedTasks(s.Client, s.Trigger("d"))[0]; effect != step.effect || task.State != step.state {
				t.Errorf("step %d: %s and %s, want %s and %s", i, effect, task.State, step.effect, step.state)
			}
		}

		s.Do(`mutation { pauseDag(dag: "d") { name } }`, nil, nil)
		authors := s.Trigger("d")
		applyFile(s.Client, "/a/d.yaml", source)
		s.Restart()
		s.Do(`mutation { unpauseDag(dag: "d") { name } }`, nil, nil)
		s.AwaitTask(authors, "t", "FAILED")

		applyFile(s.As(author.Token), "/b/d.yaml", source)
		s.Config.TrustAuthors = true
		s.Restart()
		s.AwaitTask(s.Trigger("d"), "t", "SUCCESS")
	})
}

func TestARunIsConfinedByItsVersionHoweverItStarts(t *testing.T) {
	runnertest.NeedSandbox(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		// Each of these succeeds only if it is not confined.
		reads := `tasks: [{name: t, bash: "test -n \"$(cat ` + filepath.Join(s.Config.Data, server.TokenFile) + `)\""}]`
		daily := `{name: authors, schedule: "@daily", start_date: 2024-01-01, end_date: 2024-01-01, ` + reads + `}`
		const parent = `{name: starts_%[1]s, tasks: [{name: t, trigger_dag: {dag: %[1]s, wait: true}}]}`
		author := clientWith(s.Client, "AUTHOR *")
		author.Apply(`{name: child, %s}`, reads)
		s.Apply(`{name: admins, %s}`, reads)
		s.Apply(parent, "child")
		author.Apply(parent, "admins")
		s.Trigger("starts_child")
		s.Await("child", "FAILED")
		author.Trigger("starts_admins")
		s.Await("admins", "SUCCESS")

		again := func(run servertest.Run, latest bool, try int, state string) {
			t.Helper()
			s.Do(`mutation($run: ID!, $latest: Boolean) { clear(run: $run, latestVersion: $latest) { __typename } }`, servertest.Vars{"run": run.ID, "latest": latest}, nil)
			if task := endedTasks(s.Client, run)[0]; task.TryNumber != try || task.State != state {
				t.Errorf("try %d is %s, want try %d to be %s", task.TryNumber, task.State, try, state)
			}
		}
		author.Apply(daily)
		s.Do(`mutation { backfill(dag: "authors", from: "2024-01-01T00:00:00Z", to: "2024-01-01T00:00:00Z") { __typename } }`, nil, nil)
		run := s.Await("authors", "FAILED")[0]
		s.Apply(daily)
		again(run, false, 2, "FAILED")
		again(run, true, 3, "SUCCESS")
		s.Do(`mutation { deleteDag(dag: "admins") { code } }`, nil, nil)
		author.Apply(`{name: admins, %s}`, reads)
		if task := endedTasks(s.Client, s.Trigger("admins"))[0]; task.State != "FAILED" {
			t.Errorf("an admin's DAG that an author brought back is %s", task.State)
		}
		author.Apply(strings.Replace(daily, "{", "{description: changed, ", 1))
		again(run, false, 4, "FAILED")
		again(run, true, 5, "FAILED")
	})
}

func TestAConfinedTaskEndsWithAServerThatIsKilled(t *testing.T) {
	runnertest.NeedSandbox(t)
	t.Parallel()
	p := servertest.Serve(t, "")
	const script = `[ $FRESHET_TASK_TRY = 1 ] || exit 0; daemon=$(setsid sleep 100 > /dev/null 2>&1 & echo $!)
		sleep 100 & echo $PWD $PPID $$ $! $daemon ready; wait`
	clientWith(p.Client, "AUTHOR d").Apply(`{name: d, tasks: [{name: once, bash: %[1]q}, {name: again, retries: 1, retry_delay: 0, bash: %[1]q}]}`, script)
	run := p.Trigger("d")
	var said [][]string
	for _, name := range []string{"once", "again"} {
		task, log := p.AwaitTask(run, name, "RUNNING"), ""
		p.Until("its word", func() bool { log, _ = p.Output(task); return strings.Contains(log, "ready") })
		said = append(said, strings.Fields(log))
	}
	p.Kill()
	for _, words := range said {
		p.Until("its folder to go", func() bool { _, err := os.Stat(words[0]); return err != nil })
		for _, pid := range words[1:5] {
			p.Until("process "+pid+" to end", func() bool { line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); return len(line) == 0 })
		}
	}
	p.Start()
	p.AwaitReady()
	p.AwaitTask(run, "once", "FAILED")
	if task := p.AwaitTask(run, "again", "SUCCESS"); task.TryNumber != 2 {
		t.Errorf("it succeeded on try %d", task.TryNumber)
	}
}

func TestNoFlagOpensTheServerToWriting(t *testing.T) {
	t.Parallel()
	data, dags := t.TempDir(), t.TempDir()
	for _, path := range []string{data, dags, filepath.Dir(data), os.TempDir(), "/", "/etc", "/no/such/folder"} {
		running, err := server.Start(context.Background(), server.Config{Listen: "127.0.0.1:0", Data: data, Dags: dags, Slots: 1, ConfinedWrite: []string{path}})
		if err == nil {
			running.Stop()
		}
		if err == nil || !strings.Contains(err.Error(), "--confined-write") {
			t.Errorf("with %s, starting gave %v", path, err)
		}
	}
}

func TestSecretFlagsLeaveTheCommandLine(t *testing.T) {
	t.Parallel()
	p := servertest.Serve(t, "", "--secret-key="+servertest.SecretKey)
	p.Do(`mutation { setVariable(name: "api_key", value: "x") { name } }`, nil, nil)
	line, err := os.ReadFile(fmt.Sprint("/proc/", p.PID(), "/cmdline"))
	if text := string(line); err != nil || !strings.Contains(text, p.Data) || strings.Contains(text, servertest.AdminToken) || strings.Contains(text, servertest.SecretKey) {
		t.Errorf("its command line is %q (%v)", line, err)
	}
}
