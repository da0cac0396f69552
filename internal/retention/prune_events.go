package retention

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/ent/feedcursor"
	"github.com/freshet-dev/freshet/ent/webhooktarget"
	"github.com/freshet-dev/freshet/internal/delivery"
)

const (
	// youngEvents stay whatever is asked, since another server may not have read them yet.
	youngEvents = 10 * time.Minute

	// undeliveredDays is how old an event may get for the sake of a receiver that is stalled, which could otherwise fill the disk.
	undeliveredDays = 90
)

// events deletes only from the start of the feed, and never its newest event, from which the next takes its number.
func (p *pruner) events(cutoff time.Time) error {
	if young := p.Now().Add(-youngEvents); young.Before(cutoff) {
		cutoff = young
	}
	head := p.Feed.Head()
	if err := p.reviewStalled(cutoff, head); err != nil {
		return err
	}
	return p.sweep(&p.Events, func(int) ([]int, error) {
		last, err := lastDelivered(p.ctx, p.db, head-1)
		if err != nil {
			return nil, err
		}
		rows, err := p.db.Event.Query().Where(event.IDLTE(last)).Order(event.ByID()).Limit(4 * rowsAtOnce).Select(event.FieldAt).All(p.ctx)
		return oldPrefix(rows, cutoff, func(e *ent.Event) (int, time.Time) { return e.ID, e.At }), err
	}, func(tx *Tx, ids []int) (int, error) {
		last, err := lastDelivered(p.ctx, tx.DB, ids[len(ids)-1])
		if err != nil {
			return 0, err
		}
		return tx.DB.Event.Delete().Where(event.IDLTE(last)).Exec(p.ctx)
	})
}

// lastDelivered returns the latest event, up to most, that no delivery still needs.
func lastDelivered(ctx context.Context, db *ent.Client, most int) (int, error) {
	slowest, err := db.FeedCursor.Query().Order(feedcursor.ByPosition()).First(ctx)
	if err != nil {
		return most, ent.MaskNotFound(err)
	}
	return min(most, slowest.Position), nil
}

// reviewStalled warns of each stalled receiver that keeps events from before the cutoff, and gives up those that are too old even so.
func (p *pruner) reviewStalled(cutoff time.Time, head int) error {
	cursors, err := p.stalled(head)
	if err != nil {
		return err
	}
	limit := p.Now().UTC().AddDate(0, 0, -undeliveredDays)
	if cutoff.Before(limit) {
		limit = cutoff
	}
	var warnings []string
	for _, c := range cursors {
		kept, err := p.db.Event.Query().Where(event.IDGT(c.Position), event.Or(event.AtGTE(limit), event.IDGTE(head))).Order(event.ByID()).Select(event.FieldAt).First(p.ctx)
		switch {
		case ent.IsNotFound(err):
		case err != nil:
			return err
		case kept.ID-1 > c.Position:
			loss := fmt.Sprintf("the events from before %s were deleted before they could be sent", limit.Format(time.RFC3339))
			if err := p.giveUp(c, kept.ID-1, loss); err != nil {
				return err
			}
			warnings = append(warnings, c.Name+": "+loss)
		case kept.At.Before(cutoff):
			warnings = append(warnings, fmt.Sprintf("%s has been sent nothing from %s on, and loses those events when they are %d days old: fix, unpause or delete it",
				c.Name, kept.At.UTC().Format(time.RFC3339), undeliveredDays))
		}
	}
	p.Warning = strings.Join(warnings, "; ")
	return nil
}

// stalled lists the cursors of the receivers that fail, are paused or cannot keep up.
// That of any other may be old too, but only because it is not stored for every event that it does not want.
func (p *pruner) stalled(head int) ([]*ent.FeedCursor, error) {
	paused, err := p.db.WebhookTarget.Query().Where(webhooktarget.Paused(true)).Select(webhooktarget.FieldName).Strings(p.ctx)
	if err != nil {
		return nil, err
	}
	cursors, err := p.db.FeedCursor.Query().Order(feedcursor.ByName()).All(p.ctx)
	return slices.DeleteFunc(cursors, func(c *ent.FeedCursor) bool {
		return c.Failures == 0 && head-c.Position < delivery.MaxBacklog && !slices.ContainsFunc(paused, func(name string) bool { return delivery.CursorOfWebhook(name) == c.Name })
	}), err
}

// giveUp moves a cursor on, unless it has moved since it was read, and records the loss.
func (p *pruner) giveUp(c *ent.FeedCursor, position int, loss string) error {
	return p.Write(p.ctx, func(tx *Tx) error {
		count, err := tx.DB.FeedCursor.Update().Where(feedcursor.ID(c.ID), feedcursor.Position(c.Position)).AddRevision(1).
			SetPosition(position).AddSkipped(position - c.Position).SetError(loss).SetFailedAt(tx.Now).SetFailures(0).ClearRetryAt().Save(p.ctx)
		if count == 0 {
			return err
		}
		tx.Changed(delivery.WebhookSetting, strings.TrimPrefix(c.Name, delivery.CursorOfWebhook("")))
		return tx.Audit("prune", "", c.Name+": "+loss)
	})
}
