package links_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/delivery"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestRunsAreToldOfInOpenLineage(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		in := servertest.NewInbox(t)
		in.Status.Store(http.StatusServiceUnavailable)
		s := servertest.Start(t, url, func(config *server.Config) {
			config.Lineage = delivery.Lineage{URL: in.URL, Key: "open sesame", Namespace: "prod"}
		})
		s.Apply(`
name: etl
tasks:
  - name: load
    retries: 1
    retry_delay: 0s
    inlets: ["file:///tmp/in.csv"]
    outlets: ["bigquery://project/set/table"]
    bash: test $FRESHET_TASK_TRY = 2 && echo $OPENLINEAGE__PARENT_RUN_ID
  - {name: done, upstream: [load]}`)
		s.Trigger("etl")
		_, parent := s.Output(s.AwaitTask(s.Succeeded("etl", 1)[0], "load", "SUCCESS"))
		s.Stop()
		in.Status.Store(http.StatusCreated)
		s.Restart()

		var told, ids []string
		var bodies []json.RawMessage
		for len(told) < 8 {
			l := in.Next()
			if !l.Accepted {
				continue
			}
			var e struct {
				EventType string
				Job       struct{ Namespace, Name string }
				Run       struct{ RunID string }
			}
			if err := json.Unmarshal(l.Body, &e); err != nil || l.Path != "/api/v1/lineage" || l.Header.Get("Authorization") != "Bearer open sesame" {
				t.Fatalf("%s came to %s with %v", l.Body, l.Path, l.Header)
			}
			told, ids, bodies = append(told, e.EventType+" "+e.Job.Namespace+"/"+e.Job.Name), append(ids, e.Run.RunID), append(bodies, l.Body)
		}
		want := []string{"START prod/etl", "START prod/etl.load", "FAIL prod/etl.load", "START prod/etl.load", "COMPLETE prod/etl.load",
			"START prod/etl.done", "COMPLETE prod/etl.done", "COMPLETE prod/etl"}
		if !slices.Equal(told, want) || ids[0] != ids[7] || ids[1] != ids[2] || ids[2] == ids[3] || ids[4] != strings.Trim(parent, `"`) {
			t.Fatalf("told of %q with the IDs %q, and the task was given %s", told, ids, parent)
		}

		// Coming back, they give the same datasets, and update none a second time.
		s.Do(`mutation($events: [JSON!]!) { reportLineage(events: $events) { accepted } }`, servertest.Vars{"events": bodies}, nil)
		s.ExpectData(`{ job(name: 'prod/etl.load') { inputs outputs runs { state parent { jobName } } } }`,
			`{'job':{'inputs':['file:///tmp/in.csv'],'outputs':['bigquery://project.set.table'],
			'runs':[{'state':'COMPLETE','parent':{'jobName':'prod/etl'}},{'state':'FAILED','parent':{'jobName':'prod/etl'}}]}}`)
		s.ExpectUpdates("bigquery://project.set.table", 1)

		in.Status.Store(http.StatusUnprocessableEntity)
		s.Trigger("etl")
		s.Until("unreadable events to be given up", func() bool {
			return s.Ask(`{ lineageDelivery { delivered skipped backlog } }`) == `{'lineageDelivery':{'delivered':8,'skipped':8,'backlog':0}}`
		})
	})
}

func TestOpenLineageEventsOutlastAServerWithNoURL(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, url string) {
		in := servertest.NewInbox(t)
		in.Status.Store(http.StatusServiceUnavailable)
		s := servertest.Start(t, url, func(config *server.Config) { config.Lineage = delivery.Lineage{URL: in.URL, Namespace: "prod"} })
		restart := func(url, want string) {
			t.Helper()
			s.Config.Lineage.URL = url
			s.Restart()
			s.Until(want, func() bool {
				return s.Ask(`{ lineageDelivery { delivered lastError } }`) == `{'lineageDelivery':`+want+`}`
			})
		}
		age := func(days int) {
			t.Helper()
			pgtest.Check(t, s.State.Write(t.Context(), func(tx *commit.Tx) error {
				return tx.DB.FeedCursor.Update().SetFailedAt(tx.Now.AddDate(0, 0, -days)).Exec(t.Context())
			}))
		}
		const unsent = `{'delivered':%d,'lastError':'the leading server has no --openlineage-url, so nothing is sent'}`
		s.Apply(`{name: etl, tasks: [{name: t, bash: "true"}]}`)
		s.Trigger("etl")
		s.Succeeded("etl", 1)
		restart("", fmt.Sprintf(unsent, 0))
		s.Trigger("etl")
		s.Succeeded("etl", 2)
		age(6)
		if left, err := s.State.Delivery.ExpireLineageCursor(authz.With(t.Context(), authz.Root("test"))); left.Round(time.Hour) != 24*time.Hour {
			t.Fatalf("after six days, they are kept for %s more: %v", left, err)
		}
		in.Status.Store(http.StatusOK)
		restart(in.URL, `{'delivered':8,'lastError':''}`)

		restart("", fmt.Sprintf(unsent, 8))
		age(8)
		restart("", "null")
	})
}
