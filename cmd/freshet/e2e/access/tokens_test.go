package access_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const (
	whoAmI     = `{ me { name } }`
	dagChanges = `subscription { events(kinds: [DAG_CHANGE]) { dagName } }`
)

func expectStreamEnded(t *testing.T, stream *servertest.Stream) {
	t.Helper()
	if err := stream.Next(nil); err == nil || !strings.HasPrefix(err.Error(), "UNAUTHENTICATED") {
		t.Fatalf("got %v, want the stream to say that its token has ended", err)
	}
	if err := stream.Next(nil); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want the end of the stream", err)
	}
}

func TestRevokingATokenEndsAllThatItOpened(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: a, tasks: [{name: t}]}`)
		viewer, id := s.IssueToken("VIEWER *")
		bystander := clientWith(s.Client, "VIEWER *").Subscribe(dagChanges, nil)
		viewer.ExpectData(`{ me { name canView canOperate canCreateTokens } dag(name: "a") { canOperate } }`,
			`{'me':{'name':'token ci','canView':true,'canOperate':false,'canCreateTokens':false},'dag':{'canOperate':false}}`)
		stream, browser, bearer := viewer.Subscribe(dagChanges, nil), viewer.NewBrowser(), "Bearer "+viewer.Token
		sockets := []servertest.Socket{browser.Dial(nil, servertest.Vars{"Authorization": bearer}).Watch(), browser.Dial(http.Header{"Authorization": {bearer}}, nil).Watch()}
		browser.SignIn(viewer.Token).Expect(t, 204)
		sockets = append(sockets, browser.Dial(nil, nil).Watch())

		s.Do(servertest.RevokeTokenOp, servertest.Vars{"id": id}, nil)
		s.Apply(`{name: later, tasks: [{name: t}]}`)
		expectStreamEnded(t, stream)
		for _, socket := range sockets {
			socket.ExpectForbidden()
		}
		viewer.Refused(whoAmI, nil, "UNAUTHENTICATED", "revoked")
		browser.Ask(whoAmI, nil).Expect(t, 401)
		if err := bystander.Next(nil); err != nil {
			t.Errorf("another token's stream got %v", err)
		}
		s.ExpectData(`{ live: tokens { name } all: tokens(ended: true) { name } }`, `{'live':[{'name':'ci'}],'all':[{'name':'ci'},{'name':'ci'}]}`)
		expectNotStored(s, viewer.Token[4:])
	})
}

func TestATokenEndsWhenItExpires(t *testing.T) {
	t.Parallel()
	clock := clockwork.NewFakeClockAt(time.Now())
	s := servertest.Start(t, "", servertest.Slots(0), func(c *server.Config) { c.Clock = clock })
	s.Refused(servertest.CreateTokenOp, servertest.Vars{"grants": servertest.GrantsOf("VIEWER *"), "until": clock.Now().Add(-time.Second)}, "BAD_INPUT", "future")
	var made servertest.MadeToken
	s.Do(servertest.CreateTokenOp, servertest.Vars{"grants": servertest.GrantsOf("VIEWER *"), "until": clock.Now().Add(time.Hour)}, &made)
	viewer, link, browser := s.As(made.CreateToken.Secret), signInLinkFor(s.Client, "ann"), s.NewBrowser()
	stream := viewer.Subscribe(dagChanges, nil)
	browser.SignIn(viewer.Token).Expect(t, 204)
	clock.Advance(time.Hour)
	expectStreamEnded(t, stream)
	viewer.Refused(whoAmI, nil, "UNAUTHENTICATED", "expired")
	browser.Ask(whoAmI, nil).Expect(t, 401)
	clock.Advance(24 * time.Hour)
	browser.SignIn(link).Expect(t, 401, "expired")
}

func TestAChangeOfAccessHoldsAtOnceOnEveryReplica(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	a, b := servertest.Start(t, url, servertest.Slots(0)), servertest.Start(t, url, servertest.Slots(0))
	for range 20 {
		made, id := a.IssueToken("VIEWER *")
		there := b.As(made.Token)
		stream := there.Subscribe(dagChanges, nil)
		a.Do(servertest.RevokeTokenOp, servertest.Vars{"id": id}, nil)
		there.Refused(whoAmI, nil, "UNAUTHENTICATED")
		expectStreamEnded(t, stream)
	}
}

func TestAUsersTokensNeverOutdoTheUser(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: sales_a, tasks: [{name: t}]}`)
		ann, link := s.NewBrowser(), signInLinkFor(s.Client, "Ann@example.com", "OPERATOR sales_*")
		s.As(link).Refused(whoAmI, nil, "UNAUTHENTICATED")
		ann.SignIn(link).Expect(t, 204)
		s.NewBrowser().SignIn(link).Expect(t, 401, "has been used")
		mint := func(vars servertest.Vars) servertest.Client {
			var answer struct{ Data servertest.MadeToken }
			if err := json.Unmarshal([]byte(ann.Ask(servertest.CreateTokenOp, vars).Expect(t, 200, "frt_").Body), &answer); err != nil {
				t.Fatal(err)
			}
			return s.As(answer.Data.CreateToken.Secret)
		}
		for _, grant := range []string{"AUTHOR sales_a", "VIEWER *", "VIEWER sales*"} {
			ann.Ask(servertest.CreateTokenOp, servertest.Vars{"grants": servertest.GrantsOf(grant)}).Expect(t, 200, "FORBIDDEN")
		}
		whole, narrow := mint(nil), mint(servertest.Vars{"grants": servertest.GrantsOf("OPERATOR sales_a*")})
		narrow.Refused(servertest.CreateTokenOp, nil, "FORBIDDEN")
		narrow.Trigger("sales_a")
		s.ExpectData(`{ auditLog(last: 1) { edges { node { actor action } } } }`,
			`{'auditLog':{'edges':[{'node':{'actor':'ann@example.com (token ci)','action':'triggerDag'}}]}}`)
		_, others := s.IssueToken("VIEWER *")
		ann.Ask(servertest.RevokeTokenOp, servertest.Vars{"id": others}).Expect(t, 200, "NOT_FOUND")
		ann.Ask(`{ tokens { owner } }`, nil).Expect(t, 200, `[{"owner":"ann@example.com"},{"owner":"ann@example.com"}]`)

		socket, stream := ann.Dial(nil, nil).Watch(), whole.Subscribe(dagChanges, nil)
		s.Do(servertest.SetUserOp, servertest.Vars{"name": "ann@example.com", "grants": servertest.GrantsOf("VIEWER *")}, nil)
		socket.ExpectForbidden()
		expectStreamEnded(t, stream)
		whole.ExpectData(`{ me { grants { role dags } } }`, `{'me':{'grants':[{'role':'VIEWER','dags':'*'}]}}`)
		narrow.ExpectData(`{ me { grants { role } } }`, `{'me':{'grants':[]}}`)

		socket = ann.Dial(nil, nil).Watch()
		s.Do(servertest.SetUserOp, servertest.Vars{"name": "ann@example.com", "disabled": true}, nil)
		socket.ExpectForbidden()
		whole.Refused(whoAmI, nil, "UNAUTHENTICATED", "disabled")
		s.Do(servertest.SetUserOp, servertest.Vars{"name": "ann@example.com", "disabled": false}, nil)
		whole.ExpectData(`{ me { canViewAll } }`, `{'me':{'canViewAll':true}}`)
		ann.Ask(whoAmI, nil).Expect(t, 401)
		s.ExpectData(`mutation { deleteUser(name: "ANN@example.com") }`, `{'deleteUser':true}`)
		whole.Refused(whoAmI, nil, "UNAUTHENTICATED")
		s.Refused(servertest.SetUserOp, servertest.Vars{"name": "bo", "grants": servertest.GrantsOf("VIEWER a,b")}, "BAD_INPUT", "pattern")
	})
}

