package model

import (
	"context"
	"io"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/internal/coverage"
)

// Direct returns what writes a field's value without gqlgen, which spends a goroutine and several allocations on each object
// of a list, or nil if it is not one of the long lists of plain objects.
func Direct(ctx context.Context, value any) graphql.Marshaler {
	switch value := value.(type) {
	case *Lineage:
		return value.marshaler(ctx)
	case []*coverage.Piece:
		return intervalsMarshaler(ctx, value)
	}
	return nil
}

type writer[T any] func(w io.Writer, item *T)

func text[T any, S ~string](get func(*T) S) writer[T] {
	return func(w io.Writer, item *T) { graphql.MarshalString(string(get(item))).MarshalGQL(w) }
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
