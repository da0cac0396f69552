package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// rig is a feed with its table, which a test writes as this server or another would.
type rig struct {
	*Feed
	t  *testing.T
	db *ent.Client
}

// newRig opens a feed on a table that already has some events.
func newRig(t *testing.T, url string, stored int) rig {
	data := storetest.New(t, url)
	r := rig{Feed: &Feed{store: data.Store}, t: t, db: data.DB}
	r.commit(numbered(1, stored))
	feed, err := New(t.Context(), data.Store)
	pgtest.Check(t, err)
	r.Feed = feed
	return r
}

func numbered(first, last int) (events []*api.Event) {
	for id := first; id <= last; id++ {
		events = append(events, &api.Event{ID: id, Kind: api.DagEvent, At: time.Unix(int64(id), 0), Message: fmt.Sprint("event ", id)})
	}
	return events
}

// commit stores events under their own numbers, which ent's builder cannot set.
func (r rig) commit(events []*api.Event) {
	for chunk := range slices.Chunk(events, 20) {
		insert := sql.Dialect(r.store.Dialect).Insert(event.Table).Columns(event.FieldID, event.FieldKind, event.FieldAt, event.FieldMessage,
			event.FieldState, event.FieldDagName, event.FieldRunName, event.FieldTaskName, event.FieldDatasetURI,
			event.FieldRunID, event.FieldMapIndex, event.FieldInstanceID, event.FieldTryNumber, event.FieldRevision)
		for _, e := range chunk {
			insert.Values(e.ID, string(e.Kind), e.At, e.Message, "", "", "", "", "", 0, 0, 0, 0, 0)
		}
		statement, arguments := insert.Query()
		_, err := r.db.ExecContext(r.t.Context(), statement, arguments...)
		pgtest.Check(r.t, err)
	}
}

func (r rig) prune(before int) { r.db.Event.Delete().Where(event.IDLT(before)).ExecX(r.t.Context()) }

// expectEvents reads from a cursor until the feed has no more, which must be at last.
func (r rig) expectEvents(after, last int) {
	r.t.Helper()
	for {
		events, more, err := r.Read(r.t.Context(), after)
		pgtest.Check(r.t, err)
		if more != nil {
			break
		}
		for _, e := range events {
			after++
			if e.ID != after || e.Message != fmt.Sprint("event ", after) {
				r.t.Fatalf("got %+v, want event %d", e, after)
			}
		}
	}
	if after != last {
		r.t.Errorf("the events end at %d, want %d", after, last)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestAReaderResumesFromAnyCursorWithNoGap(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, url string) {
		const stored = pageSize + 10
		r := newRig(t, url, stored)
		r.commit(numbered(stored+1, stored+8))
		r.Publish(numbered(stored+1, stored+5)) // a reader must not see the other three yet
		for _, after := range []int{0, pageSize, stored - 1, stored, stored + 4, stored + 5} {
			r.expectEvents(after, stored+5)
		}
	})
}

func TestAnEventThatIsPublishedTwiceIsSeenOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", 0)
	var observed []int
	r.Observe(func(events []*api.Event) {
		for _, e := range events {
			observed = append(observed, e.ID)
		}
	})
	for _, batch := range [][]*api.Event{numbered(1, 3), numbered(1, 2), nil, numbered(3, 5), numbered(5, 5)} {
		r.Publish(batch)
	}
	r.expectEvents(0, 5)
	if !slices.Equal(observed, []int{1, 2, 3, 4, 5}) {
		t.Errorf("the observer saw %v", observed)
	}
}

func TestAWaitingReaderWakesForANewEventOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", 2)
	_, more, err := r.Read(t.Context(), 2)
	pgtest.Check(t, err)
	past := r.Past(2)
	r.Publish(numbered(2, 2))
	if isClosed(more) || isClosed(past) || !isClosed(r.Past(1)) {
		t.Error("only a reader that is behind should be awake")
	}
	r.Publish(numbered(3, 3))
	if !isClosed(more) || !isClosed(past) {
		t.Error("a reader sleeps through a new event")
	}
}