func TestASessionServesOnlyItsOwnSite(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	s.Apply(`{name: a, tasks: [{name: t}]}`)
	browser := s.NewBrowser()
	browser.Send("GET", "/auth/methods", "").Expect(t, 200, `"oidc":false`)
	browser.Ask(whoAmI, nil).Expect(t, 401)
	browser.Dial(nil, nil).ExpectForbidden()
	browser.Dial(nil, servertest.Vars{"Authorization": "Bearer wrong"}).ExpectForbidden()
	cookie, err := http.ParseSetCookie(browser.SignIn(s.Token).Expect(t, 204).Header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, s.Token) {
		t.Fatalf("the cookie is %v (%v)", cookie, err)
	}
	browser.Ask(whoAmI, nil, "Origin", s.Base, "Sec-Fetch-Site", "same-origin").Expect(t, 200, "admin")
	// Another port of the same host is the same site to a browser, which sends it the cookie.
	for _, foreign := range [][]string{{"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"}} {
		browser.Ask(whoAmI, nil, foreign...).Expect(t, 403)
		browser.Send("GET", "/graphql?query={version}", "", foreign...).Expect(t, 403)
		browser.Send("POST", "/auth/logout", "", foreign...).Expect(t, 403)
		browser.Send("POST", "/auth/session", `{"token": "`+s.Token+`"}`, foreign...).Expect(t, 403)
		header := http.Header{foreign[0]: {foreign[1]}}
		browser.Dial(header, nil).ExpectForbidden()
		browser.Dial(header, servertest.Vars{"Authorization": "Bearer " + s.Token}).Watch()
	}
	socket := browser.Dial(http.Header{"Origin": {s.Base}}, nil).Watch()
	browser.Send("POST", "/auth/logout", "").Expect(t, 204)
	socket.ExpectForbidden()
	browser.Ask(whoAmI, nil, "Cookie", cookie.Name+"="+cookie.Value).Expect(t, 401)

	browser.SignIn(s.Token).Expect(t, 204)
	s.Restart()
	browser.Base = s.Base
	browser.Ask(whoAmI, nil).Expect(t, 200, "admin")
	s.Config.AdminToken = "another-admin-token"
	s.Restart()
	browser.Base = s.Base
	browser.Ask(whoAmI, nil).Expect(t, 401, "session has ended")
}

