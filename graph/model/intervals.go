package model

import (
	"context"
	"io"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/graph/scalar"
	"github.com/freshet-dev/freshet/internal/coverage"
)

func nullable[T any](value *T, marshal func(T) graphql.Marshaler) graphql.Marshaler {
	if value == nil {
		return graphql.Null
	}
	return marshal(*value)
}

var intervalFields = map[string]writer[*coverage.Piece]{
	"start":   func(w io.Writer, p **coverage.Piece) { scalar.MarshalTime((*p).Start).MarshalGQL(w) },
	"end":     func(w io.Writer, p **coverage.Piece) { scalar.MarshalTime((*p).End).MarshalGQL(w) },
	"state":   text(func(p **coverage.Piece) coverage.State { return (*p).State }),
	"dagName": func(w io.Writer, p **coverage.Piece) { nullable((*p).DagName, graphql.MarshalString).MarshalGQL(w) },
	"runId":   func(w io.Writer, p **coverage.Piece) { nullable((*p).RunID, graphql.MarshalIntID).MarshalGQL(w) },
}

// intervalsMarshaler returns what writes the selected fields of a dataset's intervals, or nil if some need resolvers.
func intervalsMarshaler(ctx context.Context, pieces []*coverage.Piece) graphql.Marshaler {
	plain := true
	write := list[struct{}](pieces, object(graphql.GetOperationContext(ctx), graphql.GetFieldContext(ctx).Field, "DatasetInterval",
		func(field graphql.CollectedField) writer[*coverage.Piece] {
			plain = plain && intervalFields[field.Name] != nil
			return intervalFields[field.Name]
		}))
	if !plain {
		return nil
	}
	return graphql.WriterFunc(func(w io.Writer) { write(w, nil) })
}
