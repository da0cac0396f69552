// Package delivery sends the feed's events to outside receivers: to webhooks, and as OpenLineage events.
// Each receiver gets its own in order and at least once, from a cursor that is stored.
package delivery

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/rs/zerolog"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/api"
)

// Config is a dispatcher's settings.
type Config struct {
	Lineage Lineage
	Clock   clockwork.Clock
	Logger  zerolog.Logger
}

// Dispatcher keeps one courier at work for each receiver.
type Dispatcher struct {
	Config
	service *Service
	client  *http.Client
	changed chan struct{}
}

// New returns a dispatcher that has not started. From now on, no OpenLineage event is missed.
func New(ctx context.Context, s *Service, config Config) (*Dispatcher, error) {
	if err := config.Lineage.check(); err != nil {
		return nil, err
	}
	d := &Dispatcher{Config: config, service: s, client: newClient(), changed: make(chan struct{}, 1)}
	s.Feed.Observe(func(events []*api.Event) {
		for _, e := range events {
			if e.Kind == api.SettingEvent && e.State == WebhookSetting {
				select {
				case d.changed <- struct{}{}:
				default:
				}
			}
		}
	})
	if config.Lineage.URL == "" {
		return d, nil
	}
	return d, s.KeepLineageCursor(ctx)
}

// shift is a courier at work, with the settings of one revision.
type shift struct {
	revision int
	stop     context.CancelFunc
	done     sync.WaitGroup
}

func (s *shift) end() {
	s.stop()
	s.done.Wait()
}

// rejection is how long to wait after the database has failed.
const rejection = time.Second

// Run delivers until ctx ends. Only the leader may call it.
func (d *Dispatcher) Run(ctx context.Context) {
	shifts := map[int]*shift{} // by the ID of the cursor
	defer d.client.CloseIdleConnections()
	defer func() {
		for _, s := range shifts {
			s.end()
		}
	}()
	for ctx.Err() == nil {
		var again <-chan time.Time
		left, err := d.expireLineage(ctx)
		err = errors.Join(err, d.staff(ctx, shifts))
		if err != nil && ctx.Err() == nil {
			d.Logger.Warn().Err(err).Msg("cannot read the webhooks, and will try again")
			again = d.Clock.After(rejection)
		} else if left > 0 {
			again = d.Clock.After(left)
		}
		select {
		case <-d.changed:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// expireLineage returns how much longer OpenLineage events are kept for a URL that this server lacks, or 0 if none are.
func (d *Dispatcher) expireLineage(ctx context.Context) (time.Duration, error) {
	if d.Lineage.URL != "" {
		return 0, nil
	}
	left, err := d.service.ExpireLineageCursor(ctx)
	if err == nil && left > 0 {
		d.Logger.Warn().Time("until", d.Clock.Now().Add(left)).Msg("OpenLineage events are kept unsent for now, because this server has no --openlineage-url")
	}
	return left, err
}

// staff makes the couriers agree with the stored receivers.
func (d *Dispatcher) staff(ctx context.Context, shifts map[int]*shift) error {
	wanted, err := d.couriers(ctx)
	if err != nil {
		return err
	}
	for id, s := range shifts {
		if c := wanted[id]; c == nil || c.cursor.Revision != s.revision {
			s.end()
			delete(shifts, id)
		}
	}
	for id, c := range wanted {
		if shifts[id] == nil {
			ctx, stop := context.WithCancel(ctx)
			shifts[id] = &shift{revision: c.cursor.Revision, stop: stop}
			shifts[id].done.Go(func() { c.run(ctx) })
		}
	}
	return nil
}

func (d *Dispatcher) couriers(ctx context.Context) (map[int]*courier, error) {
	couriers := map[int]*courier{}
	add := func(cursor *ent.FeedCursor, to receiver) {
		couriers[cursor.ID] = &courier{Dispatcher: d, receiver: to, cursor: cursor}
	}
	if d.Lineage.URL != "" {
		if err := d.service.KeepLineageCursor(ctx); err != nil {
			return nil, err
		}
		cursor, err := d.service.Cursor(ctx, LineageCursor)
		if err != nil {
			return nil, err
		} else if cursor != nil {
			add(cursor, newLineageReceiver(d.Lineage, d.service))
		}
	}
	hooks, err := d.service.Webhooks(ctx)
	for _, hook := range hooks {
		if !hook.Paused {
			add(hook.Cursor, newWebhookReceiver(hook, d.service))
		}
	}
	return couriers, err
}
