package graph

import (
	"context"
	"time"

	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/logs"
)

// follow hands over the events past a position, at the subscriber's pace, until it leaves or deliver returns false.
func (r *Resolver) follow(ctx context.Context, position int, deliver func([]*api.Event) bool) error {
	for {
		events, grown, err := r.state.Feed.Read(ctx, position)
		if err != nil {
			return err
		}
		if len(events) > 0 {
			position = events[len(events)-1].ID
			if !deliver(events) {
				return nil
			}
			continue
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil
		}
	}
}

// orders streams what a runner must hear of. The first order comes at once, for what happened before it subscribed.
func (r *Resolver) orders(ctx context.Context, runner string) (<-chan *api.Order, error) {
	if err := authz.RequireSome(ctx, authz.Run); err != nil {
		return nil, err
	}
	position, err := r.state.Feed.Position(ctx, nil)
	if err != nil {
		return nil, err
	}
	// A runner in this process has a claim waiting in the writer, and needs no call to work.
	remote := transport.IsRemote(ctx)
	return transport.Stream(ctx, func(send func(*api.Order) bool) error {
		if remote && !send(&api.Order{Work: true}) {
			return nil
		}
		return r.follow(ctx, position, func(events []*api.Event) bool {
			var order api.Order
			for _, e := range events {
				if e.Detail != nil && e.Detail.StopOn == runner && authz.Caller(ctx).Can(authz.Run, e.DagName) {
					order.Stop = append(order.Stop, api.TryRef{InstanceID: e.InstanceID, TryNumber: e.TryNumber})
				}
				// A try that leaves a runner may free a pool or another limit.
				moved := (e.Kind == api.TaskEvent || e.Kind == api.CallbackEvent) && e.State != string(api.Running) && e.State != string(api.Queued)
				order.Work = order.Work || remote && (moved || e.Kind == api.SettingEvent)
			}
			return !order.Work && order.Stop == nil || send(&order)
		})
	}), nil
}

// logPause is how long a follower of a log waits when there is no more of it. Logs make no events.
const logPause = 200 * time.Millisecond

func (r *Resolver) followLog(ctx context.Context, id int, number *int, position int) (<-chan *model.LogPiece, error) {
	find := r.db.TaskInstance.Query().Where(taskinstance.ID(id)).Select(taskinstance.FieldState, taskinstance.FieldTryNumber)
	ctx = access.WithCallbacks(ctx)
	ti, err := find.Clone().Select(taskinstance.FieldDetail).Only(ctx)
	if err != nil {
		return nil, err
	}
	try := api.TryRef{InstanceID: id, TryNumber: max(ti.TryNumber, 1)}
	if number != nil {
		try.TryNumber = *number
	}
	return transport.Stream(ctx, func(send func(*model.LogPiece) bool) error {
		if access.WithholdsLog(authz.Caller(ctx), ti) {
			if position == 0 {
				send(&model.LogPiece{Text: access.WithheldLog, End: len(access.WithheldLog)})
			}
			return nil
		}
		for {
			ti, err := find.Clone().Only(ctx)
			if err != nil {
				return err
			}
			ended := ti.TryNumber > try.TryNumber || ti.State.Ended() ||
				ti.TryNumber == try.TryNumber && (ti.State == api.UpForRetry || ti.State == api.None)
			piece, err := logs.Next(ctx, r.state.Store.Read, try, position, ended)
			if err != nil || piece.Text == "" && ended {
				return err
			}
			position = piece.End
			if piece.Text != "" {
				if !send(&model.LogPiece{Text: piece.Text, End: piece.End, Times: piece.Times}) {
					return nil
				}
				continue
			}
			select {
			case <-time.After(logPause):
			case <-ctx.Done():
				return nil
			}
		}
	}), nil
}
