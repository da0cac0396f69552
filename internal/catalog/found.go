package catalog

import (
	"context"
	"encoding/json"
	"fmt"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/tasklineage"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// Found is the lineage that has been found for a task.
type Found struct {
	*api.Lineage
	Dag string
	Row *ent.TaskLineage
}

// MayHaveLineage reports whether a task's action is one for which lineage is found.
func MayHaveLineage(task *dag.Task) bool { return task.Dbt != nil || task.SQL != nil }

// IsOf reports whether a version of the DAG has the task, with the kind of action that the lineage was found for.
func (f *Found) IsOf(graph *dag.Graph) bool {
	task := graph.Task(f.Row.TaskName)
	return task != nil && task.Kind() == f.Row.Action
}

// ReadFound returns, for each task, the newest of its rows that match.
func ReadFound(ctx context.Context, db *ent.Client, where ...predicate.TaskLineage) (all []*Found, _ error) {
	rows, err := db.TaskLineage.Query().Where(where...).Order(ent.Desc(tasklineage.FieldID)).
		WithDag(func(q *ent.DagQuery) { q.Select(entdag.FieldName) }).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the lineage of tasks: %w", err)
	}
	type task struct {
		dag  int
		name string
	}
	seen := map[task]bool{}
	for _, row := range rows {
		if seen[task{row.DagID, row.TaskName}] || row.Edges.Dag == nil {
			continue
		}
		seen[task{row.DagID, row.TaskName}] = true
		found := &Found{Dag: row.Edges.Dag.Name, Row: row}
		if err := json.Unmarshal(row.Content, &found.Lineage); err != nil {
			return nil, fmt.Errorf("read the lineage of task %s: %w", row.TaskName, err)
		}
		all = append(all, found)
	}
	return all, nil
}

// FoundFor returns the present lineage of one task. Without any, it is empty and has no Row.
func FoundFor(ctx context.Context, db *ent.Client, dagName string, task *dag.Task) (*Found, error) {
	all, err := ReadFound(ctx, db, tasklineage.Latest(true), tasklineage.TaskName(task.Name), tasklineage.Action(task.Kind()), tasklineage.HasDagWith(entdag.Name(dagName)))
	if len(all) == 0 {
		return &Found{Lineage: &api.Lineage{}, Dag: dagName}, err
	}
	return all[0], nil
}

// HasDbtTask matches the DAGs whose current version has a dbt task.
func HasDbtTask(s *sql.Selector) {
	s.Where(sql.ExprP("EXISTS (SELECT 1 FROM tasks t WHERE t.version_id = " + s.C(entdag.FieldVersionID) + " AND t.action = 'dbt')"))
}

// WithUnknownModels names the DAGs that have dbt tasks, of which none has run or had its manifest read.
func WithUnknownModels(ctx context.Context, db *ent.Client) ([]string, error) {
	return db.Dag.Query().Where(entdag.Active(true), HasDbtTask, entdag.Not(entdag.HasTaskLineagesWith(tasklineage.Action("dbt")))).
		Order(entdag.ByName()).Select(entdag.FieldName).Strings(ctx)
}

// Updated returns the URIs of the datasets that a task updates: its outlets and, for dbt, its models.
func Updated(ctx context.Context, db *ent.Client, dagName string, task *dag.Task) ([]string, error) {
	if task.Dbt == nil {
		return task.Outlets, nil
	}
	found, err := FoundFor(ctx, db, dagName, task)
	uris := append([]string{}, task.Outlets...)
	for _, model := range found.Models {
		uris = append(uris, model.URI)
	}
	return uris, err
}
