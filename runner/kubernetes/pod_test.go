package kubernetes

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/testkit/dockertest"
	"github.com/freshet-dev/freshet/runner/action"
)

func TestAsAContainersFirstProcessItReapsOrphansAndPassesOnAStop(t *testing.T) {
	t.Parallel()
	// A process that has ended stays in /proc until it is reaped.
	work := bash(`(sleep 0.05 & echo $! >orphan); for i in {1..600}; do [ -e /proc/$(<orphan) ] || break; sleep 0.05; done
		[ -e /proc/$(<orphan) ] || echo reaped; trap 'echo told to stop; exit' TERM; kill 1; sleep 30 & wait`, "")
	text := must(jsontext.Marshal(ticket{Handover: action.Handover{Work: work, Server: serverURL}}))
	output, err := dockertest.Start(t).RunSelf([]string{podVariable + "=1", ticketVariable + "0=" + string(text)}, PodCommand)
	if exit, _ := errors.AsType[*exec.ExitError](err); exit == nil || exit.ExitCode() != 1 || !strings.Contains(output, "reaped\ntold to stop\n") {
		t.Errorf("it ended with %v, and printed:\n%s", err, output)
	}
}
