// Package airflowapi serves the parts of Airflow's REST API, v1 and v2, that outside tools call.
//
// It is a translation, and holds no rule of its own. Every change is a resolver's, and every read goes through a resolver or
// through the resolvers' guarded client, so a token may do and see here what it may in GraphQL. A filter that it does not
// know is refused, since to ignore one would give a wrong answer.
package airflowapi

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/graph/generated"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/store"
)

// Backend is what the API needs from the resolvers.
type Backend struct {
	Resolvers generated.ResolverRoot
	DB        *ent.Client // sees only what the caller may
	Graphs    *catalog.Graphs
	Access    *access.Access
	Now       func() time.Time

	// BeginOperation returns the context in which the resolvers of one request run.
	BeginOperation func(context.Context) context.Context
	// Query runs a read, and returns an error if that has passed its deadline.
	Query func(context.Context, func(context.Context)) error
	// InternalError logs a failure of the server's own, and returns the error that the caller gets instead.
	InternalError func(path string, err error) error
}

// object is a JSON object of an answer.
type object = map[string]any

// endpoint answers a request with a value for JSON, with plainText, or with nil for no content.
type endpoint func(*call) (any, error)

type plainText string

const (
	dagPath      = "/dags/{dag}"
	runPath      = dagPath + "/dagRuns/{run}"
	instancePath = runPath + "/taskInstances/{task}"
)

// routes are those that both versions have.
var routes = map[string]endpoint{
	"GET /dags":        listDags,
	"GET " + dagPath:   getDag,
	"PATCH " + dagPath: pauseDag,
	"POST " + dagPath + "/clearTaskInstances": clearInstances,
	"GET " + dagPath + "/dagRuns":             listRuns,
	"POST " + dagPath + "/dagRuns":            triggerRun,
	"POST " + dagPath + "/dagRuns/list":       listRunsBatch,
	"GET " + runPath:                          getRun,
	"PATCH " + runPath:                        markRun,
	"POST " + runPath + "/clear":              clearRun,
	"GET " + runPath + "/taskInstances":       listInstances,

	"GET " + instancePath:                           getInstance,
	"GET " + instancePath + "/{index}":              getInstance,
	"GET " + instancePath + "/listMapped":           listInstances,
	"GET " + instancePath + "/logs/{try}":           getLog,
	"GET " + instancePath + "/xcomEntries":          listXComs,
	"GET " + instancePath + "/xcomEntries/{key...}": getXCom,

	"GET /variables":             listVariables,
	"POST /variables":            addVariable,
	"GET /variables/{key...}":    getVariable,
	"PATCH /variables/{key...}":  changeVariable,
	"DELETE /variables/{key...}": deleteVariable,
}

// Paths are those under which Handler is to be served.
var Paths = []string{"/api", "/api/", "GET /health", "POST /auth/token"}

// Handler serves both versions, and a 404 in JSON for any other path under /api.
func Handler(b Backend) http.Handler {
	mux := http.NewServeMux()
	add := func(version int, route string, do endpoint) {
		method, path, _ := strings.Cut(route, " ")
		mux.Handle(method+" "+prefixes[version]+path, b.serve(version, b.authenticated(do)))
	}
	for version, datasets := range map[int]string{1: "/datasets", 2: "/assets"} {
		for route, do := range routes {
			add(version, route, do)
		}
		add(version, "GET "+datasets, listDatasets)
		add(version, "POST "+datasets+"/events", addEvent)
		mux.Handle("GET "+prefixes[version]+"/version", b.serve(version, getVersion))
	}
	for _, path := range []string{"/health", "/api/v1/health", "/api/v2/monitor/health"} {
		mux.Handle("GET "+path, b.serve(1, getHealth))
	}
	mux.Handle("POST /auth/token", b.serve(2, issueToken))
	mux.HandleFunc("/", notFound)
	return mux
}

var prefixes = map[int]string{1: "/api/v1", 2: "/api/v2"}

func (b *Backend) serve(version int, do endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		request.Body = http.MaxBytesReader(w, request.Body, maxBody)
		c := &call{Backend: b, version: version, request: request, ctx: request.Context(), query: request.URL.Query(), status: http.StatusOK}
		answer, err := do(c)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch text, isText := answer.(plainText); {
		case err != nil:
			b.refuse(w, request, err)
		case isText:
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = w.Write([]byte(text))
		case answer == nil:
			w.WriteHeader(http.StatusNoContent)
		default:
			respond(w, c.status, answer)
		}
	}
}

func (b *Backend) authenticated(do endpoint) endpoint {
	return func(c *call) (answer any, err error) {
		if _, password, isBasic := c.request.BasicAuth(); isBasic {
			c.ctx, err = b.Access.Authenticate(access.WithAddress(c.request), password)
		} else {
			c.ctx, err = b.Access.AuthenticateRequest(c.request)
		}
		switch {
		case err != nil:
			return nil, err
		case authz.Caller(c.ctx).Try != (api.TryRef{}):
			return nil, api.Errorf(api.Forbidden, "a task's token is not good for this API: give the task an API token")
		}
		if err := c.checkAddress(); err != nil {
			return nil, err
		}
		c.ctx = b.BeginOperation(c.ctx)
		if c.request.Method != http.MethodGet {
			return do(c)
		}
		return c.read(do)
	}
}

// read answers under the deadline of a query.
func (c *call) read(do endpoint) (answer any, err error) {
	if late := c.Query(c.ctx, func(ctx context.Context) {
		c.ctx = ctx
		answer, err = do(c)
	}); late != nil {
		return nil, late
	}
	return answer, err
}

var statuses = map[api.Code]int{
	api.BadInput: http.StatusBadRequest, api.InvalidDag: http.StatusBadRequest, api.LimitExceeded: http.StatusBadRequest,
	api.Unauthenticated: http.StatusUnauthorized, api.Forbidden: http.StatusForbidden, api.NotFound: http.StatusNotFound,
	api.Conflict: http.StatusConflict, api.Unavailable: http.StatusServiceUnavailable,
}

func (b *Backend) refuse(w http.ResponseWriter, request *http.Request, err error) {
	err = store.Explain(err)
	status, known := statuses[api.CodeOf(err)]
	switch {
	case !known && request.Context().Err() != nil:
		status = http.StatusServiceUnavailable
	case !known:
		status, err = http.StatusInternalServerError, b.InternalError(request.Pattern, err)
	case status == http.StatusUnauthorized: // not Basic, which a browser would remember and send for any site
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	respond(w, status, problem(status, err.Error()))
}

// problem is an error as v1 writes it. Clients of v2 read its detail.
func problem(status int, detail string) object {
	return object{"type": "about:blank", "title": http.StatusText(status), "status": status, "detail": detail}
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has gone
}
