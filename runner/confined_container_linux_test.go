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
	output := dockertest.Start(t).RunSelf([]string{"CI=true"}, "-test.v", "-test.run", strings.Join(tests, "|"))
	for _, name := range tests {
		if !strings.Contains(output, "--- PASS: "+name) {
			t.Errorf("%s did not pass:\n%s", name, output)
		}
	}
}
