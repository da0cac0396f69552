// Package feed serves the events in order and without gaps: recent ones from memory, older ones from their table.
// A writer never waits for a reader.
package feed

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/store"
)

const (
	recentEvents = 16384 // at least this many stay in memory
	pageSize     = 2000
)

// Feed is one server's view of the events.
type Feed struct {
	store *store.Store

	mu        sync.RWMutex
	head      int
	recent    []*api.Event // ends at head; appended to, and never changed in place
	grown     chan struct{}
	observers []func([]*api.Event)

	life context.Context // ends, with the cause, once the table no longer continues what this server has seen
	lose context.CancelCauseFunc
}

// New opens the feed at the latest event.
func New(ctx context.Context, s *store.Store) (*Feed, error) {
	head, err := s.Head(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the latest event: %w", err)
	}
	f := &Feed{store: s, head: head, grown: make(chan struct{})}
	f.life, f.lose = context.WithCancelCause(context.Background())
	return f, nil
}

// Life ends if this server loses its place in the feed, with a cause that says how. All that it remembers is then in
// doubt, so it refuses to write, and must be started again.
func (f *Feed) Life() context.Context { return f.life }

// Head returns the number of the latest event that this server knows of.
func (f *Feed) Head() int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.head
}

// Observe shows every later event to a function before any reader sees it, and before its write is acknowledged.
// The function must be quick, and must not use the feed.
func (f *Feed) Observe(observer func([]*api.Event)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.observers = append(f.observers, observer)
}

// Publish adds committed events, which must not begin past the head. It drops those that it already has.
func (f *Feed) Publish(events []*api.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(events) == 0 || events[len(events)-1].ID <= f.head {
		return
	}
	events = events[f.head+1-events[0].ID:]
	for _, observer := range f.observers {
		observer(events)
	}
	f.head += len(events)
	f.recent = append(f.recent, events...)
	if len(f.recent) > 2*recentEvents {
		f.recent = append([]*api.Event(nil), f.recent[len(f.recent)-recentEvents:]...)
	}
	close(f.grown)
	f.grown = make(chan struct{})
}

// Sync catches up with what other servers have committed.
func (f *Feed) Sync(ctx context.Context) error {
	for f.store.Shared() {
		if f.life.Err() != nil {
			return context.Cause(f.life)
		}
		head, last := f.last()
		events, err := f.stored(ctx, max(head-1, 0))
		if err != nil {
			return err
		}
		// The newest event is never deleted, so the table has this server's last one, or some that follow it.
		switch {
		case len(events) == 0 && head == 0:
			return nil
		case len(events) == 0 || last != nil && events[0].ID == head && !events[0].At.Equal(last.At):
			f.lose(errRewound)
		case events[0].ID > head+1:
			f.lose(errLeftBehind)
		default:
			f.Publish(events)
			if len(events) < pageSize {
				return nil
			}
		}
	}
	return nil
}

var (
	errRewound = api.Errorf(api.Unavailable,
		"the database has lost changes that this server had seen, as after a restore or a failover: start the server again")
	errLeftBehind = api.Errorf(api.Unavailable,
		"this server was cut off for so long that the events which it missed are no longer kept: start it again")
)

// last returns the head, and its event if that is in memory.
func (f *Feed) last() (int, *api.Event) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if len(f.recent) == 0 {
		return f.head, nil
	}
	return f.head, f.recent[len(f.recent)-1]
}

// Past returns a channel that is closed once there are events after the one with this number.
func (f *Feed) Past(after int) <-chan struct{} {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.head > after {
		return closed
	}
	return f.grown
}

var closed = func() chan struct{} { c := make(chan struct{}); close(c); return c }()

// Read returns some of the events that follow the one numbered after, which the caller must not change.
// If there are none, it returns a channel that closes when there may be.
func (f *Feed) Read(ctx context.Context, after int) ([]*api.Event, <-chan struct{}, error) {
	f.mu.RLock()
	head, recent, grown := f.head, f.recent, f.grown
	f.mu.RUnlock()
	behind := head - after
	if behind <= 0 {
		return nil, grown, nil
	}
	if behind <= len(recent) {
		return recent[len(recent)-behind:], nil, nil
	}
	events, err := f.stored(ctx, after)
	if err == nil && (len(events) == 0 || events[0].ID != after+1) {
		return nil, nil, expired(after)
	}
	return events[:min(len(events), behind)], nil, err
}

// Position turns a subscriber's cursor into the number of an event. Without a cursor, it is the latest.
func (f *Feed) Position(ctx context.Context, cursor *string) (int, error) {
	if err := f.Sync(ctx); err != nil {
		return 0, err
	}
	if cursor == nil {
		return f.Head(), nil
	}
	position, err := strconv.Atoi(*cursor)
	if err != nil || position < 0 || position > f.Head() {
		return 0, api.Errorf(api.BadInput, "%q is not the cursor of an event on this server", *cursor)
	}
	_, _, err = f.Read(ctx, position)
	return position, err
}

// stored reads a page of the table, which has no gaps: events are deleted only from its start.
func (f *Feed) stored(ctx context.Context, after int) ([]*api.Event, error) {
	rows, err := f.store.Read.Event.Query().Where(event.IDGT(after)).Order(ent.Asc(event.FieldID)).Limit(pageSize).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the events after %d: %w", after, err)
	}
	events := make([]*api.Event, len(rows))
	for i, e := range rows {
		events[i] = &api.Event{
			ID: e.ID, Kind: e.Kind, At: e.At, State: e.State, DagName: e.DagName, RunID: e.RunID, RunName: e.RunName,
			TaskName: e.TaskName, MapIndex: e.MapIndex, InstanceID: e.InstanceID, TryNumber: e.TryNumber,
			DatasetURI: e.DatasetURI, Message: e.Message, Revision: e.Revision, Detail: e.Detail,
		}
	}
	return events, nil
}

func expired(after int) error {
	return api.Errorf(api.CursorExpired, "the events after cursor %d are no longer kept: read the current state, and subscribe without a cursor", after)
}
