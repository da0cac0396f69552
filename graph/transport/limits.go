package transport

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/freshet-dev/freshet/internal/api"
)

// Limits on a request.
const (
	maxBody       = 64 << 20
	maxQuery      = 1 << 20 // of its text; large values go in variables
	maxTokens     = 100_000
	maxDepth      = 20
	maxFields     = 1000 // as written, with fragments spread
	maxValueDepth = 64   // of a variable
	maxCost       = 1_000_000
)

// Sizes of a page. Resolvers apply them to the lists that are not connections.
const (
	DefaultPage = 100
	MaxPage     = 1000
)

// limits refuses a request that asks for too much, before any of it is run. It is the cache of checked queries too.
type limits struct {
	queries *lru.LRU[*ast.QueryDocument]
}

func newLimits() limits { return limits{lru.New[*ast.QueryDocument](500)} }

func (limits) ExtensionName() string { return "Limits" }

func (limits) Validate(graphql.ExecutableSchema) error { return nil }

// MutateOperationParameters measures a query before it is validated, which takes time in the square of its size.
func (l limits) MutateOperationParameters(ctx context.Context, request *graphql.RawParams) *gqlerror.Error {
	if nesting(request.Variables, 0) > maxValueDepth {
		return refusal(api.LimitExceeded, "the variables are nested more than %d deep", maxValueDepth)
	}
	if _, known := l.Get(ctx, request.Query); known {
		return nil
	}
	if len(request.Query) > maxQuery {
		return refusal(api.LimitExceeded, "the query is longer than %d KiB: pass large values as variables", maxQuery>>10)
	}
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: request.Query}, maxTokens)
	if err != nil {
		return nil //nolint:nilerr // the executor parses it again, and reports that
	}
	size := measure{doc: doc}
	for _, operation := range doc.Operations {
		size.walk(operation.SelectionSet, 1)
	}
	for _, fragment := range doc.Fragments {
		size.walk(fragment.SelectionSet, 1)
	}
	switch {
	case size.depth > maxDepth:
		return refusal(api.LimitExceeded, "the query is nested more than %d deep", maxDepth)
	case size.fields > maxFields:
		return refusal(api.LimitExceeded, "the query has more than %d fields", maxFields)
	}
	return nil
}

func nesting(value any, above int) int {
	deepest := above
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			deepest = max(deepest, nesting(member, above+1))
		}
	case []any:
		for _, member := range value {
			deepest = max(deepest, nesting(member, above+1))
		}
	}
	return deepest
}

type measure struct {
	doc           *ast.QueryDocument
	depth, fields int
}

func (m *measure) walk(selections ast.SelectionSet, depth int) {
	for _, selection := range selections {
		m.fields++
		if m.fields > maxFields || m.depth > maxDepth { // which also ends a cycle of fragments
			return
		}
		switch s := selection.(type) {
		case *ast.Field:
			m.depth = max(m.depth, depth)
			m.walk(s.SelectionSet, depth+1)
		case *ast.InlineFragment:
			m.walk(s.SelectionSet, depth)
		case *ast.FragmentSpread:
			if fragment := m.doc.Fragments.ForName(s.Name); fragment != nil {
				m.walk(fragment.SelectionSet, depth)
			}
		}
	}
}

// Get returns a query that has been checked before.
func (l limits) Get(ctx context.Context, query string) (*ast.QueryDocument, bool) {
	return l.queries.Get(ctx, query)
}
