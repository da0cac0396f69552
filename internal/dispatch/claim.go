package dispatch

import (
	"context"
	"slices"
	"sync"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/runs"
)

// maxClaim is the most tries that one claim gets.
const maxClaim = 1000

// waiter is a claim that is filled in the very transaction that gives it work, which saves each task a commit.
type waiter struct {
	claim  api.Claim
	caller *authz.Principal
	answer chan claimed
}

type claimed struct {
	work []*api.Work
	err  error
}

// Claim hands a runner the best tries that no limit holds back.
func (s *Service) Claim(ctx context.Context, claim api.Claim) ([]*api.Work, error) {
	if err := authz.RequireSome(ctx, authz.Run); err != nil {
		return nil, err
	}
	w := &waiter{claim: claim, caller: authz.Caller(ctx), answer: make(chan claimed, 1)}
	var work []*api.Work
	write := s.Write // whoever does not wait must see every acknowledged write
	if claim.Wait {
		write = s.Poll
	}
	err := write(ctx, func(tx *Tx) (err error) {
		if err := tx.mayBeRunner(w.caller, claim.Runner); err != nil {
			return err
		}
		work, err = tx.reclaim(claim)
		if err != nil || len(work) > 0 {
			return err
		}
		if claim.Wait { // filled at the end, after the reports and decisions that share this transaction
			tx.newWaiters = append(tx.newWaiters, w)
			return nil
		}
		work, err = tx.claim(w)
		return err
	})
	if err != nil || len(work) > 0 || !claim.Wait {
		return work, err
	}
	select {
	case answer := <-w.answer:
		return answer.work, answer.err
	case <-ctx.Done():
	case <-w.caller.Ended:
	}
	// It may be being filled at this moment, so it is withdrawn by the writer.
	_ = s.Poll(ctx, func(*Tx) error { s.waiters.drop(w); return nil })
	s.waiters.drop(w)
	select {
	case answer := <-w.answer:
		return answer.work, answer.err
	default:
		return nil, nil
	}
}

// waitList is the claims that wait. A list that it has given out never changes.
type waitList struct {
	mu      sync.Mutex
	waiters []*waiter
}

func (l *waitList) list() []*waiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.waiters
}

func (l *waitList) add(w *waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters = append(slices.Clip(l.waiters), w)
}

func (l *waitList) drop(gone *waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters = slices.DeleteFunc(slices.Clone(l.waiters), func(other *waiter) bool { return other == gone })
}

// serveWaiters fills the claims that wait, at the end of each transaction.
func (tx *Tx) serveWaiters() error {
	all := &tx.service.waiters
	waiters := all.list()
	for i, waiting := range slices.Concat(waiters, tx.newWaiters) {
		work, err := tx.claim(waiting)
		switch {
		case err != nil && api.CodeOf(err) != api.UnknownRunner:
			return err
		case err != nil || len(work) > 0:
			tx.OnCommit(func() {
				all.drop(waiting)
				waiting.answer <- claimed{work, err}
			})
		case i >= len(waiters):
			tx.OnCommit(func() { all.add(waiting) })
		}
	}
	return nil
}

func claimMark(claim api.Claim) string { return claim.Boot + " " + claim.Key }

// reclaim returns what a claim with this key has already been given.
func (tx *Tx) reclaim(claim api.Claim) ([]*api.Work, error) {
	board, err := tx.runs.Board()
	if err != nil {
		return nil, err
	}
	var works []*api.Work
	mark := claimMark(claim)
	for _, ticket := range board.Held(claim.Runner) {
		if ticket.Claim != mark || claim.Key == "" {
			continue
		}
		in, err := tx.runs.Instance(ticket.InstanceID)
		if err == nil {
			err = authz.Require(tx.Ctx, authz.Run, in.Run.Graph.Name)
		}
		if err != nil {
			return nil, err
		}
		if works, err = tx.addWork(works, in); err != nil {
			return nil, err
		}
	}
	return works, nil
}

func (tx *Tx) claim(w *waiter) (works []*api.Work, err error) {
	claim := w.claim
	runner, err := tx.runner(claim.Runner)
	if err != nil {
		return nil, err
	}
	if runner == nil || !runner.Alive || runner.Boot != claim.Boot {
		return nil, api.Errorf(api.UnknownRunner, "runner %q has no lease: send a heartbeat first", claim.Runner)
	}
	board, err := tx.runs.Board()
	if err != nil {
		return nil, err
	}
	var mayRun func(string) bool
	if !w.caller.Can(authz.Run, authz.Everything) {
		mayRun = func(name string) bool { return w.caller.Can(authz.Run, name) }
	}
	to := api.Running
	if claim.Queued {
		to = api.Queued
	}
	for len(works) < min(claim.Limit, maxClaim) {
		ticket := board.Next(claim.Queues, mayRun)
		if ticket == nil {
			break
		}
		in, err := tx.runs.Instance(ticket.InstanceID)
		if err != nil {
			return nil, err
		}
		if !in.Detail.Resumes {
			if err := tx.runs.BeginTry(in); err != nil {
				return nil, err
			}
		}
		in.Runner, in.Claim = claim.Runner, claimMark(claim)
		if err := tx.runs.Move(in, to, runs.Change{}); err != nil {
			return nil, err
		}
		if works, err = tx.addWork(works, in); err != nil {
			return nil, err
		}
	}
	return works, nil
}

func (tx *Tx) addWork(works []*api.Work, in runs.Instance) ([]*api.Work, error) {
	work, err := tx.runs.Work(in)
	if err != nil {
		return nil, err
	}
	work.Token = tx.service.Tries.Sign(work.Ref())
	return append(works, work), nil
}
