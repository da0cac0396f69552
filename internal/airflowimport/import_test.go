package airflowimport

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

var noon = time.Date(2026, 3, 10, 12, 30, 0, 0, time.UTC)

// imported is the outcome of importing testdata/dags.
type imported struct {
	*Report
	graphs map[string]*dag.Graph
	text   string // every document, and the report
}

func importAll(t *testing.T, o Options) imported {
	t.Helper()
	t.Setenv("AIRFLOW_HOME", t.TempDir())
	t.Setenv("AIRFLOW_CONN_WAREHOUSE", "postgres://loader:hunter-22@db.test/main")
	t.Setenv("VENDOR_TOKEN", "tok-998877")
	o.Dir, o.Python = "testdata/dags", airflowtest.Python(t)
	report, err := Import(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	var text bytes.Buffer
	report.Print(&text)
	graphs := map[string]*dag.Graph{}
	for _, each := range report.Dags {
		source, err := os.ReadFile(filepath.Join(o.Out, each.Name+".yaml"))
		if err != nil {
			t.Fatal(err)
		}
		definitions, err := dag.Parse(source)
		if err != nil {
			t.Fatalf("%v\n%s", err, source)
		}
		text.Write(source)
		graphs[each.Name] = definitions[0].Graph
	}
	return imported{report, graphs, text.String()}
}

func (i imported) wantNote(t *testing.T, name, text string) {
	t.Helper()
	at := slices.IndexFunc(i.Dags, func(d Dag) bool { return d.Name == name })
	if at < 0 {
		t.Fatalf("%s was not imported: %+v", name, i.Failures)
	}
	if notes := fmt.Sprint(i.Dags[at].Notes); !strings.Contains(notes, text) {
		t.Errorf("%s has no note with %q: %s", name, text, notes)
	}
}

func want(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("%s = %s, want %s", what, text, want)
	}
}

