package runner

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/outage"
)

// beatGap is the least time between two heartbeats that arrive. The server gives up on a try that two in a row
// do not list, so a claim whose reply is still on its way must get the time to land between them.
const beatGap = time.Second

func (r *Runner) describe() api.Heartbeat {
	beat := api.Heartbeat{Runner: r.config.Name, Boot: r.boot, Executor: "local", Queues: r.config.Queues, Slots: r.config.Slots}
	if r.config.Executor != nil {
		beat.Executor = r.config.Executor.Name()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	beat.Draining, beat.Tries = r.draining, slices.Collect(maps.Keys(r.held))
	return beat
}

// heartbeat renews the lease, and returns the time until the next one is due.
func (r *Runner) heartbeat(ctx context.Context) (time.Duration, error) {
	beat := r.describe()
	asked := r.lookUp(beat.Tries)
	lease, err := r.server.Heartbeat(ctx, beat)
	if err != nil {
		return 0, err
	}
	// The answer is about the tries as they were: one that was rescheduled may since have been claimed again.
	for _, ref := range lease.Stop {
		if t := asked[ref]; t != nil {
			t.cancel(action.ErrStopped)
		}
	}
	return max(time.Duration(lease.Seconds*float64(time.Second))/3, 10*time.Millisecond), nil
}

func (r *Runner) lookUp(refs []api.TryRef) map[api.TryRef]*try {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := make(map[api.TryRef]*try, len(refs))
	for _, ref := range refs {
		if t := r.held[ref]; t != nil && t.result == nil {
			found[ref] = t
		}
	}
	return found
}

// keepLease sends heartbeats until ctx ends, or returns the server's refusal.
func (r *Runner) keepLease(ctx context.Context, every time.Duration) error {
	for {
		gap := min(beatGap, every)
		if !outage.Sleep(ctx, gap, nil) || !outage.Sleep(ctx, every-gap, r.beatDue) {
			return nil
		}
		away := false
		next, err := outage.Retry(ctx, func(ctx context.Context) (time.Duration, error) {
			// A call that hangs must leave time for another within the lease.
			ctx, cancel := context.WithTimeout(ctx, max(every, 2*time.Second))
			defer cancel()
			return r.heartbeat(ctx)
		}, func(err error) {
			away = true
			r.log.Warn().Err(err).Msg("the server is away; tasks keep running")
		})
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		every = next
		if away {
			r.log.Info().Msg("the server is back")
		}
		r.claimAgain.ring()
		r.reportAgain.ring()
	}
}

// obey follows the server's orders until ctx ends.
func (r *Runner) obey(ctx context.Context) {
	var backoff outage.Backoff
	for {
		began := time.Now()
		orders, err := r.server.Orders(ctx, r.config.Name)
		if err == nil {
			if backoff.Begun() {
				r.beatDue.ring() // its answer holds the orders that were missed
			}
			r.follow(ctx, orders)
		} else if ctx.Err() == nil {
			r.log.Debug().Err(err).Msg("cannot subscribe to orders")
		}
		if time.Since(began) > time.Second {
			backoff = outage.Backoff{}
		}
		if !backoff.Wait(ctx, nil) {
			return
		}
	}
}

func (r *Runner) follow(ctx context.Context, orders <-chan *api.Order) {
	for {
		select {
		case <-ctx.Done():
			return
		case order, open := <-orders:
			if !open {
				return
			}
			if order.Work {
				r.claimAgain.ring()
			}
			r.stop(order.Stop)
		}
	}
}

func (r *Runner) stop(refs []api.TryRef) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, ref := range refs {
		if t := r.held[ref]; t != nil {
			t.cancel(action.ErrStopped)
		} else {
			r.beatDue.ring() // the order may have overtaken the reply to its claim
		}
	}
}
