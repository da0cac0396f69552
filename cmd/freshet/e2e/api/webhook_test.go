package api_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/ent/auditentry"
	"github.com/freshet-dev/freshet/ent/event"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/retention"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func awaitDelivery(c servertest.Client, fields, want string) {
	c.T.Helper()
	c.Until("the delivery to have "+want, func() bool { return strings.Contains(c.Ask(`{ webhooks { delivery { `+fields+` } } }`), want) })
}

func TestWebhookIsFilteredSignedAndInOrder(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		in := servertest.NewInbox(t)
		var made struct{ SetWebhook struct{ Secret string } }
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"url": in.URL + "/private", "kinds": []string{"RUN_STATE"}, "dags": []string{"sales_*"}, "states": []string{"RUNNING", "SUCCESS"}}), &made)
		s.Apply("name: other\ntasks: [{name: t}]\n---\nname: sales_eu\ntasks: [{name: t}]")
		s.Trigger("other")
		run := s.Trigger("sales_eu")
		l := in.Expect("RUNNING sales_eu", "SUCCESS sales_eu")

		key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(made.SetWebhook.Secret, "whsec_"))
		mac := hmac.New(sha256.New, key)
		_, _ = fmt.Fprintf(mac, "%s.%s.%s", l.Header.Get("webhook-id"), l.Header.Get("webhook-timestamp"), l.Body)
		if want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)); l.Header.Get("webhook-signature") != want || !strings.Contains(string(l.Body), `"runId":"`+run.ID+`"`) {
			t.Errorf("%s came with %v, and should be signed %s", l.Body, l.Header, want)
		}
		awaitDelivery(s.Client, "delivered backlog", "'delivered':2,'backlog':0")

		// A wider filter starts from now.
		s.Succeeded("other", 1)
		s.Update("s3://before", "", "")
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"kinds": []string{}, "dags": []string{}, "states": []string{}, "datasets": []string{"s3://*"}}), nil)
		s.Update("gs://unwanted", "", "")
		s.Update("s3://after", "", "")
		in.Expect("DATASET_UPDATE s3://after")

		row := s.State.Store.Read.WebhookTarget.Query().OnlyX(t.Context())
		if stored := row.Origin + string(row.Sealed); strings.Contains(stored, "private") || strings.Contains(stored, made.SetWebhook.Secret) {
			t.Errorf("a secret is stored in the clear: %q", stored)
		}
	})
}

func TestWebhookIsRetriedAcrossRestartsWithOneID(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		in := servertest.NewInbox(t)
		in.Status.Store(http.StatusNotFound)
		s.Config.PublicURL = "https://freshet.example.com" // for the message's link, since each start takes another port
		s.Restart()
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"url": in.URL + "/private", "kinds": []string{"DATASET_UPDATE"}}), nil)
		s.Update("one", "", "")
		s.Update("two", "", "")
		first := in.Next()
		awaitDelivery(s.Client, "backlog lastError", "'backlog':2,'lastError':'the receiver answered 404: nothing at …'")
		s.Restart()
		in.Status.Store(http.StatusOK)
		if again := in.Expect("DATASET_UPDATE one"); again.Header.Get("webhook-id") != first.Header.Get("webhook-id") || string(again.Body) != string(first.Body) {
			t.Errorf("the retry is %s, and the first attempt was %s", again.Body, first.Body)
		}
		in.Expect("DATASET_UPDATE two")
		awaitDelivery(s.Client, "delivered failures retryAt", "'delivered':2,'failures':0,'retryAt':null")
	})
}

func TestWebhookCanBeSkippedPausedAndRewound(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		in := servertest.NewInbox(t)
		in.Status.Store(http.StatusTemporaryRedirect)
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"url": in.URL, "kinds": []string{"DATASET_UPDATE"}}), nil)
		s.Refused(`mutation { retryWebhook(name: "hook", skip: true) { name } }`, nil, "CONFLICT", "not failing")
		s.Update("one", "", "")
		awaitDelivery(s.Client, "lastError", "redirects are not followed")

		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"paused": true}), nil)
		s.Do(`mutation { retryWebhook(name: "hook", skip: true) { name } }`, nil, nil)
		s.Update("two", "", "")
		awaitDelivery(s.Client, "backlog skipped delivered", "'backlog':1,'skipped':1,'delivered':0")
		s.Restart() // no attempt is under way after this
		for len(in.Letters) > 0 {
			if l := in.Next(); l.Path != "/" {
				t.Errorf("a redirect was followed to %s", l.Path)
			}
		}
		in.Status.Store(http.StatusOK)
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"paused": false}), nil)
		in.Expect("DATASET_UPDATE two")
		awaitDelivery(s.Client, "delivered", "'delivered':1")
		for len(in.Letters) > 0 { // a message may come twice
			in.Expect("DATASET_UPDATE two")
		}

		s.Do(`mutation { retryWebhook(name: "hook", after: "0") { name } }`, nil, nil)
		in.Expect("DATASET_UPDATE one", "DATASET_UPDATE two")
		s.ExpectData(`mutation { deleteWebhook(name: 'hook') }`, `{'deleteWebhook':true}`)
		if count := s.State.Store.Read.FeedCursor.Query().CountX(t.Context()); count != 0 {
			t.Errorf("%d cursors still keep events", count)
		}
	})
}

