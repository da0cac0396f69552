// Package airflowtest finds a real Airflow for tests.
package airflowtest

import (
	"os"
	"testing"
)

// Variable holds the path of a Python that has Airflow installed.
const Variable = "FRESHET_TEST_AIRFLOW_PYTHON"

// Python returns that path. Without one it skips the test, or fails it in CI. With -short it always skips it.
func Python(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("Airflow is slow to start, so -short leaves it out")
	}
	python := os.Getenv(Variable)
	if python == "" && os.Getenv("CI") == "true" {
		t.Fatalf("set %s to a Python that has Airflow", Variable)
	} else if python == "" {
		t.Skipf("%s is not set", Variable)
	}
	return python
}
