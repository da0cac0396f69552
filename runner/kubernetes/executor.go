// Package kubernetes runs each try as a Kubernetes Job.
package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/outage"
)

// Config is an executor's settings.
type Config struct {
	// Kubeconfig is a file. Without it: $KUBECONFIG, then the Pod's service account, then ~/.kube/config.
	Kubeconfig string
	// Namespace is where Jobs go. The default is that of the kubeconfig's context, or of the runner's Pod.
	Namespace string
	// Image has freshet on its PATH. Without it, only container tasks can run.
	Image string
	// Defaults is an executor_config, as JSON, under that of every task.
	Defaults json.RawMessage
	// ServerURL is where Pods reach the server, if not where the runner does.
	ServerURL string
	Logger    zerolog.Logger
}

// Executor is a runner.Executor.
type Executor struct {
	config Config
	client *client
	runner string // the value of runnerLabel
	life   context.Context
	group  sync.WaitGroup

	mu      sync.Mutex
	tracked map[string]*tracked    // by the Job's name
	adopted map[*api.Work]*ticket  // until Execute takes them
	jobs    map[*api.Work]*tracked // until Forget
	closed  bool
}

// New reads the cluster's address and credentials. It makes no request.
func New(config Config) (*Executor, error) {
	if _, err := readSettings(config.Defaults); err != nil {
		return nil, fmt.Errorf("the runner's default %w", err)
	}
	found, err := findAccess(config.Kubeconfig)
	if err != nil {
		return nil, err
	}
	transport, err := found.transport()
	if err != nil {
		return nil, err
	}
	return &Executor{
		config: config,
		client: &client{
			http: &http.Client{Transport: transport}, server: strings.TrimSuffix(found.cluster.Server, "/"), user: &found.user,
			namespace: cmp.Or(config.Namespace, found.namespace, "default"),
		},
		tracked: map[string]*tracked{}, adopted: map[*api.Work]*ticket{}, jobs: map[*api.Work]*tracked{},
	}, nil
}

// Name returns "kubernetes".
func (e *Executor) Name() string { return "kubernetes" }

// Open starts to watch the runner's Jobs, and returns the tries of those that exist.
func (e *Executor) Open(ctx context.Context, runner string) (adopted []*api.Work, wait func(), err error) {
	e.life, e.runner = ctx, runnerValue(runner)
	allJobs, err := e.list(ctx, jobs)
	if err != nil {
		return nil, nil, fmt.Errorf("list Jobs: %w", err)
	}
	if adopted, err = e.adopt(ctx, allJobs.Items); err != nil {
		return nil, nil, err
	}
	allPods, err := e.list(ctx, pods)
	if err != nil {
		return nil, nil, fmt.Errorf("list Pods: %w", err)
	}
	for kind, all := range map[string]*list{jobs: allJobs, pods: allPods} {
		e.seeAll(kind, all)
		e.group.Go(func() { e.keepWatching(ctx, kind, all.Metadata.ResourceVersion) })
	}
	return adopted, func() {
		e.mu.Lock()
		e.closed = true
		e.mu.Unlock()
		e.group.Wait()
		e.client.http.CloseIdleConnections()
	}, nil
}

func (e *Executor) adopt(ctx context.Context, all []*object) ([]*api.Work, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(job *object) bool { return job.Metadata.DeletionTimestamp != nil })
	// Of two Jobs for one try, the older was rescheduled and has been reported.
	slices.SortFunc(all, func(a, b *object) int { return b.Metadata.CreationTimestamp.Compare(a.Metadata.CreationTimestamp) })
	tickets, errs := make([]*ticket, len(all)), make([]error, len(all))
	var reads sync.WaitGroup
	const readers = 16 // one at a time, a thousand reads would outlast the lease
	for first := range readers {
		reads.Go(func() {
			for i := first; i < len(all); i += readers {
				tickets[i], errs[i] = e.ticketOf(ctx, all[i].Metadata.Name)
			}
		})
	}
	reads.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	var adopted []*api.Work
	seen := map[api.TryRef]bool{}
	for i, found := range tickets {
		name := all[i].Metadata.Name
		if found == nil || seen[found.Work.Ref()] {
			e.remove(name)
			continue
		}
		seen[found.Work.Ref()] = true
		adopted, e.adopted[found.Work], e.jobs[found.Work] = append(adopted, found.Work), found, e.track(name)
	}
	return adopted, nil
}

