package transport

import (
	"context"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
)

// taskMutations is all that a task's own token may call. Each checks that the try is its own, and live.
var taskMutations = []string{"readXCom", "readVariable", "readConnection", "readHistory", "writeVariable", "startRun", "setXCom", "reportLineage"}

// admit limits a task's token to its few mutations, and ends a subscription when its caller's token does.
func admit(ctx context.Context, run graphql.OperationHandler) graphql.ResponseHandler {
	caller, operation := authz.Caller(ctx), graphql.GetOperationContext(ctx).Operation
	if caller.Try != (api.TryRef{}) && !SelectsOnly(operation.SelectionSet, taskMutations...) {
		return graphql.OneShot(failed(refusal(api.Forbidden, "a task's token is good only for %s", strings.Join(taskMutations, ", "))))
	}
	onSocket := ctx.Value(socketKey{}) != nil
	if caller.Ended == nil || operation.Operation != ast.Subscription && !onSocket {
		return run(ctx)
	}
	tokenEnded := graphql.OneShot(failed(refusal(api.Unauthenticated, "the token has ended, or what it allows has changed: subscribe again")))
	if onSocket { // it is about to be closed, and its client resumes only what has not completed
		tokenEnded = func(context.Context) *graphql.Response { <-ctx.Done(); return nil }
	}
	switch {
	case caller.HasEnded():
		return tokenEnded
	case operation.Operation != ast.Subscription:
		return run(ctx)
	}
	next := run(untilEnded(ctx, func() {}))
	return func(ctx context.Context) *graphql.Response {
		if response := next(ctx); !caller.HasEnded() {
			return response
		}
		return tokenEnded(ctx)
	}
}

func failed(err *gqlerror.Error) *graphql.Response {
	return &graphql.Response{Errors: gqlerror.List{err}}
}

// untilEnded returns a context that also ends with its caller's token, once first has been called.
func untilEnded(ctx context.Context, first func()) context.Context {
	ended := authz.Caller(ctx).Ended
	if ended == nil {
		return ctx
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-ended:
			first()
		case <-ctx.Done():
		}
	}()
	return ctx
}

// SelectsOnly reports whether selections has no field but those named, and __typename.
func SelectsOnly(selections ast.SelectionSet, names ...string) bool {
	return !slices.ContainsFunc(fields(selections), func(field *ast.Field) bool {
		return field.Name != "__typename" && !slices.Contains(names, field.Name)
	})
}
