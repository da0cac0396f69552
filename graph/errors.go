package graph

import (
	"context"
	"errors"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/values"
)

// present gives every error a stable code. One that is our fault is logged, and the caller learns only that.
func (r *Resolver) present(ctx context.Context, err error) *gqlerror.Error {
	shown := *graphql.DefaultErrorPresenter(ctx, err)
	if _, coded := shown.Extensions["code"]; coded {
		if graphql.GetFieldContext(ctx) == nil {
			shown.Message = nameVariable(shown.Path, shown.Message)
		}
		return &shown
	}
	explained := store.Explain(err)
	code := api.CodeOf(explained)
	switch {
	case code != "" && api.CodeOf(err) == "":
		shown.Message = explained.Error()
	case code != "":
	case ent.IsNotFound(err):
		code, shown.Message = api.NotFound, "there is no such thing, or it is not yours to see"
	case graphql.GetFieldContext(ctx) == nil, len(shown.Path) > len(graphql.GetPath(ctx)): // in the request, or in an argument
		code = api.BadInput
	case ctx.Err() != nil:
		code = api.Unavailable
	default:
		code, shown.Message = api.Internal, r.fault(shown.Path.String(), err).Error()
	}
	shown.Extensions = map[string]any{"code": string(code)}
	if refusal, ok := errors.AsType[*api.FieldError](err); ok && len(refusal.Fields) > 0 {
		shown.Extensions["fields"] = refusal.Fields
	}
	if problems, ok := errors.AsType[dag.Problems](err); ok {
		list := make([]map[string]any, len(problems))
		for i, p := range problems {
			list[i] = map[string]any{"dag": p.Dag, "path": p.Path, "line": p.Line, "column": p.Column, "message": p.Message}
			if p.File != "" {
				list[i]["file"] = p.File
			}
		}
		shown.Extensions["problems"] = list
	}
	return &shown
}

// nameVariable says which variable a message is about. The parser tells that only in the path, which few clients print.
func nameVariable(path ast.Path, message string) string {
	if len(path) < 2 || path[0] != ast.PathName("variable") {
		return message
	}
	if message == "unknown field" && strings.Contains(path[len(path)-1:].String(), "_") {
		message += " (the API's fields are in camelCase)"
	}
	return "variable $" + path[1:].String() + ": " + message
}

// fault logs an error that is our own, and returns what the caller is told instead.
func (r *Resolver) fault(path string, err error) error {
	r.log.Error().Err(err).Str("path", path).Msg("a request failed")
	return api.Errorf(api.Internal, "something went wrong in the server: its log has the cause")
}

// readFor reads on behalf of a running try. Its errors have codes even for a runner in this process,
// which waits out an outage but not a fault.
func readFor[T any](ctx context.Context, r *Resolver, try api.TryRef, read func(*values.Source) (T, error)) (value T, _ error) {
	source, err := r.state.Dispatch.SourceFor(ctx, try)
	if err == nil {
		value, err = read(source)
	}
	err = store.Explain(err)
	if err != nil && api.CodeOf(err) == "" && ctx.Err() == nil {
		err = r.fault("a read for a try", err)
	}
	return value, err
}
