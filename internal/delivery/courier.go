package delivery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
)

// receiver is where a courier takes events.
type receiver interface {
	wants(*api.Event) bool
	// messages words an event, perhaps as nothing.
	messages(context.Context, *api.Event) ([]message, error)
	// hopeless reports whether an answer means that a message will never be accepted.
	hopeless(status int) bool
}

type message struct {
	url  string
	body []byte
	// header is called for each attempt.
	header func(now time.Time) http.Header
}

const (
	firstDelay = time.Second
	maxDelay   = 5 * time.Minute

	// maxLag is how many unwanted events go by before the cursor is stored for them.
	maxLag = 1000
)

// courier delivers one receiver's events.
type courier struct {
	*Dispatcher
	receiver
	cursor *ent.FeedCursor
	stored int // the position in the database
}

// run delivers until ctx ends, or until an admin changes the receiver.
func (c *courier) run(ctx context.Context) {
	for logged := ""; ; {
		c.stored = c.cursor.Position
		err := c.follow(ctx)
		for err != nil {
			if ctx.Err() == nil && api.CodeOf(err) != api.Conflict && err.Error() != logged {
				c.Logger.Warn().Err(err).Str("receiver", c.cursor.Name).Msg("delivery was interrupted, and starts again")
				logged = err.Error()
			}
			if c.sleep(ctx, rejection) != nil {
				return
			}
			var cursor *ent.FeedCursor
			if cursor, err = c.service.Cursor(ctx, c.cursor.Name); err != nil {
				continue
			}
			if cursor == nil || cursor.ID != c.cursor.ID || cursor.Revision != c.cursor.Revision {
				return
			}
			c.cursor = cursor
		}
	}
}

// follow returns only with an error.
func (c *courier) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		events, grown, err := c.service.Feed.Read(ctx, c.cursor.Position)
		if api.CodeOf(err) == api.CursorExpired {
			err = c.skipLost(ctx)
		}
		if err != nil {
			return err
		}
		failing := c.cursor.Failures > 0
		for _, e := range events {
			if !c.wants(e) {
				c.cursor.Position, c.cursor.Failures, c.cursor.RetryAt = e.ID, 0, nil
			} else if err := c.deliver(ctx, e); err != nil {
				return err
			}
		}
		if lag := c.cursor.Position - c.stored; lag >= maxLag || lag > 0 && failing {
			if err := c.save(ctx); err != nil {
				return err
			}
		}
		if grown != nil {
			select {
			case <-grown:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

func (c *courier) skipLost(ctx context.Context) error {
	oldest, err := c.service.OldestCursor(ctx)
	if err != nil {
		return err
	}
	lost := oldest - c.cursor.Position
	if lost <= 0 {
		return fmt.Errorf("the events after cursor %d cannot be read", c.cursor.Position)
	}
	c.note(fmt.Errorf("%d events were deleted before they could be sent", lost))
	c.cursor.Position, c.cursor.Skipped, c.cursor.Failures, c.cursor.RetryAt = oldest, c.cursor.Skipped+lost, 0, nil
	return c.save(ctx)
}

// deliver sends an event's messages until they are accepted or hopeless, and moves the cursor past it.
func (c *courier) deliver(ctx context.Context, e *api.Event) error {
	messages, err := c.messages(ctx, e)
	if err != nil {
		return err
	}
	for _, m := range messages {
		if err := c.insist(ctx, m); err != nil {
			return err
		}
	}
	c.cursor.Position = e.ID
	if len(messages) == 0 {
		return nil
	}
	return c.save(ctx)
}

func (c *courier) insist(ctx context.Context, m message) error {
	for cursor := c.cursor; ; {
		if cursor.RetryAt != nil {
			if err := c.sleep(ctx, c.Clock.Until(*cursor.RetryAt)); err != nil {
				return err
			}
		}
		err := post(ctx, c.client, m, c.Clock.Now())
		refused, _ := errors.AsType[*refusal](err)
		switch {
		case err == nil:
			cursor.Delivered, cursor.DeliveredAt, cursor.Failures, cursor.RetryAt = cursor.Delivered+1, c.now(), 0, nil
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case refused != nil && c.hopeless(refused.status):
			c.note(err)
			cursor.Skipped, cursor.Failures, cursor.RetryAt = cursor.Skipped+1, 0, nil
			return nil
		}
		c.note(err)
		cursor.Failures++
		wait := backoff(cursor.Failures)
		if refused != nil {
			wait = max(wait, refused.retryAfter)
		}
		cursor.RetryAt = new(cursor.FailedAt.Add(wait))
		if err := c.save(ctx); err != nil {
			return err
		}
	}
}

func backoff(failures int) time.Duration { return min(firstDelay<<min(failures-1, 20), maxDelay) }

// note puts a failure where admins see it, and logs the first of a row.
func (c *courier) note(err error) {
	if c.cursor.Failures == 0 {
		c.Logger.Warn().Err(err).Str("receiver", c.cursor.Name).Msg("an event was not delivered")
	}
	c.cursor.Error, c.cursor.FailedAt = err.Error(), c.now()
}

func (c *courier) now() *time.Time { return new(c.Clock.Now().UTC().Truncate(time.Microsecond)) }

func (c *courier) save(ctx context.Context) error {
	err := c.service.MoveCursor(ctx, c.stored, c.cursor)
	if err == nil {
		c.stored = c.cursor.Position
	}
	return err
}

func (c *courier) sleep(ctx context.Context, span time.Duration) error {
	timer := c.Clock.NewTimer(span)
	defer timer.Stop()
	select {
	case <-timer.Chan():
	case <-ctx.Done():
	}
	return ctx.Err()
}
