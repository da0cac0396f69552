package transport

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/freshet-dev/freshet/internal/api"
)

// operation is what one query, mutation or subscription keeps while it runs.
type operation struct {
	failure    atomic.Pointer[error] // that ended its stream
	fanout     *fanout
	subscriber *subscriber // if it is a subscription to events
}

type operationKey struct{}

// operationOf returns nil for a call from this process.
func operationOf(ctx context.Context) *operation {
	op, _ := ctx.Value(operationKey{}).(*operation)
	return op
}

// operate prepares each operation: it gets its own context, and a stream that fails ends with its error.
func (s *Server) operate(ctx context.Context, run graphql.OperationHandler) graphql.ResponseHandler {
	op := &operation{fanout: s.fanout}
	next := run(context.WithValue(s.backend.BeginOperation(ctx), operationKey{}, op))
	if op.subscriber != nil && op.subscriber.shared == nil {
		next = s.asQueries(next)
	}
	isQuery := graphql.GetOperationContext(ctx).Operation.Operation == ast.Query
	return func(ctx context.Context) (response *graphql.Response) {
		var err error
		if isQuery {
			isQuery = false // a transport that asks again is told that there is no more
			if err := s.backend.Query(ctx, func(ctx context.Context) { response = next(ctx) }); err != nil && ctx.Err() == nil {
				next = graphql.OneShot(nil)
				return &graphql.Response{Errors: gqlerror.List{s.backend.PresentError(ctx, err)}}
			}
		} else if op.subscriber == nil {
			response = next(ctx)
		} else if response, err = op.subscriber.next(ctx, next); err != nil {
			op.failure.Store(&err)
		}
		if response != nil {
			return response
		}
		op.subscriber, next = nil, graphql.OneShot(nil)
		if err := op.failure.Swap(nil); err != nil && ctx.Err() == nil {
			return &graphql.Response{Errors: gqlerror.List{s.backend.PresentError(ctx, *err)}}
		}
		return nil
	}
}

// asQueries gives each message of a subscription that reads the database the deadline and the budgets of one query.
func (s *Server) asQueries(next graphql.ResponseHandler) graphql.ResponseHandler {
	return func(ctx context.Context) (response *graphql.Response) {
		err := s.backend.Query(ctx, func(ctx context.Context) { response = next(s.backend.BeginOperation(ctx)) })
		if err != nil {
			operationOf(ctx).failure.Store(&err)
			return nil
		}
		return response
	}
}

// IsRemote reports whether ctx belongs to a request that came through a transport, and not to a Go call from this process.
func IsRemote(ctx context.Context) bool { return operationOf(ctx) != nil }

// Stream runs produce until it returns. send waits for the subscriber, and reports whether it is still there.
func Stream[T any](ctx context.Context, produce func(send func(T) bool) error) <-chan T {
	out := make(chan T)
	go func() {
		defer close(out)
		err := produce(func(value T) bool {
			select {
			case out <- value:
				return true
			case <-ctx.Done():
				return false
			}
		})
		if op := operationOf(ctx); op != nil && err != nil {
			op.failure.Store(&err)
		}
	}()
	return out
}

func recovered(_ context.Context, cause any) error {
	return fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
}

// refusal is an error about a whole request.
func refusal(code api.Code, format string, args ...any) *gqlerror.Error {
	return &gqlerror.Error{Message: fmt.Sprintf(format, args...), Extensions: map[string]any{"code": string(code)}}
}
