package graph

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/rs/zerolog"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
)

// inField returns the context of the resolver of a field named "dags".
func inField(ctx context.Context) context.Context {
	return graphql.WithFieldContext(ctx, &graphql.FieldContext{Field: graphql.CollectedField{Field: &ast.Field{Alias: "dags"}}})
}

func TestEveryErrorGetsACodeAndOnlyOurOwnAreHiddenAndLogged(t *testing.T) {
	t.Parallel()
	field, plain := inField(t.Context()), errors.New("the cause")
	abandoned, cancel := context.WithCancel(field)
	cancel()
	tests := []struct {
		name    string
		ctx     context.Context
		err     error
		code    api.Code
		message string
	}{
		{"a refusal keeps its code and words", field, api.Errorf(api.LimitExceeded, "too many"), api.LimitExceeded, "too many"},
		{"and so does one that is wrapped", field, fmt.Errorf("clear: %w", api.Errorf(api.BadInput, "no task")), api.BadInput, "clear: no task"},
		{"the parser's code is left alone", t.Context(), &gqlerror.Error{Message: "no field", Extensions: map[string]any{"code": "PARSE"}}, "PARSE", "no field"},
		{"a missing row may be a hidden one", field, &ent.NotFoundError{}, api.NotFound, "not yours to see"},
		{"an error outside any field is in the request", t.Context(), plain, api.BadInput, "the cause"},
		{"an error below the field is in an argument", field, gqlerror.WrapPath(ast.Path{ast.PathName("dags"), ast.PathName("after")}, plain), api.BadInput, "the cause"},
		{"a request that was abandoned is no fault", abandoned, context.Canceled, api.Unavailable, "canceled"},
		{"anything else is our own", field, plain, api.Internal, "its log has the cause"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var log bytes.Buffer
			shown := (&Resolver{log: zerolog.New(&log)}).present(tt.ctx, tt.err)
			if shown.Extensions["code"] != string(tt.code) || !strings.Contains(shown.Message, tt.message) {
				t.Errorf("got %v: %s, want %s: %s", shown.Extensions["code"], shown.Message, tt.code, tt.message)
			}
			if logged := strings.Contains(log.String(), tt.err.Error()); logged != (tt.code == api.Internal) {
				t.Errorf("the log holds %q", log.String())
			}
		})
	}
}

func TestTheCauseOfAnInternalErrorIsNotShown(t *testing.T) {
	t.Parallel()
	shown := (&Resolver{log: zerolog.Nop()}).present(inField(t.Context()), errors.New("password=hunter2"))
	if text := fmt.Sprint(shown.Message, shown.Extensions); strings.Contains(text, "hunter2") {
		t.Errorf("the caller is told %s", text)
	}
}

func TestEachProblemOfADocumentComesWithItsPlace(t *testing.T) {
	t.Parallel()
	problems := dag.Problems{{Dag: "d", Path: "tasks[0]", Line: 3, Column: 5, Message: "no name"}}
	shown := (&Resolver{log: zerolog.Nop()}).present(inField(t.Context()), api.Errorf(api.InvalidDag, "%w", problems))
	const want = "map[code:INVALID_DAG problems:[map[column:5 dag:d line:3 message:no name path:tasks[0]]]]"
	if got := fmt.Sprint(shown.Extensions); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
