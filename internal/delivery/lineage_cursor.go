package delivery

import (
	"context"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/feedcursor"
)

// LineageCursor names the place in the feed up to which OpenLineage events have been sent.
const LineageCursor = "openlineage"

const (
	// keptWithoutURL is how long the cursor outlasts its URL. A flag that one replica or one restart lacks then loses nothing,
	// and sending that was turned off on purpose does not keep events for ever.
	keptWithoutURL = 7 * 24 * time.Hour

	// errorWithoutURL is the cursor's error meanwhile, and its FailedAt says since when.
	errorWithoutURL = "the leading server has no --openlineage-url, so nothing is sent"
)

// KeepLineageCursor is for a server that has a URL. It makes the cursor if that is missing, and keeps it from being deleted.
func (s *Service) KeepLineageCursor(ctx context.Context) error {
	if found, err := s.Cursor(ctx, LineageCursor); err != nil || found != nil && found.Error != errorWithoutURL {
		return err
	}
	return s.Write(ctx, func(tx *Tx) error {
		found, err := tx.DB.FeedCursor.Query().Where(feedcursor.Name(LineageCursor)).First(ctx)
		if ent.IsNotFound(err) {
			return tx.startCursor(LineageCursor)
		} else if err != nil || found.Error != errorWithoutURL {
			return err
		}
		return tx.DB.FeedCursor.Update().Where(feedcursor.ID(found.ID)).SetError("").ClearFailedAt().Exec(ctx)
	})
}

// ExpireLineageCursor is for a leader that has no URL. It returns how much longer the cursor is kept, or 0 once there is none.
func (s *Service) ExpireLineageCursor(ctx context.Context) (left time.Duration, _ error) {
	if found, err := s.Cursor(ctx, LineageCursor); found == nil {
		return 0, err
	}
	err := s.Write(ctx, func(tx *Tx) error {
		left = 0
		found, err := tx.DB.FeedCursor.Query().Where(feedcursor.Name(LineageCursor)).First(ctx)
		if err != nil {
			return ent.MaskNotFound(err)
		}
		if found.Error != errorWithoutURL {
			left = keptWithoutURL
			return tx.DB.FeedCursor.Update().Where(feedcursor.ID(found.ID)).SetError(errorWithoutURL).SetFailedAt(tx.Now).SetFailures(0).ClearRetryAt().Exec(ctx)
		}
		left = max(found.FailedAt.Add(keptWithoutURL).Sub(tx.Now), 0)
		if left > 0 {
			return nil
		}
		return tx.DB.FeedCursor.DeleteOneID(found.ID).Exec(ctx)
	})
	return left, err
}
