// Package airflowtest finds real Airflows for tests.
package airflowtest

import (
	"fmt"
	"os"
	"testing"
)

// variables hold the path of a Python that has Airflow installed, by its major version.
var variables = map[int]string{2: "FRESHET_TEST_AIRFLOW2_PYTHON", 3: "FRESHET_TEST_AIRFLOW_PYTHON"}

// Python returns that path for Airflow 3. Without one it skips the test, or fails it in CI. With -short it always skips it.
func Python(t testing.TB) string {
	t.Helper()
	return PythonOf(t, 3)
}

// PythonOf is Python for either major version.
func PythonOf(t testing.TB, major int) string {
	t.Helper()
	if testing.Short() {
		t.Skip("Airflow is slow to start, so -short leaves it out")
	}
	python := os.Getenv(variables[major])
	if python == "" && os.Getenv("CI") == "true" {
		t.Fatalf("set %s to a Python that has Airflow %d", variables[major], major)
	} else if python == "" {
		t.Skipf("%s is not set", variables[major])
	}
	return python
}

// ForBoth runs a subtest for each major version, with an Airflow home of its own.
func ForBoth(t *testing.T, test func(t *testing.T, major int, python string)) {
	t.Helper()
	for _, major := range []int{2, 3} {
		t.Run(fmt.Sprint("airflow", major), func(t *testing.T) {
			t.Setenv("AIRFLOW_HOME", t.TempDir())
			test(t, major, PythonOf(t, major))
		})
	}
}
