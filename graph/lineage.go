package graph

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/openlineage"
	"github.com/freshet-dev/freshet/internal/views"
)

func readRef(from model.LineageRef) (ref lineage.Ref, err error) {
	ref = lineage.Ref{Dataset: given(from.Dataset), Job: given(from.Job), Dag: given(from.Dag), Task: given(from.Task)}
	named := slices.DeleteFunc([]string{ref.Dataset, ref.Job, ref.Dag}, func(name string) bool { return name == "" })
	if len(named) != 1 || ref.Task != "" && ref.Dag == "" {
		return ref, api.Errorf(api.BadInput, "name a node by one of dataset, job, dag, or dag and task")
	}
	if ref.Dataset != "" {
		if ref.Dataset, err = dataseturi.Normalize(ref.Dataset); err != nil {
			return ref, api.Errorf(api.BadInput, "%s", err)
		}
	}
	return ref, nil
}

// viewLineage lets walk read the lineage graph, and tells it which DAGs the caller may see.
func (r *Resolver) viewLineage(ctx context.Context, depth *int, walk func(*lineage.Graph, lineage.Visible)) error {
	if err := checkWalk(ctx, depth); err != nil {
		return err
	}
	return r.state.Lineage.View(ctx, func(all *lineage.Graph) { walk(all, visibleDags(ctx)) })
}

func visibleDags(ctx context.Context) lineage.Visible {
	caller := authz.Caller(ctx)
	if caller.Can(authz.View, authz.Everything) {
		return nil
	}
	return func(name string) bool { return caller.Can(authz.View, name) }
}

// walkLineage returns what the caller may see of a walk.
func (r *Resolver) walkLineage(ctx context.Context, depth *int, walk func(*lineage.Graph, lineage.Visible) lineage.Result) (result lineage.Result, err error) {
	err = r.viewLineage(ctx, depth, func(all *lineage.Graph, visible lineage.Visible) { result = walk(all, visible) })
	if err == nil {
		err = r.access.TrimLineage(ctx, &result)
	}
	return result, err
}

// walkLineageAsOf walks the graph as it was at a time, or as it is if that is nil.
func (r *Resolver) walkLineageAsOf(ctx context.Context, query lineage.Query, asOf *time.Time) (result lineage.Result, _ error) {
	query.Visible = visibleDags(ctx)
	if asOf == nil {
		return r.walkLineage(ctx, query.Depth, func(all *lineage.Graph, _ lineage.Visible) lineage.Result { return all.Walk(query) })
	}
	if err := checkWalk(ctx, query.Depth); err != nil {
		return result, err
	}
	if err := r.state.Lineage.ViewAsOf(ctx, *asOf, func(past *lineage.Graph, lost []string) {
		result = past.Walk(query)
		result.Truncated = result.Truncated || slices.ContainsFunc(lost, func(name string) bool { return authz.Caller(ctx).Can(authz.View, name) })
	}); err != nil {
		return result, err
	}
	err := r.access.TrimLineage(ctx, &result)
	return result, err
}

func checkWalk(ctx context.Context, depth *int) error {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return err
	}
	if given(depth) < 0 {
		return api.Errorf(api.BadInput, "depth must not be negative")
	}
	return nil
}

// known refuses a walk from a DAG, task or job that does not exist. A dataset that nothing declares has no lineage, which is no error.
func known(result lineage.Result, refs ...lineage.Ref) (*model.Lineage, error) {
	for _, ref := range refs {
		if result.Unknown && ref.Dataset == "" {
			return nil, api.Errorf(api.NotFound, "the lineage graph lacks %s, or another node that was named", strings.Trim(ref.Job+ref.Dag+"/"+ref.Task, "/"))
		}
	}
	return &model.Lineage{Result: result}, nil
}

func (r *Resolver) showDependencies(ctx context.Context, found []lineage.Dependency) ([]*model.DagDependency, error) {
	var names []string
	for _, link := range found {
		names = append(names, link.Upstream, link.Downstream)
	}
	dags, err := r.dagsNamed(ctx, names)
	shown := make([]*model.DagDependency, 0, len(found))
	for _, link := range found {
		if up, down := dags[link.Upstream], dags[link.Downstream]; up != nil && down != nil {
			shown = append(shown, &model.DagDependency{Upstream: up, Downstream: down, Kind: link.Kind, Via: link.Via})
		}
	}
	return shown, err
}

func (r *Resolver) walkColumns(ctx context.Context, dataset, column string, direction lineage.Direction, depth *int) (*model.ColumnLineage, error) {
	ref, err := readRef(model.LineageRef{Dataset: &dataset})
	if err != nil {
		return nil, err
	}
	start := openlineage.Column{Name: column}
	if err := r.viewLineage(ctx, depth, func(all *lineage.Graph, _ lineage.Visible) { start.Dataset = all.MainURI(ref.Dataset) }); err != nil {
		return nil, err
	}
	found, err := views.WalkColumns(ctx, r.db, r.state.Lineage, start, direction, depth)
	if err != nil {
		return nil, err
	}
	return showColumns(found), nil
}

func showColumns(found *openlineage.ColumnGraph) *model.ColumnLineage {
	shown := &model.ColumnLineage{Truncated: found.Truncated}
	for _, node := range found.Nodes {
		shown.Nodes = append(shown.Nodes, &model.ColumnNode{Dataset: node.Dataset, Column: node.Name, Depth: node.Depth})
	}
	for _, link := range found.Links {
		edge := &model.ColumnEdge{FromDataset: link.From.Dataset, FromColumn: link.From.Name, ToDataset: link.To.Dataset, ToColumn: link.To.Name, Job: link.Job}
		for _, how := range link.Transformations {
			edge.Transformations = append(edge.Transformations, new(model.Transformation(how)))
		}
		shown.Edges = append(shown.Edges, edge)
	}
	return shown
}
