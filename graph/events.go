package graph

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"golang.org/x/time/rate"

	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/feed"
)

const (
	// maxBatch is the most events in one message of eventBatches.
	maxBatch = 1000

	// A write to a subscriber costs about the same however many events it holds. So the subscribers take turns, evenly
	// spaced, which bounds their cost and keeps a crowd of them from standing between the scheduler and a processor.
	turnsPerCore = 13_000 // in a second
	turnsAtOnce  = 32
)

// audience is what the subscribers to events have in common.
type audience struct {
	turns     *rate.Limiter
	encodings *lru.LRU[*encodings] // by query
}

func newAudience() *audience {
	return &audience{rate.NewLimiter(rate.Limit(turnsPerCore*runtime.GOMAXPROCS(0)), turnsAtOnce), lru.New[*encodings](64)}
}

// encodings holds the latest events as one query shows them, so that each is encoded once for all who ask alike.
type encodings [2048]atomic.Pointer[encoding]

type encoding struct {
	id       int
	message  string // an event is the same for all who see it, but for this
	response *graphql.Response
	payload  []byte // the response, as it is sent
}

// subscriber pulls the events that it wants from the feed, at its own pace.
type subscriber struct {
	audience *audience
	feed     *feed.Feed
	caller   *authz.Principal
	wanted   func(*api.Event) bool
	batched  bool
	offer    func(*model.Event) // makes the event gqlgen's next response
	shared   *encodings

	position int
	pending  []*api.Event // wanted, and not yet sent
}

// subscribe gives the operation a subscriber for the events that match and that the caller may see.
// The channel is how that has gqlgen encode an event, wrapped as the field's type.
func subscribe[T any](ctx context.Context, r *Resolver, dags []string, kinds []api.EventKind, after *string, wrap func(*model.Event) T) (<-chan T, error) {
	if err := authz.RequireSome(ctx, authz.View); err != nil {
		return nil, err
	}
	named, err := dagFilter(dags)
	if err != nil {
		return nil, err
	}
	position, err := r.state.Feed.Position(ctx, after)
	if err != nil {
		return nil, err
	}
	caller, out := authz.Caller(ctx), make(chan T, 1)
	operationOf(ctx).subscriber = &subscriber{
		audience: r.audience, feed: r.state.Feed, caller: caller, position: position, shared: r.audience.encodingsFor(ctx),
		batched: graphql.GetFieldContext(ctx).Field.Definition.Type.Elem != nil,
		offer:   func(e *model.Event) { out <- wrap(e) },
		wanted: func(e *api.Event) bool {
			return (dags == nil || named(e.DagName)) && (kinds == nil || slices.Contains(kinds, e.Kind)) && access.Sees(caller, e)
		},
	}
	return out, nil
}

// dagFilter returns a test for some names and patterns. There may be any number of names, so they are looked up.
func dagFilter(dags []string) (func(dagName string) bool, error) {
	names := map[string]bool{}
	var patterns []string
	for _, one := range dags {
		if strings.ContainsFunc(one, func(r rune) bool { return !dag.IsNameRune(r) }) {
			patterns = append(patterns, one)
		} else {
			names[one] = true
		}
	}
	return func(dagName string) bool {
		return names[dagName] || dagName != "" && authz.MatchesAny(patterns, dagName)
	}, authz.CheckPatterns(patterns)
}

func (known *encoding) shows(e *api.Event) bool {
	return known != nil && known.id == e.ID && known.message == e.Message
}

func (a *audience) encodingsFor(ctx context.Context) *encodings {
	// An event's fields are all plain values with no arguments, so their names say all about how it is shown.
	key := fmt.Sprint(graphql.GetFieldContext(ctx).Field.Alias, " ", graphql.GetFieldContext(ctx).Field.Name)
	for _, field := range graphql.CollectFieldsCtx(ctx, []string{"Event"}) {
		key += " " + field.Alias + ":" + field.Name
	}
	found, ok := a.encodings.Get(ctx, key)
	if !ok {
		found = new(encodings)
		a.encodings.Add(ctx, key, found)
	}
	return found
}

// next waits for the next message, which the caller must not change. It returns nil once ctx has ended.
func (s *subscriber) next(ctx context.Context, encode graphql.ResponseHandler) (*graphql.Response, error) {
	if err := s.fill(ctx); err != nil || ctx.Err() != nil {
		return nil, err
	}
	count := 1
	if s.batched {
		count = min(len(s.pending), maxBatch)
	}
	events := s.pending[:count]
	s.pending = s.pending[count:]
	response := s.show(ctx, events[0], encode)
	if count == 1 || response == nil {
		return response, nil
	}
	// Each is shown as a list of one, {"field":[…]}, and these are joined.
	data := bytes.Clone(response.Data)
	for _, e := range events[1:] {
		response = s.show(ctx, e, encode)
		if response == nil {
			return nil, nil
		}
		data = append(append(data[:len(data)-len("]}")], ','), response.Data[bytes.IndexByte(response.Data, '[')+1:]...)
	}
	return &graphql.Response{Data: data}, nil
}

func (s *subscriber) show(ctx context.Context, e *api.Event, encode graphql.ResponseHandler) *graphql.Response {
	slot := &s.shared[e.ID%len(s.shared)]
	if known := slot.Load(); known.shows(e) {
		return known.response
	}
	s.offer(model.NewEvent(e))
	response := encode(ctx)
	if response != nil {
		response = &graphql.Response{Data: bytes.Clone(response.Data)} // gqlgen uses its buffer again
		slot.Store(&encoding{e.ID, e.Message, response, payloadOf(response.Data)})
	}
	return response
}

// takeEncoded adds the next messages for as long as there is room, and another subscriber has encoded them.
func (s *subscriber) takeEncoded(payloads [][]byte, room int) ([][]byte, int) {
	for ; len(s.pending) > 0 && room > 0 && !s.batched; s.pending = s.pending[1:] {
		known := s.shared[s.pending[0].ID%len(s.shared)].Load()
		if !known.shows(s.pending[0]) {
			break
		}
		payloads, room = append(payloads, known.payload), room-len(known.payload)
	}
	return payloads, room
}

func (s *subscriber) fill(ctx context.Context) error {
	for len(s.pending) == 0 && ctx.Err() == nil {
		select {
		case <-s.feed.Past(s.position):
		case <-ctx.Done():
		}
		if s.audience.turns.Wait(ctx) != nil {
			<-ctx.Done()
			return nil
		}
		events, _, err := s.feed.Read(ctx, s.position)
		if err != nil {
			return err
		}
		s.position, s.pending = events[len(events)-1].ID, events
		if slices.ContainsFunc(events, s.unwanted) {
			s.pending = slices.DeleteFunc(slices.Clone(events), s.unwanted)
		}
		s.pending = hideInEvents(s.caller, s.pending)
	}
	return nil
}

func (s *subscriber) unwanted(e *api.Event) bool { return !s.wanted(e) }
