package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"time"
)

// EventFilter chooses events. Its zero value takes all, from now on.
type EventFilter struct {
	// Dags holds names, or patterns in which * stands for any text.
	Dags  []string
	Kinds []EventKind
	// After is the cursor of an event, or one from [EventCursor]. Every later event is replayed first.
	After string
}

// Events yields events in order, with no gap and no repeat, however often the connection breaks.
// It ends with an error: that of ctx, a refusal, or a failure to reach the server at the start.
//
// To see what an action causes, read [EventCursor] before it, and pass that as After.
func (c *Client) Events(ctx context.Context, filter EventFilter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for batch, err := range c.EventBatches(ctx, filter) {
			if err != nil {
				yield(Event{}, err)
			}
			for _, event := range batch {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
}

// EventBatches is [Client.Events], with as many at a time as have come.
func (c *Client) EventBatches(ctx context.Context, filter EventFilter) iter.Seq2[[]Event, error] {
	return func(yield func([]Event, error) bool) {
		input := &__eventBatchesInput{Dags: orNil(filter.Dags), Kinds: orNil(filter.Kinds), After: filter.After}
		if input.After == "" { // a stream that broke before its first event would have nothing to resume from
			now, err := EventCursor(ctx, c)
			if err != nil {
				yield(nil, err)
				return
			}
			input.After = now.EventCursor
		}
		err := follow(ctx, c, eventBatches_Operation, input, false, func(message *eventBatchesResponse) bool {
			batch := message.EventBatches
			if len(batch) == 0 {
				return true
			}
			input.After = batch[len(batch)-1].Cursor
			return yield(batch, nil)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Log yields the log of a task instance's try, from its start and as it is written, until the try ends.
// Like [Client.Events], it outlasts a broken connection.
func (c *Client) Log(ctx context.Context, taskInstanceID string, try int) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		input := &__taskLogInput{Task: taskInstanceID, Try: try}
		err := follow(ctx, c, taskLog_Operation, input, true, func(message *taskLogResponse) bool {
			input.After = message.TaskLog.End
			return yield(message.TaskLog.Text, nil)
		})
		if err != nil {
			yield("", err)
		}
	}
}

// follow passes on each message until take returns false. take moves the position in variables, from which it subscribes
// again after a break. A subscription that is not finite is resumed even when a stopping server completes it.
func follow[T any](ctx context.Context, c *Client, query string, variables any, finite bool, take func(*T) bool) error {
	const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	var pause time.Duration // 0 until the server has been reached
	for {
		stream, err := Subscribe[T](ctx, c, query, variables)
		if err == nil {
			began := time.Now()
			err = drain(stream, take)
			if err == nil || finite && errors.Is(err, io.EOF) && Code(err) == "" {
				return nil
			} else if Code(err) == "" {
				err = c.away(ctx, errors.New("it ended the subscription"))
			}
			if pause == 0 || time.Since(began) > longestPause {
				pause = firstPause
			}
		}
		if code := Code(err); pause == 0 || code != CodeUnavailable && code != CodeInternal {
			return err
		}
		if pause == firstPause && c.OnBreak != nil {
			c.OnBreak(err)
		}
		pause = min(2*pause, longestPause)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func drain[T any](stream *Stream[T], take func(*T) bool) error {
	defer stream.Close()
	for {
		if message, err := stream.Next(); err != nil || !take(message) {
			return err
		}
	}
}

// orNil keeps an empty filter from being sent as one that nothing passes.
func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
