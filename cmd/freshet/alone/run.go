package alone

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/mask"
	"github.com/freshet-dev/freshet/internal/render"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow"
	"github.com/freshet-dev/freshet/runner/outage"
)

// output prints a try's log as it is written.
type output struct {
	screen   *ui.Screen // nil to print nothing
	rendered json.RawMessage
}

func (o *output) Write(text []byte) (int, error) {
	if o.screen != nil {
		o.screen.Data(string(text))
	}
	return len(text), nil
}

func (o *output) SetRendered(fields json.RawMessage) { o.rendered = fields }

func (o *output) Tell(api.News) {} // the log says as much

// Render returns the task's templated fields, masked, by name.
func (r *Request) Render(s *cli.Session) (json.RawMessage, error) {
	t, err := r.prepare(s)
	if err != nil {
		return nil, err
	}
	host, out := action.NewHost(t, os.Environ()), new(output)
	defer host.Close()
	begun := host.Begin(s.Ctx, t.work, out)
	fields, err := render.Fields(t.work, begun)
	if err != nil {
		return nil, errors.New(begun.Secrets.String(err.Error()))
	}
	begun.Show(fields)
	return out.rendered, nil
}

// Run makes one try, with no retry and no callback, and returns an error unless it succeeds or is skipped.
func (r *Request) Run(s *cli.Session, logs bool) error {
	t, err := r.prepare(s)
	if err != nil {
		return err
	}
	task := *t.work.Task
	t.work.Task = &task
	if !task.NeedsRunner() {
		return cli.Usagef("%s has nothing to run here: its action, %s, is the scheduler's work", task.Name, task.Kind())
	}
	host, out := action.NewHost(t, os.Environ()), new(output)
	defer host.Close()
	host.Airflow = new(airflow.Action)
	if logs {
		out.screen = s.Progress()
	}
	if input, ok := s.Cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(input.Fd())) {
		host.Terminal = input
		if task.ExecutionTimeout > 0 {
			t.note("execution_timeout does not apply at a terminal, so that a debugger can take its time")
			task.ExecutionTimeout = 0
		}
	}
	began := time.Now()
	result := host.Run(s.Ctx, t.work, out)
	for result.Outcome == api.Rescheduled {
		if !outage.Sleep(s.Ctx, time.Until(*result.ResumeAt), nil) {
			return s.Ctx.Err()
		}
		t.work.Resume = result.Resume
		result = host.Run(s.Ctx, t.work, out)
	}
	return t.conclude(result, ui.Took(&began, nil))
}

func (t *try) conclude(result *api.Result, took string) error {
	label, state := cli.InstanceLabel(t.work.Task.Name, t.work.MapIndex), api.Failed
	switch result.Outcome {
	case api.Succeeded:
		state = api.Success
	case api.Declined:
		state = api.Skipped
	}
	xcoms := map[string]json.RawMessage{}
	for _, xcom := range result.XComs {
		xcoms[xcom.Key] = xcom.Value
		if xcom.Secret {
			xcoms[xcom.Key] = json.RawMessage(`"` + mask.Hidden + `"`)
		}
	}
	summary := map[string]any{"task": t.work.Task.Name, "mapIndex": t.work.MapIndex, "state": state, "error": result.Error, "xcoms": xcoms, "details": result.Details}
	err := t.Show(summary, func() {
		for _, xcom := range result.XComs {
			t.Out.Sayf("%s %s", ui.Faint("xcom "+xcom.Key+":"), string(xcoms[xcom.Key]))
		}
		if result.Details != nil {
			t.Out.Sayf("%s %s", ui.Faint("details:"), string(result.Details))
		}
		if state != api.Failed {
			t.Out.Sayf("%s: %s in %s.", label, ui.State(state), took)
		}
	})
	if state == api.Failed {
		return errors.Join(err, fmt.Errorf("%s failed: %s", label, strings.TrimSpace(result.Error)))
	}
	return err
}
