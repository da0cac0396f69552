package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow"
	"github.com/freshet-dev/freshet/runner/outage"
)

// PodCommand is the hidden subcommand of freshet that must call RunPod.
const PodCommand = "pod"

const installArgument = "install"

// checkEvery is how often a Pod asks whether its try is still wanted.
const checkEvery = 15 * time.Second

// RunPod is what freshet does inside a task's Pod. It takes the subcommand's arguments, a context that ends on SIGTERM,
// and a way to reach the server with the try's own token, and returns the process's exit code.
//
// Nothing else may print: the container runtime could put a line of standard error in the middle of the result.
func RunPod(ctx context.Context, args []string, connect func(serverURL, token string) action.Reader) (code int) {
	var err error
	if len(args) == 2 && args[0] == installArgument {
		err = install(args[1])
	} else {
		err = runTicket(ctx, connect)
	}
	if err != nil {
		fmt.Println("freshet:", err)
		return 1
	}
	return 0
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
	to, err := os.OpenFile(filepath.Join(dir, "freshet"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
