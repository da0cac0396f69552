package e2e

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
		viewer, id := issueToken(s.Client, "VIEWER *")
		bystander := clientWith(s.Client, "VIEWER *").Subscribe(dagChanges, nil)
		expectData(viewer, `{ me { name canView canOperate canCreateTokens } dag(name: "a") { canOperate } }`,
			`{'me':{'name':'token ci','canView':true,'canOperate':false,'canCreateTokens':false},'dag':{'canOperate':false}}`)
		stream, browser, bearer := viewer.Subscribe(dagChanges, nil), newCookieBrowser(viewer), "Bearer "+viewer.Token
		sockets := []apiSocket{browser.dial(nil, servertest.Vars{"Authorization": bearer}).watch(), browser.dial(http.Header{"Authorization": {bearer}}, nil).watch()}
		browser.signIn(viewer.Token).expect(t, 204)
		sockets = append(sockets, browser.dial(nil, nil).watch())

		s.Do(revokeTokenOp, servertest.Vars{"id": id}, nil)
		s.Apply(`{name: later, tasks: [{name: t}]}`)
		expectStreamEnded(t, stream)
		for _, socket := range sockets {
			socket.expectForbidden()
		}
		viewer.Refused(whoAmI, nil, "UNAUTHENTICATED", "revoked")
		browser.ask(whoAmI, nil).expect(t, 401)
		if err := bystander.Next(nil); err != nil {
			t.Errorf("another token's stream got %v", err)
		}
		expectData(s.Client, `{ live: tokens { name } all: tokens(ended: true) { name } }`, `{'live':[{'name':'ci'}],'all':[{'name':'ci'},{'name':'ci'}]}`)
		expectNotStored(s, viewer.Token[4:])
	})
}

func TestATokenEndsWhenItExpires(t *testing.T) {
	t.Parallel()
	clock := clockwork.NewFakeClockAt(time.Now())
	s := servertest.Start(t, "", servertest.Slots(0), func(c *server.Config) { c.Clock = clock })
	s.Refused(createTokenOp, servertest.Vars{"grants": grantsOf("VIEWER *"), "until": clock.Now().Add(-time.Second)}, "BAD_INPUT", "future")
	var made madeToken
	s.Do(createTokenOp, servertest.Vars{"grants": grantsOf("VIEWER *"), "until": clock.Now().Add(time.Hour)}, &made)
	viewer, link, browser := s.As(made.CreateToken.Secret), signInLinkFor(s.Client, "ann"), newCookieBrowser(s.Client)
	stream := viewer.Subscribe(dagChanges, nil)
	browser.signIn(viewer.Token).expect(t, 204)
	clock.Advance(time.Hour)
	expectStreamEnded(t, stream)
	viewer.Refused(whoAmI, nil, "UNAUTHENTICATED", "expired")
	browser.ask(whoAmI, nil).expect(t, 401)
	clock.Advance(24 * time.Hour)
	browser.signIn(link).expect(t, 401, "expired")
}

func TestAChangeOfAccessHoldsAtOnceOnEveryReplica(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	a, b := servertest.Start(t, url, servertest.Slots(0)), servertest.Start(t, url, servertest.Slots(0))
	for range 20 {
		made, id := issueToken(a.Client, "VIEWER *")
		there := b.As(made.Token)
		stream := there.Subscribe(dagChanges, nil)
		a.Do(revokeTokenOp, servertest.Vars{"id": id}, nil)
		there.Refused(whoAmI, nil, "UNAUTHENTICATED")
		expectStreamEnded(t, stream)
	}
}

func TestAUsersTokensNeverOutdoTheUser(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`{name: sales_a, tasks: [{name: t}]}`)
		ann, link := newCookieBrowser(s.Client), signInLinkFor(s.Client, "Ann@example.com", "OPERATOR sales_*")
		s.As(link).Refused(whoAmI, nil, "UNAUTHENTICATED")
		ann.signIn(link).expect(t, 204)
		newCookieBrowser(s.Client).signIn(link).expect(t, 401, "has been used")
		mint := func(vars servertest.Vars) servertest.Client {
			var answer struct{ Data madeToken }
			if err := json.Unmarshal([]byte(ann.ask(createTokenOp, vars).expect(t, 200, "frt_").body), &answer); err != nil {
				t.Fatal(err)
			}
			return s.As(answer.Data.CreateToken.Secret)
		}
		for _, grant := range []string{"AUTHOR sales_a", "VIEWER *", "VIEWER sales*"} {
			ann.ask(createTokenOp, servertest.Vars{"grants": grantsOf(grant)}).expect(t, 200, "FORBIDDEN")
		}
		whole, narrow := mint(nil), mint(servertest.Vars{"grants": grantsOf("OPERATOR sales_a*")})
		narrow.Refused(createTokenOp, nil, "FORBIDDEN")
		narrow.Trigger("sales_a")
		expectData(s.Client, `{ auditLog(last: 1) { edges { node { actor action } } } }`,
			`{'auditLog':{'edges':[{'node':{'actor':'ann@example.com (token ci)','action':'triggerDag'}}]}}`)
		_, others := issueToken(s.Client, "VIEWER *")
		ann.ask(revokeTokenOp, servertest.Vars{"id": others}).expect(t, 200, "NOT_FOUND")
		ann.ask(`{ tokens { owner } }`, nil).expect(t, 200, `[{"owner":"ann@example.com"},{"owner":"ann@example.com"}]`)

		socket, stream := ann.dial(nil, nil).watch(), whole.Subscribe(dagChanges, nil)
		s.Do(setUserOp, servertest.Vars{"name": "ann@example.com", "grants": grantsOf("VIEWER *")}, nil)
		socket.expectForbidden()
		expectStreamEnded(t, stream)
		expectData(whole, `{ me { grants { role dags } } }`, `{'me':{'grants':[{'role':'VIEWER','dags':'*'}]}}`)
		expectData(narrow, `{ me { grants { role } } }`, `{'me':{'grants':[]}}`)

		socket = ann.dial(nil, nil).watch()
		s.Do(setUserOp, servertest.Vars{"name": "ann@example.com", "disabled": true}, nil)
		socket.expectForbidden()
		whole.Refused(whoAmI, nil, "UNAUTHENTICATED", "disabled")
		s.Do(setUserOp, servertest.Vars{"name": "ann@example.com", "disabled": false}, nil)
		expectData(whole, `{ me { canViewAll } }`, `{'me':{'canViewAll':true}}`)
		ann.ask(whoAmI, nil).expect(t, 401)
		expectData(s.Client, `mutation { deleteUser(name: "ANN@example.com") }`, `{'deleteUser':true}`)
		whole.Refused(whoAmI, nil, "UNAUTHENTICATED")
		s.Refused(setUserOp, servertest.Vars{"name": "bo", "grants": grantsOf("VIEWER a,b")}, "BAD_INPUT", "pattern")
	})
}

