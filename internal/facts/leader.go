package facts

import (
	"context"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/lease"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/store"
)

// SchedulerLease names the lease that its holder leads the scheduler by.
const SchedulerLease = "scheduler"

// Leader returns the name of the server that leads the scheduler, or nil if none does.
func Leader(ctx context.Context, db *store.Store, now time.Time) (*string, error) {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return nil, err
	}
	current, err := db.Read.Lease.Query().Where(lease.Name(SchedulerLease)).First(ctx)
	if err != nil || current.Holder == "" || db.Shared() && current.ExpiresAt.Before(now) {
		return nil, ent.MaskNotFound(err)
	}
	return new(current.Holder[:strings.LastIndexByte(current.Holder, ' ')]), nil
}
