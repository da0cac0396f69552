package runner

import (
	"context"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/outage"
)

const (
	// batchBytes bounds a batch as JSON, a little under the 1 MiB that nginx lets through by default.
	// One result may be larger, up to action.MaxStoredBytes, and then goes alone.
	batchBytes     = 1000 << 10
	reportOverhead = 320
)

// batch is reports, and the try of each.
type batch struct {
	reports []*api.Report
	tries   []*try
}

// report sends news until there is none left after tasksOver closes, or ctx ends.
// Whatever arrives during one call goes in the next.
func (r *Runner) report(ctx context.Context, tasksOver <-chan struct{}) {
	for last := false; ctx.Err() == nil; {
		if b := r.gather(); len(b.reports) > 0 {
			r.deliver(ctx, b)
			continue
		}
		if last && !r.awaitsResend() {
			return
		}
		select {
		case <-r.reportDue:
		case <-tasksOver:
			last, tasksOver = true, nil
		case <-ctx.Done():
		}
	}
}

func (r *Runner) gather() (b batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	room := batchBytes
	var unfinished []*try // they go to the back, so that a long log delays no other try by more than one batch
	taken := 0
	for _, t := range r.news {
		if room < batchBytes/8 {
			break
		}
		taken++
		if t.done {
			continue
		}
		report, size, more := t.take(room, len(b.reports) == 0)
		if more {
			unfinished = append(unfinished, t)
		}
		if report != nil && (report.Result != nil || report.Log != nil || report.News != nil || report.Rendered != nil || report.Started) {
			b.reports, b.tries, room = append(b.reports, report), append(b.tries, t), room-size
		}
	}
	r.news = append(slices.Delete(r.news, 0, taken), unfinished...)
	return b
}

// deliver repeats a batch until it is answered, or ctx ends.
func (r *Runner) deliver(ctx context.Context, b batch) {
	var backoff outage.Backoff
	for len(b.reports) > 0 {
		call, cancel := context.WithTimeout(ctx, outage.CallTimeout)
		receipts, err := r.server.ReportTries(call, b.reports)
		cancel()
		switch {
		case err == nil:
			r.settle(b, receipts)
			return
		case outage.Refusal(err) == "":
			if !backoff.Begun() && ctx.Err() == nil {
				r.warnUnreported(err)
			}
		case len(b.reports) == 1:
			r.failRefused(ctx, b, err)
			return
		default: // one bad report must fail alone
			for i := range b.reports {
				r.deliver(ctx, batch{b.reports[i : i+1], b.tries[i : i+1]})
			}
			return
		}
		if !backoff.Wait(ctx, r.reportAgain) {
			return
		}
		b = r.current(b)
	}
}

// failRefused fails the try of a lone report whose whole request was refused. Left unreported, it would only seem lost.
func (r *Runner) failRefused(ctx context.Context, b batch, refusal error) {
	ref := b.tries[0].work.Ref()
	failure := []*api.Report{{InstanceID: ref.InstanceID, TryNumber: ref.TryNumber,
		Result: &api.Result{Outcome: api.Errored, Error: "the server refused its report: " + refusal.Error()}}}
	_, err := outage.Retry(ctx, func(ctx context.Context) ([]*api.Receipt, error) { return r.server.ReportTries(ctx, failure) }, r.warnUnreported)
	if err != nil {
		r.log.Error().Err(err).Msg("cannot report why a try's report was refused")
	}
	r.settle(b, []*api.Receipt{{InstanceID: ref.InstanceID, TryNumber: ref.TryNumber, Refused: refusal.Error()}})
}

func (r *Runner) warnUnreported(err error) { r.log.Warn().Err(err).Msg("cannot report; trying again") }

// current leaves out the tries that have been claimed again, whose reports did arrive.
func (r *Runner) current(b batch) (kept batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, t := range b.tries {
		if r.held[t.work.Ref()] == t {
			kept.reports, kept.tries = append(kept.reports, b.reports[i]), append(kept.tries, t)
		}
	}
	return kept
}

func (r *Runner) settle(b batch, receipts []*api.Receipt) {
	refusals := make(map[api.TryRef]string, len(receipts))
	for _, receipt := range receipts {
		refusals[api.TryRef{InstanceID: receipt.InstanceID, TryNumber: receipt.TryNumber}] = receipt.Refused
	}
	for i, t := range b.tries {
		over := b.reports[i].Result != nil
		reason, answered := refusals[t.work.Ref()]
		if !answered {
			t.resendLater(b.reports[i])
			continue
		}
		if reason != "" {
			r.log.Debug().Str("dag", t.work.DagName).Str("task", t.work.Task.Name).Str("reason", reason).Msg("a report was refused")
			t.cancel(action.ErrStopped)
			r.mu.Lock()
			t.done, over = true, t.result != nil // one that still runs is released when it ends
			r.mu.Unlock()
		}
		if over {
			r.release(t)
		}
	}
}

// release lets go of a try that has ended and has nothing more to say.
func (r *Runner) release(t *try) {
	r.mu.Lock()
	crowded := len(r.held) >= unreportedPerSlot*r.config.Slots
	if r.held[t.work.Ref()] == t {
		delete(r.held, t.work.Ref())
	}
	r.mu.Unlock()
	if crowded {
		r.claimDue.ring()
	}
	if r.config.Executor != nil {
		r.config.Executor.Forget(t.work)
	}
}
