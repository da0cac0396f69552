package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/graph"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/state"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/scheduler"
)

const adminToken = "the-admin-token-of-the-simulation"

// asRoot is the context of the scheduler and the runner.
var asRoot = authz.With(context.Background(), authz.Root("simulation"))

// server is the product, wired as in package server, but with no listener, timers or runner.
type server struct {
	*graph.Local
	stepper *scheduler.Stepper
	handler http.Handler
	errors  bytes.Buffer // what the product has logged as an error
	close   func()

	// beforeWrite, if set, is called once, between a pass's read and the write of its decisions.
	beforeWrite func()
}

func openServer(db *databases, url string, clock *clock, stepwise bool) *server {
	s := &server{}
	logger := zerolog.New(&s.errors).Level(zerolog.ErrorLevel)
	opened, err := store.Open(asRoot, db.folder, url)
	db.must(err)
	keys, err := secret.NewKeyring("the-encryption-key-of-the-simulation")
	db.must(err)
	stored, err := state.Open(asRoot, opened, state.Config{Keys: keys, PublicURL: "http://127.0.0.1", Now: clock.wall})
	db.must(err)
	if stepwise {
		stored.Operate.Small = 1
	}
	s.close = func() {
		stored.Close()
		db.must(opened.Close())
	}
	guard, err := access.New(stored, access.Config{AdminToken: adminToken, Clock: clock.steady, Logger: logger})
	db.must(err)
	resolver := graph.NewResolver(stored, guard, logger)
	s.Local, s.handler = resolver.Local(), resolver.NewServer().Handler()
	s.stepper = scheduler.New(s, scheduler.Config{Name: "simulation", Clock: clock.steady, Wall: clock.wall, Logger: logger}).Stepper()
	return s
}

// ApplyDecisions lets a user's step come first, as one can while a real scheduler plans.
func (s *server) ApplyDecisions(ctx context.Context, decisions api.Decisions) (*api.Applied, error) {
	if step := s.beforeWrite; step != nil {
		s.beforeWrite = nil
		step()
	}
	// The scheduler wakes its runs and DAGs in the order of Go's maps. Only the order within a run or a DAG has a meaning.
	slices.SortStableFunc(decisions.Runs, func(a, b api.RunPlan) int { return cmp.Compare(a.RunID, b.RunID) })
	slices.SortStableFunc(decisions.NewRuns, func(a, b api.NewRun) int { return cmp.Compare(a.Dag, b.Dag) })
	slices.SortStableFunc(decisions.Backfills, func(a, b api.BackfillStep) int { return cmp.Compare(a.ID, b.ID) })
	return s.Local.ApplyDecisions(ctx, decisions)
}

type vars = map[string]any

// post runs an operation as the admin, and decodes its data unless into is nil. A refusal is an *api.Error.
func (s *server) post(operation string, variables vars, into any) error {
	body, err := json.Marshal(vars{"query": operation, "variables": variables})
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, "/graphql", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + adminToken}}
	response := httptest.NewRecorder()
	s.handler.ServeHTTP(response, request)
	answer := struct {
		Data   any
		Errors []struct {
			Message    string
			Extensions struct{ Code api.Code }
		}
	}{Data: into}
	if err := json.Unmarshal(renameSuffix.ReplaceAll(response.Body.Bytes(), nil), &answer); err != nil {
		return err
	}
	if len(answer.Errors) > 0 {
		return api.Errorf(answer.Errors[0].Extensions.Code, "%s", answer.Errors[0].Message)
	}
	return nil
}

// node and page are the shapes of answers.
type node struct {
	ID int `json:"id,string"`
}

type page[T any] struct{ Edges []struct{ Node T } }

func (p page[T]) nodes() []T {
	list := make([]T, len(p.Edges))
	for i, edge := range p.Edges {
		list[i] = edge.Node
	}
	return list
}
