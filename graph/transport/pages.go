package transport

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/freshet-dev/freshet/internal/api"
)

// These give every list a size, and bound what the lists of one request come to.

// Add gives a page size to each connection that has none, while no other request shares the query, and keeps it.
func (l limits) Add(ctx context.Context, query string, doc *ast.QueryDocument) {
	for _, operation := range doc.Operations {
		eachField(operation.SelectionSet, func(field *ast.Field) {
			if !isConnection(field) {
				return
			}
			field.Arguments = slices.DeleteFunc(field.Arguments, func(a *ast.Argument) bool { return a.Value.Kind == ast.NullValue })
			if field.Arguments.ForName("first") == nil && field.Arguments.ForName("last") == nil {
				size := &ast.Value{Kind: ast.IntValue, Raw: strconv.Itoa(DefaultPage)}
				field.Arguments = append(field.Arguments, &ast.Argument{Name: "first", Value: size})
			}
		})
	}
	if len(query) < 16<<10 {
		l.queries.Add(ctx, query, doc)
	}
}

func isConnection(field *ast.Field) bool {
	return field.Definition != nil && field.Definition.Arguments.ForName("last") != nil
}

// fields lists a selection's own fields, with fragments spread.
func fields(selections ast.SelectionSet) (found []*ast.Field) {
	for _, selection := range selections {
		switch s := selection.(type) {
		case *ast.Field:
			found = append(found, s)
		case *ast.InlineFragment:
			found = append(found, fields(s.SelectionSet)...)
		case *ast.FragmentSpread:
			found = append(found, fields(s.Definition.SelectionSet)...)
		}
	}
	return found
}

func eachField(selections ast.SelectionSet, visit func(*ast.Field)) {
	for _, field := range fields(selections) {
		visit(field)
		eachField(field.SelectionSet, visit)
	}
}

// MutateOperationContext bounds the pages, and the number of values that they could come to.
func (limits) MutateOperationContext(_ context.Context, operation *graphql.OperationContext) *gqlerror.Error {
	total, err := cost(operation.Operation.SelectionSet, operation.Variables, 1)
	if err == nil && total > maxCost {
		return refusal(api.LimitExceeded, "the query could return more than %d values: ask for smaller pages", maxCost)
	}
	return err
}

// assumedListSize is what a list that has no page size is taken to hold, where more lies below it.
const assumedListSize = 10

// cost counts the values that a selection could return. page is the size of the connection that it is in.
func cost(selections ast.SelectionSet, variables map[string]any, page int) (total int, _ *gqlerror.Error) {
	for _, field := range fields(selections) {
		if field.Definition == nil || strings.HasPrefix(field.Name, "__") {
			continue
		}
		times, below := 1, 1
		switch {
		case isConnection(field):
			var err *gqlerror.Error
			if below, err = pageSize(field, variables); err != nil {
				return 0, err
			}
		case (field.Name == "edges" || field.Name == "nodes") && strings.HasSuffix(field.ObjectDefinition.Name, "Connection"):
			times = page
		case field.Definition.Type.Elem != nil:
			times = assumedListSize
			if count, ok := integer(field.ArgumentMap(variables)["count"]); ok {
				times = min(max(count, 0), MaxPage)
			}
		}
		inner, err := cost(field.SelectionSet, variables, below)
		if err != nil {
			return 0, err
		}
		total = min(total+1+times*inner, maxCost+1)
	}
	return total, nil
}

func pageSize(field *ast.Field, variables map[string]any) (int, *gqlerror.Error) {
	var unset *ast.Value
	var sizes []int
	for _, name := range []string{"last", "first"} {
		argument := field.Arguments.ForName(name)
		if argument == nil {
			continue
		}
		value, _ := argument.Value.Value(variables)
		size, ok := integer(value)
		if ok && (size < 0 || size > MaxPage) {
			return 0, refusal(api.LimitExceeded, "%s of %s must be from 0 to %d", name, field.Name, MaxPage)
		} else if ok {
			sizes = append(sizes, size)
		}
		unset = argument.Value
	}
	if len(sizes) == 2 {
		return 0, refusal(api.BadInput, "%s takes first or last, not both", field.Name)
	} else if len(sizes) == 1 {
		return sizes[0], nil
	}
	variables[unset.Raw] = int64(DefaultPage) // Add has seen to it that there is one, and that it is a variable
	return DefaultPage, nil
}

func integer(value any) (int, bool) {
	if value == nil {
		return 0, false
	}
	number, err := graphql.UnmarshalInt(value)
	return number, err == nil
}
