package operations_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestALostAirflowTryIsCalledBackOnce(t *testing.T) {
	airflowtest.ForBoth(t, func(t *testing.T, _ int, python string) {
		records := servertest.NewLatch(t)
		dags, err := filepath.Abs("testdata/lost")
		if err != nil {
			t.Fatal(err)
		}
		t.Setenv("RECORDS", string(records))
		t.Setenv("PYTHONPATH", dags)
		t.Setenv("AIRFLOW__EMAIL__EMAIL_BACKEND", "records.send_email")
		s := servertest.Serve(t, "", "--dags", dags, "--python", python)
		s.Until("the DAG is read", func() bool { return strings.Contains(s.Ask(`{ dagNames }`), "lost") })
		s.Trigger("lost")
		s.Until("both tasks have begun", func() bool { return strings.Count(records.Text(), "began") == 2 })
		s.Kill()
		s.Start()
		s.AwaitReady()
		s.Await("lost", "FAILED")

		var callbacks string
		s.Until("the callbacks have ended", func() bool {
			callbacks = s.Ask(`{ runs(first: 1) { nodes { callbacks { occasion state } } } }`)
			return strings.Count(callbacks, "SUCCESS")+strings.Count(callbacks, "FAILED") == strings.Count(callbacks, "occasion")
		})
		if strings.Count(callbacks, "SUCCESS") != 2 {
			t.Errorf("want a callback that succeeded for each of the two lost tries, got %s", callbacks)
		}
		lines := slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(string(servertest.ReadFile(t, string(records)))), "\n")))
		servertest.ExpectText(t, "the records", strings.Join(lines, ", "), "began once, began twice, email, failure once 1, failure twice 2, retry twice 1")
	})
}
