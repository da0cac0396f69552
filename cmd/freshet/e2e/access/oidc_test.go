package access_test

import (
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

const (
	isAnn  = `"name":"ann@example.com","grants":[{"role":"AUTHOR"}]`
	linkOp = `mutation($name: String!, $subject: String) { setUser(name: $name, subject: $subject) { name } }`
)

func addAnn(s *servertest.Server) {
	s.Do(servertest.SetUserOp, servertest.Vars{"name": "ann@example.com", "grants": servertest.GrantsOf("AUTHOR *")}, nil)
}

func TestSigningInByOIDC(t *testing.T) {
	p, stranger := newOIDCProvider(t), newRSAKey(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ann := person("1", "Ann@example.com")
		p.refuse(s, ann, "not a user here")
		addAnn(s)
		for next, lands := range map[string]string{
			"/dags/a?tab=grid": "/dags/a?tab=grid", "//example.org": "/", `/\example.org`: "/", "https://example.org": "/", "/\t/example.org": "/",
		} {
			browser := s.NewBrowser()
			if to := land(browser, p.approve(browser, next, ann)); to != lands {
				t.Errorf("asked for %q and landed on %s", next, to)
			}
			browser.Ask(myRoles, nil).Expect(t, 200, isAnn)
		}
		p.signIn(s, oidcGrant{info: servertest.Vars{"sub": "2", "email": "bo@staff.example", "email_verified": "true"}, claims: servertest.Vars{"sub": "2"}},
			`"name":"bo@staff.example","grants":[{"role":"VIEWER"}]`)
		p.refuse(s, person("3", "cy@notstaff.example"), "not a user here")

		for claim, value := range (servertest.Vars{"nonce": "other", "aud": "other", "iss": "other", "exp": 1, "sub": ""}) {
			p.refuse(s, person("1", "ann@example.com", claim, value), "not accepted")
		}
		p.refuse(s, oidcGrant{claims: ann.claims, key: stranger}, "not accepted")
		p.refuse(s, oidcGrant{info: servertest.Vars{"sub": "9", "email": "ann@example.com", "email_verified": true}}, "not accepted")
		s.Restart() // forgets the failures so far

		first, second := s.NewBrowser(), s.NewBrowser()
		back := p.approve(first, "/", ann)
		p.approve(second, "/", ann)
		if to := land(second, back); !strings.Contains(to, "did not start in this browser") {
			t.Errorf("another browser's way back led to %s", to)
		}
	}, servertest.Slots(0), p.configure)
}

func TestOnlyTheSubjectSaysWhoAPersonIs(t *testing.T) {
	p := newOIDCProvider(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		addAnn(s)
		// An address that no one vouches for takes neither a waiting user nor an open domain.
		p.refuse(s, person("6", "ann@example.com", "email_verified", false), "link your user to the subject 6")
		p.refuse(s, person("6", "ann@example.com", "email_verified", nil, "preferred_username", "ann@example.com"), "no verified email")
		p.refuse(s, person("6", "new@staff.example", "email_verified", nil), "no verified email")
		p.signIn(s, person("1", "ann@example.com"), isAnn)

		// The account keeps its user, whatever becomes of its address, and the address opens nothing for another account.
		p.signIn(s, person("1", "ann.new@staff.example"), isAnn)
		p.signIn(s, oidcGrant{claims: servertest.Vars{"sub": "1"}}, isAnn) // no address, and the user info fails
		p.refuse(s, person("7", "ann@example.com"), "another account signs in as ann@example.com")

		s.Do(servertest.SetUserOp, servertest.Vars{"name": "ann@example.com", "disabled": true}, nil)
		p.refuse(s, person("1", "ann@example.com"), "disabled")
		p.refuse(s, person("1", "ann.new@staff.example"), "disabled")
		s.ExpectData(`{ users { name account { subject } } }`, `{'users':[{'name':'ann@example.com','account':{'subject':'1'}}]}`)
	}, servertest.Slots(0), p.configure)
}

func TestAnAdminLinksAndUnlinksAccounts(t *testing.T) {
	p := newOIDCProvider(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		link := func(name, subject string) servertest.Vars { return servertest.Vars{"name": name, "subject": subject} }
		addAnn(s)
		s.Do(linkOp, link("ann@example.com", "a B"), nil)
		before := p.signIn(s, person("a B", "", "email_verified", nil), isAnn)
		p.refuse(s, person("a b", "ann@example.com"), "another account")
		s.Refused(linkOp, link("bo", "a B"), "CONFLICT", "signs in as ann@example.com")
		s.Refused(linkOp, link("bo", "a\nb"), "BAD_INPUT", "one line")
		s.Refused(linkOp, link("bo", strings.Repeat("x", 256)), "BAD_INPUT", "255")

		addAnn(s) // which leaves the link as it is
		before.Ask(whoAmI, nil).Expect(t, 200)
		s.Do(linkOp, link("ann@example.com", ""), nil)
		before.Ask(whoAmI, nil).Expect(t, 401)
		p.refuse(s, person("a B", "", "email_verified", nil), "no verified email")
		p.signIn(s, person("2", "ann@example.com"), isAnn)
		if log := s.RawAnswer(`{ auditLog { edges { node { subject } } } }`); !strings.Contains(log, "AUTHOR of *; unlinked") || !strings.Contains(log, "was linked to the subject 2") {
			t.Errorf("the audit log is %s", log)
		}

		// The same subject at another provider is another person.
		other := newOIDCProvider(t)
		other.configure(&s.Config)
		s.Restart()
		other.refuse(s, person("2", "ann@example.com"), "another account")

		s.Config.OIDC = access.OIDC{}
		s.Restart()
		s.Refused(linkOp, link("bo", "3"), "BAD_INPUT", "--oidc-issuer")
	}, servertest.Slots(0), p.configure)
}

// A database can hold one user for each address under which an account has signed in.
func TestAnAccountWithSeveralUsersSignsInAsThatOfItsAddress(t *testing.T) {
	t.Parallel()
	p := newOIDCProvider(t)
	s := servertest.Start(t, "", servertest.Slots(0), p.configure)
	err := s.State.Write(t.Context(), func(tx *commit.Tx) error {
		row := func(name string) *ent.UserCreate {
			return tx.DB.User.Create().SetName(name).SetSubject(p.URL + " 1").SetGrants([]api.Grant{}).SetCreatedAt(time.Now())
		}
		return tx.DB.User.CreateBulk(row("first@example.com"), row("second@example.com")).Exec(t.Context())
	})
	if err != nil {
		t.Fatal(err)
	}
	for address, name := range map[string]string{"first@example.com": "first@", "second@example.com": "second@", "third@example.com": "second@"} {
		p.signIn(s, person("1", address), `"name":"`+name)
	}
}