func TestWebhookSaysWhenItsEventsAreGone(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		in := servertest.NewInbox(t)
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"url": in.URL, "kinds": []string{"DATASET_UPDATE"}, "paused": true}), nil)
		s.Update("lost", "", "")
		last := s.State.Feed.Head()
		s.Update("kept", "", "")
		if err := s.State.Write(t.Context(), func(tx *commit.Tx) error {
			_, err := tx.DB.Event.Delete().Where(event.IDLTE(last)).Exec(t.Context())
			return err
		}); err != nil {
			t.Fatal(err)
		}
		s.Restart()
		s.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"paused": false}), nil)
		in.Expect("DATASET_UPDATE kept")
		awaitDelivery(s.Client, "lastError", "deleted before they could be sent")
	})
}

func TestAStalledWebhookIsWarnedOfAndKeepsItsEventsForNinetyDays(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		in, ctx := servertest.NewInbox(t), authz.With(t.Context(), authz.Root("test"))
		in.Status.Store(http.StatusServiceUnavailable)
		for name, fields := range map[string]servertest.Vars{"failing": {}, "paused": {"paused": true}} {
			fields["name"], fields["url"], fields["kinds"] = name, in.URL, []string{"DATASET_UPDATE"}
			s.Do(servertest.SetWebhook, servertest.Vars{"input": fields}, nil)
		}
		s.Update("lost", "", "")
		lost := s.State.Feed.Head()
		s.Update("kept", "", "")
		awaitDelivery(s.Client, "lastError", "503")
		pruneAged := func(days int) string {
			pgtest.Check(t, s.State.Write(ctx, func(tx *commit.Tx) error {
				return tx.DB.Event.Update().Where(event.IDLTE(lost)).SetAt(time.Now().AddDate(0, 0, -days)).Exec(ctx)
			}))
			pruned, err := s.State.Retention.Prune(ctx, retention.Cutoffs{Events: new(time.Now().AddDate(0, 0, -30))})
			pgtest.Check(t, err)
			return fmt.Sprint(strings.Count(pruned.Warning, "90 days old"), " warned, ", strings.Count(pruned.Warning, "were deleted"), " told, kept: ",
				s.State.Store.Read.Event.Query().Where(event.ID(lost)).ExistX(ctx))
		}
		servertest.ExpectText(t, "after 29 days", pruneAged(29), "0 warned, 0 told, kept: true")
		servertest.ExpectText(t, "after 89 days", pruneAged(89), "2 warned, 0 told, kept: true")
		servertest.ExpectText(t, "after 91 days", pruneAged(91), "0 warned, 2 told, kept: false")
		servertest.ExpectText(t, "losses in the audit log", s.State.Store.Read.AuditEntry.Query().Where(auditentry.SubjectContains("before they could be sent")).CountX(ctx), "2")
		awaitDelivery(s.Client, "lastError", "deleted before they could be sent")
		if answer := s.Ask(`{ webhooks { delivery { skipped } } }`); strings.Contains(answer, ":0") {
			t.Errorf("the losses are not counted: %s", answer)
		}
		in.Status.Store(http.StatusOK)
		in.Expect("DATASET_UPDATE kept")
	})
}

func TestWebhookGoesOnUnderANewLeader(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		if url == "" {
			t.Skip("SQLite has one server")
		}
		in, leader := servertest.NewInbox(t), servertest.Start(t, url, withSharedKey)
		leader.Do(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"url": in.URL, "kinds": []string{"DATASET_UPDATE"}}), nil)
		leader.Update("one", "", "")
		in.Expect("DATASET_UPDATE one")
		follower := servertest.Start(t, url, withSharedKey)
		follower.Update("two", "", "")
		in.Expect("DATASET_UPDATE two")
		awaitDelivery(follower.Client, "delivered", ":2")
		leader.Stop()
		follower.Update("three", "", "")
		in.Expect("DATASET_UPDATE three")
	})
}

func withSharedKey(config *server.Config) { config.SecretKeys = []string{strings.Repeat("k", 32)} }

func TestOnlyAdminsSetSoundWebhooks(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		url := servertest.NewInbox(t).URL
		for word, fields := range map[string]servertest.Vars{
			"needs a URL": {}, "https://": {"url": "mailto:someone"}, "whsec_": {"url": url, "secret": "short"},
			"capitals": {"url": url, "states": []string{"failed"}}, "pattern": {"url": url, "dags": []string{"a,b"}},
		} {
			s.Refused(servertest.SetWebhook, servertest.WebhookInput(fields), "BAD_INPUT", word)
		}
		s.Refused(`mutation { deleteWebhook(name: "hook") }`, nil, "NOT_FOUND")
		author := s.AsRole("AUTHOR", "*")
		author.Refused(servertest.SetWebhook, servertest.WebhookInput(servertest.Vars{"url": url}), "FORBIDDEN")
		for _, operation := range []string{`{ webhooks { name } }`, `{ lineageDelivery { cursor } }`, `mutation { deleteWebhook(name: "hook") }`, `mutation { retryWebhook(name: "hook") { name } }`} {
			author.Refused(operation, nil, "FORBIDDEN")
		}
		s.ExpectData(`{ webhooks { name } lineageDelivery { cursor } }`, `{'webhooks':[],'lineageDelivery':null}`)
	})
}
