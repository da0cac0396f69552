package facts

import (
	"context"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/internal/api"
)

// BackfillTallies counts the runs that some backfills have now.
func BackfillTallies(ctx context.Context, db *ent.Client, ids []int) (map[int]*api.BackfillTally, error) {
	var rows []struct {
		BackfillID int          `json:"backfill_id"`
		State      api.RunState `json:"state"`
		Count      int          `json:"count"`
	}
	err := db.DagRun.Query().Where(dagrun.BackfillIDIn(ids...)).GroupBy(dagrun.FieldBackfillID, dagrun.FieldState).
		Aggregate(ent.As(ent.Count(), "count")).Scan(ctx, &rows)
	tallies := map[int]*api.BackfillTally{}
	for _, id := range ids {
		tallies[id] = &api.BackfillTally{}
	}
	for _, row := range rows {
		switch one := tallies[row.BackfillID]; row.State {
		case api.RunSuccess:
			one.Succeeded = row.Count
		case api.RunFailed:
			one.Failed = row.Count
		default:
			one.Active += row.Count
		}
	}
	return tallies, err
}
