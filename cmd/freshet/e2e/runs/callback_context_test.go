package runs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestACallbackSeesItsTaskAsTheTaskDoes(t *testing.T) {
	t.Parallel()
	s, seen := servertest.Start(t, ""), filepath.Join(t.TempDir(), "seen")
	s.Do(`mutation { setPool(name: "alpha", slots: 1) { name } }`, nil, nil)
	script := `echo {{ task.owner }} {{ dag.owner }} {{ ti.try_number }}/{{ ti.max_tries }} $FRESHET_TASK_TRY {{ task.pool }} {{ inlets[0].uri }} {{ outlets[0].uri }} >> ` + seen + `; exit 1`
	s.Apply(`{name: d, owner: data, tasks: [{name: t, owner: sales, retries: 1, retry_delay: 0, pool: alpha, inlets: a, outlets: b, bash: %[1]q, on_failure: {bash: %[1]q}}]}`, script)
	run := s.Trigger("d")
	s.Until("the callback to fail, and not be retried", func() bool {
		var data struct {
			Node struct{ Callbacks []struct{ State string } }
		}
		s.Do(`query($id: ID!) { node(id: $id) { ... on DagRun { callbacks { state } } } }`, servertest.Vars{"id": run.ID}, &data)
		return fmt.Sprint(data.Node.Callbacks) == "[{FAILED}]"
	})
	text, _ := os.ReadFile(seen)
	servertest.ExpectText(t, "two tries and a callback", string(text), "sales data 1/1 1 alpha a b\nsales data 2/1 2 alpha a b\nsales data 2/1 2 alpha a b\n")
}
