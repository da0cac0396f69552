package airflowimport_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/airflowimport"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

const (
	allVariable       = "FRESHET_TEST_AIRFLOW_ALL"       // set it to compare every example, which takes about three minutes
	referenceVariable = "FRESHET_TEST_AIRFLOW_REFERENCE" // a file in which to keep dag.test()'s states between runs
)

// logicalDate is a weekday, since example_bash_decorator sleeps for an hour at weekends.
var logicalDate = time.Date(2026, 1, 7, 0, 0, 0, 0, time.UTC)

var (
	quick = []string{
		"example_dynamic_task_mapping", "example_nested_branch_dag", "example_params_trigger_ui", "example_sensor_decorator",
		"example_setup_teardown_taskflow", "example_short_circuit_operator", "example_skip_dag", "example_task_mapping_second_order", "example_xcom",
	}
	// notRun are never registered. docs/airflow.md gives the reasons.
	notRun = []string{
		"example_dag_decorator", "tutorial_objectstorage", // they call outside hosts
		"example_branch_operator", "example_branch_python_operator_decorator", "example_python_decorator", // they install packages
		"example_python_operator", "tutorial_taskflow_api_virtualenv",
		"example_hitl_operator", "example_external_task_marker_child", // they wait for what never comes
		"example_sensors", // one of its sensors waits an hour
		"example_kubernetes_executor", "example_local_kubernetes_executor",
	}
	// unreferenced need only succeed. Under dag.test() the first never ends, and the second fails over another example's asset.
	unreferenced = []string{"example_external_task", "read_asset_event"}
	confs        = map[string]any{"example_params_ui_tutorial": map[string]any{"required_field": "given by the test"}}
)

func TestExamplesEndAsUnderDagTest(t *testing.T) {
	python := airflowtest.Python(t)
	t.Setenv("AIRFLOW_HOME", t.TempDir())
	t.Setenv("AIRFLOW_CONN_FS_DEFAULT", "fs://")
	folder, err := exec.Command(python, "-c", `import sysconfig; print(sysconfig.get_path("purelib"), end="")`).Output()
	if err != nil {
		t.Fatal(err)
	}
	report, err := airflowimport.Import(t.Context(), airflowimport.Options{
		Dir: filepath.Join(string(folder), "airflow", "example_dags"), Python: python, Out: t.TempDir(), Cutover: logicalDate,
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Dags) < 80 || len(report.Failures) > 0 {
		t.Fatalf("imported %d examples, want all 80: %+v", len(report.Dags), report.Failures)
	}
	dags := slices.DeleteFunc(report.Dags, func(d airflowimport.Dag) bool {
		return slices.Contains(notRun, d.Name) || os.Getenv(allVariable) == "" && !slices.Contains(quick, d.Name)
	})
	want := reference(t, python, dags)

	api := serve(t, dags)
	runs := map[string]string{}
	for _, d := range dags {
		runs[d.Name] = api.trigger(t, d.Name)
	}

	for _, d := range dags {
		t.Run(d.Name, func(t *testing.T) {
			state, got, logs := api.await(t, runs[d.Name])
			if slices.Contains(unreferenced, d.Name) && state != "SUCCESS" {
				t.Errorf("the run is %s, with %v\n%s", state, got, logs)
			} else if !slices.Contains(unreferenced, d.Name) && (len(got) == 0 || !maps.Equal(got, want[d.Name])) {
				t.Errorf("under Freshet:    %v\nunder dag.test(): %v\n%s", got, want[d.Name], logs)
			}
		})
	}
}

// reference returns the states that dag.test() gives, by DAG and then by "task[map index]".
func reference(t *testing.T, python string, dags []airflowimport.Dag) (states map[string]map[string]string) {
	runs := map[string]any{}
	for _, d := range dags {
		if !slices.Contains(unreferenced, d.Name) {
			runs[d.Name] = confs[d.Name]
		}
	}
	list, _ := json.Marshal(runs)
	file := cmp.Or(os.Getenv(referenceVariable), filepath.Join(t.TempDir(), "states.json"))
	cmd := exec.CommandContext(t.Context(), python, "-B", "testdata/reference.py", file, logicalDate.Format("2006-01-02T15:04:05-07:00"), string(list))
	cmd.Env = append(os.Environ(), "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=sqlite:///"+filepath.Join(t.TempDir(), "airflow.db"))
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
