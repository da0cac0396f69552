package delivery

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dataset"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/webhook"
)

type webhookReceiver struct {
	service *Service
	filter  webhook.Filter
	stream  string
	url     string
	key     []byte
	broken  error // why its secrets cannot be read
}

func newWebhookReceiver(hook Webhook, s *Service) *webhookReceiver {
	r := &webhookReceiver{service: s, filter: hook.Filter(), stream: hook.Cursor.Stream}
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

func (r *webhookReceiver) messages(ctx context.Context, e *api.Event) ([]message, error) {
	if r.broken != nil {
		return nil, r.broken
	}
	owner, err := r.service.ownerOf(ctx, e)
	if err != nil {
		return nil, fmt.Errorf("find the owner: %w", err)
	}
	id := "msg_" + r.stream + "_" + e.Cursor()
	body, err := webhook.Body(id, r.filter.Shown(e), webhook.About{Owner: owner, PublicURL: r.service.publicURL})
	return []message{{r.url, body, func(now time.Time) http.Header { return webhook.Sign(r.key, id, now, body) }}}, err
}

// ownerOf returns who now answers for what an alert is about: its task, or else its DAG, or else its dataset.
func (s *Service) ownerOf(ctx context.Context, e *api.Event) (string, error) {
	switch db := s.Store.Read; {
	case !webhook.IsAlert(e):
	case e.DagName != "":
		found, err := catalog.FindDags(ctx, db, e.DagName)
		d := found[e.DagName]
		if d == nil {
			return "", err
		}
		graph, err := s.Graphs.Get(ctx, d.VersionID)
		if code := api.CodeOf(err); code == api.NotFound || code == api.InvalidDag {
			return "", nil
		} else if err != nil {
			return "", err
		}
		if task := graph.Task(graph.Follow(e.TaskName)); task != nil {
			return task.Owner, nil
		}
		return graph.Owner, nil
	case e.DatasetURI != "":
		row, err := db.Dataset.Query().Where(catalog.Named(e.DatasetURI)).Select(dataset.FieldOwner).First(ctx)
		if err != nil {
			return "", ent.MaskNotFound(err)
		}
		return row.Owner, nil
	}
	return "", nil
}
