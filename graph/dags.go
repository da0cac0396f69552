package graph

import (
	"context"
	"maps"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/ent/predicate"
	enttask "github.com/freshet-dev/freshet/ent/task"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

func (r *Resolver) dagNamed(ctx context.Context, name string) (*ent.Dag, error) {
	return r.db.Dag.Query().Where(entdag.Name(name)).Only(ctx)
}

// dagsNamed leaves out those that the caller may not see.
func (r *Resolver) dagsNamed(ctx context.Context, names []string) (map[string]*ent.Dag, error) {
	slices.Sort(names)
	byName := map[string]*ent.Dag{}
	for chunk := range slices.Chunk(slices.Compact(names), store.Chunk) {
		found, err := r.db.Dag.Query().Where(entdag.NameIn(chunk...)).All(ctx)
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			byName[d.Name] = d
		}
	}
	return byName, nil
}

func (r *Resolver) versionsByID(ctx context.Context, ids []int) (map[int]*ent.DagVersion, error) {
	found, err := r.db.DagVersion.Query().Where(dagversion.IDIn(ids...)).All(ctx)
	return sets.Keyed(found, func(v *ent.DagVersion) int { return v.ID }), err
}

func (r *Resolver) tasksNamed(versionID int, names ...string) *ent.TaskQuery {
	return r.db.Task.Query().Where(enttask.VersionID(versionID), enttask.NameIn(names...)).Order(enttask.ByID())
}

// taskNameIn returns what a version calls a task that may have been renamed. One that no longer compiles knows no other names.
func (r *Resolver) taskNameIn(ctx context.Context, versionID int, name string) (string, error) {
	own, err := fromGraph(ctx, r, versionID, func(g *dag.Graph) string { return g.Follow(name) })
	if api.CodeOf(err) == api.InvalidDag {
		return name, nil
	}
	return own, err
}

// documented names a page of the tasks that have documentation.
func documented(graph *dag.Graph, first int, after *string) (names []string, _ error) {
	rest := graph.Tasks
	if after != nil {
		last := graph.Task(*after)
		if last == nil {
			return nil, api.Errorf(api.BadInput, "after must name a task, and this version has no %q", *after)
		}
		rest = rest[last.Index+1:]
	}
	for _, task := range rest {
		if task.DocMD != "" && len(names) < first {
			names = append(names, task.Name)
		}
	}
	return names, nil
}

func hasTag(tag string) predicate.Dag {
	return func(s *sql.Selector) { s.Where(sqljson.ValueContains(entdag.FieldTags, tag)) }
}

func showWarnings(findings []lineage.Finding) []*model.Warning {
	warnings := make([]*model.Warning, len(findings))
	for i, finding := range findings {
		warnings[i] = &model.Warning{Code: string(finding.Code), DagName: finding.Dag, Message: finding.Message}
	}
	return warnings
}

func showRegistration(result registry.Registration) *model.Registration {
	shown := &model.Registration{Warnings: showWarnings(result.Warnings)}
	for i := range result.Datasets {
		shown.Datasets = append(shown.Datasets, &result.Datasets[i])
	}
	byDag := sets.Grouped(shown.Warnings, func(w *model.Warning) string { return w.DagName })
	for _, one := range result.Dags {
		shown.Dags = append(shown.Dags, &model.RegisteredDag{Name: one.Name, Version: one.Version, Effect: one.Effect, Warnings: byDag[one.Name]})
	}
	return shown
}

func showSettings(task *dag.Task) *model.TaskSettings {
	shown := &model.TaskSettings{
		Group: task.Group, TriggerRule: strings.ToUpper(string(task.TriggerRule)), Mapped: task.Expand != nil, Setup: task.Setup,
		Teardown: task.Teardown, Branch: task.Branch, Inlets: task.Inlets, Outlets: task.Outlets, Retries: task.Retries,
		Pool: task.Pool, Queue: task.Queue, DocMd: task.DocMD,
	}
	for _, upstream := range slices.Sorted(maps.Keys(task.Labels)) {
		shown.Labels = append(shown.Labels, &model.EdgeLabel{Upstream: upstream, Label: task.Labels[upstream]})
	}
	return shown
}

// fromGraph picks something from a version's compiled graph.
func fromGraph[T any](ctx context.Context, r *Resolver, versionID int, pick func(*dag.Graph) T) (picked T, _ error) {
	graph, err := r.state.Graphs.Get(ctx, versionID)
	if err != nil {
		return picked, err
	}
	return pick(graph), nil
}
