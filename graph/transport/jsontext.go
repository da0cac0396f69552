package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"unicode/utf8"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/freshet-dev/freshet/internal/api"
)

// jsonText gives each JSON value in a request's variables the text that was sent. gqlgen decodes them into maps,
// which would sort the keys of an XCom or a conf.
type jsonText struct{ schema *ast.Schema }

// sentKey leads to the text of the request.
type sentKey struct{}

// keepText has a request remember what was sent, as that is read.
func keepText(request *http.Request) *http.Request {
	sent := new(bytes.Buffer)
	request = request.WithContext(context.WithValue(request.Context(), sentKey{}, sent))
	if request.Method == http.MethodGet {
		sent.WriteString(`{"variables":` + cmp.Or(request.URL.Query().Get("variables"), "null") + "}")
		return request
	}
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(request.Body, sent), request.Body}
	return request
}

// withText is keepText for a message on a WebSocket.
func withText(ctx context.Context, sent []byte) context.Context {
	return context.WithValue(ctx, sentKey{}, bytes.NewBuffer(sent))
}

func (*jsonText) ExtensionName() string { return "JSONText" }

func (j *jsonText) Validate(executable graphql.ExecutableSchema) error {
	j.schema = executable.Schema()
	return nil
}

func (j *jsonText) MutateOperationContext(ctx context.Context, operation *graphql.OperationContext) *gqlerror.Error {
	sent := ctx.Value(sentKey{}).(*bytes.Buffer)
	defer func() { *sent = bytes.Buffer{} }()
	if !utf8.Valid(sent.Bytes()) { // decoding has replaced those bytes, in what may be a password
		return refusal(api.BadInput, "the request is not in UTF-8")
	}
	request := parts[struct{ Variables map[string]json.RawMessage }](func() json.RawMessage { return sent.Bytes() })
	for _, variable := range operation.Operation.VariableDefinitions {
		if value := operation.Variables[variable.Variable]; value != nil {
			text := func() json.RawMessage { return request().Variables[variable.Variable] }
			operation.Variables[variable.Variable] = j.restore(variable.Type, value, text)
		}
	}
	return nil
}

// restore returns a value of some type with its JSON values as text. It calls text only on the way to one.
func (j *jsonText) restore(of *ast.Type, value any, text func() json.RawMessage) any {
	if of.NamedType == "JSON" && value != nil {
		if sent := text(); sent != nil {
			return sent
		}
		return value
	}
	switch value := value.(type) {
	case []any:
		items := parts[[]json.RawMessage](text)
		for i := 0; of.Elem != nil && i < len(value); i++ {
			value[i] = j.restore(of.Elem, value[i], func() json.RawMessage {
				if len(items()) != len(value) { // one value stood for a list
					return nil
				}
				return items()[i]
			})
		}
	case map[string]any:
		members := parts[map[string]json.RawMessage](text)
		for _, field := range j.schema.Types[of.Name()].Fields {
			if member := value[field.Name]; member != nil {
				value[field.Name] = j.restore(field.Type, member, func() json.RawMessage { return members()[field.Name] })
			}
		}
	}
	return value
}

// parts splits a text when it is first needed. One that has another shape has no parts.
func parts[T any](text func() json.RawMessage) func() T {
	return sync.OnceValue(func() (split T) {
		_ = json.Unmarshal(text(), &split)
		return split
	})
}