func TestASessionServesOnlyItsOwnSite(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "", servertest.Slots(0))
	s.Apply(`{name: a, tasks: [{name: t}]}`)
	browser := newCookieBrowser(s.Client)
	browser.send("GET", "/auth/methods", "").expect(t, 200, `"oidc":false`)
	browser.ask(whoAmI, nil).expect(t, 401)
	browser.dial(nil, nil).expectForbidden()
	browser.dial(nil, servertest.Vars{"Authorization": "Bearer wrong"}).expectForbidden()
	cookie, err := http.ParseSetCookie(browser.signIn(s.Token).expect(t, 204).header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, s.Token) {
		t.Fatalf("the cookie is %v (%v)", cookie, err)
	}
	browser.ask(whoAmI, nil, "Origin", s.Base, "Sec-Fetch-Site", "same-origin").expect(t, 200, "admin")
	// Another port of the same host is the same site to a browser, which sends it the cookie.
	for _, foreign := range [][]string{{"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"}} {
		browser.ask(whoAmI, nil, foreign...).expect(t, 403)
		browser.send("GET", "/graphql?query={version}", "", foreign...).expect(t, 403)
		browser.send("POST", "/auth/logout", "", foreign...).expect(t, 403)
		browser.send("POST", "/auth/session", `{"token": "`+s.Token+`"}`, foreign...).expect(t, 403)
		header := http.Header{foreign[0]: {foreign[1]}}
		browser.dial(header, nil).expectForbidden()
		browser.dial(header, servertest.Vars{"Authorization": "Bearer " + s.Token}).watch()
	}
	socket := browser.dial(http.Header{"Origin": {s.Base}}, nil).watch()
	browser.send("POST", "/auth/logout", "").expect(t, 204)
	socket.expectForbidden()
	browser.ask(whoAmI, nil, "Cookie", cookie.Name+"="+cookie.Value).expect(t, 401)

	browser.signIn(s.Token).expect(t, 204)
	s.Restart()
	browser.base = s.Base
	browser.ask(whoAmI, nil).expect(t, 200, "admin")
	s.Config.AdminToken = "another-admin-token"
	s.Restart()
	browser.base = s.Base
	browser.ask(whoAmI, nil).expect(t, 401, "session has ended")
}

func TestFailedSignInsAreLimitedAndLockNoOneOut(t *testing.T) {
	t.Parallel()
	clock := clockwork.NewFakeClockAt(time.Now())
	s := servertest.Start(t, "", servertest.Slots(0), func(c *server.Config) { c.Clock, c.AdminToken = clock, "short" })
	viewer, link := clientWith(s.Client, "VIEWER *"), signInLinkFor(s.Client, "ann")
	exhaust := func() cookieBrowser {
		browser := newCookieBrowser(s.Client)
		for range 10 {
			browser.signIn("wrong").expect(t, 401)
		}
		if browser.signIn("wrong").expect(t, 429).header.Get("Retry-After") == "" {
			t.Error("the refusal does not say when to try again")
		}
		return browser
	}
	browser := exhaust()
	viewer.Do(whoAmI, nil, nil)
	s.Do(whoAmI, nil, nil)
	s.As("wrong").Refused(whoAmI, nil, "UNAUTHENTICATED")
	browser.signIn(link).expect(t, 204)

	s.Restart() // forgets that this address knew the admin token, which is short enough to guess
	browser = exhaust()
	browser.signIn("short").expect(t, 429)
	s.Refused(whoAmI, nil, "UNAUTHENTICATED")
	clock.Advance(time.Minute)
	browser.signIn("short").expect(t, 204)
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