func TestFailedSignInsAreLimitedAndLockNoOneOut(t *testing.T) {
	t.Parallel()
	clock := clockwork.NewFakeClockAt(time.Now())
	s := servertest.Start(t, "", servertest.Slots(0), func(c *server.Config) { c.Clock, c.AdminToken = clock, "short" })
	viewer, link := clientWith(s.Client, "VIEWER *"), signInLinkFor(s.Client, "ann")
	exhaust := func() servertest.Browser {
		browser := s.NewBrowser()
		for range 10 {
			browser.SignIn("wrong").Expect(t, 401)
		}
		if browser.SignIn("wrong").Expect(t, 429).Header.Get("Retry-After") == "" {
			t.Error("the refusal does not say when to try again")
		}
		return browser
	}
	browser := exhaust()
	viewer.Do(whoAmI, nil, nil)
	s.Do(whoAmI, nil, nil)
	s.As("wrong").Refused(whoAmI, nil, "UNAUTHENTICATED")
	browser.SignIn(link).Expect(t, 204)

	s.Restart() // forgets that this address knew the admin token, which is short enough to guess
	browser = exhaust()
	browser.SignIn("short").Expect(t, 429)
	s.Refused(whoAmI, nil, "UNAUTHENTICATED")
	clock.Advance(time.Minute)
	browser.SignIn("short").Expect(t, 204)
}

func BenchmarkRequestWithAToken(b *testing.B) {
	s := servertest.Start(b, "", servertest.Slots(0))
	for name, client := range map[string]servertest.Client{"admin": s.Client, "stored": clientWith(s.Client, "VIEWER *")} {
		b.Run(name, func(b *testing.B) {
			servertest.Report(b, servertest.Milliseconds(servertest.Typical(51, func() { client.Do(`{ version }`, nil, nil) })), "ms")
		})
	}
}

func BenchmarkListingAmongTenThousandDags(b *testing.B) {
	s := servertest.Start(b, "", servertest.Slots(0))
	for team := range 10 {
		var source strings.Builder
		for i := range 1000 {
			fmt.Fprintf(&source, "- {name: team%d_%d, tasks: [{name: t}]}\n", team, i)
		}
		s.Apply(source.String())
	}
	for name, client := range map[string]servertest.Client{"all": clientWith(s.Client, "VIEWER *"), "pattern": clientWith(s.Client, "VIEWER team7_*")} {
		b.Run(name, func(b *testing.B) {
			servertest.Report(b, servertest.Milliseconds(servertest.Typical(51, func() {
				client.Do(`{ dags(first: 100) { totalCount edges { node { name recentRuns(count: 5) { state } } } } }`, nil, nil)
			})), "ms")
		})
	}
}
