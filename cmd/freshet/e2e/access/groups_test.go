package access_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const setGroupOp = `mutation($name: String!, $grants: [GrantInput!]) { setUserGroup(name: $name, grants: $grants) { name } }`

func setGroup(s *servertest.Server, name string, grants ...string) {
	s.T.Helper()
	s.Do(setGroupOp, servertest.Vars{"name": name, "grants": servertest.GrantsOf(grants...)}, nil)
}

func member(groups ...string) oidcGrant { return person("1", "ann@example.com", "groups", groups) }

// ownToken makes a token of the person who is signed in, which has all their roles.
func ownToken(s *servertest.Server, b servertest.Browser) servertest.Client {
	var answer struct{ Data servertest.MadeToken }
	if err := json.Unmarshal([]byte(b.Ask(servertest.CreateTokenOp, nil).Expect(s.T, 200, "frt_").Body), &answer); err != nil {
		s.T.Fatal(err)
	}
	return s.As(answer.Data.CreateToken.Secret)
}

func expectRoles(c servertest.Client, roles ...string) {
	c.T.Helper()
	for i, role := range roles {
		roles[i] = "{'role':'" + role + "'}"
	}
	c.ExpectData(`{ me { grants { role } } }`, `{'me':{'grants':[`+strings.Join(roles, ",")+`]}}`)
}

func TestGroupsGiveRoles(t *testing.T) {
	p := newOIDCProvider(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Refused(setGroupOp, servertest.Vars{"name": "Data"}, "BAD_INPUT", "at least one grant")
		setGroup(s, "Data", "OPERATOR *")
		p.refuse(s, member("data", "Everyone"), "none of your groups has a role")
		token := ownToken(s, p.signIn(s, member("Data", "Everyone"), `"name":"ann@example.com","grants":[{"role":"OPERATOR"}]`))

		// What an admin changes holds at once, also for a group that had no role when its member signed in.
		stream := token.Subscribe(dagChanges, nil)
		setGroup(s, "Everyone", "VIEWER *", "OPERATOR *")
		expectStreamEnded(t, stream)
		expectRoles(token, "OPERATOR", "VIEWER")
		s.ExpectData(`mutation { one: deleteUserGroup(name: "Everyone") two: deleteUserGroup(name: "Everyone") }`, `{'one':true,'two':false}`)
		addAnn(s)
		expectRoles(token, "AUTHOR", "OPERATOR")
		s.ExpectData(`{ users { groups groupGrants { role } } userGroups { name } }`,
			`{'users':[{'groups':['Data','Everyone'],'groupGrants':[{'role':'OPERATOR'}]}],'userGroups':[{'name':'Data'}]}`)

		// What the provider changes holds from the next sign-in, for the tokens that they already have too.
		p.signIn(s, person("1", "ann@example.com"), isAnn)
		expectRoles(token, "AUTHOR")
		p.signIn(s, oidcGrant{claims: servertest.Vars{"sub": "1"}, info: servertest.Vars{"sub": "1", "groups": []string{"Data"}}})
		expectRoles(token, "AUTHOR", "OPERATOR")

		// The groups were those of the account.
		s.Do(linkOp, servertest.Vars{"name": "ann@example.com", "subject": "2"}, nil)
		expectRoles(token, "AUTHOR")
	}, servertest.Slots(0), p.configure)
}

func TestRolesFromGroupsEndAWeekAfterTheProviderLastNamedThem(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	p, clock := newOIDCProvider(t), clockwork.NewFakeClockAt(time.Now())
	s := servertest.Start(t, "", servertest.Slots(0), p.configure, func(c *server.Config) { c.Clock = clock })
	setGroup(s, "Data", "OPERATOR *")
	token := ownToken(s, p.signIn(s, member("Data")))
	expectRoles(token, "OPERATOR")
	clock.Advance(6 * day)
	p.signIn(s, member("Data"))
	clock.Advance(6 * day)
	expectRoles(token, "OPERATOR")

	// A sign-in that does not tell the groups neither ends nor renews them.
	tooMany := person("1", "ann@example.com", "_claim_names", servertest.Vars{"groups": "src1"},
		"_claim_sources", servertest.Vars{"src1": servertest.Vars{"endpoint": p.URL + "/memberships"}})
	p.signIn(s, tooMany, "OPERATOR")
	browser := p.signIn(s, oidcGrant{claims: servertest.Vars{"sub": "1"}}, "OPERATOR")
	clock.Advance(day)
	expectRoles(token)
	browser.Ask(myRoles, nil).Expect(t, 200, `"grants":[]`)
	s.ExpectData(`{ users { groupGrants { role } } }`, `{'users':[{'groupGrants':[]}]}`)

	p.signIn(s, member("Data"))
	expectRoles(token, "OPERATOR")
	tooMany.claims["sub"], tooMany.claims["email"], tooMany.info["sub"] = "2", "bo@example.com", "2"
	p.refuse(s, tooMany, "there are too many")
}

func TestAMemberWithNoVerifiedAddressTakesNoOnesName(t *testing.T) {
	t.Parallel()
	p := newOIDCProvider(t)
	s := servertest.Start(t, "", servertest.Slots(0), p.configure)
	addAnn(s)
	setGroup(s, "Data", "VIEWER *")
	for i, address := range []string{"ann@example.com", "ann@example.com", "later@staff.example", "admin"} {
		p.signIn(s, person(fmt.Sprint("s", i), address, "email_verified", nil, "groups", []string{"Data"}), `"name":"`+address+"#", `"grants":[{"role":"VIEWER"}]`)
	}
	p.signIn(s, person("1", "ann@example.com"), isAnn)
	s.Refused(linkOp, servertest.Vars{"name": "later@staff.example", "subject": "s2"}, "CONFLICT", "later@staff.example#")
}

func TestThePatternsOfManyGroupsAddUp(t *testing.T) {
	p := newOIDCProvider(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Apply(`[{name: d_5_199, tasks: [{name: t}]}, {name: hidden, tasks: [{name: t}]}]`)
		var groups []string
		for group := range 6 {
			var grants []string
			for i := range 200 {
				grants = append(grants, fmt.Sprintf("VIEWER d_%d_%d", group, i))
			}
			groups = append(groups, fmt.Sprint("g", group))
			setGroup(s, groups[group], grants...)
		}
		p.signIn(s, member(groups...)).Ask(`{ dags { totalCount } taskInstances { totalCount } }`, nil).Expect(t, 200, `{"data":{"dags":{"totalCount":1}`)
	}, servertest.Slots(0), p.configure)
}
