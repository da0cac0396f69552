package runner_test

import (
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/dockertest"
)

// A container's seccomp profile refuses calls that the machine allows, and its user lacks what root gets in /proc.
func TestTasksAreConfinedInsideAContainer(t *testing.T) {
	t.Parallel()
	tests := []string{
		"TestAConfinedTaskSetsTheModesAndTimesOfItsOwnFiles", "TestAConfinedTaskChangesNothingAboutOthersFiles",
		"TestAConfinedTaskReadsSoftwareButNoCredentials", "TestAConfinedTaskIsKeptFromOtherTries",
	}
	output, err := dockertest.Start(t).RunSelf([]string{"CI=true"}, "-test.v", "-test.run", strings.Join(tests, "|"))
	for _, name := range tests {
		if err != nil || !strings.Contains(output, "--- PASS: "+name) {
			t.Fatalf("it ended with %v, and %s must pass:\n%s", err, name, output)
		}
	}
}
