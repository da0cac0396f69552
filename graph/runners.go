package graph

import (
	"context"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/pool"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/plan"
)

func (r *Resolver) pools(ctx context.Context, query *ent.PoolQuery) ([]*model.Pool, error) {
	rows, err := query.Order(pool.ByName()).All(ctx)
	if err != nil {
		return nil, err
	}
	pools := make([]*model.Pool, len(rows))
	return pools, r.state.Dispatch.Inspect(ctx, func(board *plan.Board) {
		for i, row := range rows {
			pools[i] = &model.Pool{Pool: row}
			pools[i].Used, pools[i].Waiting = board.PoolUse(row.Name)
		}
	})
}

// heldBy lists the task instances that each runner has.
func (r *Resolver) heldBy(ctx context.Context, runners []string) (held map[string][]int, _ error) {
	err := r.state.Dispatch.Inspect(ctx, func(board *plan.Board) {
		held = map[string][]int{}
		for _, name := range runners {
			for _, ticket := range board.Held(name) {
				held[name] = append(held[name], ticket.InstanceID)
			}
		}
	})
	return held, err
}