func names(tasks []*dag.Task) (names []string) {
	for _, task := range tasks {
		names = append(names, task.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func TestImport(t *testing.T) {
	i := importAll(t, Options{Out: t.TempDir(), Now: noon})
	if len(i.graphs) != 14 {
		t.Fatalf("imported %d DAGs, want 14:\n%+v", len(i.graphs), i.Failures)
	}

	t.Run("every DAG is paused, with absolute paths", func(t *testing.T) {
		for name, graph := range i.graphs {
			for _, task := range graph.Tasks {
				if a := task.Airflow; !graph.Paused || a != nil && (!filepath.IsAbs(a.File) || !filepath.IsAbs(a.Interpreter) || a.Task != task.Name) {
					t.Errorf("%s: paused is %t, and %s runs %+v", name, graph.Paused, task.Name, a)
				}
			}
		}
	})
	t.Run("a bad file fails alone", func(t *testing.T) {
		if len(i.Failures) != 2 || !strings.Contains(i.Failures[0].Error, "no_such_module") || !strings.Contains(i.Failures[1].Error, "exit code 3") {
			t.Errorf("failures = %+v", i.Failures)
		}
	})
	t.Run("no secret or operator's field is copied", func(t *testing.T) {
		for _, secret := range []string{"hunter-22", "tok-998877", "written-in-place", "login "} {
			if strings.Contains(i.text, secret) {
				t.Errorf("%q was written", secret)
			}
		}
		i.wantNote(t, "settings", "param 'dsn' may hold a secret")
	})
	t.Run("schedules start at the cut-over", func(t *testing.T) {
		for name, first := range map[string]string{
			"cron":     `{"start":"2026-03-11T05:00:00Z","end":"2026-03-11T05:00:00Z"}`,
			"interval": `{"start":"2026-03-09T23:00:00Z","end":"2026-03-10T23:00:00Z"}`,
			"both":     `{"start":"2026-03-11T01:00:00Z","end":"2026-03-11T01:00:00Z"}`,
			"seconds":  `{"start":"2026-03-10T23:00:30Z","end":"2026-03-10T23:00:30Z"}`,
			"delta":    `{"start":"2026-03-10T02:00:00Z","end":"2026-03-10T14:00:00Z"}`,
		} {
			next, _ := i.graphs[name].Timetable.Next(nil, noon, noon)
			next.Start, next.End = next.Start.UTC(), next.End.UTC()
			want(t, name, next, first)
		}
		for name, note := range map[string]string{"once": "@once was left out", "events": "before the cut-over"} {
			want(t, name, i.graphs[name].Schedule, `""`)
			i.wantNote(t, name, note)
		}
	})
	t.Run("asset conditions", func(t *testing.T) {
		want(t, "assets", i.graphs["assets"].OnDatasets, `{"any":["s3://lake/a",["s3://lake/b","s3://lake/orders"]]}`)
		want(t, "match", i.graphs["assets"].Match, `"batch"`)
		want(t, "both", i.graphs["both"].OnDatasets, `"s3://lake/a"`)
		want(t, "alias", i.graphs["alias"].OnDatasets, `"airflow-alias://daily"`)
	})
	t.Run("settings", func(t *testing.T) {
		graph := i.graphs["settings"]
		work, down := graph.Task("work"), graph.Task("down")
		want(t, "work", []any{work.Retries, work.RetryDelay.String(), work.ExecutionTimeout.String(), work.Pool, work.Queue, work.Priority,
			work.DependsOnPast, work.Outlets, work.Labels}, `[2,"1m30s","1h0m0s","db","big",7,true,["s3://lake/orders"],{"up":"ready"}]`)
		want(t, "setup and teardown", []any{graph.Task("up").Setup, down.Teardown, down.FailsRun, names(work.Setups)}, `[true,true,true,["up"]]`)
		want(t, "join", []any{graph.Task("join").TriggerRule, graph.Task("join").NeedsRunner()}, `["none_failed",false]`)
		want(t, "params", []any{len(graph.Params), graph.Params[0].Default, graph.Params[0].Schema}, `[1,3,{"minimum":1,"type":"integer"}]`)
		for _, note := range []string{`param "odd"`, "pool 'db' must exist", "max_consecutive_failed_dag_runs", "AIRFLOW_VAR_BATCH_SIZE"} {
			i.wantNote(t, "settings", note)
		}
		want(t, "callback", graph.Callbacks.OnFailure[0].Airflow.Task, `"(dag)"`)
	})
	t.Run("names in groups mean what they did", func(t *testing.T) {
		want(t, "clashing", names(i.graphs["clashing"].Task("stage.check").Upstream), `["load"]`)
		want(t, "unprefixed", names(i.graphs["unprefixed"].Members("outer")), `["outer.first","second"]`)
	})
	t.Run("mapping", func(t *testing.T) {
		graph := i.graphs["mapped"]
		cross := graph.Task("cross").Expand.Axes
		want(t, "cross", []any{cross[0].Name, cross[0].Values, cross[1].From.Name}, `["y",["1 of 2","2 of 2"],"source"]`)
		want(t, "group", graph.Task("each.same").Expand.Axes[0].From.Name, `"source"`)
		want(t, "counter", names(graph.Task("zipped").Expand.Axes[0].From.Upstream), `["other","source"]`)
	})
	t.Run("sensors and triggers", func(t *testing.T) {
		task := i.graphs["crossdag"].Task
		delta := task("delta").WaitFor
		want(t, "delta", []any{delta.Dag, delta.Tasks, delta.ExecutionDelta.String(), delta.Timeout.String()}, `["cron",["print"],"-6h0m0s","10m0s"]`)
		want(t, "it outlasts a failure", delta.FailedStates, "null")
		for _, name := range []string{"soft", "fixed", "monthly"} {
			want(t, name, task(name).Airflow.WaitsFor, `"cron"`)
		}
		start := task("start").TriggerDag
		want(t, "start", []any{start.Dag, start.Conf, start.Wait, start.Reset}, `["settings",{"day":"{{ ds }}"},true,true]`)
		want(t, "many", []any{task("many").TriggerDag.Conf, task("many").Expand.Axes[0].Values}, `["{{ item.conf }}",[{"size":1},{"size":2}]]`)
		want(t, "leak", task("leak").Airflow.Triggers, `"settings"`)
		if strings.Contains(i.text, "needs:") {
			t.Error("a document has needs")
		}
	})
}

func TestImportingAgain(t *testing.T) {
	out := t.TempDir()
	mine := filepath.Join(out, "delta.yaml")
	if err := os.WriteFile(mine, []byte("name: delta\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	tracked := importAll(t, Options{Out: out, Now: noon.AddDate(0, -1, 0), TrackOnly: true})
	if cron := tracked.graphs["cron"]; !cron.TrackOnly || cron.Timetable.Start.Year() != 2020 {
		t.Errorf("a tracked DAG has track_only %t and starts at %s", cron.TrackOnly, cron.Timetable.Start)
	}
	want(t, "a tracked DAG's tasks", names(tracked.graphs["mapped"].Tasks), `["cross","each.same","other","source","zipped"]`)

	importAll(t, Options{Out: out, Now: noon})
	later := importAll(t, Options{Out: out, Now: noon.AddDate(0, 1, 0)})
	if start := later.graphs["cron"].Timetable.Start; !start.Equal(noon) {
		t.Errorf("starts at %s, want the first cut-over, %s", start, noon)
	}
	if text, _ := os.ReadFile(mine); string(text) != "name: delta\n" || !strings.Contains(later.text, "left alone") {
		t.Errorf("a file that no import wrote is now %q; failures: %+v", text, later.Failures)
	}
}

func TestBadOptions(t *testing.T) {
	for text, o := range map[string]Options{
		"no such file":           {Dir: "testdata/none", Python: "sh"},
		"is not a folder":        {Dir: "import.go", Python: "sh"},
		"find Airflow's Python":  {Dir: "testdata", Python: "testdata/python"},
		"start Airflow's Python": {Dir: "testdata", Python: "true"},
	} {
		o.Out = t.TempDir()
		if _, err := Import(t.Context(), o); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("Import(%+v) = %v, want an error with %q", o, err, text)
		}
	}
}
