package model

import (
	"context"
	"io"
	"strconv"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/ent/paging"
	"github.com/freshet-dev/freshet/internal/lineage"
)

// Lineage is part of the lineage graph.
type Lineage struct{ lineage.Result }

// NamedObject is an *ent.Dag, an *ent.Task, an *ent.Dataset or a *Job.
type NamedObject interface{} //nolint:revive // gqlgen cannot bind a union to any

// SelectsObjects reports whether the Lineage that is being resolved is asked for what its nodes stand for.
func SelectsObjects(ctx context.Context) bool { return paging.Selected(ctx, "nodes", "object") != nil }

var (
	nodeFields = map[string]writer[lineage.Node]{
		"kind":  text(func(n *lineage.Node) lineage.Kind { return n.Kind }),
		"name":  text(func(n *lineage.Node) string { return n.Name }),
		"dag":   text((*lineage.Node).Dag),
		"task":  text((*lineage.Node).Task),
		"depth": func(w io.Writer, n *lineage.Node) { _, _ = io.WriteString(w, strconv.Itoa(n.Depth)) },
	}
	edgeFields = map[string]writer[lineage.Edge]{
		"from":     text(func(e *lineage.Edge) string { return e.From }),
		"to":       text(func(e *lineage.Edge) string { return e.To }),
		"fromKind": text((*lineage.Edge).FromKind),
		"toKind":   text((*lineage.Edge).ToKind),
		"kind":     text(func(e *lineage.Edge) lineage.EdgeKind { return e.Kind }),
	}
)

// marshaler returns what writes the selected fields, or nil if some need resolvers.
func (l *Lineage) marshaler(ctx context.Context) graphql.Marshaler {
	if l == nil || SelectsObjects(ctx) {
		return nil
	}
	operation := graphql.GetOperationContext(ctx)
	write := object(operation, graphql.GetFieldContext(ctx).Field, "Lineage", func(field graphql.CollectedField) writer[Lineage] {
		switch field.Name {
		case "nodes":
			return list[Lineage](l.Nodes, object(operation, field, "LineageNode", from(nodeFields)))
		case "edges":
			return list[Lineage](l.Edges, object(operation, field, "LineageEdge", from(edgeFields)))
		}
		return func(w io.Writer, l *Lineage) { graphql.MarshalBoolean(l.Truncated).MarshalGQL(w) }
	})
	return graphql.WriterFunc(func(w io.Writer) { write(w, l) })
}
