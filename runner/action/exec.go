package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/freshet-dev/freshet/runner/process"
)

// The variables that name the files in which a task leaves XComs and the details of its outlets' updates.
const (
	XComVariable    = "FRESHET_XCOM"
	detailsVariable = "FRESHET_DETAILS"
)

// Command is a program to run for a try.
type Command struct {
	Path  string    // looked up on the PATH if it has no slash
	Args  []string  // after the program's name
	Env   []string  // NAME=value, over Host.Environ and Try.Env
	Stdin io.Reader // nil is empty; an *os.File is passed as it is
	// Stdout, if set, gets standard output too, unmasked. Both streams always go to the log.
	Stdout io.Writer
	// Files become descriptors 3 and up.
	Files []*os.File
	// Started, if set, is called once the process runs: the time to close this side's copies of its files. It must not block.
	Started func(pid int)
}

// ExitError is a process that ended with a code other than 0. A signal counts as 128 plus its number.
type ExitError struct {
	Code   int
	Signal string // empty if it exited by itself
}

// ExitOf describes how a process ended.
func ExitOf(status syscall.WaitStatus) *ExitError {
	if status.Signaled() {
		return &ExitError{Code: 128 + int(status.Signal()), Signal: unix.SignalName(status.Signal())}
	}
	return &ExitError{Code: status.ExitStatus()}
}

func (e *ExitError) Error() string {
	switch e.Signal {
	case "":
		return fmt.Sprintf("exit code %d", e.Code)
	case "SIGKILL":
		return "killed by SIGKILL, which often means that memory ran out"
	default:
		return "killed by " + e.Signal
	}
}

// Exec runs a command to its end in Dir, in its own process group, which ends when ctx does, when the command exits
// and when the runner dies. The error is an *ExitError if the command ran and failed.
func (t *Try) Exec(ctx context.Context, cmd Command) error {
	spec, err := t.specify(&cmd)
	if err != nil {
		return err
	}
	if file, ok := cmd.Stdin.(*os.File); ok {
		spec.Stdin = file
	} else if cmd.Stdin != nil {
		var done func()
		if spec.Stdin, done, err = feed(cmd.Stdin); err != nil {
			return err
		}
		defer done()
	}
	// Each stream is masked by itself, since the other may write in the middle of a secret.
	stdout, stderr := t.Secrets.Writer(t.out), t.Secrets.Writer(t.out)
	spec.Stdout, spec.Stderr = stdout, stderr
	if cmd.Stdout != nil {
		spec.Stdout = io.MultiWriter(stdout, cmd.Stdout)
	}
	t.Publish()

	status, err := t.Host.watchdog.Run(ctx, spec)
	err = errors.Join(err, stdout.Flush(), stderr.Flush())
	switch {
	case errors.Is(err, syscall.E2BIG):
		return fmt.Errorf("%w: each argument and env value must be under 128 KiB, so pass large data in a file", err)
	case err != nil:
		return err
	case status != 0:
		return ExitOf(status)
	}
	t.result.ExitCode = new(0)
	return nil
}

func (t *Try) specify(cmd *Command) (*process.Spec, error) {
	path, err := lookPath(cmd.Path)
	if err != nil {
		return nil, err
	}
	own, err := t.Env()
	if err != nil {
		return nil, err
	}
	dir, err := t.Dir()
	if err != nil {
		return nil, err
	}
	env := make([]string, 0, len(t.Host.Environ)+len(own)+len(cmd.Env)+1)
	env = append(append(env, t.Host.Environ...), "PWD="+dir)
	if len(t.Work.Task.Env) == 0 && t.Host.ExtraEnv == nil {
		env = append(env, own...) // NewHost has removed all of these names
	} else {
		env = override(env, own)
	}
	return &process.Spec{
		Path: path, Args: append([]string{path}, cmd.Args...), Env: override(env, cmd.Env), Dir: dir,
		Files: cmd.Files, Started: cmd.Started,
	}, nil
}

