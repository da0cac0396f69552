package airflowimport

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/dagfiles"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

func TestAFileDoesNotDisturbThoseAfterIt(t *testing.T) {
	t.Setenv("AIRFLOW_HOME", t.TempDir())
	dir := t.TempDir()
	meddlers := []string{
		"airflow.marked = True", "setattr(airflow, 'marked', True)", "os.environ['MARKED'] = '1'", "os.chdir('/')",
		"from airflow.configuration import conf; conf.read_dict({'core': {'max_active_runs_per_dag': '3'}})", "import helper", "os._exit(0)",
	}
	files := map[string]string{"helper.py": "import airflow; airflow.marked = True"}
	for i := range 6 * len(meddlers) {
		text := fmt.Sprintf("import airflow, os\nwith airflow.DAG('d%d', schedule=None, description=str([hasattr(airflow, 'marked'), os.getenv('MARKED'), os.getcwd() == '/'])): pass\n", i)
		if i%6 == 0 {
			text += meddlers[i/6]
		}
		files[fmt.Sprintf("f%02d.py", i)] = text
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	found, err := Reader{Python: airflowtest.PythonOf(t, 2)}.Scan(t.Context(), dir, dagfiles.Options{})
	if err != nil || len(found) != 6*len(meddlers) {
		t.Fatalf("found %d files: %v", len(found), err)
	}
	for i, file := range found {
		source := string(file.Source)
		if exits := meddlers[i/6] == "os._exit(0)" && i%6 == 0; exits != (file.Err != nil) {
			t.Errorf("%s: %v", file.Path, file.Err)
		} else if !exits && (!strings.Contains(source, `"description":"[False, None, False]"`) || strings.Contains(source, `"max_active_runs"`)) {
			t.Errorf("%s was disturbed: %s", file.Path, source)
		}
	}
}
