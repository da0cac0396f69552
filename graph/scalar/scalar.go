// Package scalar reads and writes the schema's custom scalars.
package scalar

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// MarshalTime writes RFC 3339, in UTC.
func MarshalTime(t time.Time) graphql.Marshaler {
	return graphql.WriterFunc(func(w io.Writer) {
		_, _ = w.Write(append(t.UTC().AppendFormat(append(make([]byte, 0, 32), '"'), time.RFC3339Nano), '"'))
	})
}

// UnmarshalTime reads RFC 3339.
func UnmarshalTime(v any) (time.Time, error) {
	text, _ := v.(string)
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return t, fmt.Errorf("%.100q is not a time with an offset, such as 2024-07-01T00:00:00Z", fmt.Sprint(v))
	}
	return t.UTC().Truncate(time.Microsecond), nil // as it is stored, where PostgreSQL would round
}

// MarshalJSON writes a value as it is stored.
func MarshalJSON(value json.RawMessage) graphql.Marshaler {
	if len(value) == 0 {
		return graphql.Null
	}
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(value) })
}

// UnmarshalJSON takes any value. One that is still text loses only its white space.
func UnmarshalJSON(v any) (json.RawMessage, error) {
	if text, ok := v.(json.RawMessage); ok {
		var compact bytes.Buffer
		err := json.Compact(&compact, text)
		return compact.Bytes(), err
	}
	return jsontext.Marshal(v)
}

// MarshalBytes writes base64.
func MarshalBytes(data []byte) graphql.Marshaler {
	return graphql.MarshalString(base64.StdEncoding.EncodeToString(data))
}

// UnmarshalBytes reads base64.
func UnmarshalBytes(v any) ([]byte, error) { return decode[[]byte](v) }

// MarshalTaskSpec writes a task for a runner.
func MarshalTaskSpec(task *dag.Task) graphql.Marshaler { return graphql.MarshalAny(task) }

// UnmarshalTaskSpec reads what MarshalTaskSpec wrote.
func UnmarshalTaskSpec(v any) (*dag.Task, error) { return decode[*dag.Task](v) }

// MarshalTryNews writes what a try tells.
func MarshalTryNews(news api.News) graphql.Marshaler { return graphql.MarshalAny(news) }

// UnmarshalTryNews reads what a try tells.
func UnmarshalTryNews(v any) (api.News, error) { return decode[api.News](v) }

// MarshalDecisions writes a scheduler's decisions.
func MarshalDecisions(decisions api.Decisions) graphql.Marshaler {
	return graphql.MarshalAny(decisions)
}

// UnmarshalDecisions reads a scheduler's decisions.
func UnmarshalDecisions(v any) (api.Decisions, error) { return decode[api.Decisions](v) }

// MarshalApplied writes the answer to a scheduler's decisions.
func MarshalApplied(applied *api.Applied) graphql.Marshaler { return graphql.MarshalAny(applied) }

// UnmarshalApplied reads what MarshalApplied wrote.
func UnmarshalApplied(v any) (*api.Applied, error) { return decode[*api.Applied](v) }

// MarshalHistoryQuery writes a try's question.
func MarshalHistoryQuery(query api.HistoryQuery) graphql.Marshaler { return graphql.MarshalAny(query) }

// UnmarshalHistoryQuery reads a try's question.
func UnmarshalHistoryQuery(v any) (api.HistoryQuery, error) { return decode[api.HistoryQuery](v) }

// MarshalHistory writes the answer to a try's question.
func MarshalHistory(history *api.History) graphql.Marshaler { return graphql.MarshalAny(history) }

// UnmarshalHistory reads what MarshalHistory wrote.
func UnmarshalHistory(v any) (*api.History, error) { return decode[*api.History](v) }

func decode[T any](v any) (into T, _ error) {
	text, err := jsontext.Marshal(v)
	if err != nil {
		return into, err
	}
	err = json.Unmarshal(text, &into)
	return into, err
}
