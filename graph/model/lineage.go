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

type writer[T any] func(w io.Writer, item *T)

func text[T any, S ~string](get func(*T) S) writer[T] {
	return func(w io.Writer, item *T) { graphql.MarshalString(string(get(item))).MarshalGQL(w) }
}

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

// Marshaler returns what writes the selected fields, or nil if some need resolvers. gqlgen would spend a goroutine and
// several allocations on each of many thousands of nodes and edges: ten times the cost of the walk.
func (l *Lineage) Marshaler(ctx context.Context) graphql.Marshaler {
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

func from[T any](fields map[string]writer[T]) func(graphql.CollectedField) writer[T] {
	return func(field graphql.CollectedField) writer[T] { return fields[field.Name] }
}

// object returns the writer of a type's fields that are selected under parent.
func object[T any](operation *graphql.OperationContext, parent graphql.CollectedField, typeName string, writerOf func(graphql.CollectedField) writer[T]) writer[T] {
	var keys []string
	var values []writer[T]
	for i, field := range graphql.CollectFields(operation, parent.Selections, []string{typeName}) {
		key, value := `,"`+field.Alias+`":`, text(func(*T) string { return typeName })
		if i == 0 {
			key = key[1:]
		}
		if field.Name != "__typename" {
			value = writerOf(field)
		}
		keys, values = append(keys, key), append(values, value)
	}
	return func(w io.Writer, item *T) {
		_, _ = io.WriteString(w, "{")
		for i, value := range values {
			_, _ = io.WriteString(w, keys[i])
			value(w, item)
		}
		_, _ = io.WriteString(w, "}")
	}
}

func list[Parent, T any](items []T, write writer[T]) writer[Parent] {
	return func(w io.Writer, _ *Parent) {
		_, _ = io.WriteString(w, "[")
		for i := range items {
			if i > 0 {
				_, _ = io.WriteString(w, ",")
			}
			write(w, &items[i])
		}
		_, _ = io.WriteString(w, "]")
	}
}
