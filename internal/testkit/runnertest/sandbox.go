package runnertest

import (
	"os"
	"testing"

	"github.com/freshet-dev/freshet/runner/sandbox"
)

// NeedSandbox skips a test on a machine that cannot confine tasks, or fails it in CI.
func NeedSandbox(t testing.TB) {
	t.Helper()
	if err := sandbox.Check(); err != nil && os.Getenv("CI") == "true" {
		t.Fatal("this machine cannot confine tasks: ", err)
	} else if err != nil {
		t.Skip("this machine cannot confine tasks: ", err)
	}
}
