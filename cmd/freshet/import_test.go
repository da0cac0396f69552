package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/airflowimport"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

func runImport(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	cmd := importCommand()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetOut(&out)
	cmd.SetArgs(args)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestImportRefusesBadArguments(t *testing.T) {
	for want, args := range map[string][]string{
		`no command "luigi"`: {"luigi"},
		`"out" not set`:      {"airflow", "."},
		"with its offset":    {"airflow", ".", "--out", t.TempDir(), "--cutover", "tomorrow"},
		"leave one out":      {"airflow", ".", "--out", t.TempDir(), "--cutover", "2027-03-01T12:00:00Z", "--track-only"},
	} {
		if _, err := runImport(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("import %q: %v, want an error with %s", args, err, want)
		}
	}
}

func TestImportAirflow(t *testing.T) {
	python, dir, out := airflowtest.Python(t), t.TempDir(), t.TempDir()
	t.Setenv("AIRFLOW_HOME", t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("daily.py", `from airflow.sdk import DAG, task
with DAG("daily", schedule="@daily"):
    @task
    def load() -> None: ...
    load()
`)
	args := []string{"airflow", dir, "--python", python, "--out", out, "--cutover", "2027-03-01T12:00:00Z"}
	if text, err := runImport(t, args...); err != nil || !strings.Contains(text, "all paused: 1.") {
		t.Fatalf("%v\n%s", err, text)
	}
	document, _ := os.ReadFile(filepath.Join(out, "daily.yaml"))
	for _, line := range []string{"\npaused: true\n", "\nschedule_mode: trigger\n", "2027-03-01T12:00:00Z", " file: " + filepath.Join(dir, "daily.py") + "\n"} {
		if !strings.Contains(string(document), line) {
			t.Errorf("no %q in:\n%s", line, document)
		}
	}

	write("broken.py", "import airflow_dag_helpers\n")
	text, err := runImport(t, append(args, "--json")...)
	var report airflowimport.Report
	if jsonErr := json.Unmarshal([]byte(text), &report); err == nil || jsonErr != nil || len(report.Dags) != 1 || len(report.Failures) != 1 {
		t.Errorf("with a broken file: %v, %v\n%s", err, jsonErr, text)
	}
}
