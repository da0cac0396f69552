package delivery

import (
	"context"
	"net/http"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/webhook"
)

type webhookReceiver struct {
	filter webhook.Filter
	stream string
	url    string
	key    []byte
	broken error // why its secrets cannot be read
}

func newWebhookReceiver(hook Webhook, s *Service) *webhookReceiver {
	r := &webhookReceiver{filter: hook.Filter(), stream: hook.Cursor.Stream}
	target, err := s.OpenWebhook(hook.WebhookTarget)
	if err == nil {
		r.key, err = webhook.Key(target.Secret)
	}
	r.url, r.broken = target.URL, err
	return r
}

func (r *webhookReceiver) wants(e *api.Event) bool { return r.filter.Passes(e) }

// A receiver that refuses one message is likely to refuse all, until a person fixes it.
func (*webhookReceiver) hopeless(int) bool { return false }

func (r *webhookReceiver) messages(_ context.Context, e *api.Event) ([]message, error) {
	if r.broken != nil {
		return nil, r.broken
	}
	id := "msg_" + r.stream + "_" + e.Cursor()
	body, err := webhook.Body(id, r.filter.Shown(e))
	return []message{{r.url, body, func(now time.Time) http.Header { return webhook.Sign(r.key, id, now, body) }}}, err
}
