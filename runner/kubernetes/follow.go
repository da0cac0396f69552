package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
)

// stopWait bounds the wait for a deleted Pod, which never ends if its node is gone.
const stopWait = time.Minute

// follower sees one try through, from its Job's creation to its result.
type follower struct {
	executor     *Executor
	try          *action.Try
	out          action.Output
	started      func()
	startTimeout time.Duration
	eitherStream bool
	ticket       *ticket
	job          *tracked

	pullFailure string // the cause, which the back-off that follows it may not repeat
	lines       *splitter
	last        action.LastLine
}

// follow returns the Pod's own result, or else what Try.End needs to make one.
func (f *follower) follow(ctx context.Context) (*api.Result, error) {
	seen, err := f.awaitStart(ctx)
	if err != nil {
		f.abandon(ctx)
		return nil, err
	}
	f.started()

	running := ctx
	var log io.Writer
	if work := f.try.Work; work.Task.Container == nil {
		f.lines = &splitter{channel: newChannel(f.ticket.Key), out: f.out}
		log = f.lines
	} else {
		for _, secret := range f.ticket.Masks {
			f.try.Secrets.Add(secret)
		}
		log = io.MultiWriter(f.try.Log, &f.last)
		if state := seen.task().State.Running; state != nil && work.Task.ExecutionTimeout > 0 {
			var cancel context.CancelFunc
			// The start is known only to the second.
			deadline := state.StartedAt.Add(work.Task.ExecutionTimeout + time.Second)
			running, cancel = context.WithDeadlineCause(ctx, deadline, &action.TimeoutError{Limit: work.Task.ExecutionTimeout})
			defer cancel()
		}
	}
	stream := f.executor.streamLog(ctx, seen.pod.Metadata.Name, log)
	seen, err = f.await(running, sight.over)
	if err != nil {
		f.abandon(ctx)
		_ = stream.finish(false) // the reason for the stop is the error
		return nil, err
	}
	logErr := stream.finish(!seen.podGone)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return f.conclude(ctx, seen, logErr)
}

// await returns the first sight that meets a condition.
func (f *follower) await(ctx context.Context, met func(sight) bool) (sight, error) {
	for {
		seen := f.executor.look(f.job)
		if met(seen) {
			return seen, nil
		}
		select {
		case <-f.job.changed:
		case <-ctx.Done():
			return seen, context.Cause(ctx)
		}
	}
}

func (f *follower) awaitStart(ctx context.Context) (sight, error) {
	waiting, cancel := context.WithTimeout(ctx, f.startTimeout)
	defer cancel()
	var failure error
	seen, err := f.await(waiting, func(seen sight) bool {
		if seen.begun() {
			return true
		}
		failure = f.whyNever(seen)
		return failure != nil
	})
	if err != nil && ctx.Err() == nil {
		return seen, fmt.Errorf("the Pod did not start within its start_timeout of %s: %s", f.startTimeout, f.whyPending(ctx, seen))
	}
	return seen, errors.Join(err, failure)
}

// abandon deletes the Job and waits for its Pod to stop, so that a retry does not run beside it.
// A runner that is itself stopping leaves the Job as it is.
func (f *follower) abandon(ctx context.Context) {
	if errors.Is(context.Cause(ctx), action.ErrInterrupted) {
		return
	}
	f.executor.remove(f.job.name)
	ctx, cancel := context.WithTimeout(f.executor.life, stopWait)
	defer cancel()
	_, _ = f.await(ctx, func(seen sight) bool { return !seen.begun() || seen.over() }) // either way, nothing more can be done
}

func (f *follower) conclude(ctx context.Context, seen sight, logErr error) (*api.Result, error) {
	ended, outside := seen.task().State.Terminated, seen.whyKilled()
	if f.lines != nil {
		f.lines.flush()
		result := f.lines.result
		switch {
		case result != nil && result.Outcome != api.Errored && result.Outcome != api.Interrupted:
			return result, nil
		case result != nil && (outside != nil || result.Outcome == api.Interrupted):
			result.Outcome, result.Error = api.Errored, "the Pod was told to stop"
			if outside != nil {
				result.Error = outside.Error()
			}
			return result, nil
		case result != nil:
			return result, nil
		}
	}
	// A container may answer an eviction's TERM by exiting with 0, which is not success.
	if outside != nil && (ended == nil || ended.ExitCode != 0 || seen.disruption() != nil) {
		return nil, outside
	}
	if ended == nil {
		return nil, errors.New("the Pod ended without saying how")
	}
	var exit error
	if ended.ExitCode != 0 {
		exit = &action.ExitError{Code: ended.ExitCode}
	}
	switch {
	case logErr != nil && (exit == nil || f.lines != nil):
		return nil, fmt.Errorf("the Pod's log, which holds the task's result, could not be read: %w", logErr)
	case f.lines != nil:
		return nil, errors.Join(errors.New("freshet ended in the Pod without a result (the log may say why)"), exit)
	case exit != nil:
		return nil, action.ByExitCode(exit)
	}
	if len(ended.Message) >= maxTerminationMessage {
		return nil, fmt.Errorf("$%s is too large: Kubernetes passes on less than 4 KiB from a container", action.XComVariable)
	}
	if err := f.try.PushAll([]byte(ended.Message)); err != nil || f.try.HasResult() {
		return nil, err
	}
	return nil, f.returnLastLine(ctx, seen.pod.Metadata.Name)
}

var errMixedStreams = fmt.Errorf("this cluster mixes a container's standard error with its output, so the last line is not taken for the result: "+
	"write return_value to $%s, or set executor_config.last_line to any", action.XComVariable)

// returnLastLine makes the last line of a container's standard output its result, if the cluster can tell which that is.
func (f *follower) returnLastLine(ctx context.Context, pod string) error {
	if f.eitherStream || f.last.Empty() {
		return f.try.ReturnLine(&f.last)
	}
	var last action.LastLine
	err := f.executor.readStdout(ctx, pod, &last)
	if errors.Is(err, errMixedStreams) {
		return f.try.ReturnNothing(err)
	} else if err != nil {
		return fmt.Errorf("the Pod's log, which holds the task's result, could not be read: %w", err)
	}
	return f.try.ReturnLine(&last)
}

// maxTerminationMessage is the size to which the kubelet cuts a longer one.
const maxTerminationMessage = 4096

// lastWarning returns the latest warning about an object, or "".
func (e *Executor) lastWarning(ctx context.Context, o *object) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	query := url.Values{"fieldSelector": {"type=Warning,involvedObject.uid=" + o.Metadata.UID}}
	events, err := call[struct{ Items []struct{ Message string } }](ctx, e.client, http.MethodGet, "events", query, nil)
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	return events.Items[len(events.Items)-1].Message
}
