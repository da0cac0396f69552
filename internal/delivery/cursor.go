package delivery

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/ent/feedcursor"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
)

// startCursor makes a cursor at the latest event.
func (tx *Tx) startCursor(name string) error {
	return tx.DB.FeedCursor.Create().SetName(name).SetStream(strings.ToLower(rand.Text()[:12])).SetPosition(tx.Head()).Exec(tx.Ctx)
}

// restartCursor stores an admin's change to a cursor, which ends its wait and makes any delivery under way stale.
func (tx *Tx) restartCursor(c *ent.FeedCursor) error {
	return tx.DB.FeedCursor.Update().Where(feedcursor.ID(c.ID)).AddRevision(1).SetPosition(c.Position).SetSkipped(c.Skipped).
		SetFailures(c.Failures).ClearRetryAt().Exec(tx.Ctx)
}

// Cursor returns the cursor of that name, or nil.
func (s *Service) Cursor(ctx context.Context, name string) (*ent.FeedCursor, error) {
	if err := authz.Require(ctx, authz.Admin, authz.Everything); err != nil {
		return nil, err
	}
	found, err := s.Store.Read.FeedCursor.Query().Where(feedcursor.Name(name)).First(ctx)
	return found, ent.MaskNotFound(err)
}

// MoveCursor stores a delivery's progress. It fails with CONFLICT if an admin or another leader has moved the cursor from where it was.
func (s *Service) MoveCursor(ctx context.Context, from int, c *ent.FeedCursor) error {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return err
	}
	var count int
	err := s.Write(ctx, func(tx *Tx) (err error) {
		update := tx.DB.FeedCursor.Update().Where(feedcursor.ID(c.ID), feedcursor.Revision(c.Revision), feedcursor.Position(from)).
			SetPosition(c.Position).SetDelivered(c.Delivered).SetSkipped(c.Skipped).SetFailures(c.Failures).SetError(commit.Storable(c.Error)).
			SetNillableDeliveredAt(c.DeliveredAt).SetNillableFailedAt(c.FailedAt).SetNillableRetryAt(c.RetryAt)
		if c.RetryAt == nil {
			update.ClearRetryAt()
		}
		count, err = update.Save(ctx)
		return err
	})
	if err == nil && count == 0 {
		return api.Errorf(api.Conflict, "the cursor of %s has been moved", c.Name)
	}
	return err
}

// OldestCursor returns the earliest position from which the feed can still be read.
func (s *Service) OldestCursor(ctx context.Context) (int, error) {
	id, err := s.Store.Read.Event.Query().Order(event.ByID()).FirstID(ctx)
	if err != nil {
		return 0, fmt.Errorf("find the oldest event: %w", err)
	}
	return id - 1, nil
}

// Backlog is the events that a receiver has yet to be sent.
type Backlog struct {
	Count   int // up to MaxBacklog
	ClearTo int // none of them is at or before this position
}

// MaxBacklog is where the counting of a backlog stops.
const MaxBacklog = 10_000

// maxBacklogSearch bounds the events that are looked at to count one.
const maxBacklogSearch = 100_000

// Backlog counts the events after a cursor that a receiver wants.
func (s *Service) Backlog(ctx context.Context, cursor *ent.FeedCursor, wants func(*api.Event) bool) (Backlog, error) {
	backlog := Backlog{ClearTo: cursor.Position}
	head, err := s.Feed.Position(ctx, nil)
	for at := cursor.Position; err == nil && at < min(head, cursor.Position+maxBacklogSearch) && backlog.Count < MaxBacklog; {
		var events []*api.Event
		events, _, err = s.Feed.Read(ctx, at)
		for _, e := range events {
			at = e.ID
			if wants(e) {
				backlog.Count = min(backlog.Count+1, MaxBacklog)
			} else if backlog.Count == 0 {
				backlog.ClearTo = at
			}
		}
	}
	if api.CodeOf(err) == api.CursorExpired { // its delivery will skip them
		err = nil
	}
	return backlog, err
}
