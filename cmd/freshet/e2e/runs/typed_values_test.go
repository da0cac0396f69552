package runs_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
	"github.com/freshet-dev/freshet/runner"
)

func TestTypedValuesReachARemoteTaskAsTheyWereMeant(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		servertest.JoinRunner(t, s, nil, runner.Config{})
		s.Apply(`
name: d
params: {v: 1.10, code: 007}
tasks:
  - {name: list, bash: "{% raw %}echo '[\"{{ ds }}\"]'{% endraw %}"}
  - name: t
    expand: {day: ["in/{{ ds }}"], n: [2.50], pulled: {xcom: list}}
    env: {V: 4.10}
    bash: echo {{ item.day }} {{ item.n }} {{ item.pulled }} {{ params.v }} {{ params.code }} {{ dag_run.conf.c }} $V {{ params.v * 2 }}`)
		run := s.Trigger("d", servertest.Vars{"date": "2024-02-28T00:00:00Z", "conf": json.RawMessage(`{"c": 3.10}`)})
		const want = "in/2024-02-28 2.50 {{ ds }} 1.10 007 3.10 4.10 2.2\n"
		if log, _ := s.Output(s.AwaitTask(run, "t", "SUCCESS")); log != want {
			t.Errorf("it printed %q, want %q", log, want)
		}
	}, servertest.Slots(0))
}

func TestADateInASQLFileDemandsMatch(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	dir := t.TempDir()
	servertest.JoinRunner(t, s, nil, runner.Config{Environ: []string{"FRESHET_CONN_DB=sqlite:///" + filepath.Join(dir, "db")}})
	file := filepath.Join(dir, "load.sql")
	if err := os.WriteFile(file, []byte("SELECT {{ ds }}"), 0o600); err != nil {
		t.Fatal(err)
	}
	const document = `{name: d, on_datasets: [a, b], %s tasks: [{name: t, retries: 1, sql: {connection: db, file: %q}}]}`
	s.Apply(document, "", file)
	if task := s.AwaitTask(s.Trigger("d"), "t", "FAILED"); !strings.Contains(task.Error, "load.sql: the DAG needs several datasets and uses ds") {
		t.Errorf("it failed with %q", task.Error)
	}
	s.Apply(document, "match: update,", file)
	s.AwaitTask(s.Trigger("d"), "t", "SUCCESS")
}
