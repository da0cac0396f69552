package confine

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/runnertest"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/sandbox"
)

type output struct{ bytes.Buffer }

func (*output) SetRendered(json.RawMessage) {}

func (*output) Tell(api.News) {}

func TestAMachineWithNoSandboxRunsNothing(t *testing.T) {
	checkSandbox = func() error { return errors.New("it is too old") }
	defer func() { checkSandbox = sandbox.Check }()
	server := runnertest.New()
	host := action.NewHost(server, os.Environ())
	defer host.Close()
	var log output
	result := new(Policy).Run(t.Context(), host, server, runnertest.Work(runnertest.Bash("echo ran")), &log)
	if result.Outcome != api.Fatal || !strings.Contains(result.Error, "too old") || !strings.Contains(result.Error, "--trust-authors") || log.Len() > 0 {
		t.Errorf("got %s (%s), and the log %q", result.Outcome, result.Error, &log)
	}
}

func TestARefusalIsExplainedHoweverTheLogIsSplit(t *testing.T) {
	const line = "a line that is longer than what is kept of it: Operation not permitted\n"
	for cut := range line {
		var log output
		watched := &denials{Output: &log}
		_, _ = watched.Write([]byte(line[:cut]))
		_, _ = watched.Write([]byte(line[cut:]))
		watched.explain(nil, "")
		if log.String() != line+"\n"+explanation+"\n" {
			t.Errorf("cut at %d, the log is %q", cut, &log)
		}
	}
}