func TestAReaderBesideAWriterSeesEveryEventInOrder(t *testing.T) {
	t.Parallel()
	const last = 3000
	r := newRig(t, "", 0)
	go func() {
		for batch := range slices.Chunk(numbered(1, last), 3) {
			r.Publish(batch)
		}
	}()
	for seen := 0; seen < last; {
		<-r.Past(seen)
		events, _, err := r.Read(t.Context(), seen)
		pgtest.Check(t, err)
		for _, e := range events {
			seen++
			if e.ID != seen {
				t.Fatalf("got event %d, want %d", e.ID, seen)
			}
		}
	}
}

func TestASlowReaderFallsBackToTheTableAndHoldsUpNoWriter(t *testing.T) {
	t.Parallel()
	const last = 2*recentEvents + 1
	r := newRig(t, "", 0)
	r.commit(numbered(1, last-recentEvents)) // the rest must come from memory
	r.Publish(numbered(1, 2))
	held, _, err := r.Read(t.Context(), 0)
	pgtest.Check(t, err)
	r.Publish(numbered(3, last))
	if len(r.recent) != recentEvents || held[0].ID != 1 || held[1].ID != 2 {
		t.Errorf("%d events are in memory, and the reader's first are now %d and %d", len(r.recent), held[0].ID, held[1].ID)
	}
	r.expectEvents(2, last)
}

func TestPosition(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url, 9)
		r.prune(5)
		for _, tt := range []struct {
			name   string
			cursor *string
			want   int
			code   api.Code
		}{
			{"no cursor is the latest", nil, 9, ""},
			{"the latest", new("9"), 9, ""},
			{"just before the oldest that is kept", new("4"), 4, ""},
			{"one further back", new("3"), 3, api.CursorExpired},
			{"the future", new("10"), 0, api.BadInput},
			{"a negative number", new("-1"), 0, api.BadInput},
			{"no number", new("x"), 0, api.BadInput},
		} {
			if got, err := r.Position(t.Context(), tt.cursor); got != tt.want || api.CodeOf(err) != tt.code {
				t.Errorf("%s: got %d and %v, want %d and the code %q", tt.name, got, err, tt.want, tt.code)
			}
		}
	})
}

func TestSyncWithWhatAnotherServerDid(t *testing.T) {
	t.Parallel()
	rewind := func(r rig) { r.db.Event.Delete().Where(event.IDGT(1)).ExecX(r.t.Context()) }
	tests := []struct {
		name   string
		change func(rig) // once this server has seen three events
		head   int
		lost   error
	}{
		{"nothing", func(rig) {}, 3, nil},
		{"it wrote more than a page", func(r rig) { r.commit(numbered(4, pageSize+9)) }, pageSize + 9, nil},
		{"it deleted all that this server had seen", func(r rig) { r.commit(numbered(4, 6)); r.prune(4) }, 6, nil},
		{"it deleted one that this server had not", func(r rig) { r.commit(numbered(4, 6)); r.prune(5) }, 3, errLeftBehind},
		{"it restored an older database", rewind, 3, errRewound},
		{"and wrote other events with the same numbers", func(r rig) {
			rewind(r)
			others := numbered(2, 4)
			others[1].At = time.Unix(99, 0)
			r.commit(others)
		}, 3, errRewound},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			r := newRig(t, storetest.PostgresURL(t), 0)
			r.commit(numbered(1, 3))
			pgtest.Check(t, r.Sync(t.Context()))
			tt.change(r)
			err := r.Sync(t.Context())
			if cause := context.Cause(r.Life()); !errors.Is(err, tt.lost) || !errors.Is(cause, tt.lost) {
				t.Errorf("Sync gave %v and the feed ended with %v, want %v", err, cause, tt.lost)
			}
			r.expectEvents(0, tt.head)
		})
	}
}
