package airflowimport_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/airflowtest"
)

const slowSensor = `import os, time
from either import *  # for airflow
from airflow.sensors.base import BaseSensorOperator

class Slow(BaseSensorOperator):
    def poke(self, context):
        if os.path.exists(%[1]q):
            return True
        open(%[1]q, "w").close()
        time.sleep(600)

with DAG("senses", schedule=None, is_paused_upon_creation=False):
    Slow(task_id="slow")
`

func TestASensorWithNoRetriesPokesAgainAfterAStop(t *testing.T) {
	t.Setenv("AIRFLOW_HOME", t.TempDir())
	t.Setenv("PYTHONPATH", "testdata/live/lib")
	config := server.Config{Dags: t.TempDir(), Python: airflowtest.Python(t), Data: t.TempDir()}
	poked := filepath.Join(t.TempDir(), "poked")
	if err := os.WriteFile(filepath.Join(config.Dags, "senses.py"), fmt.Appendf(nil, slowSensor, poked), 0o600); err != nil {
		t.Fatal(err)
	}
	api := start(t, config)
	if errors := api.awaitFolder(t, "senses"); errors != "" {
		t.Fatal(errors)
	}
	run := api.trigger(t, "senses")
	if !api.eventually(func() bool { _, err := os.Stat(poked); return err == nil }) {
		t.Fatal("it did not poke", api.failures(t))
	}
	api.Stop()
	if state, tasks, logs := start(t, config).await(t, run); state != "SUCCESS" {
		t.Errorf("the run is %s, with %v\n%s", state, tasks, logs)
	}
}
