package transport

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"golang.org/x/time/rate"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	// maxBatch is the most events in one message of eventBatches.
	maxBatch = 1000

	// A write to a subscriber costs about the same however many events it holds. So the subscribers take turns, evenly
	// spaced, which bounds their cost and keeps a crowd of them from standing between the scheduler and a processor.
	turnsPerCore = 13_000 // in a second
	turnsAtOnce  = 32
)

// fanout holds the rate limit and the encoded events that all subscribers share.
type fanout struct {
	turns     *rate.Limiter
	encodings *lru.LRU[*encodings] // by query
}

func newFanout() *fanout {
	return &fanout{rate.NewLimiter(rate.Limit(turnsPerCore*runtime.GOMAXPROCS(0)), turnsAtOnce), lru.New[*encodings](64)}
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
	fanout  *fanout
	feed    Feed
	visible func([]*api.Event) []*api.Event
	batched bool
	offer   func(*api.Event) // makes the event gqlgen's next response
	shared  *encodings       // nil if it follows links, whose objects differ by caller and by time

	position int
	pending  []*api.Event // wanted, and not yet sent
}

// Feed is the ordered log of events that subscribers read.
type Feed interface {
	// Past returns a channel that is closed once there is an event after position.
	Past(position int) <-chan struct{}
	Read(ctx context.Context, after int) ([]*api.Event, <-chan struct{}, error)
}

// Subscribe makes the running operation a subscription to the events after position, and returns the channel for its
// resolver to return. visible picks and masks events for the caller, and must copy what it changes: all subscribers share
// them. convert turns an event into the field's type, and is called only if no other subscriber has encoded that event.
func Subscribe[T any](ctx context.Context, feed Feed, position int, visible func([]*api.Event) []*api.Event, convert func(*api.Event) T) <-chan T {
	op, out := operationOf(ctx), make(chan T, 1)
	op.subscriber = &subscriber{
		fanout: op.fanout, feed: feed, visible: visible, position: position, shared: op.fanout.encodingsFor(ctx),
		batched: graphql.GetFieldContext(ctx).Field.Definition.Type.Elem != nil,
		offer:   func(e *api.Event) { out <- convert(e) },
	}
	return out
}

func (known *encoding) shows(e *api.Event) bool {
	return known != nil && known.id == e.ID && known.message == e.Message
}

func (a *fanout) encodingsFor(ctx context.Context) *encodings {
	// An event's plain values take no arguments, so their names say all about how it is shown.
	key := fmt.Sprint(graphql.GetFieldContext(ctx).Field.Alias, " ", graphql.GetFieldContext(ctx).Field.Name)
	for _, field := range graphql.CollectFieldsCtx(ctx, []string{"Event"}) {
		if len(field.Selections) > 0 {
			return nil
		}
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
	if s.batched && s.shared != nil {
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
	if s.shared == nil {
		s.offer(e)
		return encode(ctx)
	}
	slot := &s.shared[e.ID%len(s.shared)]
	if known := slot.Load(); known.shows(e) {
		return known.response
	}
	s.offer(e)
	response := encode(ctx)
	if response != nil {
		response = &graphql.Response{Data: bytes.Clone(response.Data)} // gqlgen uses its buffer again
		slot.Store(&encoding{e.ID, e.Message, response, payloadOf(response.Data)})
	}
	return response
}

// takeEncoded adds the next messages for as long as there is room, and another subscriber has encoded them.
func (s *subscriber) takeEncoded(payloads [][]byte, room int) ([][]byte, int) {
	for ; len(s.pending) > 0 && room > 0 && !s.batched && s.shared != nil; s.pending = s.pending[1:] {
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
		if s.fanout.turns.Wait(ctx) != nil {
			<-ctx.Done()
			return nil
		}
		events, _, err := s.feed.Read(ctx, s.position)
		if err != nil {
			return err
		}
		s.position, s.pending = events[len(events)-1].ID, s.visible(events)
	}
	return nil
}
