package graph

import (
	"bytes"
	"context"
	"slices"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// documentOf returns a version's document as YAML, without any Python that the caller may not see.
func (r *Resolver) documentOf(ctx context.Context, version *ent.DagVersion) (string, error) {
	source, shown, err := r.pythonSourceOf(ctx, version)
	if err != nil {
		return "", err
	}
	canonical := version.Canonical
	if !shown { // cut from the text, which keeps the order of the other keys
		canonical = bytes.ReplaceAll(canonical, slices.Concat([]byte(`,"python_source":`), jsontext.Must(source)), nil)
	}
	return syntax.ToYAML(canonical)
}

// pythonSourceOf also reports whether the caller may see it, which takes the right to view every DAG of its file.
// Which those are is known only for the current version of a DAG that has a file.
func (r *Resolver) pythonSourceOf(ctx context.Context, version *ent.DagVersion) (source string, shown bool, _ error) {
	graph, err := r.state.Graphs.Get(ctx, version.ID)
	if err != nil {
		return "", false, err
	}
	caller := authz.Caller(ctx)
	if graph.PythonSource == "" || caller.Can(authz.View, authz.Everything) {
		return graph.PythonSource, true, nil
	}
	dags := r.state.Store.Read.Dag
	own, err := dags.Get(ctx, version.DagID)
	if err != nil {
		return "", false, err
	}
	if own.VersionID != version.ID || own.File == "" {
		return graph.PythonSource, false, nil
	}
	names, err := dags.Query().Where(entdag.File(own.File)).Select(entdag.FieldName).Strings(ctx)
	return graph.PythonSource, err == nil && caller.CanAll(authz.View, names), err
}
