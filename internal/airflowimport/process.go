package airflowimport

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/airflow"
)

const (
	// timeoutMargin is added to Airflow's dagbag_import_timeout, for a file that goes on regardless and for its conversion.
	timeoutMargin = 15 * time.Second
	// longestJob bounds a discovery, and a file for which Airflow has no timeout.
	longestJob = 10 * time.Minute

	// A process whose file has left no mark on it waits a moment for another, and takes only so many.
	nextFileWait = 100 * time.Millisecond
	mostFiles    = 200
)

func (c *converter) discover(ctx context.Context) (found listing, _ error) {
	ctx, cancel := context.WithTimeout(ctx, longestJob)
	defer cancel()
	answer, _, err := c.do(ctx, airflow.Job{}, newLookups(c.Settings))
	if err == nil {
		err = json.Unmarshal(answer, &found)
	}
	return found, err
}

// order asks a process for a file's conversion.
type order struct {
	file string
	made chan *conversion
}

// convert reports what went wrong among the conversion's errors. All calls must have one context.
func (c *converter) convert(ctx context.Context, file string, in listing) *conversion {
	limit := longestJob
	if in.Timeout > 0 {
		limit = time.Duration(in.Timeout*float64(time.Second)) + timeoutMargin
	}
	made := make(chan *conversion, 1)
	o := order{file, made}
	c.mu.Lock()
	if n := len(c.idle); n > 0 {
		c.idle[n-1] <- o
		c.idle = c.idle[:n-1]
	} else {
		c.running.Go(func() {
			for o.made != nil {
				o = c.serve(ctx, o, limit)
			}
		})
	}
	c.mu.Unlock()
	return <-made
}

// serve runs one process, for an order and those that it takes afterwards. Only the last can have used the lookups.
// It returns an order that soon failed after others, who may be to blame: a module that registers something cannot run twice.
func (c *converter) serve(ctx context.Context, o order, limit time.Duration) (again order) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timeout := time.AfterFunc(limit, func() { stop(fmt.Errorf("it had not loaded after %s, and was stopped", limit)) })
	defer timeout.Stop()
	began, server, count := time.Now(), newLookups(c.Settings), 0
	next := func(answer json.RawMessage) any {
		timeout.Stop()
		count++
		o = c.deliver(o, newConversion(answer, nil, newLookups(nil), began), count < mostFiles)
		began = time.Now()
		timeout.Reset(limit)
		return o.file
	}
	answer, mask, err := c.do(ctx, airflow.Job{File: o.file, Next: next}, server)
	if o.made == nil {
		return order{}
	}
	made := newConversion(answer, cmp.Or(err, server.failure), server, began)
	if count > 0 && len(made.Errors) > 0 && time.Since(began) < slowAfter && ctx.Err() == nil {
		return o
	}
	for i, text := range made.Errors {
		made.Errors[i] = mask(text)
	}
	o.made <- made
	return order{}
}

func newConversion(answer json.RawMessage, err error, asked *lookups, began time.Time) *conversion {
	made := &conversion{lookups: asked, began: began}
	if err == nil {
		err = json.Unmarshal(answer, made)
	}
	if err != nil {
		made.Dags, made.Errors = nil, []string{err.Error()}
	}
	return made
}

// deliver answers an order, and returns the next for the same process, or none.
func (c *converter) deliver(o order, made *conversion, takesMore bool) order {
	if !takesMore {
		o.made <- made
		return order{}
	}
	inbox := make(chan order, 1)
	c.mu.Lock()
	c.idle = append(c.idle, inbox) // first, since the answer is what brings the next order
	c.mu.Unlock()
	o.made <- made
	select {
	case next := <-inbox:
		return next
	case <-time.After(nextFileWait):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.Index(c.idle, inbox); at >= 0 {
		c.idle = slices.Delete(c.idle, at, at+1)
		return order{}
	}
	return <-inbox
}

// do runs a job with the environment that a task has. It also returns what masks the secrets that the job has read.
func (c *converter) do(ctx context.Context, job airflow.Job, server action.Reader) (_ json.RawMessage, mask func(string) string, _ error) {
	host := action.NewHost(server, os.Environ())
	defer host.Close()
	host.Withhold(c.Secrets)
	job.Interpreter, job.Modules, job.Module, job.Dir, job.Request = c.Interpreter, modules, "reading", c.Cwd, c.request
	job.Env = []string{"PYTHONHASHSEED=0"} // so that a file that loops over a set gives the same document after a restart
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		job.Env = append(job.Env, name+"="+c.Env[name])
	}
	var printed tail
	t := host.Begin(ctx, &api.Work{Task: &dag.Task{}}, &printed)
	answer, err := c.airflow.Do(ctx, t, job)
	t.End(nil)
	if _, exited := errors.AsType[*action.ExitError](err); exited || errors.Is(err, airflow.ErrNoResult) {
		err = fmt.Errorf("loading it ended Python: %w", err)
	}
	if err != nil {
		err = errors.New(strings.TrimSpace(err.Error() + "\n" + string(printed.text)))
	}
	return answer, t.Secrets.String, err
}

// tail is an action.Output that keeps the end of what a file prints.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) SetRendered(json.RawMessage) {}

func (*tail) Tell(api.News) {}

func (t *tail) Write(data []byte) (int, error) {
	const keep = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-keep):]
	return len(data), nil
}