// ticketOf returns nil for a Job whose runner died before it made the Secret, and which therefore never started.
func (e *Executor) ticketOf(ctx context.Context, name string) (*ticket, error) {
	secret, err := call[object](ctx, e.client, http.MethodGet, "secrets/"+name, nil, nil)
	if is(err, http.StatusNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the Secret of Job %s: %w", name, err)
	}
	found, _ := readTicket(func(key string) string { return string(secret.Data[key]) })
	return found, nil
}

// Execute runs a try as a Job, or follows the Job that it has.
func (e *Executor) Execute(ctx context.Context, host *action.Host, work *api.Work, out action.Output, started func()) *api.Result {
	f := &follower{executor: e, try: host.Begin(ctx, work, out), out: out, started: started, startTimeout: defaultStartTimeout}
	e.mu.Lock()
	f.ticket, f.job = e.adopted[work], e.jobs[work]
	delete(e.adopted, work)
	e.mu.Unlock()
	if s, err := readSettings(e.config.Defaults, work.Task.ExecutorConfig); err == nil {
		f.startTimeout, f.eitherStream = s.startTimeout, s.eitherStream
	}
	if f.job == nil {
		if err := e.create(ctx, f); err != nil {
			return f.try.End(err)
		}
	}
	// The log holds only this line and the Pod's own, so that a later boot arrives at the same offsets.
	f.try.Logf("Running as Job %s/%s", e.client.namespace, f.job.name)
	result, err := f.follow(ctx)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), action.ErrInterrupted):
		return nil
	case result != nil:
		return result
	}
	return f.try.End(err)
}

func (e *Executor) create(ctx context.Context, f *follower) error {
	p, err := e.plan(f.try)
	if err != nil {
		return err
	}
	f.try.Publish()
	f.ticket, f.job = p.ticket, e.track(p.name)
	e.mu.Lock()
	e.jobs[f.try.Work] = f.job
	e.mu.Unlock()

	// A stop lets these requests finish: one that is cut short may or may not have started the try.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.startTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	job, err := e.post(creating, jobs, p.name, p.job)
	if err != nil {
		return fmt.Errorf("create the task's Job: %w", err)
	}
	if _, err := e.post(creating, "secrets", p.name, p.secretOf(job)); err != nil {
		return fmt.Errorf("create the task's Secret: %w", err)
	}
	return nil
}

// post creates an object once, however often its reply is lost.
func (e *Executor) post(ctx context.Context, kind, name string, body fields) (*object, error) {
	return outage.Retry(ctx, func(ctx context.Context) (*object, error) {
		made, err := call[object](ctx, e.client, http.MethodPost, kind, url.Values{"fieldValidation": {"Strict"}}, body)
		if !is(err, http.StatusConflict) {
			return made, err
		}
		made, err = call[object](ctx, e.client, http.MethodGet, kind+"/"+name, nil, nil)
		if is(err, http.StatusNotFound) {
			return nil, errors.New("the namespace's quota was being updated") // the other cause of a conflict, and one that passes
		}
		return made, err
	}, e.away)
}

func (e *Executor) away(err error) {
	e.config.Logger.Warn().Err(err).Msg("waiting for the Kubernetes API server")
}

// Forget deletes a try's Job, and with it the Pod and the Secret.
func (e *Executor) Forget(work *api.Work) {
	e.mu.Lock()
	job := e.jobs[work]
	delete(e.jobs, work)
	if job != nil {
		delete(e.tracked, job.name)
	}
	e.mu.Unlock()
	if job != nil {
		e.remove(job.name)
	}
}

// remove deletes a Job in the background. What a stop cuts short, the next boot or the Job's own TTL finishes.
func (e *Executor) remove(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return
	}
	e.group.Go(func() {
		_, err := outage.Retry(e.life, func(ctx context.Context) (*struct{}, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
			defer cancel()
			return call[struct{}](ctx, e.client, http.MethodDelete, jobs+"/"+name, url.Values{"propagationPolicy": {"Background"}}, nil)
		}, e.away)
		if err != nil && !is(err, http.StatusNotFound) {
			e.config.Logger.Warn().Err(err).Str("job", name).Msg("cannot delete a Job")
		}
	})
}
