package delivery

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/feedcursor"
	"github.com/freshet-dev/freshet/ent/webhooktarget"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/revision"
	"github.com/freshet-dev/freshet/internal/webhook"
)

// WebhookSetting is the state of the SETTING_CHANGE events that tell of webhooks.
const WebhookSetting = "WEBHOOK"

const maxWebhooks = 100

var webhookName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.-]{1,100}$`) })

// WebhookSpec describes a webhook. Of one that exists, what is nil stays as it is.
type WebhookSpec struct {
	Name        string
	URL, Secret *string
	Filter      webhook.Filter
	Paused      *bool
	IfRevision  *string // see package revision
}

// Webhook is a stored webhook with its place in the feed.
type Webhook struct {
	*ent.WebhookTarget
	Cursor *ent.FeedCursor
}

// Filter returns which events it is sent.
func (w Webhook) Filter() webhook.Filter {
	return webhook.Filter{Kinds: w.Kinds, Dags: w.Dags, States: w.States, Datasets: w.Datasets}
}

func CursorOfWebhook(name string) string { return "webhook " + name }

// Webhooks lists the webhooks by name: those named, or else all.
func (s *Service) Webhooks(ctx context.Context, names ...string) (hooks []Webhook, _ error) {
	if err := authz.Require(ctx, authz.Admin, authz.Everything); err != nil {
		return nil, err
	}
	// Settings that were paired with another moment's cursor would send an event twice, or to the old place.
	err := s.snapshots.Read(ctx, func(db *ent.Client) (err error) {
		hooks, err = readWebhooks(ctx, db, names)
		return err
	})
	return hooks, err
}

func readWebhooks(ctx context.Context, db *ent.Client, names []string) (hooks []Webhook, _ error) {
	cursors, err := db.FeedCursor.Query().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the webhooks' cursors: %w", err)
	}
	query := db.WebhookTarget.Query().Order(webhooktarget.ByName())
	if len(names) > 0 {
		query.Where(webhooktarget.NameIn(names...))
	}
	targets, err := query.All(ctx)
	for _, target := range targets {
		for _, cursor := range cursors {
			if cursor.Name == CursorOfWebhook(target.Name) {
				hooks = append(hooks, Webhook{target, cursor})
			}
		}
	}
	return hooks, err
}

// OpenWebhook decrypts a webhook's URL and signing secret.
func (s *Service) OpenWebhook(row *ent.WebhookTarget) (target webhook.Target, _ error) {
	plain, err := s.keys.Open(row.Sealed)
	if err != nil {
		return target, fmt.Errorf("read webhook %s: %w", row.Name, err)
	}
	return target, json.Unmarshal(plain, &target)
}

// SetWebhook makes or changes a webhook. It returns the signing secret if it had to make one.
func (s *Service) SetWebhook(ctx context.Context, spec WebhookSpec) (made string, _ error) {
	if !webhookName().MatchString(spec.Name) {
		return "", api.Errorf(api.BadInput, "a webhook's name is up to 100 letters, digits and _ . - and not %.100q", spec.Name)
	}
	before, err := s.Webhooks(ctx, spec.Name)
	if err = cmp.Or(err, spec.Filter.Check()); err != nil {
		return "", err
	}
	// The stored cursor lags over events that the old filter let pass by. A wider one must not pick them up.
	var settled Backlog
	if len(before) > 0 {
		if settled, err = s.Backlog(ctx, before[0].Cursor, before[0].Filter().Passes); err != nil {
			return "", err
		}
	}
	err = s.changeWebhook(ctx, "setWebhook", spec.Name, func(tx *Tx, hook Webhook) (err error) {
		if err := revision.Check("webhook", spec.Name, hook.WebhookTarget, spec.IfRevision); err != nil {
			return err
		}
		if made, err = tx.storeWebhook(hook.WebhookTarget, spec); err != nil {
			return err
		}
		if hook.Cursor == nil {
			return tx.startCursor(CursorOfWebhook(spec.Name))
		}
		if len(before) > 0 && before[0].Cursor.Revision == hook.Cursor.Revision {
			hook.Cursor.Position = max(hook.Cursor.Position, settled.ClearTo)
		}
		return tx.restartCursor(hook.Cursor)
	})
	return made, err
}

func (tx *Tx) storeWebhook(old *ent.WebhookTarget, spec WebhookSpec) (made string, err error) {
	var target webhook.Target
	switch {
	case old != nil:
		target, err = tx.service.OpenWebhook(old)
	case spec.URL == nil:
		err = api.Errorf(api.BadInput, "there is no webhook %q, and a new one needs a URL", spec.Name)
	default:
		var count int
		count, err = tx.DB.WebhookTarget.Query().Count(tx.Ctx)
		if count >= maxWebhooks {
			err = api.Errorf(api.LimitExceeded, "there can be at most %d webhooks: delete one first", maxWebhooks)
		}
		old = (&ent.WebhookTarget{})
		if spec.Secret == nil {
			made = webhook.NewSecret()
		}
		target.Secret = made
	}
	target = webhook.Target{URL: *cmp.Or(spec.URL, &target.URL), Secret: *cmp.Or(spec.Secret, &target.Secret)}
	origin, badURL := webhook.Origin(target.URL)
	_, badSecret := webhook.Key(target.Secret)
	if err := cmp.Or(err, badURL, badSecret); err != nil {
		return "", err
	}
	sealed, err := tx.settings.Seal(jsontext.Must(target))
	if err != nil {
		return "", err
	}
	or := func(given, kept []string) []string {
		if given != nil {
			return given
		}
		return append([]string{}, kept...)
	}
	kinds, dags := or(spec.Filter.Kinds, old.Kinds), or(spec.Filter.Dags, old.Dags)
	states, datasets := or(spec.Filter.States, old.States), or(spec.Filter.Datasets, old.Datasets)
	if old.ID == 0 {
		return made, tx.DB.WebhookTarget.Create().SetName(spec.Name).SetOrigin(origin).SetSealed(sealed).SetKinds(kinds).SetDags(dags).
			SetStates(states).SetDatasets(datasets).SetPaused(*cmp.Or(spec.Paused, new(false))).SetUpdatedAt(tx.Now).Exec(tx.Ctx)
	}
	return "", tx.DB.WebhookTarget.Update().Where(webhooktarget.ID(old.ID)).SetOrigin(origin).SetSealed(sealed).SetKinds(kinds).SetDags(dags).
		SetStates(states).SetDatasets(datasets).SetNillablePaused(spec.Paused).SetUpdatedAt(tx.Now).Exec(tx.Ctx)
}

// DeleteWebhook deletes a webhook, and lets go of the events that it had yet to be sent.
func (s *Service) DeleteWebhook(ctx context.Context, name string) error {
	return s.changeWebhook(ctx, "deleteWebhook", name, func(tx *Tx, hook Webhook) error {
		if hook.Cursor == nil {
			return noWebhook(name)
		}
		if err := tx.DB.WebhookTarget.DeleteOneID(hook.ID).Exec(ctx); err != nil {
			return err
		}
		return tx.DB.FeedCursor.DeleteOneID(hook.Cursor.ID).Exec(ctx)
	})
}

// RetryWebhook has a webhook tried at once: with the event that is failing, with the next, or after a cursor.
func (s *Service) RetryWebhook(ctx context.Context, name string, skip bool, after *string) error {
	if err := authz.Require(ctx, authz.Admin, authz.Everything); err != nil {
		return err
	}
	position, err := s.Feed.Position(ctx, after)
	if err != nil {
		return err
	}
	return s.changeWebhook(ctx, "retryWebhook", name, func(tx *Tx, hook Webhook) error {
		switch cursor := hook.Cursor; {
		case cursor == nil:
			return noWebhook(name)
		case skip && after != nil:
			return api.Errorf(api.BadInput, "give skip or after, not both")
		case skip && cursor.Failures == 0:
			return api.Errorf(api.Conflict, "webhook %s is not failing, so there is no event to skip", name)
		case skip:
			cursor.Position, cursor.Skipped, cursor.Failures = cursor.Position+1, cursor.Skipped+1, 0
		case after != nil:
			cursor.Position, cursor.Failures = position, 0
		}
		return tx.restartCursor(hook.Cursor)
	})
}

func noWebhook(name string) error {
	return api.Errorf(api.NotFound, "there is no webhook %.100q", name)
}

// changeWebhook gives change the webhook of that name, which is zero if there is none.
func (s *Service) changeWebhook(ctx context.Context, action, name string, change func(*Tx, Webhook) error) error {
	if err := authz.Require(ctx, authz.Admin, authz.Everything); err != nil {
		return err
	}
	if !webhookName().MatchString(name) {
		return noWebhook(name)
	}
	return s.Write(ctx, func(tx *Tx) (err error) {
		var hook Webhook
		hook.WebhookTarget, err = tx.DB.WebhookTarget.Query().Where(webhooktarget.Name(name)).First(ctx)
		if err == nil {
			hook.Cursor, err = tx.DB.FeedCursor.Query().Where(feedcursor.Name(CursorOfWebhook(name))).First(ctx)
		}
		if ent.MaskNotFound(err) != nil {
			return fmt.Errorf("read webhook %s: %w", name, err)
		}
		if err := change(tx, hook); err != nil {
			return err
		}
		tx.Changed(WebhookSetting, name)
		if hook.Cursor == nil { // a new webhook is not told of its own making
			err = tx.DB.FeedCursor.Update().Where(feedcursor.Name(CursorOfWebhook(name))).AddPosition(1).Exec(ctx)
		}
		return cmp.Or(err, tx.Audit(action, "", name))
	})
}
