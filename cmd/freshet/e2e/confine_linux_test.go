package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/cmd/freshet/servertest"
	"github.com/freshet-dev/freshet/runner/sandbox"
)

func needSandbox(t *testing.T) {
	t.Helper()
	if err := sandbox.Check(); err != nil {
		t.Skip("this machine cannot confine tasks: ", err)
	}
}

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
		answer := rawAnswer(c, fmt.Sprintf(`{ node(id: %q) { ... on DagRun { state } } }`, run.ID))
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
	needSandbox(t)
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
	needSandbox(t)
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
	needSandbox(t)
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
