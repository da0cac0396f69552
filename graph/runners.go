package graph

import (
	"context"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/pool"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/values"
	"github.com/freshet-dev/freshet/internal/views"
)

func (r *Resolver) pools(ctx context.Context, query *ent.PoolQuery) ([]*model.Pool, error) {
	rows, err := query.Order(pool.ByName()).All(ctx)
	if err != nil {
		return nil, err
	}
	board, err := facts.HeldBoard(ctx, r.state.Store.Read, r.state.Graphs)
	if err != nil {
		return nil, err
	}
	ready, err := facts.ReadyByPool(ctx, r.state.Store.Read, r.state.Graphs)
	pools := make([]*model.Pool, len(rows))
	for i, row := range rows {
		pools[i] = &model.Pool{Pool: row, Used: board.PoolUse(row.Name), Waiting: ready[row.Name]}
	}
	return pools, err
}

func (r *Resolver) poolNamed(ctx context.Context, name string) (*model.Pool, error) {
	pools, err := r.pools(ctx, r.db.Pool.Query().Where(pool.Name(commit.Storable(name))))
	if len(pools) == 0 {
		return nil, err
	}
	return pools[0], err
}

func (r *Resolver) poolUsers(ctx context.Context, loader, name string, which predicate.TaskInstance) ([]*ent.TaskInstance, error) {
	ids, err := load(ctx, loader, name, store.Chunk, func(ctx context.Context, _ []string) (map[string][]int, error) {
		return views.PoolUsers(ctx, r.db, r.state.Graphs, which)
	})
	if err != nil {
		return nil, err
	}
	return r.instancesByID(ctx, ids)
}

// heldBy lists the task instances that each runner has.
func (r *Resolver) heldBy(ctx context.Context, runners []string) (map[string][]int, error) {
	board, err := facts.HeldBoard(ctx, r.state.Store.Read, r.state.Graphs)
	if err != nil {
		return nil, err
	}
	held := map[string][]int{}
	for _, name := range runners {
		for _, ticket := range board.Held(name) {
			held[name] = append(held[name], ticket.InstanceID)
		}
	}
	return held, nil
}

// forAirflow is readFor for what only Airflow's tasks may do, which includes some writes.
func forAirflow[T any](ctx context.Context, r *Resolver, try api.TryRef, do func(*values.Source) (T, error)) (T, error) {
	return readFor(ctx, r, try, func(source *values.Source) (none T, _ error) {
		if source.Task.Airflow == nil {
			return none, api.Errorf(api.Forbidden, "only a task with the airflow action may do that with its own token")
		}
		return do(source)
	})
}