// feed returns a pipe that is filled from source. A program need not read all of it.
func feed(source io.Reader) (stdin *os.File, done func(), err error) {
	stdin, filled, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(filled, source)
		filled.Close()
	}()
	return stdin, func() {
		stdin.Close()
		filled.Close()
		<-copied
	}, nil
}

// override sets NAME=value pairs in env, in place. Programs disagree on which of two equal names counts.
func override(env, pairs []string) []string {
	if len(pairs) == 0 {
		return env
	}
	at := make(map[string]int, len(pairs))
	for i, pair := range pairs {
		at[nameOf(pair)] = i
	}
	env = slices.DeleteFunc(env, func(pair string) bool {
		_, set := at[nameOf(pair)]
		return set
	})
	for i, pair := range pairs {
		if at[nameOf(pair)] == i {
			env = append(env, pair)
		}
	}
	return env
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// Env returns what the try adds to Host.Environ, as NAME=value with no name twice:
// DAG_DIR, the FRESHET_* facts, and the task's env, rendered.
func (t *Try) Env() ([]string, error) {
	if t.env != nil {
		return slices.Clip(t.env), nil
	}
	base, err := t.base()
	if err != nil {
		return nil, err
	}
	env := append(t.facts(), XComVariable+"="+base+xcomSuffix)
	if len(t.Work.Task.Outlets) > 0 {
		env = append(env, detailsVariable+"="+base+detailsSuffix)
	}
	if t.Work.DagDir != "" {
		env = append(env, "DAG_DIR="+t.Work.DagDir)
	}
	if t.env, err = t.addTaskEnv(env); err != nil {
		return nil, err
	}
	return slices.Clip(t.env), nil
}

// PortableEnv is Env without the names of this machine's files, for a process that runs elsewhere.
func (t *Try) PortableEnv() ([]string, error) { return t.addTaskEnv(t.facts()) }

// ContainerEnv is PortableEnv with container.env over it.
func (t *Try) ContainerEnv() ([]string, error) {
	env, err := t.PortableEnv()
	if err != nil {
		return nil, err
	}
	own, err := t.RenderEnv("container.env", t.Work.Task.Container.Env)
	return override(env, own), err
}

// facts are named unlike any flag, since the freshet command in a task would read them as one.
func (t *Try) facts() []string {
	work := t.Work
	env := append(make([]string, 0, 10),
		"FRESHET_DAG_NAME="+work.DagName,
		"FRESHET_RUN_NAME="+work.RunName,
		"FRESHET_TASK_NAME="+work.Task.Name,
		"FRESHET_TASK_TRY="+strconv.Itoa(work.TryNumber),
		"FRESHET_TASK_INDEX="+strconv.Itoa(work.MapIndex),
	)
	if t.Host.ServerURL != "" {
		env = append(env, "FRESHET_SERVER="+t.Host.ServerURL)
	}
	if work.Token != "" {
		env = append(env, "FRESHET_TOKEN="+work.Token)
	}
	return env
}

func (t *Try) addTaskEnv(env []string) ([]string, error) {
	if t.Host.ExtraEnv != nil {
		env = override(env, t.Host.ExtraEnv(t.Work))
	}
	if len(t.Work.Task.Env) == 0 {
		return env, nil
	}
	pairs, err := t.RenderEnv("env", t.Work.Task.Env)
	if err != nil {
		return nil, err
	}
	return override(env, pairs), nil
}

// RenderEnv renders a field of environment variables as NAME=value, in order of name.
func (t *Try) RenderEnv(field string, env map[string]string) ([]string, error) {
	pairs := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value, err := t.Render().Text(field+"."+name, env[name])
		if err != nil {
			return nil, err
		}
		if strings.ContainsRune(value, 0) {
			return nil, fmt.Errorf("%s.%s holds a NUL byte, which no environment variable can", field, name)
		}
		pairs = append(pairs, name+"="+value)
	}
	return pairs, nil
}
