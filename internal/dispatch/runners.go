package dispatch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/runner"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/plan"
)

// forgetRunner is how long a runner that has gone stays listed.
const forgetRunner = 24 * time.Hour

// runner returns a runner as it was when it last came, went or restarted, or nil.
func (tx *Tx) runner(name string) (*ent.Runner, error) {
	if known := tx.runners[name]; known != nil {
		return known, nil
	}
	found, err := tx.DB.Runner.Query().Where(runner.Name(name)).First(tx.Ctx)
	if err != nil {
		return nil, ent.MaskNotFound(err)
	}
	tx.runners[name] = found
	return found, nil
}

// mayBeRunner keeps a token that runs some DAGs from the name, and so the tries, of a runner whose token runs others.
func (tx *Tx) mayBeRunner(caller *authz.Principal, name string) error {
	if caller.Can(authz.Run, authz.Everything) {
		return nil
	}
	known, err := tx.runner(name)
	if known != nil && !caller.CanAll(authz.Run, known.Dags) {
		return api.Errorf(api.Forbidden, "runner %q runs DAGs that %s may not: its name and its tries are its own", name, caller.Name)
	}
	return err
}

// Heartbeat renews a runner's lease, and reconciles the tries that it lists with those that it is known to have.
func (s *Service) Heartbeat(ctx context.Context, beat api.Heartbeat) (lease *api.Lease, err error) {
	if err := authz.RequireSome(ctx, authz.Run); err != nil {
		return nil, err
	}
	if beat.Runner == "" || len(beat.Runner) > 250 || beat.Boot == "" || len(beat.Boot) > 100 || strings.Contains(beat.Boot, " ") {
		return nil, api.Errorf(api.BadInput, "a runner needs a name of at most 250 bytes, and a boot of at most 100 with no space")
	}
	err = s.Write(ctx, func(tx *Tx) error {
		delete(tx.runners, beat.Runner)
		if err := tx.mayBeRunner(authz.Caller(ctx), beat.Runner); err != nil {
			return err
		}
		known, err := tx.runner(beat.Runner)
		if err != nil {
			return err
		}
		lease = &api.Lease{Seconds: s.lease.Seconds()}
		unlisted, err := tx.reconcileTries(beat, known, lease)
		if err != nil {
			return err
		}
		return tx.saveRunner(beat, known, unlisted)
	})
	if api.CodeOf(err) == api.Unavailable {
		s.beatRefusedAt.Store(s.Now().UnixMicro())
	}
	return lease, err
}

