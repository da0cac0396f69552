package approvals

import (
	"context"
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/store"
)

// Waiting lists, by ID and from the one after an ID, the instances that wait for an answer which the caller may give.
// With a name, it keeps to one DAG. Its cost follows the instances that are DEFERRED now, and not the history.
func Waiting(ctx context.Context, db *ent.Client, dagName string, first, after int) (waiting []*ent.TaskInstance, _ error) {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return nil, err
	}
	caller := authz.Caller(ctx)
	query := db.TaskInstance.Query().Where(taskinstance.StateEQ(api.Deferred), hasApproval).Order(taskinstance.ByID()).Limit(store.Chunk).
		WithRun(func(runs *ent.DagRunQuery) { runs.WithDag() })
	if dagName != "" {
		query.Where(taskinstance.HasRunWith(dagrun.HasDagWith(entdag.Name(dagName))))
	}
	for more := caller.CanSome(authz.Operate); more && len(waiting) < first; {
		rows, err := query.Clone().Where(taskinstance.IDGT(after)).All(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the approvals: %w", err)
		}
		for _, row := range rows {
			after = row.ID
			run := row.Edges.Run
			if run != nil && run.Edges.Dag != nil && caller.Can(authz.Operate, run.Edges.Dag.Name) && row.Detail.Asks(row.State) && isAssigned(ctx, row.Detail.Approval) {
				waiting = append(waiting, row)
			}
		}
		more = len(rows) == store.Chunk
	}
	return waiting[:min(first, len(waiting))], nil
}

func hasApproval(s *sql.Selector) {
	s.Where(sql.P(func(b *sql.Builder) {
		b.WriteString("CAST(" + s.C(taskinstance.FieldDetail) + " AS TEXT) LIKE ").Arg(api.ApprovalPrefix + "%")
	}))
}
