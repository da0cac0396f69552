package paging

import (
	"context"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// The generated code reads only the columns that a request selects, and reads ahead along the edges that it selects. These
// tell it what that is. One row serves all the aliases of a field, so where there are several it is read whole and nothing
// is read ahead of it: each alias then follows its own edges, with its own arguments.

// wholeRow selects a field that no type has, which makes the generated code read every column.
var wholeRow = ast.SelectionSet{&ast.Field{Name: "*", Alias: "*"}}

// Fields lists what is selected of a row.
func Fields(operation *graphql.OperationContext, selections ast.SelectionSet, satisfies []string) []graphql.CollectedField {
	fields := slices.Clone(graphql.CollectFields(operation, selections, satisfies)) // gqlgen keeps the original for the response
	first := map[string]int{}
	for i, field := range fields {
		// A connection is read once for each alias.
		if len(field.Selections) == 0 || field.Definition.Arguments.ForName("last") != nil {
			continue
		}
		if earlier, repeated := first[field.Name]; repeated {
			fields[earlier].Selections, fields[i].Selections = wholeRow, wholeRow
		} else {
			first[field.Name] = i
		}
	}
	return fields
}

// Within returns a context whose field is one that is being read ahead.
func Within(ctx context.Context, field graphql.CollectedField) context.Context {
	return graphql.WithFieldContext(ctx, &graphql.FieldContext{Field: field})
}

// Selected returns the field that some names lead to from the context's field, whatever its aliases, or nil if there is none.
func Selected(ctx context.Context, names ...string) *graphql.CollectedField {
	current := graphql.GetFieldContext(ctx)
	if current == nil {
		return nil
	}
	found := []graphql.CollectedField{current.Field}
	for _, name := range names {
		var below []graphql.CollectedField
		for _, parent := range found {
			for _, field := range graphql.CollectFields(graphql.GetOperationContext(ctx), parent.Selections, nil) {
				if field.Name == name {
					below = append(below, field)
				}
			}
		}
		found = below
	}
	if len(found) == 0 {
		return nil
	}
	if len(found) > 1 {
		found[0].Selections = wholeRow
	}
	return &found[0]
}

// Items returns what is selected of the items of the context's connection, through edges or nodes, or nil if nothing is.
func Items(ctx context.Context) *graphql.CollectedField {
	inEdges, inNodes := Selected(ctx, "edges", "node"), Selected(ctx, "nodes")
	if inEdges == nil {
		return inNodes
	}
	if inNodes != nil {
		inEdges.Selections = wholeRow
	}
	return inEdges
}
