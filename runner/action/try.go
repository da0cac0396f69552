package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/mask"
	"github.com/freshet-dev/freshet/internal/render"
)

const (
	maxErrorBytes    = 8 << 10
	maxRenderedBytes = 512 << 10
	maxEscape        = len(`\u0000`)
)

// Causes with which a runner cancels a try's context.
var (
	ErrStopped     = errors.New("stopped on the server's order")
	ErrInterrupted = errors.New("interrupted because its runner is stopping")
)

// Output takes what a try has to say while it runs, already masked. It is safe for concurrent use, and never blocks.
type Output interface {
	io.Writer
	SetRendered(fields json.RawMessage)
	// Tell sends news at once, after all that was told before.
	Tell(news api.News)
}

// Try is what an action gets: its work, and its ways to read, log, start processes and leave results.
// Log, Logf and Secrets are safe for concurrent use; the rest is not.
type Try struct {
	Work *api.Work
	Host *Host
	// Log is the try's log. What is written is masked.
	Log io.Writer
	// Secrets is what to mask. Whatever XCom, Variable and Connection return is already in it.
	Secrets mask.Set

	ctx       context.Context // bounds reads from the server
	out       Output
	log       tryLog
	renderer  *render.Context
	published int // the size of the rendered fields that out has
	files     files
	env       []string
	exited    bool // the latest process ended by itself, so a timeout that is noticed afterwards is not why
	result    api.Result
	stored    int // bytes of XComs and details
	xcomAt    map[string]int
	details   map[string]map[string]json.RawMessage
	probing   probing

	startedRuns []runName
}

// Run does one try on this machine.
func (h *Host) Run(ctx context.Context, work *api.Work, out Output) *api.Result {
	t := h.Begin(ctx, work, out)
	if work.Task.Sensor != nil {
		return t.End(t.act(ctx)) // its execution_timeout is for each poke
	}
	return t.End(t.timed(ctx, t.act))
}

// Begin returns a try for an executor that does the work in its own way, and then calls End.
func (h *Host) Begin(ctx context.Context, work *api.Work, out Output) *Try {
	t := &Try{Work: work, Host: h, ctx: ctx, out: out}
	t.Secrets.Add(work.Token)
	t.log.masked = t.Secrets.Writer(out)
	t.Log = &t.log
	return t
}

func (t *Try) act(ctx context.Context) (err error) {
	defer func() {
		// The runner may share its process with the server, which one bad task must not bring down.
		if fault := recover(); fault != nil {
			t.Logf("%s", debug.Stack())
			err = fmt.Errorf("a fault in Freshet itself: %v", fault)
		}
	}()
	action := t.Host.pick(&t.Work.Task.Action)
	if action == nil && !t.Work.Task.ChecksOnly {
		return Fatal(errors.New("this runner does not know the task's action: upgrade it to the server's version"))
	}
	// A python action reads its item with no template, so an error in the item has to come out here.
	if expansion := t.Work.Task.Expand; expansion != nil && len(expansion.Templated) > 0 {
		if err := t.Render().RenderItem(); err != nil {
			return err
		}
	}
	if action != nil {
		if err := action.Run(ctx, t); err != nil {
			return err
		}
	}
	return t.runChecks(ctx)
}

// TimeoutError is a task that ran past its execution_timeout.
type TimeoutError struct{ Limit time.Duration }

func (e *TimeoutError) Error() string {
	return fmt.Sprintf("timed out: it ran past its execution_timeout of %s", e.Limit)
}

// timed runs do under the task's execution_timeout.
func (t *Try) timed(ctx context.Context, do func(context.Context) error) error {
	if limit := t.Work.Task.ExecutionTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, &TimeoutError{limit})
		defer cancel()
	}
	outer := t.ctx
	t.ctx, t.exited = ctx, false
	err := do(ctx)
	t.ctx = outer
	if err != nil && ctx.Err() != nil && !t.exited {
		return context.Cause(ctx) // the action's own error is only a symptom
	}
	return err
}

// End turns what an action returned into the try's result, and removes the try's files.
func (t *Try) End(err error) *api.Result {
	if fileErr := t.collect(); err == nil {
		err = fileErr
	}
	t.removeFiles()
	result := &t.result
	result.Outcome = api.Succeeded
	if err != nil {
		t.fail(err)
	}
	t.log.flush()
	t.Publish()
	t.seal()
	return result
}

func (t *Try) fail(err error) {
	if t.ctx.Err() != nil {
		err = context.Cause(t.ctx)
	}
	result := &t.result
	var exit *ExitError
	if errors.As(err, &exit) {
		result.ExitCode = &exit.Code
	}
	var chosen *outcomeError
	switch {
	case errors.Is(err, ErrStopped):
		result.Outcome = api.Stopped
	case errors.Is(err, ErrInterrupted):
		result.Outcome = api.Interrupted
	case !errors.As(err, &chosen):
		result.Outcome = api.Errored
	case chosen.skip:
		result.Outcome = api.Declined
		t.Logf("Skipped: %v", err)
		return
	case !chosen.resumeAt.IsZero():
		result.Outcome, result.ResumeAt, result.Resume = api.Rescheduled, &chosen.resumeAt, chosen.resume
		if chosen.approval != nil {
			result.Approval, _ = t.Secrets.JSON(chosen.approval)
		}
		return
	default:
		result.Outcome = api.Fatal
	}
	// Masking comes first, since a cut could leave half of a secret.
	text := t.Secrets.String(err.Error())
	if len(text) > maxErrorBytes {
		text = text[:maxErrorBytes] + "…"
	}
	result.Error = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Logf adds a line of the runner's own to the log.
func (t *Try) Logf(format string, args ...any) { fmt.Fprintf(t.Log, format+"\n", args...) }

// Render returns the try's templates. The fields that it renders are reported with the try.
func (t *Try) Render() *render.Context {
	if t.renderer == nil {
		t.renderer = render.New(t.Work, t)
	}
	return t.renderer
}

// Publish reports the fields rendered so far, so that they can be seen while the task runs. Exec and End call it.
func (t *Try) Publish() {
	if t.renderer == nil {
		return
	}
	fields := t.renderer.Rendered()
	if len(fields) == t.published {
		return
	}
	t.published = len(fields)
	t.Show(fields)
}

// Show reports rendered fields, as a JSON object, in place of any that were reported before.
func (t *Try) Show(fields json.RawMessage) {
	fields, _ = t.Secrets.JSON(fields)
	t.out.SetRendered(shorten(fields))
}

// shorten replaces the fields that take more than their share of the limit, or that no report could nest, by their start.
func shorten(fields json.RawMessage) json.RawMessage {
	var byName map[string]json.RawMessage
	if len(fields) <= maxRenderedBytes && !jsontext.Deeper(fields, api.MaxNesting) || json.Unmarshal(fields, &byName) != nil {
		return fields
	}
	share := maxRenderedBytes / len(byName)
	for name, value := range byName {
		if len(value) > share || jsontext.Deeper(value, api.MaxNesting) {
			text := textOf(value)
			byName[name], _ = jsontext.Marshal(text[:min(len(text), share/maxEscape)] + "… (cut)")
		}
	}
	fields, _ = jsontext.Marshal(byName)
	return fields
}

// tryLog is the masked stream behind Try.Log.
type tryLog struct {
	mu     sync.Mutex
	masked *mask.Writer
}

func (l *tryLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.masked.Write(p)
}

func (l *tryLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.masked.Flush() // an Output takes everything
}
