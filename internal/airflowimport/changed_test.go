package airflowimport_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/airflowimport"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

func TestATryFailsOnceItsFileNoLongerMatchesItsDocument(t *testing.T) {
	t.Setenv("AIRFLOW_HOME", t.TempDir())
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	const imported = `from airflow.sdk import DAG, get_parsing_context
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
with DAG("NAME"):
    a = BashOperator(task_id="a", bash_command="true")
    b = EmptyOperator(task_id="b")
    c = EmptyOperator(task_id="c")
    a >> b
`
	const extraTask = imported + "    EmptyOperator(task_id='d')\n"
	edits := map[string]struct{ source, want string }{
		"gains_a_task":         {extraTask, "FAILED"},
		"loses_a_task":         {strings.Replace(imported, `c = EmptyOperator(task_id="c")`, "", 1), "FAILED"},
		"gains_an_edge":        {imported + "    b >> c\n", "FAILED"},
		"loses_an_edge":        {strings.Replace(imported, "a >> b", "", 1), "FAILED"},
		"fills_an_empty_task":  {strings.Replace(imported, `EmptyOperator(task_id="c")`, `BashOperator(task_id="c", bash_command="true")`, 1), "FAILED"},
		"changes_its_code":     {strings.Replace(imported, `"true"`, `"echo other"`, 1), "SUCCESS"},
		"builds_what_is_asked": {strings.Replace(imported, "c = Empty", "c = get_parsing_context().task_id or Empty", 1), "SUCCESS"},
		"earlier_import":       {extraTask, "SUCCESS"},
	}
	dir, out := t.TempDir(), t.TempDir()
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name := range edits {
		write(filepath.Join(dir, name+".py"), strings.Replace(imported, "NAME", name, 1))
	}
	report, err := airflowimport.Import(t.Context(), airflowimport.Options{Dir: dir, Python: airflowtest.Python(t), Out: out, Now: time.Now()})
	if err != nil || len(report.Failures) > 0 {
		t.Fatal(err, report)
	}
	earlier := filepath.Join(out, "earlier_import.yaml")
	document, err := os.ReadFile(earlier)
	if err != nil {
		t.Fatal(err)
	}
	write(earlier, regexp.MustCompile(`(?m)^ *FRESHET_IMPORTED_STRUCTURE:.*\n`).ReplaceAllString(string(document), ""))

	api := serve(t, report.Dags)
	for name, edit := range edits {
		write(filepath.Join(dir, name+".py"), strings.Replace(edit.source, "NAME", name, 1))
		state, _, logs := api.await(t, api.trigger(t, name))
		if state != edit.want || state == "FAILED" && !strings.Contains(logs, "import the folder again") {
			t.Errorf("%s: the run is %s, want %s\n%s", name, state, edit.want, logs)
		}
	}
}
