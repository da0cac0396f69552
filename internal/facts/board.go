package facts

import (
	"context"
	"fmt"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/plan"
)

func EmptyBoard(ctx context.Context, db *ent.Client) (*plan.Board, error) {
	pools, err := db.Pool.Query().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the pools: %w", err)
	}
	slots := map[string]int{}
	for _, pool := range pools {
		slots[pool.Name] = pool.Slots
	}
	return plan.NewBoard(slots), nil
}
