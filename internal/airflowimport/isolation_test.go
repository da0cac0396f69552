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
		"shared.marks.append(1)",
	}
	files := map[string]string{"helper.py": "import airflow; airflow.marked = True", "common/shared.py": "marks = []",
		"once.py": "import mimetypes; assert '.once' not in mimetypes.suffix_map; mimetypes.suffix_map['.once'] = '.txt'"}
	if err := os.Mkdir(filepath.Join(dir, "common"), 0o700); err != nil {
		t.Fatal(err)
	}
	for i := range 6 * len(meddlers) {
		text := fmt.Sprintf(`import airflow, os
from common import shared
with airflow.DAG('d%d', schedule=None, description=str([hasattr(airflow, 'marked'), os.getenv('MARKED'), os.getcwd() == '/', shared.marks])): pass
`, i)
		if i%6 == 0 {
			text += meddlers[i/6]
		} else if i/6 == 1 {
			text += "import once"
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
		} else if !exits && (!strings.Contains(source, `"description":"[False, None, False, []]"`) || strings.Contains(source, `"max_active_runs"`)) {
			t.Errorf("%s was disturbed: %s", file.Path, source)
		}
	}
}
