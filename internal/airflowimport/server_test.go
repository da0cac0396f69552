package airflowimport_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/airflowimport"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

func TestImportedDagsRun(t *testing.T) {
	t.Setenv("AIRFLOW_HOME", t.TempDir())
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	report, err := airflowimport.Import(t.Context(), airflowimport.Options{
		Dir: "testdata/journeys", Python: airflowtest.Python(t), Out: t.TempDir(), Now: time.Now(),
	})
	if err != nil || len(report.Failures) > 0 {
		t.Fatal(err, report)
	}
	api := serve(t, report.Dags)
	wantSuccess := func(run string) {
		t.Helper()
		if state, tasks, logs := api.await(t, run); state != "SUCCESS" || logs != "" {
			t.Fatalf("the run is %s, with %v\n%s", state, tasks, logs)
		}
	}
	for _, run := range []string{api.trigger(t, "mapping"), api.trigger(t, "parent")} {
		wantSuccess(run)
	}

	var answer struct {
		Dag struct {
			Runs struct {
				Edges []struct{ Node struct{ ID string } }
			}
		}
	}
	api.until(t, `{ dag(name: "consumer") { runs(first: 1) { edges { node { id } } } } }`, nil, &answer, func() bool { return len(answer.Dag.Runs.Edges) > 0 })
	if len(answer.Dag.Runs.Edges) == 0 {
		t.Fatal("the child's outlet started no run of the consumer")
	}
	wantSuccess(answer.Dag.Runs.Edges[0].Node.ID)
}

type client struct{ *server.Server }

// patience is how long a test waits for any one thing.
var patience = 90 * time.Second

func start(t *testing.T, config server.Config) client {
	config.Listen, config.Data, config.Slots = "127.0.0.1:0", cmp.Or(config.Data, t.TempDir()), 16
	running, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(running.Stop)
	return client{running}
}

// serve starts a server that has these DAGs, unpaused.
func serve(t *testing.T, dags []airflowimport.Dag) client {
	c := start(t, server.Config{})
	for _, d := range dags {
		source, err := os.ReadFile(d.Document)
		if err != nil {
			t.Fatal(err)
		}
		c.ask(t, `mutation($source: String!, $dag: String!) { applyDags(source: $source) { dags { name } } unpauseDag(dag: $dag) { name } }`,
			map[string]any{"source": string(source), "dag": d.Name}, nil)
	}
	return c
}

func (c client) trigger(t *testing.T, name string) (run string) {
	var answer struct{ TriggerDag struct{ ID string } }
	c.ask(t, `mutation($dag: String!, $date: Time, $conf: JSON) { triggerDag(dag: $dag, logicalDate: $date, conf: $conf) { id } }`,
		map[string]any{"dag": name, "date": logicalDate, "conf": confs[name]}, &answer)
	return answer.TriggerDag.ID
}

// eventually reports whether a condition came to hold in time.
func (c client) eventually(holds func() bool) bool {
	for tick, deadline := time.Tick(100*time.Millisecond), time.Now().Add(patience); !holds(); <-tick {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// until asks until done reports true, or time has run out.
func (c client) until(t *testing.T, query string, variables map[string]any, data any, done func() bool) {
	c.eventually(func() bool {
		c.ask(t, query, variables, data)
		return done()
	})
}

func (c client) fileErrors(t *testing.T) (text string) {
	var answer struct {
		FileErrors []struct{ File, Message string }
	}
	c.ask(t, `{ fileErrors { file message } }`, nil, &answer)
	for _, each := range answer.FileErrors {
		text += each.File + ": " + each.Message + "\n"
	}
	return text
}

// awaitFolder waits for some DAGs, or for a file to be refused, and returns what went wrong.
func (c client) awaitFolder(t *testing.T, names ...string) string {
	var answer struct{ DagNames []string }
	c.until(t, `{ dagNames }`, nil, &answer, func() bool {
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(answer.DagNames, name) })
		return len(names) == 0 || c.fileErrors(t) != ""
	})
	return strings.Join(names, " is missing\n") + c.fileErrors(t)
}

// failures returns the logs of all tasks and callbacks that have failed.
func (c client) failures(t *testing.T) string {
	var answer any
	c.ask(t, `{ taskInstances(first: 20, where: {stateIn: [FAILED, UP_FOR_RETRY]}) { edges { node { taskName log } } }
		runs(first: 50) { edges { node { callbacks { log } } } } }`, nil, &answer)
	return fmt.Sprint(answer)
}

func (c client) ask(t *testing.T, query string, variables map[string]any, data any) {
	t.Helper()
	body, _ := json.Marshal(map[string]any{"query": query, "variables": variables})
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, c.URL+"/graphql", bytes.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + c.AdminToken}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer := struct {
		Data   any
		Errors []struct{ Message string }
	}{Data: data}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Errors != nil {
		t.Fatalf("%s for %v: %v %v", query, variables["dag"], err, answer.Errors)
	}
}

// await returns a run once it has ended, or as it stands when time runs out, with the logs of the tasks that failed.
func (c client) await(t *testing.T, run string) (state string, tasks map[string]string, logs string) {
	var answer struct {
		Node struct {
			State         string
			TaskInstances struct {
				Edges []struct {
					Node struct {
						TaskName, State, Log string
						MapIndex             int
					}
				}
			}
		}
	}
	c.until(t, `query($run: ID!) { node(id: $run) { ... on DagRun { state } } }`, map[string]any{"run": run}, &answer, func() bool {
		state = answer.Node.State
		return state == "SUCCESS" || state == "FAILED"
	})
	c.ask(t, `query($run: ID!) { node(id: $run) { ... on DagRun { taskInstances(first: 100) { edges { node { taskName mapIndex state log } } } } } }`,
		map[string]any{"run": run}, &answer)
	tasks = map[string]string{}
	for _, edge := range answer.Node.TaskInstances.Edges {
		task := edge.Node
		tasks[fmt.Sprintf("%s[%d]", task.TaskName, task.MapIndex)] = task.State
		if task.State == "FAILED" || task.State == "UP_FOR_RETRY" {
			logs += task.TaskName + ":\n" + task.Log
		}
	}
	return state, tasks, logs
}
