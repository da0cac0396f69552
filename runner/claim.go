package runner

import (
	"context"
	"strconv"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/outage"
)

// unreportedPerSlot bounds the results that may wait for a slow server, and so their memory.
const unreportedPerSlot = 3

// claim takes work for the free slots until ctx ends.
func (r *Runner) claim(ctx context.Context) {
	claim := api.Claim{Runner: r.config.Name, Boot: r.boot, Queues: r.config.Queues, Wait: true, Queued: r.config.Executor != nil}
	for n := 1; ; n++ {
		claim.Limit = r.waitForSlots(ctx)
		if claim.Limit == 0 {
			return
		}
		claim.Key = r.boot + "-" + strconv.Itoa(n)
		works, answered := r.ask(ctx, claim)
		if !answered {
			r.reclaim(context.WithoutCancel(ctx), claim)
			return
		}
		r.start(ctx, works)
		if len(works) == 0 {
			outage.Sleep(ctx, time.Second, r.claimAgain) // a server that is stopping does not wait
		}
	}
}

// waitForSlots returns how many are free, or 0 once ctx has ended.
func (r *Runner) waitForSlots(ctx context.Context) int {
	for ctx.Err() == nil {
		r.mu.Lock()
		free := min(r.config.Slots-r.running, (1+unreportedPerSlot)*r.config.Slots-len(r.held))
		r.mu.Unlock()
		if free > 0 {
			return free
		}
		select {
		case <-r.claimDue:
		case <-ctx.Done():
		}
	}
	return 0
}

// ask repeats one claim until it is answered, or ctx ends.
func (r *Runner) ask(ctx context.Context, claim api.Claim) (works []*api.Work, answered bool) {
	var backoff outage.Backoff
	for {
		call, cancel := context.WithTimeout(ctx, outage.CallTimeout)
		works, err := r.server.ClaimTries(call, claim)
		cutShort := call.Err() != nil
		cancel()
		switch code := outage.Refusal(err); {
		case err == nil && (len(works) > 0 || !cutShort):
			return works, true
		case ctx.Err() != nil:
			return nil, false
		case cutShort:
			continue
		case code == "UNKNOWN_RUNNER":
			r.beatDue.ring()
		case backoff.Begun():
		case code != "":
			r.log.Error().Err(err).Msg("the server refused a claim")
		default:
			r.log.Debug().Err(err).Msg("cannot claim")
		}
		if !backoff.Wait(ctx, r.claimAgain) {
			return nil, false
		}
	}
}

// reclaim asks what a claim had got when the stop cut it short. Those tries would otherwise be lost, and use up a retry.
func (r *Runner) reclaim(ctx context.Context, claim api.Claim) {
	ctx, cancel := context.WithTimeout(ctx, 400*time.Millisecond)
	defer cancel()
	claim.Limit, claim.Wait = 0, false
	if works, err := r.server.ClaimTries(ctx, claim); err == nil {
		r.start(ctx, works)
	}
}

// start runs each try in a slot. The tries outlive ctx, but keep its values, which say who is calling.
func (r *Runner) start(ctx context.Context, works []*api.Work) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, work := range works {
		if earlier := r.held[work.Ref()]; earlier != nil {
			if earlier.result == nil {
				continue
			}
			// It was rescheduled, so the server has that result. Sent again, it would end this new stay.
			earlier.done = true
		}
		ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
		t := &try{runner: r, work: work, cancel: cancel, log: newLogBuffer(work.LogOffset)}
		r.held[work.Ref()] = t
		r.running++
		r.tasks.Add(1)
		go t.run(ctx)
	}
}
