package confine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/process"
	"github.com/freshet-dev/freshet/runner/sandbox"
)

const (
	waysOut = "have an admin register the DAG, give its queue to a remote runner alone, or start the server with --trust-authors"
	// helperGrace is how long a helper gets to end its try, callbacks and all, before it is ended itself.
	helperGrace = 20 * time.Second
)

var checkSandbox = sandbox.Check // a test stands in for a machine that has none

func cannotConfine(cause error) error {
	return fmt.Errorf("no admin registered this DAG, and the server's machine cannot confine its tasks, as %w: %s", cause, waysOut)
}

// Run does one try in a helper, which reads from the server through this process.
func (p *Policy) Run(ctx context.Context, host *action.Host, server action.Reader, work *api.Work, out action.Output) *api.Result {
	log := &denials{Output: out}
	t := host.Begin(ctx, work, log)
	result, err := p.run(ctx, t, server, log)
	// What the helper says stands, unless it was told to stop, for a reason that only this side knows.
	if own := t.End(err); result == nil {
		result = own
	} else if result.Outcome == api.Interrupted {
		result.Outcome, result.Error = own.Outcome, own.Error
	}
	log.explain(work.Task.Bash, result.Error)
	return result
}

func (p *Policy) run(ctx context.Context, t *action.Try, server action.Reader, out action.Output) (*api.Result, error) {
	if t.Work.Task.Container != nil {
		return nil, action.Fatal(errors.New("no admin registered this DAG, and a container could take over the server's machine: " + waysOut))
	}
	if err := checkSandbox(); err != nil {
		return nil, action.Fatal(cannotConfine(err))
	}
	home, cache, err := folders(t)
	if err != nil {
		return nil, err
	}
	rules := p.rules(home, cache)
	ruleset, err := sandbox.Build(rules)
	if err != nil {
		return nil, fmt.Errorf("confine the task: %w", err)
	}
	defer ruleset.Close()
	link, err := newLink()
	if err != nil {
		return nil, err
	}
	defer link.close()

	// The helper ends its own try. It is killed only if that hangs, as it would if its task had suspended it.
	life, kill := context.WithCancelCause(context.WithoutCancel(ctx))
	defer kill(nil)
	if task := t.Work.Task; task.ExecutionTimeout > 0 && task.Sensor == nil {
		defer time.AfterFunc(task.ExecutionTimeout+helperGrace, func() { kill(&action.TimeoutError{Limit: task.ExecutionTimeout}) }).Stop()
	}
	defer context.AfterFunc(ctx, func() {
		link.dismiss()
		time.AfterFunc(helperGrace, func() { kill(context.Cause(ctx)) })
	})()

	reads, endReads := context.WithCancel(ctx)
	var result *api.Result
	var serving sync.WaitGroup
	serving.Go(func() { result = link.serve(reads, brief{t.Handover(), writableBy(rules)}, server, out) })
	status, err := t.Host.Supervise(life, &process.Spec{
		Path: sandbox.Self, Args: sandbox.Args(helperName), Env: environ(t.Host.Environ, home, cache),
		Stdin: link.theirLeash, Stdout: out, Stderr: out, Files: []*os.File{ruleset, link.theirAnswers, link.theirRequests},
	})
	endReads()
	link.helperEnded()
	serving.Wait()
	if err == nil && result == nil {
		err = fmt.Errorf("the process that confined the task ended with no result: %w", action.ExitOf(status))
	} else if err == nil && result.Outcome == api.Interrupted {
		err = action.ErrInterrupted
	}
	return result, err
}

// folders makes the try's home, and its DAG's cache if it builds a virtual environment. No other DAG may run what is in that.
func folders(t *action.Try) (home, cache string, err error) {
	if home, err = t.TempDir(); err != nil {
		return "", "", err
	}
	calls := []*dag.Python{t.Work.Task.Python}
	if sensor := t.Work.Task.Sensor; sensor != nil {
		calls = append(calls, sensor.Python)
	}
	for _, check := range t.Work.Task.Checks {
		calls = append(calls, check.Condition.Python)
	}
	// It is made for every try, so that the rules of those that are running have left it out.
	root, err := cacheRoot()
	if err == nil {
		err = os.MkdirAll(root, 0o700)
	}
	if !slices.ContainsFunc(calls, func(python *dag.Python) bool { return python != nil && len(python.Requirements) > 0 }) {
		return home, "", nil
	}
	if err == nil {
		cache = filepath.Join(root, fmt.Sprintf("%.12x", sha256.Sum256([]byte(t.Work.DagName))))
		err = os.MkdirAll(cache, 0o700)
	}
	if err != nil {
		return "", "", fmt.Errorf("make a folder for virtual environments (XDG_CACHE_HOME moves it): %w", err)
	}
	return home, cache, nil
}

// environ sends programs to the try's own folders, and Python still to the packages of the server's user.
func environ(inherited []string, home, cache string) []string {
	env := slices.DeleteFunc(slices.Clone(inherited), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == "HOME" || name == "TMPDIR" || name == "XDG_RUNTIME_DIR" || strings.HasPrefix(name, "XDG_") && strings.HasSuffix(name, "_HOME")
	})
	env = append(env, "HOME="+home, "TMPDIR="+home)
	if cache != "" {
		env = append(env, "XDG_CACHE_HOME="+cache)
	}
	if real := os.Getenv("HOME"); real != "" && os.Getenv("PYTHONUSERBASE") == "" {
		env = append(env, "PYTHONUSERBASE="+filepath.Join(real, ".local"))
	}
	return env
}
