package action_test

import (
	"context"
	"io"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action"
)

// forgetful is a server with one run, which loses its first reply.
type forgetful struct {
	action.Reader
	starts int
}

func (f *forgetful) StartRun(_ context.Context, _ api.TryRef, request api.RunRequest) (*api.StartedRun, error) {
	if f.starts == 0 {
		f.starts++
		return nil, io.ErrUnexpectedEOF
	}
	if request.Reset {
		f.starts++
	}
	return &api.StartedRun{Name: request.Name, Started: true}, nil
}

type unheard struct{ action.Output }

func (unheard) Write(data []byte) (int, error) { return len(data), nil }

func TestALostReplyIsNoSecondStart(t *testing.T) {
	for reset, starts := range map[bool]int{false: 1, true: 2} {
		server := &forgetful{}
		host := action.NewHost(server, nil)
		try := host.Begin(t.Context(), &api.Work{Task: &dag.Task{}}, unheard{})
		for call, want := range []bool{true, reset} {
			if got, err := try.StartRun(api.RunRequest{Dag: "child", Name: "asked", Reset: reset}); err != nil || got.Started != want {
				t.Errorf("reset %t, call %d: got %v, %v, want started %t", reset, call, got, err, want)
			}
		}
		if server.starts != starts {
			t.Errorf("reset %t: the run was started %d times, want %d", reset, server.starts, starts)
		}
		try.End(nil)
		host.Close()
	}
}
