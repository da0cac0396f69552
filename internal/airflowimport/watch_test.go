package airflowimport_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

const factory = `import json, os
from either import *
from parts.names import FIRST
with open(os.path.join(os.path.dirname(__file__), "config.json")) as config:
    names = [FIRST, json.load(config)["tasks"][0]["name"], Variable.get("last", "unset")]
with DAG("made", schedule="@daily", start_date=datetime(2026, 1, 1), end_date=datetime(2026, 1, 4), catchup=True):  # for airflow
    for name in names:
        EmptyOperator(task_id=name)
`

func TestAFolderIsFollowed(t *testing.T) {
	airflowtest.ForBoth(t, func(t *testing.T, major int, python string) {
		t.Setenv("PYTHONPATH", "testdata/live/lib")
		t.Setenv("AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT", "3")
		dir := t.TempDir()
		write := func(name, text string) {
			t.Helper()
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write("factory.py", factory)
		write("borrower.py", "import factory  # airflow gives this file that DAG too")
		write("parts/names.py", `FIRST = "a1"`)
		write("config.json", `{"name": "config", "tasks": [{"name": "b1"}]}`) // it would pass for a document
		write("other_tool.yaml", "models: {% if x %}")
		write("ours.yaml", "name: ours\ntasks: [{name: t}]")
		write(".airflowignore", map[int]string{2: `^old_.*\.py`, 3: "old_*.py"}[major])
		write("old_one.py", "raise SystemExit('airflow dag')")
		config := server.Config{Dags: dir, Python: python, Data: t.TempDir()}
		api := start(t, config)

		var answer struct {
			DagNames []string
			Dag      struct {
				Paused, Active   bool
				Version, RunsDue int
				CurrentVersion   struct {
					PythonSource string
					Tasks        struct {
						Edges []struct{ Node struct{ Name string } }
					}
				}
			}
		}
		hasTasks := func(want ...string) {
			t.Helper()
			var got []string
			api.until(t, `{ dagNames dag(name: "made") { paused active version runsDue currentVersion { pythonSource tasks(first: 9) { edges { node { name } } } } } }`,
				nil, &answer, func() bool {
					got = nil
					for _, edge := range answer.Dag.CurrentVersion.Tasks.Edges {
						got = append(got, edge.Node.Name)
					}
					return slices.Equal(got, want)
				})
			if !slices.Equal(got, want) || !answer.Dag.Active {
				t.Fatalf("the tasks are %q, want %q; active is %t\n%s", got, want, answer.Dag.Active, api.fileErrors(t))
			}
		}
		if errors := api.awaitFolder(t, "made", "ours"); errors != "" {
			t.Fatal(errors)
		}
		hasTasks("a1", "b1", "unset")
		if d := answer.Dag; !d.Paused || d.RunsDue != 4 || d.CurrentVersion.PythonSource != factory || len(answer.DagNames) != 2 {
			t.Errorf("at first: %+v", answer)
		}

		write("parts/names.py", `FIRST = "a2"`)
		hasTasks("a2", "b1", "unset")
		write("config.json", `{"name": "config", "tasks": [{"name": "b2"}]}`)
		hasTasks("a2", "b2", "unset")
		api.ask(t, `mutation { setVariable(name: "last", value: "c2") { name } }`, nil, nil)
		hasTasks("a2", "b2", "c2")

		write("borrower.py", "")
		for ending, want := range map[string]string{
			"import not_yet":               "No module named 'not_yet'",
			"os._exit(3)":                  "ended Python",
			"raise SystemExit(4)":          "SystemExit: 4",
			"import time; time.sleep(600)": `factory.py", line 9`,
		} {
			write("factory.py", factory+ending)
			if !api.eventually(func() bool { return strings.Contains(api.fileErrors(t), want) }) {
				t.Fatalf("after %s the errors are %q, want %q", ending, api.fileErrors(t), want)
			}
			hasTasks("a2", "b2", "c2")
		}

		write("factory.py", factory+"import not_yet")
		api.eventually(func() bool { return strings.Contains(api.fileErrors(t), "not_yet") })
		version := answer.Dag.Version
		api.Stop()
		api = start(t, config)
		hasTasks("a2", "b2", "c2")
		write("not_yet.py", "")
		if !api.eventually(func() bool { return api.fileErrors(t) == "" }) {
			t.Fatalf("the missing module is there, yet: %s", api.fileErrors(t))
		}
		hasTasks("a2", "b2", "c2")
		if answer.Dag.Version != version+1 {
			t.Errorf("version %d, want %d: neither a failure nor a restart makes one", answer.Dag.Version, version+1)
		}

		write(".airflowignore", map[int]string{2: `old_|factory`, 3: "old_*\nfactory.py"}[major])
		api.until(t, `{ dag(name: "made") { active } }`, nil, &answer, func() bool { return !answer.Dag.Active })
		if answer.Dag.Active {
			t.Error("the DAG of an ignored file is still active")
		}
	})
}
