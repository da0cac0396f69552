package airflowimport_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/airflowimport"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dagfiles"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

const (
	allVariable       = "FRESHET_TEST_AIRFLOW_ALL"       // set it to compare every example, which takes several minutes
	referenceVariable = "FRESHET_TEST_AIRFLOW_REFERENCE" // a folder in which to keep dag.test()'s states between runs
)

// logicalDate is a weekday, since example_bash_decorator sleeps for an hour at weekends.
var logicalDate = time.Date(2026, 1, 7, 0, 0, 0, 0, time.UTC)

var (
	quick = []string{
		"example_dynamic_task_mapping", "example_nested_branch_dag", "example_params_trigger_ui", "example_sensor_decorator",
		"example_setup_teardown_taskflow", "example_short_circuit_operator", "example_skip_dag", "example_xcom",
	}
	// notRun are registered, and never triggered. docs/airflow-files.md gives the reasons.
	notRun = []string{
		"example_dag_decorator", "tutorial_objectstorage", // they call outside hosts
		"example_branch_operator", "example_branch_python_operator_decorator", "example_python_decorator", // they install packages
		"example_python_operator", "tutorial_taskflow_api_virtualenv",
		"example_external_task_marker_child", // it waits for what never comes
		"example_hitl_operator",              // TestHumanInTheLoop runs it
		"example_sensors",                    // one of its sensors waits an hour
		"example_kubernetes_executor", "example_local_kubernetes_executor",
	}
	// unreferenced need only succeed, since dag.test() does not run them as a scheduler would. docs/airflow-files.md says how.
	unreferenced = map[int][]string{
		2: {"example_subdag_operator", "latest_only", "latest_only_with_trigger"},
		3: {"example_external_task", "read_asset_event", "read_asset_event_from_classic"},
	}
	confs = map[string]any{"example_params_ui_tutorial": map[string]any{"required_field": "given by the test"}}
)

// readsEvents is true of the examples that need another to have run. As under dag.test(), they run after those that sort before them.
func readsEvents(name string) bool { return strings.HasPrefix(name, "read_") }

func TestExamplesEndAsUnderDagTest(t *testing.T) {
	airflowtest.ForBoth(t, func(t *testing.T, major int, python string) {
		t.Setenv("AIRFLOW_CONN_FS_DEFAULT", "fs://")
		site, err := exec.Command(python, "-c", `import sysconfig; print(sysconfig.get_path("purelib"), end="")`).Output()
		if err != nil {
			t.Fatal(err)
		}
		files, err := airflowimport.Reader{Python: python}.Scan(t.Context(), filepath.Join(string(site), "airflow", "example_dags"), dagfiles.Options{})
		if err != nil {
			t.Fatal(err)
		}
		api := start(t, server.Config{NoSchedules: true})
		var names []string
		for _, file := range files {
			definitions, err := dag.Parse(file.Source)
			if err = cmp.Or(file.Err, err); err != nil {
				t.Fatalf("%s: %v", file.Path, err)
			}
			for _, definition := range definitions {
				names = append(names, definition.Graph.Name)
			}
			api.ask(t, `mutation($source: String!, $file: String) { applyDags(source: $source, file: $file) { dags { name } } }`,
				map[string]any{"source": string(file.Source), "file": file.Path}, nil)
		}
		if want := map[int]int{2: 70, 3: 80}[major]; len(names) < want {
			t.Fatalf("%d examples were registered, want all %d", len(names), want)
		}
		names = slices.DeleteFunc(names, func(name string) bool {
			return slices.Contains(notRun, name) || strings.Contains(name, ".section-") || os.Getenv(allVariable) == "" && !slices.Contains(quick, name)
		})
		want := reference(t, major, python, names)

		runs := map[string]string{}
		for _, name := range names {
			api.ask(t, `mutation($dag: String!) { unpauseDag(dag: $dag) { name } }`, map[string]any{"dag": name}, nil)
			if !readsEvents(name) {
				runs[name] = api.trigger(t, name)
			}
		}
		for _, name := range slices.Sorted(slices.Values(names)) {
			t.Run(name, func(t *testing.T) {
				if readsEvents(name) {
					runs[name] = api.trigger(t, name)
				}
				state, got, logs := api.await(t, runs[name])
				compared := !slices.Contains(unreferenced[major], name)
				if !compared && state != "SUCCESS" {
					t.Errorf("the run is %s, with %v\n%s", state, got, logs)
				} else if compared && (len(got) == 0 || !maps.Equal(got, want[name])) {
					t.Errorf("under Freshet:    %v\nunder dag.test(): %v\n%s", got, want[name], logs)
				}
			})
		}
	})
}

// reference returns the states that dag.test() gives, by DAG and then by "task[map index]".
func reference(t *testing.T, major int, python string, names []string) (states map[string]map[string]string) {
	runs := map[string]any{}
	for _, name := range names {
		if !slices.Contains(unreferenced[major], name) {
			runs[name] = confs[name]
		}
	}
	list, _ := json.Marshal(runs)
	file := filepath.Join(cmp.Or(os.Getenv(referenceVariable), t.TempDir()), fmt.Sprintf("airflow%d.json", major))
	cmd := exec.CommandContext(t.Context(), python, "-B", "testdata/reference.py", file, logicalDate.Format("2006-01-02T15:04:05-07:00"), string(list))
	cmd.Env = append(os.Environ(), "SCARF_ANALYTICS=false", "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=sqlite:///"+filepath.Join(t.TempDir(), "airflow.db"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("dag.test(): %v\n%s", err, output[max(0, len(output)-4000):])
	}
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &states)
	}
	if err != nil {
		t.Fatal(err)
	}
	return states
}
