package airflowimport_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

const plainDag = "from either import *  # for airflow\ndag = DAG('sales', schedule=None)\n"

func TestDagsOutlastMishapsInTheFolder(t *testing.T) {
	t.Setenv("AIRFLOW_HOME", t.TempDir())
	t.Setenv("PYTHONPATH", "testdata/live/lib")
	dir := filepath.Join(t.TempDir(), "dags")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(name, text string) { must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	must(os.Mkdir(dir, 0o700))
	write("sales.py", plainDag)
	write("ours.yaml", "name: ours\ntasks: [{name: t}]")
	config := server.Config{Dags: dir, Python: airflowtest.Python(t), Data: t.TempDir()}
	api := start(t, config)
	if errors := api.awaitFolder(t, "sales", "ours"); errors != "" {
		t.Fatal(errors)
	}
	outlast := func(problem string) {
		t.Helper()
		if !api.eventually(func() bool { return strings.Contains(api.fileErrors(t), problem) }) {
			t.Fatalf("the errors are %q, want %q", api.fileErrors(t), problem)
		}
		var answer struct {
			Sales, Ours struct {
				Active bool
				File   string
			}
		}
		api.ask(t, `{ sales: dag(name: "sales") { active file } ours: dag(name: "ours") { active } }`, nil, &answer)
		if !answer.Sales.Active || !answer.Ours.Active || filepath.Base(answer.Sales.File) != "sales.py" {
			t.Fatalf("with %q: %+v", problem, answer)
		}
	}

	api.ask(t, `mutation($value: String!) { setVariable(name: "login", value: $value, secret: true) { name } }`,
		map[string]any{"value": `{"hosts": [{"word": "hunter-22"}]}`}, nil)
	write("reads.py", "import json\nfrom either import *  # for airflow\n"+
		"dag = DAG('reads', schedule=None, params={'size': 'large', 'word': json.loads(Variable.get('login'))['hosts'][0]['word']})")
	if errors := api.awaitFolder(t, "reads"); errors != "" {
		t.Fatal(errors)
	}
	var document any
	api.ask(t, `{ dag(name: "reads") { currentVersion { source } } }`, nil, &document)
	if text := fmt.Sprint(document); strings.Contains(text, "hunter-22") || !strings.Contains(text, "size:") {
		t.Errorf("with a part of a secret variable in a param, the document is %s", text)
	}

	must(os.Rename(dir, dir+".away"))
	outlast(config.Python + ": ")
	must(os.Rename(dir+".away", dir))

	api.Stop()
	write("a_copy.py", plainDag)
	write("ours.yaml", "nome: ours\ntasks: [{name: t}]")
	api = start(t, config)
	outlast("ours.yaml: ")
	outlast("a_copy.py: DAG sales is also defined in")
	write("sales.py", plainDag+"import not_yet")
	outlast("not_yet")
}
