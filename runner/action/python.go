package action

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag"
)

//go:embed python/shim.py
var pythonShim string

// PythonModule is the source of the module that tasks import as freshet.
//
//go:embed python/freshet.py
var PythonModule string

// pythonCall is the first line that the shim reads.
type pythonCall struct {
	Source          string          `json:"source"` // a module's name, or a file's path
	Function        string          `json:"function"`
	Folders         []string        `json:"folders"`
	Args            json.RawMessage `json:"args"`
	Kwargs          json.RawMessage `json:"kwargs"`
	Context         json.RawMessage `json:"context"`
	Timezone        string          `json:"timezone"`
	MultipleOutputs bool            `json:"multipleOutputs"`
	Sensor          bool            `json:"sensor"`
	// A fork has yet to take these on.
	Dir string   `json:"dir,omitempty"`
	Env []string `json:"env,omitempty"`
}

func runPython(ctx context.Context, t *Try) error {
	_, err := callPython(ctx, t, "python", t.Work.Task.Python)
	return err
}

func probePython(ctx context.Context, t *Try) (bool, error) {
	met, err := callPython(ctx, t, t.probeField("python"), t.Work.Task.Sensor.Python)
	if !met && err == nil {
		t.saw("the function did not return a true value")
	}
	return met, err
}

// callPython reports whether a sensor's function returned a true value.
func callPython(ctx context.Context, t *Try, field string, spec *dag.Python) (bool, error) {
	call, err := describeCall(t, field, spec)
	if err != nil {
		return false, err
	}
	cmd, err := pythonCommand(ctx, t, field, spec)
	if err != nil {
		return false, err
	}
	// -B keeps __pycache__ out of the DAG folder.
	cmd.Args = []string{"-u", "-B", "-c", pythonShim, PythonModule}
	link := &pythonLink{t: t, pushed: map[string]json.RawMessage{}}
	fork, err := t.planFork(cmd, spec.Preload)
	if err != nil {
		return false, err
	}
	err = link.exec(cmd, call, func(cmd Command) error {
		if fork != nil {
			call.Dir, call.Env = fork.dir, fork.env
			if forked, err := fork.run(ctx, t, cmd); forked {
				return err
			}
			call.Dir, call.Env = "", nil
		}
		return t.Exec(ctx, cmd)
	})

	exit, exited := errors.AsType[*ExitError](err)
	if !exited {
		return link.met, err
	}
	if link.raised != "" {
		err = errors.New(link.raised)
	}
	switch exit.Code {
	case exitSkip:
		return false, Skip(cmp.Or(link.raised, "the function asked to be skipped"))
	case exitFatal:
		return false, Fatal(err)
	}
	return false, err
}

func describeCall(t *Try, field string, spec *dag.Python) (*pythonCall, error) {
	r := t.Render()
	callable, err := r.Text(field+".callable", spec.Callable)
	if err != nil {
		return nil, err
	}
	colon := strings.LastIndex(callable, ":")
	if colon <= 0 || colon == len(callable)-1 {
		return nil, fmt.Errorf("%s.callable is %q: write package.module:function or file.py:function", field, callable)
	}
	call := &pythonCall{
		Source: callable[:colon], Function: callable[colon+1:], Folders: []string{},
		Args: []byte("[]"), Kwargs: []byte("{}"), Context: r.Values(), Timezone: cmp.Or(t.Work.Timezone, "UTC"),
		MultipleOutputs: spec.MultipleOutputs, Sensor: t.Work.Task.Sensor != nil,
	}
	if strings.HasSuffix(call.Source, ".py") {
		call.Source, err = filepath.Abs(t.Path(call.Source))
		if err == nil {
			_, err = os.Stat(call.Source)
		}
		if err != nil {
			return nil, fmt.Errorf("%s.callable: %w", field, err)
		}
		call.Folders = append(call.Folders, filepath.Dir(call.Source))
	}
	if t.Work.DagDir != "" {
		call.Folders = append(call.Folders, t.Path("."))
	}
	if len(spec.Args) > 0 {
		if call.Args, err = r.JSON(field+".args", spec.Args); err != nil {
			return nil, err
		}
		if !bytes.HasPrefix(call.Args, []byte("[")) {
			call.Args = fmt.Appendf(nil, "[%s]", call.Args)
		}
	}
	if len(spec.Kwargs) > 0 {
		if call.Kwargs, err = r.JSON(field+".kwargs", spec.Kwargs); err != nil {
			return nil, err
		}
		if !bytes.HasPrefix(call.Kwargs, []byte("{")) {
			return nil, fmt.Errorf("%s.kwargs must be a mapping", field)
		}
	}
	return call, nil
}

// pythonCommand chooses the interpreter: the task's own, or that of a virtual environment made from it.
func pythonCommand(ctx context.Context, t *Try, field string, spec *dag.Python) (Command, error) {
	interpreter, err := t.Render().Text(field+".interpreter", cmp.Or(spec.Interpreter, "python3"))
	if err != nil {
		return Command{}, err
	}
	if strings.Contains(interpreter, "/") {
		interpreter = t.Path(interpreter)
	}
	if len(spec.Requirements) == 0 {
		return Command{Path: interpreter}, nil
	}
	requirements := make([]string, len(spec.Requirements))
	for i, src := range spec.Requirements {
		if requirements[i], err = t.Render().Text(fmt.Sprintf("%s.requirements[%d]", field, i), src); err != nil {
			return Command{}, err
		}
	}
	venv, err := ensureVenv(ctx, t, interpreter, requirements)
	if err != nil {
		return Command{}, err
	}
	getenv, err := t.getenv()
	if err != nil {
		return Command{}, err
	}
	path := filepath.Dir(venvPython(venv)) + string(os.PathListSeparator) + getenv("PATH")
	return Command{Path: venvPython(venv), Env: []string{"VIRTUAL_ENV=" + venv, "PATH=" + path}}, nil
}
