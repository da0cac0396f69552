package airflowimport_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

func TestWhatRealDagsUse(t *testing.T) {
	airflowtest.ForBoth(t, func(t *testing.T, major int, python string) {
		records := t.TempDir()
		t.Setenv("RECORDS", records)
		t.Setenv("PYTHONPATH", "testdata/live/lib")
		t.Setenv("AIRFLOW__EMAIL__EMAIL_BACKEND", "either.send_email")
		t.Setenv("AIRFLOW_CONN_WAREHOUSE", "generic://loader:hunter-22@db.test")
		api := start(t, server.Config{Dags: "testdata/live/dags", Python: python})
		if errors := api.awaitFolder(t, "daily", map[int]string{2: "late", 3: "daily"}[major]); errors != "" {
			t.Fatal(errors)
		}
		recorded := func(t *testing.T, name string, lines ...string) {
			t.Helper()
			var got string
			want := strings.Join(lines, "\n") + "\n"
			api.eventually(func() bool {
				text, _ := os.ReadFile(filepath.Join(records, name))
				got = string(text)
				return strings.Count(got, "\n") >= len(lines)
			})
			if got != want {
				t.Errorf("recorded:\n%swant:\n%s%s", got, want, api.failures(t))
			}
		}
		succeeds := func(t *testing.T, name string) {
			t.Helper()
			if state, tasks, logs := api.await(t, api.trigger(t, name)); state != "SUCCESS" {
				t.Fatalf("the run is %s, with %v\n%s", state, tasks, logs)
			}
		}

		t.Run("earlier runs and Variable.set", func(t *testing.T) {
			recorded(t, "daily", `["2026-01-01", "None", null, "1"]`, `["2026-01-02", "2026-01-01", "2026-01-01", "12"]`, `["2026-01-03", "2026-01-02", "2026-01-02", "123"]`)
		})
		t.Run("a custom timetable", func(t *testing.T) { recorded(t, "tuesdays", "[6, 7]", "[13, 14]") })
		t.Run("sensors", func(t *testing.T) {
			succeeds(t, "senses")
			recorded(t, "sensor", `["plain", true]`)
		})
		t.Run("a trigger's conf keeps Airflow's types", func(t *testing.T) {
			succeeds(t, "starts")
			recorded(t, "started", `["for_2026-01-07", [["kept", 7], ["size", "5"], ["word", "HI"]]]`)
			recorded(t, "consumes", `[{"rows": 3}, "started", {"rows": 3}]`)
		})
		t.Run("mapping and the environment", func(t *testing.T) {
			succeeds(t, "maps")
			var answer struct {
				TaskInstances struct {
					Edges []struct{ Node struct{ MapLabel string } }
				}
			}
			api.ask(t, `{ taskInstances(first: 5, where: {taskName: "labelled"}) { edges { node { mapLabel } } } }`, nil, &answer)
			if edges := answer.TaskInstances.Edges; len(edges) != 2 || edges[0].Node.MapLabel != "a" || edges[1].Node.MapLabel != "b" {
				t.Errorf("labels = %v, want a and b", edges)
			}
		})
		t.Run("a deferral holds no slot", func(t *testing.T) {
			succeeds(t, "defers")
			recorded(t, "defers", `["go", 2026, 7]`)
		})
		t.Run("a failure calls back and sends mail", func(t *testing.T) {
			api.trigger(t, "fails")
			recorded(t, "alert", `["a", true, true, [["a", "failed"], ["b", "upstream_failed"]], "task_failure", true]`)
			recorded(t, "email_ops", "[true]")
		})
		if major != 2 {
			return
		}
		t.Run("the ORM answers truly", func(t *testing.T) { succeeds(t, "orm") })
		t.Run("or fails the task", func(t *testing.T) {
			_, tasks, logs := api.await(t, api.trigger(t, "refused"))
			if states := slices.Collect(maps.Values(tasks)); !slices.Equal(states, []string{"FAILED", "FAILED", "FAILED"}) ||
				!strings.Contains(logs, "cannot answer a query on task_instance.job_id") ||
				!strings.Contains(logs, "cannot answer a query on the table log") || !strings.Contains(logs, "cannot change a run") {
				t.Errorf("%v\n%s", tasks, logs)
			}
		})
		t.Run("a SubDAG runs in its place", func(t *testing.T) {
			succeeds(t, "outer")
			recorded(t, "subdag", `["first"]`, `["inner", "2026-01-07"]`, `["last"]`)
		})
		t.Run("an SLA miss", func(t *testing.T) {
			api.trigger(t, "late")
			recorded(t, "sla", `["late", "slow on 2026-01-07T00:00:00+00:00", "slow on 2026-01-07T00:00:00+00:00", ["slow"], ["slow"]]`)
			recorded(t, "email_owner", "[true]")
		})
	})
}
