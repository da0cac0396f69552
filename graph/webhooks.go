package graph

import (
	"context"
	"strconv"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/revision"
)

// listWebhooks shows those named, or else all.
func (r *Resolver) listWebhooks(ctx context.Context, names ...string) ([]*model.Webhook, error) {
	hooks, err := r.state.Delivery.Webhooks(ctx, names...)
	shown := make([]*model.Webhook, len(hooks))
	for i, hook := range hooks {
		progress, err := r.showDelivery(ctx, hook.Cursor, hook.Filter().Passes)
		if err != nil {
			return nil, err
		}
		shown[i] = &model.Webhook{Name: hook.Name, Origin: hook.Origin, Kinds: retyped[api.EventKind](hook.Kinds), Dags: hook.Dags, States: hook.States,
			Datasets: hook.Datasets, Paused: hook.Paused, Revision: revision.Of(hook.WebhookTarget), UpdatedAt: hook.UpdatedAt, Delivery: progress}
	}
	return shown, err
}

func (r *Resolver) webhookNamed(ctx context.Context, name string) (*model.Webhook, error) {
	hooks, err := r.listWebhooks(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(hooks) == 0 {
		return nil, api.Errorf(api.NotFound, "webhook %s has just been deleted", name)
	}
	return hooks[0], nil
}

func (r *Resolver) showDelivery(ctx context.Context, c *ent.FeedCursor, wants func(*api.Event) bool) (*model.Delivery, error) {
	backlog, err := r.state.Delivery.Backlog(ctx, c, wants)
	return &model.Delivery{Cursor: strconv.Itoa(backlog.ClearTo), Backlog: backlog.Count, Delivered: c.Delivered, Skipped: c.Skipped,
		Failures: c.Failures, LastError: c.Error, DeliveredAt: c.DeliveredAt, FailedAt: c.FailedAt, RetryAt: c.RetryAt}, err
}

// retyped converts a list of names. Nil stays nil.
func retyped[To, From ~string](names []From) []To {
	if names == nil {
		return nil
	}
	converted := make([]To, len(names))
	for i, name := range names {
		converted[i] = To(name)
	}
	return converted
}
