package transport

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// plainHTTP is GraphQL over HTTP. gqlgen's own transports depart from that specification in their statuses,
// and repeat a malformed body, passwords and all, in their answer.
type plainHTTP struct{}

const (
	plainJSON    = "application/json"
	responseJSON = "application/graphql-response+json"
)

func (plainHTTP) Supports(*http.Request) bool { return true }

func (plainHTTP) Do(w http.ResponseWriter, request *http.Request, executor graphql.GraphExecutor) {
	operation, errs, ok := prepare(w, request, executor)
	if !ok {
		return
	}
	if errs == nil && operation.Operation.Operation == ast.Subscription {
		errs = gqlerror.List{refusal(api.BadInput, "a subscription needs a WebSocket, or Accept: text/event-stream")}
	}
	if errs == nil {
		long := &longTexts{}
		next, ctx := executor.DispatchOperation(context.WithValue(request.Context(), longTextsKey{}, long), operation)
		answer(w, request, next(ctx), long)
		return
	}
	status := http.StatusOK // a client of plain JSON cannot tell another status from a proxy's
	if accepted(request) == responseJSON {
		status = http.StatusBadRequest
	}
	refuse(w, request, status, executor.DispatchError(graphql.WithOperationContext(request.Context(), operation), errs).Errors...)
}

// prepare reads a request and checks its operation. If it is no GraphQL request at all, prepare has answered it and ok is false.
func prepare(w http.ResponseWriter, request *http.Request, executor graphql.GraphExecutor) (_ *graphql.OperationContext, _ gqlerror.List, ok bool) {
	params, status, err := readParams(request)
	if err != nil {
		refuse(w, request, status, err)
		return nil, nil, false
	}
	operation, errs := executor.CreateOperationContext(request.Context(), params)
	if errs == nil && request.Method == http.MethodGet && operation.Operation.Operation == ast.Mutation {
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, request, http.StatusMethodNotAllowed, refusal(api.BadInput, "a mutation must be sent with POST"))
		return nil, nil, false
	}
	return operation, errs, true
}

func readParams(request *http.Request) (_ *graphql.RawParams, status int, _ *gqlerror.Error) {
	params := new(graphql.RawParams)
	var err error
	if request.Method == http.MethodGet {
		query := request.URL.Query()
		params.Query, params.OperationName = query.Get("query"), query.Get("operationName")
		for name, into := range map[string]*map[string]any{"variables": &params.Variables, "extensions": &params.Extensions} {
			if text := query.Get(name); text != "" {
				err = errors.Join(err, decodeOne(strings.NewReader(text), into))
			}
		}
	} else if kind, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")); kind != plainJSON {
		return nil, http.StatusUnsupportedMediaType, refusal(api.BadInput, "send the request with Content-Type: %s", plainJSON)
	} else {
		err = decodeOne(request.Body, params)
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge()
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, http.StatusBadRequest, refusal(api.BadInput, "the request is not JSON, from byte %d on", syntax.Offset)
	}
	if err != nil || params.Query == "" {
		return nil, http.StatusBadRequest, refusal(api.BadInput,
			`the request must be one JSON object, such as {"query": "{ version }", "variables": {}}`)
	}
	params.Headers = request.Header
	return params, 0, nil
}

// decodeOne reads to the end: only then does the server notice a client that leaves.
func decodeOne(from io.Reader, into any) error {
	decoder := json.NewDecoder(from)
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.Join(err, errors.New("more follows the value"))
	}
	return nil
}

func errTooLarge() *gqlerror.Error {
	return refusal(api.LimitExceeded, "the request is larger than %d MiB", maxBody>>20)
}

// accepted returns the first of the two kinds of JSON that a request asks for.
func accepted(request *http.Request) string {
	for part := range strings.SplitSeq(request.Header.Get("Accept"), ",") {
		if kind, _, _ := mime.ParseMediaType(part); kind == responseJSON || kind == plainJSON {
			return kind
		}
	}
	return plainJSON
}

func begin(w http.ResponseWriter, request *http.Request, status int) {
	w.Header().Set("Content-Type", accepted(request)+"; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
}

func respond(w http.ResponseWriter, request *http.Request, status int, body any) {
	begin(w, request, status)
	_ = json.NewEncoder(w).Encode(body)
}

// answer writes the data as it is. It is JSON already, which the encoder would check and copy again.
func answer(w http.ResponseWriter, request *http.Request, response *graphql.Response, long *longTexts) {
	if response == nil || len(response.Data) == 0 {
		respond(w, request, http.StatusOK, response)
		return
	}
	opening := `{"data":`
	if len(response.Errors) > 0 {
		opening = `{"errors":` + string(jsontext.Must(response.Errors)) + `,"data":`
	}
	begin(w, request, http.StatusOK)
	if long.mark == "" {
		_, _ = (&net.Buffers{[]byte(opening), response.Data, []byte("}\n")}).WriteTo(w)
	} else if long.write(request.Context(), w, slices.Concat([]byte(opening), response.Data, []byte("}\n"))) != nil {
		panic(http.ErrAbortHandler) // it is too late for an error, and the caller must not take a part for the whole
	}
}

// refuse answers a request that was never run, and so has no data.
func refuse(w http.ResponseWriter, request *http.Request, status int, errs ...*gqlerror.Error) {
	respond(w, request, status, map[string]any{"errors": errs})
}

// How much of a refused request is read and dropped.
const (
	drainedAnyway = 256 << 10 // by net/http
	maxDrained    = 1 << 30
	drainTimeout  = 10 * time.Second
)

// drainBody returns what drops the rest of a request that has been answered early. Many clients read nothing until they have
// sent it all, and would get a broken pipe in place of the refusal.
func drainBody(w http.ResponseWriter, request *http.Request) func() {
	body, short := request.Body, request.ContentLength >= 0 && request.ContentLength < drainedAnyway
	if short || request.ProtoMajor > 1 || request.Header.Get("Expect") != "" {
		return func() {}
	}
	return func() {
		control := http.NewResponseController(w)
		if errors.Join(control.EnableFullDuplex(), control.Flush(), control.SetReadDeadline(time.Now().Add(drainTimeout))) == nil {
			_, _ = io.CopyN(io.Discard, body, maxDrained)
		}
	}
}
