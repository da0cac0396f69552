package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/outage"
	"github.com/freshet-dev/freshet/runner/process"
)

// How long a clean stop waits, unless Config.Drain says, for a try that would run again and for one that would fail.
const (
	shortDrain = 4 * time.Second
	longDrain  = time.Hour
)

func survivesAStop(work *api.Work) bool { return api.SurvivesAStop(work.Task, work.Callback != "") }

// drain gives running tasks their time, unless the runner was refused, and then ends them.
func (r *Runner) drain(refused <-chan struct{}) {
	defer r.interrupt()
	r.mu.Lock()
	r.draining = true
	running, fragile := r.running, 0
	for _, t := range r.held {
		if t.result == nil && !survivesAStop(t.work) {
			fragile++
		}
	}
	r.mu.Unlock()
	if running == 0 || r.config.Executor != nil {
		return
	}
	limit := cmp.Or(r.config.Drain, longDrain)
	if r.config.Drain == 0 {
		defer time.AfterFunc(shortDrain, func() { r.cancel(survivesAStop) }).Stop()
	}
	r.log.Info().Int("tasks", running).Int("without_retries", fragile).Stringer("at_most", max(limit, 0)).
		Msg("waiting for running tasks; a second signal ends them, which fails those without retries")
	r.beatDue.ring()
	select {
	case <-r.idle():
	case <-refused:
	case <-r.config.Hurry:
	case <-time.After(limit):
	}
}

func (r *Runner) cancel(chosen func(*api.Work) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.held {
		if chosen(t.work) {
			t.cancel(action.ErrInterrupted)
		}
	}
}

// interrupt ends every task. An action that ignores its context is left to the watchdog.
func (r *Runner) interrupt() {
	r.cancel(func(*api.Work) bool { return true })
	outage.Sleep(context.Background(), process.KillAfter+500*time.Millisecond, r.idle())
}

// idle returns a channel that closes once no task runs.
func (r *Runner) idle() <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		r.tasks.Wait()
		close(ended)
	}()
	return ended
}
