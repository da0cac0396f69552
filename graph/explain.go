package graph

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

func (r *Resolver) impact(ctx context.Context, explainer *explain.Explainer, id *int, of *model.LineageRef) (_ *explain.Impact, err error) {
	var origin explain.Origin
	switch {
	case (id == nil) == (of == nil):
		err = api.Errorf(api.BadInput, "give impact either the id of a run or a task instance, or of with a dataset, a job, a dag, or a dag and a task")
	case id != nil:
		origin, err = explainer.OriginOf(*id)
	default:
		origin.Ref, err = readRef(*of)
	}
	if err != nil {
		return nil, err
	}
	return explainer.Impact(origin, func(query lineage.Query, graphs map[string]*dag.Graph) (lineage.Result, error) {
		result, err := r.walkLineage(ctx, nil, func(all *lineage.Graph, visible lineage.Visible) lineage.Result {
			query.Visible = visible
			result := all.Walk(query)
			for _, node := range result.Nodes {
				if name := node.Dag(); name != "" {
					graphs[name] = all.Dag(name)
				}
			}
			return result
		})
		if err == nil && of != nil { // a run may outlive its DAG's place in the graph
			_, err = known(result, origin.Ref)
		}
		return result, err
	})
}

func (r *Resolver) expectedEnds(ctx context.Context, runIDs []int) (map[int]*time.Time, error) {
	return explain.Ask(ctx, r.state.Answers, func(e *explain.Explainer) (map[int]*time.Time, error) { return e.ExpectedEnds(runIDs) })
}

func (r *Resolver) freshness(ctx context.Context, datasetIDs []int) (map[int][]*explain.Freshness, error) {
	return explain.Ask(ctx, r.state.Answers, func(e *explain.Explainer) (map[int][]*explain.Freshness, error) { return e.Freshness(datasetIDs) })
}

// collecting is a query that can read ahead what the request selects.
type collecting[Q, T any] interface {
	CollectFields(context.Context, ...string) (Q, error)
	All(context.Context) ([]*T, error)
}

// inOrder reads rows in the order of their IDs, and leaves out those that the caller may not see.
func inOrder[T any, Q collecting[Q, T]](ctx context.Context, ids []int, among func([]int) Q, idOf func(*T) int) ([]*T, error) {
	rows := make([]*T, 0, len(ids))
	for chunk := range slices.Chunk(ids, store.Chunk) {
		query, err := among(chunk).CollectFields(ctx)
		if err != nil {
			return nil, err
		}
		found, err := query.All(ctx)
		if err != nil {
			return nil, err
		}
		byID := sets.Keyed(found, idOf)
		for _, id := range chunk {
			if row := byID[id]; row != nil {
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

func (r *Resolver) runsByID(ctx context.Context, ids []int) ([]*ent.DagRun, error) {
	return inOrder(ctx, ids, func(ids []int) *ent.DagRunQuery { return r.db.DagRun.Query().Where(dagrun.IDIn(ids...)) },
		func(run *ent.DagRun) int { return run.ID })
}

func (r *Resolver) updatesByID(ctx context.Context, ids []int) ([]*ent.DataUpdate, error) {
	return inOrder(ctx, ids, func(ids []int) *ent.DataUpdateQuery { return r.db.DataUpdate.Query().Where(dataupdate.IDIn(ids...)) },
		func(update *ent.DataUpdate) int { return update.ID })
}
