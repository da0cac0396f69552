package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow"
	"github.com/freshet-dev/freshet/runner/outage"
)

// A Pod runs these two words. PodCommand is the hidden subcommand that must call RunPod, and Program must be an alias of it,
// since the words follow the image's entry point, which may itself end in freshet.
const (
	Program    = "freshet"
	PodCommand = "pod"
)

const installArgument = "install"

// checkEvery is how often a Pod asks whether its try is still wanted.
const checkEvery = 15 * time.Second

// RunPod is what freshet does inside a task's Pod. It takes the subcommand's arguments, a context that ends on SIGTERM,
// and a way to reach the server with the try's own token, and returns the process's exit code.
//
// Nothing else may print: the container runtime could put a line of standard error in the middle of the result.
func RunPod(ctx context.Context, args []string, connect func(serverURL, token string) action.Reader) (code int) {
	var err error
	switch {
	case len(args) == 2 && args[0] == installArgument:
		err = install(args[1])
	case os.Getpid() == 1:
		code, err = runUnderInit(ctx)
	default:
		err = runTicket(ctx, connect)
	}
	if err != nil {
		fmt.Println("freshet:", err)
		return 1
	}
	return code
}

// runUnderInit does the work of an init where the container has none: it runs this program again, passes a stop on to it,
// and reaps the processes that tasks orphan. One process could not also run the try, since it would reap the children that it waits for.
func runUnderInit(ctx context.Context) (code int, _ error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	child, err := os.StartProcess(self, os.Args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { _ = child.Signal(syscall.SIGTERM) })() // it may have just ended
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == child.Pid {
			return action.ExitOf(status).Code, nil
		} else if err != nil && !errors.Is(err, syscall.EINTR) {
			return 0, os.NewSyscallError("wait4", err)
		}
	}
}

func runTicket(ctx context.Context, connect func(serverURL, token string) action.Reader) error {
	found, err := readTicket(os.Getenv)
	if err != nil {
		return err
	}
	server := connect(found.Server, found.Work.Token)
	host := found.Host(server, &airflow.Action{})
	defer host.Close()
	var checking sync.WaitGroup
	defer checking.Wait()
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(action.ErrInterrupted) })()
	checking.Go(func() { stop(awaitDismissal(running, server, found.Work, checkEvery)) })

	out := &podOutput{channel: newChannel(found.Key), out: os.Stdout}
	result := host.Run(running, found.Work, out)
	if err := out.send(message{Result: result}); err != nil || result.Error == "" {
		return err
	}
	return errors.New(result.Error)
}

// awaitDismissal returns once the server no longer takes the try's token. So a Pod whose runner is gone for good
// does not run on beside its retry.
func awaitDismissal(ctx context.Context, server action.Reader, work *api.Work, every time.Duration) error {
	for outage.Sleep(ctx, every, nil) {
		call, cancel := context.WithTimeout(ctx, outage.CallTimeout)
		_, err := server.ReadXCom(call, work.Ref(), api.XComQuery{Task: work.Task.Name, Key: api.ReturnValue, MapIndex: &work.MapIndex})
		cancel()
		switch api.Code(outage.Refusal(err)) {
		case api.Unauthenticated, api.Forbidden, api.Conflict:
			return fmt.Errorf("the server has given up this try: %w", err)
		}
	}
	return nil
}

// install copies this binary, which is static, to where another image can run it.
func install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(filepath.Join(dir, Program), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
