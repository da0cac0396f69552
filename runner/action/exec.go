package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/freshet-dev/freshet/runner/process"
)

// Command is a program to run for a try.
type Command struct {
	Path  string    // looked up on the PATH if it has no slash
	Args  []string  // after the program's name
	Env   []string  // NAME=value, over Host.Environ and Try.Env
	Stdin io.Reader // nil is empty; an *os.File is passed as it is
	// Stdout, if set, gets standard output too, unmasked. Both streams go to the log, unless Quiet leaves this one out.
	Stdout io.Writer
	Quiet  bool
	// Files become descriptors 3 and up.
	Files []*os.File
	// Started, if set, is called once the process runs: the time to close this side's copies of its files. It must not block.
	Started func(pid int)
	// Dir, if set, is its working folder in place of the try's.
	Dir string
	// Interruptible is as in process.Spec.
	Interruptible bool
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
	} else {
		spec.Stdin = t.Host.Terminal
	}
	// Each stream is masked by itself, since the other may write in the middle of a secret.
	stdout, stderr := t.Secrets.Writer(t.out), t.Secrets.Writer(t.out)
	spec.Stdout, spec.Stderr = stdout, stderr
	if cmd.Quiet {
		spec.Stdout = cmp.Or(cmd.Stdout, io.Discard)
	} else if cmd.Stdout != nil {
		spec.Stdout = io.MultiWriter(stdout, cmd.Stdout)
	}
	t.Publish()

	status, err := t.Host.watchdog.Run(ctx, spec)
	err = errors.Join(err, stdout.Flush(), stderr.Flush())
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("%w: each argument and env value must be under 128 KiB, so pass large data in a file", err)
	}
	return t.Ended(status, err)
}

// Ended takes what came of running a process, where a nil error says that it ended by itself, and returns what Exec does.
func (t *Try) Ended(status syscall.WaitStatus, err error) error {
	t.exited = err == nil
	switch {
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
	dir = cmp.Or(cmd.Dir, dir)
	env := make([]string, 0, len(t.Host.Environ)+len(own)+len(cmd.Env)+1)
	env = append(append(env, t.Host.Environ...), "PWD="+dir)
	if len(t.Work.Task.Env) == 0 && t.Host.ExtraEnv == nil {
		env = append(env, own...) // NewHost has removed all of these names
	} else {
		env = override(env, own)
	}
	return &process.Spec{
		Path: path, Args: append([]string{path}, cmd.Args...), Env: override(env, cmd.Env), Dir: dir,
		Files: cmd.Files, Started: cmd.Started, Interruptible: cmd.Interruptible,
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
