package access

import (
	"context"
	"slices"
	"strings"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/ent/dataupdate"
	"github.com/freshet-dev/freshet/ent/outsidejob"
	"github.com/freshet-dev/freshet/ent/predicate"
	"github.com/freshet-dev/freshet/ent/runinput"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/store"
)

// redact empties or rewords the fields in which a visible row names a hidden DAG or its task.
func redact(client, all *ent.Client) {
	client.DagRun.Intercept(hideDagsIn(func(run *ent.DagRun) *string { return &run.Error }))
	client.TaskInstance.Intercept(hideDagsIn(func(ti *ent.TaskInstance) *string { return &ti.Error }))
	client.Try.Intercept(hideDagsIn(func(try *ent.Try) *string { return &try.Error }))
	client.SlaMiss.Intercept(forLimited(func(_ context.Context, caller *authz.Principal, misses []*ent.SlaMiss) error {
		for _, miss := range misses {
			miss.BlockingTasks = slices.DeleteFunc(miss.BlockingTasks, func(task string) bool {
				dagName, _, _ := strings.Cut(task, "/")
				return !caller.Can(authz.View, dagName)
			})
		}
		return nil
	}))
	client.DataUpdate.Intercept(forLimited(func(ctx context.Context, caller *authz.Principal, updates []*ent.DataUpdate) error {
		return blank(updates, func(u *ent.DataUpdate) (int, *string) { return u.ID, &u.TaskName }, func(ids []int) ([]int, error) {
			return all.DataUpdate.Query().Where(dataupdate.IDIn(ids...), ofHiddenRun(caller, dataupdate.FieldRunID)).IDs(ctx)
		})
	}))
	client.Dataset.Intercept(forLimited(func(ctx context.Context, caller *authz.Principal, datasets []*ent.Dataset) error {
		return blank(datasets, func(d *ent.Dataset) (int, *string) { return d.ID, &d.Owner }, func(ids []int) ([]int, error) {
			return all.Dataset.Query().Where(dataset.IDIn(ids...), HiddenOwner(caller)).IDs(ctx)
		})
	}))
	client.RunInput.Intercept(forLimited(func(ctx context.Context, caller *authz.Principal, inputs []*ent.RunInput) error {
		return blank(inputs, func(in *ent.RunInput) (int, *string) { return in.ID, &in.SourceTaskName }, func(ids []int) ([]int, error) {
			return all.RunInput.Query().Where(runinput.IDIn(ids...), ofHiddenRun(caller, runinput.FieldSourceRunID)).IDs(ctx)
		})
	}))
}

func hideDagsIn[T any](field func(*T) *string) ent.Interceptor {
	return forLimited(func(_ context.Context, caller *authz.Principal, rows []*T) error {
		for _, row := range rows {
			*field(row) = caller.Hide(*field(row))
		}
		return nil
	})
}

// HiddenOwner matches the datasets whose owner is known only as that of a DAG which a caller may not view.
func HiddenOwner(caller *authz.Principal) predicate.Dataset {
	return dataset.And(dataset.OwnerDagNEQ(""), dataset.Not(where(caller, dataset.FieldOwnerDag, seen.name)))
}

// WithholdsLog reports whether a caller may not read the log of a callback, because that was given an error about a hidden
// DAG. It may have printed the error in any form, so no part of the log can be shown.
func WithholdsLog(caller *authz.Principal, callback *ent.TaskInstance) bool {
	return caller.Hide(callback.Detail.Cause) != callback.Detail.Cause
}

// WithheldLog stands in for such a log.
const WithheldLog = "This log is not shown, because the callback was about a DAG that you may not view.\n"

// ofHiddenRun also matches where the run has been deleted, since whose it was is no longer known.
func ofHiddenRun(caller *authz.Principal, column string) filter {
	return sql.NotPredicates(where(caller, column, seen.run))
}

// forLimited lets edit change the rows that a viewer of only some DAGs has read.
func forLimited[T any](edit func(context.Context, *authz.Principal, []*T) error) ent.Interceptor {
	return ent.InterceptFunc(func(next ent.Querier) ent.Querier {
		return ent.QuerierFunc(func(ctx context.Context, q ent.Query) (ent.Value, error) {
			value, err := next.Query(ctx, q)
			if rows, ok := value.([]*T); ok && err == nil && !authz.Caller(ctx).Can(authz.View, authz.Everything) {
				err = edit(ctx, authz.Caller(ctx), rows)
			}
			return value, err
		})
	})
}

// blank empties a field of those rows that hidden picks. It has to ask, since a query reads only the columns that it shows.
func blank[T any](rows []*T, field func(*T) (int, *string), hidden func(ids []int) ([]int, error)) error {
	var ids []int
	texts := map[int]*string{}
	for _, row := range rows {
		if id, text := field(row); *text != "" {
			ids, texts[id] = append(ids, id), text
		}
	}
	for chunk := range slices.Chunk(ids, store.Chunk) {
		found, err := hidden(chunk)
		if err != nil {
			return err
		}
		for _, id := range found {
			*texts[id] = ""
		}
	}
	return nil
}

// TrimLineage takes out of a walk, which has passed no hidden DAG, the datasets and outside jobs that are hidden with one.
func (a *Access) TrimLineage(ctx context.Context, result *lineage.Result) error {
	caller, all := authz.Caller(ctx), a.state.Store.Read
	if caller.Can(authz.View, authz.Everything) {
		return nil
	}
	type key struct {
		kind lineage.Kind
		name string
	}
	hidden := map[key]bool{}
	for chunk := range slices.Chunk(result.Nodes, store.Chunk) {
		names := map[lineage.Kind][]string{}
		for _, node := range chunk {
			names[node.Kind] = append(names[node.Kind], node.Name)
		}
		uris, err := all.Dataset.Query().Where(dataset.URIIn(names[lineage.KindDataset]...), sql.NotPredicates(where(caller, dataset.FieldID, seen.dataset))).
			Select(dataset.FieldURI).Strings(ctx)
		if err != nil {
			return err
		}
		jobs, err := all.OutsideJob.Query().Where(outsidejob.NameIn(names[lineage.KindJob]...), sql.NotPredicates(where(caller, outsidejob.FieldName, seen.job))).
			Select(outsidejob.FieldName).Strings(ctx)
		if err != nil {
			return err
		}
		for _, uri := range uris {
			hidden[key{lineage.KindDataset, uri}] = true
		}
		for _, name := range jobs {
			hidden[key{lineage.KindJob, name}] = true
		}
	}
	if slices.ContainsFunc(result.Nodes, func(node lineage.Node) bool { return node.Depth == 0 && hidden[key{node.Kind, node.Name}] }) {
		*result = lineage.Result{Unknown: true}
	}
	result.Nodes = slices.DeleteFunc(result.Nodes, func(node lineage.Node) bool { return hidden[key{node.Kind, node.Name}] })
	result.Edges = slices.DeleteFunc(result.Edges, func(edge lineage.Edge) bool {
		return hidden[key{edge.FromKind(), edge.From}] || hidden[key{edge.ToKind(), edge.To}]
	})
	return nil
}