// reconcileTries adopts, loses and stops tries. It returns those of this boot that the runner did not list,
// which are given until the next heartbeat, since the reply to their claim may be on its way.
func (tx *Tx) reconcileTries(beat api.Heartbeat, known *ent.Runner, lease *api.Lease) (unlisted []api.TryRef, _ error) {
	board, err := tx.runs.Board()
	if err != nil {
		return nil, err
	}
	listed := map[api.TryRef]bool{}
	for _, try := range beat.Tries {
		listed[try] = true
	}
	for _, ticket := range board.Held(beat.Runner) {
		try := api.TryRef{InstanceID: ticket.InstanceID, TryNumber: ticket.Try}
		in, err := tx.runs.Instance(ticket.InstanceID)
		if err == nil {
			err = authz.Require(tx.Ctx, authz.Run, in.Run.Graph.Name)
		}
		ownBoot := strings.HasPrefix(ticket.Claim, beat.Boot+" ")
		switch {
		case err != nil:
		case listed[try]:
			if !ownBoot {
				in.Claim = beat.Boot + " "
				tx.runs.Save(in)
			}
			if in.State != api.Restarting {
				delete(listed, try)
			}
		case !ownBoot:
			err = tx.lose(in, "its runner, "+beat.Runner+", restarted")
		case beat.Gone || known != nil && slices.Contains(known.Unlisted, try):
			err = tx.lose(in, "its runner, "+beat.Runner+", no longer has it")
		default:
			unlisted = append(unlisted, try)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, try := range beat.Tries {
		if !listed[try] {
			continue
		}
		// Between two pokes, the order could arrive after the same try has been claimed again.
		in, err := tx.runs.Instance(try.InstanceID)
		if err != nil && api.CodeOf(err) != api.NotFound {
			return nil, err
		}
		if err != nil || !in.Detail.Resumes || in.TryNumber != try.TryNumber || in.State != api.UpForReschedule && in.State != api.Scheduled {
			lease.Stop = append(lease.Stop, try)
		}
	}
	return unlisted, nil
}

func (tx *Tx) saveRunner(beat api.Heartbeat, known *ent.Runner, unlisted []api.TryRef) (err error) {
	queues, dags := append([]string{}, beat.Queues...), authz.Caller(tx.Ctx).Patterns(authz.Run)
	if known == nil {
		err = tx.DB.Runner.Create().SetName(beat.Runner).SetBoot(beat.Boot).SetExecutor(beat.Executor).SetQueues(queues).SetSlots(beat.Slots).
			SetDraining(beat.Draining).SetAlive(!beat.Gone).SetSeenAt(tx.Now).SetUnlisted(unlisted).SetDags(dags).Exec(tx.Ctx)
	} else {
		err = tx.Later.Runner.Update().Where(runner.ID(known.ID)).SetBoot(beat.Boot).SetExecutor(beat.Executor).SetQueues(queues).SetSlots(beat.Slots).
			SetDraining(beat.Draining).SetAlive(!beat.Gone).SetSeenAt(tx.Now).SetUnlisted(unlisted).SetDags(dags).Exec(tx.Ctx)
	}
	if err != nil {
		return fmt.Errorf("renew the lease of runner %s: %w", beat.Runner, err)
	}
	if known == nil || known.Boot != beat.Boot || known.Alive == beat.Gone || known.Draining != beat.Draining || !slices.Equal(known.Dags, dags) {
		delete(tx.runners, beat.Runner)
		tx.Changed("RUNNER", beat.Runner)
	}
	return nil
}

// WatchRunners gives up each runner that was silent for the last whole lease of a watch. Silence outside the watch does not
// count, nor does the time since it ended: a runner cannot be heard while the servers or the database are away.
// A runner must also have been late at the previous check, so that no lease is short enough for a brief freeze to end it.
// A server with no other server and no late runner may then rest.
func (tx *Tx) WatchRunners(watch plan.Interval, sinceLastCheck time.Duration) (rest time.Duration, _ error) {
	s := tx.service
	overdue := watch.End.Add(-s.lease / 2)
	late, err := tx.DB.Runner.Query().Where(runner.SeenAtLT(overdue)).All(tx.Ctx)
	if err != nil {
		return 0, fmt.Errorf("find silent runners: %w", err)
	}
	if !s.Store.Shared() && !slices.ContainsFunc(late, func(r *ent.Runner) bool { return r.Alive }) {
		rest = min(s.lease, DefaultLease) / 3
	}
	since := watch.End.Add(-s.lease)
	if since.Before(watch.Start) || since.UnixMicro() < s.beatRefusedAt.Load() {
		return rest, nil
	}
	for _, silent := range late {
		if !silent.SeenAt.Before(since) || !silent.SeenAt.Before(overdue.Add(-sinceLastCheck)) {
			continue
		}
		if err := tx.giveUp(silent); err != nil {
			return 0, fmt.Errorf("give up runner %s: %w", silent.Name, err)
		}
	}
	return rest, nil
}

func (tx *Tx) giveUp(gone *ent.Runner) error {
	board, err := tx.runs.Board()
	if err != nil {
		return err
	}
	for _, ticket := range board.Held(gone.Name) {
		in, err := tx.runs.Instance(ticket.InstanceID)
		if err == nil {
			err = tx.lose(in, fmt.Sprintf("its runner, %s, was silent for %s", gone.Name, tx.service.lease))
		}
		if err != nil {
			return err
		}
	}
	delete(tx.runners, gone.Name)
	switch {
	case gone.Alive:
		tx.Changed("RUNNER", gone.Name)
		return tx.Later.Runner.Update().Where(runner.ID(gone.ID)).SetAlive(false).Exec(tx.Ctx)
	case tx.Now.Sub(gone.SeenAt) > forgetRunner:
		return tx.DB.Runner.DeleteOneID(gone.ID).Exec(tx.Ctx)
	}
	return nil
}
