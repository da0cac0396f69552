package graph

import (
	"context"
	"errors"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagrun"
	"github.com/freshet-dev/freshet/ent/taskinstance"
	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// These lead from a name or an ID in an answer to its object. Each gives nil for one that is not set, is gone, or is hidden.

func linked[K comparable, V any](ctx context.Context, name string, key *K, fetch func(context.Context, []K) (map[K]*V, error)) (*V, error) {
	if key == nil {
		return nil, nil
	}
	return load(ctx, "linked "+name, *key, store.Chunk, fetch)
}

func (r *Resolver) linkedDag(ctx context.Context, name *string) (*ent.Dag, error) {
	return linked(ctx, "DAGs", name, func(ctx context.Context, names []string) (map[string]*ent.Dag, error) {
		return catalog.FindDags(ctx, r.db, names...)
	})
}

func (r *Resolver) linkedRun(ctx context.Context, id *int) (*ent.DagRun, error) {
	return linked(ctx, "runs", id, func(ctx context.Context, ids []int) (map[int]*ent.DagRun, error) {
		found, err := r.db.DagRun.Query().Where(dagrun.IDIn(ids...)).All(ctx)
		return sets.Keyed(found, func(run *ent.DagRun) int { return run.ID }), err
	})
}

func (r *Resolver) linkedInstance(ctx context.Context, id *int) (*ent.TaskInstance, error) {
	return linked(ctx, "task instances", id, func(ctx context.Context, ids []int) (map[int]*ent.TaskInstance, error) {
		found, err := r.db.TaskInstance.Query().Where(taskinstance.IDIn(ids...)).All(ctx)
		return sets.Keyed(found, func(ti *ent.TaskInstance) int { return ti.ID }), err
	})
}

func (r *Resolver) linkedDataset(ctx context.Context, uri *string) (*ent.Dataset, error) {
	return linked(ctx, "datasets", uri, func(ctx context.Context, uris []string) (map[string]*ent.Dataset, error) {
		spelled := make([]string, len(uris))
		for i, uri := range uris {
			spelled[i], _ = dataseturi.Normalize(uri) // an old event may have another spelling
		}
		identities, unread := catalog.Identities(ctx, r.db, spelled)
		rows, err := r.db.Dataset.Query().Where(catalog.Named(spelled...)).All(ctx)
		byID, found := sets.Keyed(rows, func(d *ent.Dataset) int { return d.ID }), map[string]*ent.Dataset{}
		for i, uri := range uris {
			if identity := identities[spelled[i]]; identity != nil {
				found[uri] = byID[identity.ID]
			}
		}
		return found, errors.Join(unread, err)
	})
}

func (r *Resolver) linkedTask(ctx context.Context, dagName, task string) (*ent.Task, error) {
	d, err := r.linkedDag(ctx, &dagName)
	if d == nil {
		return nil, err
	}
	return linked(ctx, "tasks of "+dagName, &task, func(ctx context.Context, names []string) (map[string]*ent.Task, error) {
		found, err := r.tasksNamed(d.VersionID, names...).All(ctx)
		return sets.Keyed(found, func(t *ent.Task) string { return t.Name }), err
	})
}

func (r *Resolver) objectOf(ctx context.Context, node lineage.Node) (model.NamedObject, error) {
	switch node.Kind {
	case lineage.KindDag:
		return asObject(r.linkedDag(ctx, &node.Name))
	case lineage.KindTask:
		return asObject(r.linkedTask(ctx, node.Dag(), node.Task()))
	case lineage.KindJob:
		return asObject(r.jobNamed(ctx, node.Name))
	default:
		return asObject(r.linkedDataset(ctx, &node.Name))
	}
}

// asObject keeps a nil pointer from becoming an interface that is not nil.
func asObject[T any](found *T, err error) (model.NamedObject, error) {
	if found == nil {
		return nil, err
	}
	return found, err
}
