package confine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow"
	"github.com/freshet-dev/freshet/runner/sandbox"
)

// helperName is the name under which this program is a helper.
const helperName = "freshet-confined"

// Any program that has a runner must be able to be its helper, a test too.
func init() {
	if len(os.Args) != 1 || os.Args[0] != helperName {
		return
	}
	if err := help(); err != nil {
		fmt.Fprintln(os.Stderr, "freshet:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// help runs one try, inside the sandbox.
func help() error {
	// The task shares the sandbox, and must not get at the pipes to the runner.
	if err := sandbox.Conceal(); err != nil {
		return err
	}
	syscall.CloseOnExec(answersFD)
	syscall.CloseOnExec(requestsFD)
	runner := &runnerSide{answers: json.NewDecoder(os.NewFile(answersFD, "answers")), requests: os.NewFile(requestsFD, "requests")}
	var found brief
	if err := runner.answers.Decode(&found); err != nil {
		return fmt.Errorf("read the try: %w", err)
	}
	if err := sandbox.GuardAttributes(found.Writable.mayChange); err != nil {
		return runner.tell(request{Result: &api.Result{Outcome: api.Fatal, Error: cannotConfine(err).Error()}})
	}
	host := found.Host(runner, &airflow.Action{})
	defer host.Close()

	ctx, stop := context.WithCancelCause(context.Background())
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM) // an init may send it to every process, but the runner decides
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop(action.ErrInterrupted)
	}()
	return runner.tell(request{Result: host.Run(ctx, found.Work, runner)})
}

// runnerSide is the runner as its helper sees it: the server to read from, and the place for output.
type runnerSide struct {
	mu       sync.Mutex
	answers  *json.Decoder
	requests *os.File
}

func (r *runnerSide) tell(news request) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return send(r.requests, news)
}

func (r *runnerSide) ask(question request) (reply answer, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err = send(r.requests, question)
	if err == nil {
		err = r.answers.Decode(&reply)
	}
	if reply.Failure != nil {
		err = reply.Failure
	}
	return reply, err
}

func (r *runnerSide) ReadXCom(_ context.Context, _ api.TryRef, query api.XComQuery) (*api.Value, error) {
	reply, err := r.ask(request{XCom: &query})
	return reply.Value, err
}

func (r *runnerSide) ReadVariable(_ context.Context, _ api.TryRef, name string) (*api.Value, error) {
	reply, err := r.ask(request{Variable: &name})
	return reply.Value, err
}

func (r *runnerSide) ReadConnection(_ context.Context, _ api.TryRef, name string) (*api.Connection, error) {
	reply, err := r.ask(request{Connection: &name})
	return reply.Connection, err
}

func (r *runnerSide) ReadHistory(_ context.Context, _ api.TryRef, query api.HistoryQuery) (*api.History, error) {
	reply, err := r.ask(request{History: &query})
	return reply.History, err
}

func (r *runnerSide) WriteVariable(_ context.Context, _ api.TryRef, write api.VariableWrite) (bool, error) {
	reply, err := r.ask(request{Write: &write})
	return reply.Written, err
}

func (r *runnerSide) StartRun(_ context.Context, _ api.TryRef, run api.RunRequest) (*api.StartedRun, error) {
	reply, err := r.ask(request{Start: &run})
	return reply.Started, err
}

func (r *runnerSide) Write(p []byte) (int, error) { return os.Stdout.Write(p) }

func (r *runnerSide) SetRendered(fields json.RawMessage) {
	_ = r.tell(request{Rendered: fields}) // if the pipe is broken, sending the result says so
}

func (r *runnerSide) Tell(news api.News) {
	_ = r.tell(request{News: &news}) // likewise
}
