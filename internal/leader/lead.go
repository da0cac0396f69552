package leader

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/lease"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/facts"
)

const (

	// leaseLength is how long a silent leader keeps its place.
	leaseLength = 3 * time.Second
)

// Lead takes or renews the right to lead the scheduler, if no other process has it. With resign it gives that right up.
// A server's name outlives a restart and its boot does not; a new boot of the leader need not wait for its lease to end.
func (s *Service) Lead(ctx context.Context, server, boot string, resign bool) (term api.Term, err error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return term, err
	}
	holder := server + " " + boot
	err = s.WriteFirst(ctx, func(tx *Tx) error {
		term = api.Term{}
		current, err := tx.DB.Lease.Query().Where(lease.Name(facts.SchedulerLease)).First(ctx)
		if ent.IsNotFound(err) {
			current, err = tx.DB.Lease.Create().SetName(facts.SchedulerLease).SetHolder("").SetEpoch(0).SetExpiresAt(tx.Now).Save(ctx)
		}
		if err != nil {
			return fmt.Errorf("read the leader's lease: %w", err)
		}
		mine, alone := current.Holder == holder, !s.Store.Shared()
		update := tx.Later.Lease.Update().Where(lease.ID(current.ID))
		switch {
		case resign && mine:
			return update.SetHolder("").SetExpiresAt(tx.Now).Exec(ctx)
		case resign, !mine && s.isHeldByAnother(current, server, tx.Now):
			return nil
		}
		term = api.Term{Leading: true, Epoch: current.Epoch}
		if mine && alone {
			return nil // with no other server there is nothing to renew, and the disk may sleep
		}
		if !mine {
			term.Epoch++
			tx.Changed("LEADER", server)
			if err := tx.noteStart(current, server); err != nil {
				return err
			}
		}
		tx.epoch = term.Epoch
		return update.SetHolder(holder).SetEpoch(term.Epoch).SetExpiresAt(tx.Now.Add(leaseLength)).Exec(ctx)
	})
	return term, err
}

// isHeldByAnother reports whether a server of another name has the lead at a moment.
func (s *Service) isHeldByAnother(held *ent.Lease, server string, at time.Time) bool {
	return s.Store.Shared() && held.ExpiresAt.After(at) && !strings.HasPrefix(held.Holder, server+" ")
}

// requireEpoch refuses a scheduler that has been replaced, such as one that was frozen and has woken.
func (tx *Tx) requireEpoch(epoch int) error {
	if tx.epoch == 0 {
		current, err := tx.DB.Lease.Query().Where(lease.Name(facts.SchedulerLease)).First(tx.Ctx)
		if ent.MaskNotFound(err) != nil {
			return fmt.Errorf("read the leader's lease: %w", err)
		}
		if current != nil {
			tx.epoch = current.Epoch
		}
	}
	if epoch == 0 || epoch != tx.epoch {
		return api.Errorf(api.NotLeader, "another server leads the scheduler")
	}
	return nil
}
