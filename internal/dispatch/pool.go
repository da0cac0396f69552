package dispatch

import (
	"cmp"
	"context"
	"errors"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/pool"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/revision"
)

// SetPool makes or resizes a pool. Tasks that hold its slots keep them.
func (s *Service) SetPool(ctx context.Context, name string, slots int, description, ifRevision *string) error {
	if name == "" || len(name) > 250 || slots < 0 {
		return api.Errorf(api.BadInput, "a pool needs a name of at most 250 bytes, and 0 or more slots")
	}
	return s.changePool(ctx, "setPool", name, func(tx *Tx) error {
		old, err := tx.DB.Pool.Query().Where(pool.Name(name)).First(ctx)
		if err := cmp.Or(ent.MaskNotFound(err), revision.Check("pool", name, old, ifRevision)); err != nil {
			return err
		}
		if old == nil {
			return tx.DB.Pool.Create().SetName(name).SetSlots(slots).SetNillableDescription(description).Exec(ctx)
		}
		return tx.DB.Pool.Update().Where(pool.ID(old.ID)).SetSlots(slots).SetNillableDescription(description).Exec(ctx)
	})
}

// DeletePool deletes a pool. Tasks that name it wait until it is made again.
func (s *Service) DeletePool(ctx context.Context, name string) error {
	return s.changePool(ctx, "deletePool", name, func(tx *Tx) error {
		count, err := tx.DB.Pool.Delete().Where(pool.Name(name)).Exec(ctx)
		if err == nil && count == 0 {
			return api.Errorf(api.NotFound, "there is no pool %q", name)
		}
		return err
	})
}

func (s *Service) changePool(ctx context.Context, action, name string, change func(*Tx) error) error {
	if err := authz.Require(ctx, authz.Admin, authz.Everything); err != nil {
		return err
	}
	return s.Write(ctx, func(tx *Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		tx.Changed("POOL", name)
		return errors.Join(tx.Audit(action, "", name), tx.Outdate())
	})
}
