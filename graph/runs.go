package graph

import (
	"context"
	"encoding/json"
	"slices"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/facts"
	"github.com/freshet-dev/freshet/internal/operate"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/views"
)

// selection names the type where an argument hides its package.
type selection = operate.Selection

// instancesByID keeps the order of the IDs, and leaves out those that the caller may not see.
func (r *Resolver) instancesByID(ctx context.Context, ids []int) ([]*ent.TaskInstance, error) {
	return inOrder(ctx, ids, func(ids []int) *ent.TaskInstanceQuery {
		return r.db.TaskInstance.Query().Where(taskinstance.IDIn(ids...))
	},
		func(ti *ent.TaskInstance) int { return ti.ID })
}

func (r *Resolver) recentRuns(ctx context.Context, dagID, count int) ([]*ent.DagRun, error) {
	if count < 0 || count > transport.DefaultPage {
		return nil, api.Errorf(api.LimitExceeded, "count of recentRuns must be from 0 to %d", transport.DefaultPage)
	}
	return load(ctx, "recent runs at "+placeInQuery(ctx), dagID, views.EachBatch, func(ctx context.Context, ids []int) (map[int][]*ent.DagRun, error) {
		query, err := r.db.DagRun.Query().Where(views.FirstOfEach(dagrun.Table, dagrun.FieldDagID, "ORDER BY logical_date DESC", ids, count)).
			Order(ent.Desc(dagrun.FieldLogicalDate, dagrun.FieldID)).CollectFields(ctx)
		if err != nil {
			return nil, err
		}
		runs, err := query.Modify(alsoSelect(dagrun.FieldDagID)).All(ctx)
		return sets.Grouped(runs, func(run *ent.DagRun) int { return run.DagID }), err
	})
}

// alsoSelect adds a column to those that CollectFields has chosen. Select would not do: where CollectFields wants every
// column it names none, and that one would then be all that is read.
func alsoSelect(column string) func(*sql.Selector) {
	return func(s *sql.Selector) {
		if !slices.Contains(s.SelectedColumns(), s.C(column)) {
			s.AppendSelect(s.C(column))
		}
	}
}

func (r *Resolver) taskCounts(ctx context.Context, runIDs []int) (map[int][]*model.TaskCount, error) {
	var rows []struct {
		RunID int           `json:"run_id"`
		State api.TaskState `json:"state"`
		Count int           `json:"count"`
	}
	err := r.db.TaskInstance.Query().Where(taskinstance.RunIDIn(runIDs...)).GroupBy(taskinstance.FieldRunID, taskinstance.FieldState).
		Aggregate(ent.As(ent.Count(), "count")).Scan(ctx, &rows)
	counts := map[int][]*model.TaskCount{}
	for _, row := range rows {
		counts[row.RunID] = append(counts[row.RunID], &model.TaskCount{State: row.State, Count: row.Count})
	}
	return counts, err
}

func (r *Resolver) callbacks(ctx context.Context, runIDs []int) (map[int][]*model.Callback, error) {
	rows, err := r.db.TaskInstance.Query().Where(taskinstance.RunIDIn(runIDs...), taskinstance.CallbackNEQ("")).
		Order(taskinstance.ByID()).All(access.WithCallbacks(ctx))
	callbacks := map[int][]*model.Callback{}
	for _, row := range rows {
		list := append(callbacks[row.RunID], &model.Callback{TaskInstance: row, Occasion: facts.Occasion(row)})
		callbacks[row.RunID] = list[max(len(list)-transport.MaxPage, 0):]
	}
	return callbacks, err
}

func mapLabel(instance *ent.TaskInstance) (label *string) {
	var fields map[string]json.RawMessage
	if instance.MapIndex < 0 || json.Unmarshal(instance.Rendered, &fields) != nil || json.Unmarshal(fields[api.MapLabelField], &label) != nil {
		return nil
	}
	return label
}
