package state

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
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
func (s *State) Claim(ctx context.Context, claim api.Claim) ([]*api.Work, error) {
	if err := authz.RequireSome(ctx, authz.Run); err != nil {
		return nil, err
	}
	w := &waiter{claim: claim, caller: authz.Caller(ctx), answer: make(chan claimed, 1)}
	var work []*api.Work
	err := s.Write(ctx, func(tx *Tx) (err error) {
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
	_ = s.Write(ctx, func(tx *Tx) error { tx.writer.dropWaiter(w); return nil })
	s.writer.dropWaiter(w)
	select {
	case answer := <-w.answer:
		return answer.work, answer.err
	default:
		return nil, nil
	}
}

func (w *writer) dropWaiter(gone *waiter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiters = slices.DeleteFunc(slices.Clone(w.waiters), func(other *waiter) bool { return other == gone })
}

func (tx *Tx) serveWaiters() error {
	w := tx.writer
	w.mu.Lock()
	waiters := w.waiters
	w.mu.Unlock()
	for i, waiting := range slices.Concat(waiters, tx.newWaiters) {
		work, err := tx.claim(waiting)
		switch {
		case err != nil && api.CodeOf(err) != api.UnknownRunner:
			return err
		case err != nil || len(work) > 0:
			tx.OnCommit(func() {
				w.dropWaiter(waiting)
				waiting.answer <- claimed{work, err}
			})
		case i >= len(waiters):
			tx.OnCommit(func() {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.waiters = append(slices.Clip(w.waiters), waiting)
			})
		}
	}
	return nil
}

func claimMark(claim api.Claim) string { return claim.Boot + " " + claim.Key }

// reclaim returns what a claim with this key has already been given.
func (tx *Tx) reclaim(claim api.Claim) ([]*api.Work, error) {
	board, err := tx.Board()
	if err != nil {
		return nil, err
	}
	var works []*api.Work
	mark := claimMark(claim)
	for _, ticket := range board.Held(claim.Runner) {
		if ticket.Claim != mark || claim.Key == "" {
			continue
		}
		in, err := tx.instance(ticket.InstanceID)
		if err == nil {
			err = authz.Require(tx.ctx, authz.Run, in.Run.Graph.Name)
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
	board, err := tx.Board()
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
		in, err := tx.instance(ticket.InstanceID)
		if err != nil {
			return nil, err
		}
		if !in.Detail.Resumes {
			if err := tx.beginTry(in); err != nil {
				return nil, err
			}
		}
		in.Runner, in.Claim = claim.Runner, claimMark(claim)
		if err := tx.move(in, to, change{}); err != nil {
			return nil, err
		}
		if works, err = tx.addWork(works, in); err != nil {
			return nil, err
		}
	}
	return works, nil
}

func (tx *Tx) addWork(works []*api.Work, in Instance) ([]*api.Work, error) {
	work, err := tx.work(in)
	if err != nil {
		return nil, err
	}
	work.Token = tx.writer.state.Tries.Sign(work.Ref())
	return append(works, work), nil
}

// work gathers what an instance's templates and its runner need.
func (tx *Tx) work(in Instance) (*api.Work, error) {
	run := in.Run
	d, err := tx.dagRow(run.Graph.Name)
	if err != nil {
		return nil, err
	}
	if run.common == nil {
		common := NewWork(run.DagRun, run.Graph)
		if run.startedByUpdates() {
			if common.Updates, err = tx.consumedUpdates(run); err != nil {
				return nil, err
			}
		}
		run.common = common
	}
	work := *run.common
	work.InstanceID, work.TryNumber, work.Task, work.MapIndex = in.ID, in.TryNumber, in.Task, in.MapIndex
	work.Item, work.Resume, work.LogOffset, work.Failures = in.Detail.Item, in.Detail.Resume, in.Detail.LogOffset, in.Failures
	if in.FirstStartedAt != nil {
		work.FirstStartedAt = *in.FirstStartedAt
	}
	work.Confined = confines(d, run.VersionID)
	if d.File != "" {
		work.DagDir = filepath.Dir(d.File)
	}
	if in.Callback != "" {
		work.Task = describedTask(run.Graph, in.Task)
		work.Callback, work.Error, work.Subject = Occasion(in.TaskInstance), in.Detail.Cause, in.Detail.Subject
		work.LogURL = fmt.Sprintf("%s/runs/%d", tx.writer.state.PublicURL, run.ID)
		if id := work.Subject.InstanceID; id != 0 {
			work.LogURL = fmt.Sprintf("%s/tasks/%d", tx.writer.state.PublicURL, id)
		}
	}
	return &work, nil
}
