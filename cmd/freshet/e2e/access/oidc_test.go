package access_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/access"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

// oidcProvider is the code flow of OpenID Connect, with PKCE required.
type oidcProvider struct {
	*httptest.Server
	key   *rsa.PrivateKey
	codes sync.Map // of oidcGrant
}

type oidcGrant struct {
	request      url.Values
	claims, info servertest.Vars
	key          *rsa.PrivateKey
}

func newRSAKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func newOIDCProvider(t *testing.T) *oidcProvider {
	mux, encode := http.NewServeMux(), base64.RawURLEncoding.EncodeToString
	p := &oidcProvider{Server: httptest.NewServer(mux), key: newRSAKey(t)}
	t.Cleanup(p.Close)
	serve := func(path string, answer func(*http.Request) any) {
		mux.HandleFunc(path, func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			body := answer(request)
			if body == nil {
				w.WriteHeader(http.StatusBadRequest)
				body = servertest.Vars{"error": "invalid_grant"}
			}
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	serve("/.well-known/openid-configuration", func(*http.Request) any {
		return servertest.Vars{"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
			"userinfo_endpoint": p.URL + "/info", "jwks_uri": p.URL + "/keys", "id_token_signing_alg_values_supported": []string{"RS256"}}
	})
	serve("/keys", func(*http.Request) any {
		return servertest.Vars{"keys": []servertest.Vars{{"kty": "RSA", "n": encode(p.key.N.Bytes()), "e": "AQAB"}}}
	})
	serve("/token", func(request *http.Request) any {
		code := request.FormValue("code")
		stored, _ := p.codes.LoadAndDelete(code)
		grant, known := stored.(oidcGrant)
		id, secret, _ := request.BasicAuth()
		proof := sha256.Sum256([]byte(request.FormValue("code_verifier")))
		if !known || id != "freshet" || secret != "client-secret" || grant.request.Get("code_challenge_method") != "S256" ||
			encode(proof[:]) != grant.request.Get("code_challenge") || request.FormValue("redirect_uri") != grant.request.Get("redirect_uri") {
			return nil
		}
		claims := servertest.Vars{"iss": p.URL, "aud": id, "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": grant.request.Get("nonce")}
		maps.Copy(claims, grant.claims)
		payload, _ := json.Marshal(claims)
		signed := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(payload)
		digest := sha256.Sum256([]byte(signed))
		signature, _ := rsa.SignPKCS1v15(nil, grant.key, crypto.SHA256, digest[:])
		p.codes.Store("Bearer "+code, grant.info)
		return servertest.Vars{"access_token": code, "token_type": "Bearer", "id_token": signed + "." + encode(signature)}
	})
	serve("/info", func(request *http.Request) any {
		info, _ := p.codes.Load(request.Header.Get("Authorization"))
		return info
	})
	return p
}

// approve starts a sign-in, plays the provider's page, and returns the way back.
func (p *oidcProvider) approve(b servertest.Browser, next string, grant oidcGrant) string {
	b.T.Helper()
	location := b.Send("GET", "/auth/oidc/start?next="+url.QueryEscape(next), "").Expect(b.T, 303).Header.Get("Location")
	query, ok := strings.CutPrefix(location, p.URL+"/authorize?")
	grant.request, _ = url.ParseQuery(query)
	if !ok {
		b.T.Fatalf("the browser was sent to %s", location)
	}
	if grant.key == nil {
		grant.key = p.key
	}
	code := rand.Text()
	p.codes.Store(code, grant)
	return grant.request.Get("redirect_uri") + "?" + url.Values{"code": {code}, "state": {grant.request.Get("state")}}.Encode()
}

func TestSigningInByOIDC(t *testing.T) {
	p, stranger := newOIDCProvider(t), newRSAKey(t)
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ann := func(changes servertest.Vars) oidcGrant {
			claims := servertest.Vars{"email": "Ann@example.com", "email_verified": true}
			maps.Copy(claims, changes)
			return oidcGrant{claims: claims}
		}
		land := func(b servertest.Browser, back string) string {
			to, _ := url.PathUnescape(b.Send("GET", back, "").Expect(t, 303).Header.Get("Location"))
			return to
		}
		accepted := func(grant oidcGrant, next, lands, me string) {
			t.Helper()
			browser := s.NewBrowser()
			if to := land(browser, p.approve(browser, next, grant)); to != lands {
				t.Fatalf("landed on %s, want %s", to, lands)
			}
			browser.Ask(`{ me { name grants { role } } }`, nil).Expect(t, 200, me)
		}
		refused := func(grant oidcGrant, why string) {
			t.Helper()
			browser := s.NewBrowser()
			if to := land(browser, p.approve(browser, "/", grant)); !strings.HasPrefix(to, "/#error=") || !strings.Contains(to, why) {
				t.Errorf("landed on %s, want an error with %q", to, why)
			}
			browser.Ask(whoAmI, nil).Expect(t, 401)
		}
		refused(ann(nil), "not a user here")
		s.Do(servertest.SetUserOp, servertest.Vars{"name": "ann@example.com", "grants": servertest.GrantsOf("AUTHOR *")}, nil)
		const isAnn = `"name":"ann@example.com","grants":[{"role":"AUTHOR"}]`
		accepted(ann(nil), "/dags/a?tab=grid", "/dags/a?tab=grid", isAnn)
		for _, next := range []string{"//example.org", `/\example.org`, "https://example.org", "/\t/example.org"} {
			accepted(ann(servertest.Vars{"email_verified": "true"}), next, "/", isAnn)
		}
		accepted(oidcGrant{info: servertest.Vars{"sub": "1", "email": "ann@example.com", "email_verified": true}}, "/", "/", isAnn)
		accepted(ann(servertest.Vars{"sub": "2", "email": "bo@staff.example"}), "/", "/", `"name":"bo@staff.example","grants":[{"role":"VIEWER"}]`)

		refused(ann(servertest.Vars{"email_verified": false}), "no verified email")
		refused(ann(servertest.Vars{"sub": "3"}), "another account")
		refused(ann(servertest.Vars{"sub": "3", "email": "cy@notstaff.example"}), "not a user here")
		refused(ann(servertest.Vars{"sub": "3", "email": "\u212aim@staff.example"}), "no verified email")
		s.Restart() // forgets the failures so far
		for _, claims := range []servertest.Vars{{"nonce": "other"}, {"aud": "other"}, {"iss": "other"}, {"exp": 1}} {
			refused(ann(claims), "not accepted")
		}
		refused(oidcGrant{claims: ann(nil).claims, key: stranger}, "not accepted")
		refused(oidcGrant{info: servertest.Vars{"sub": "9", "email": "ann@example.com", "email_verified": true}}, "not accepted")

		first, second := s.NewBrowser(), s.NewBrowser()
		back := p.approve(first, "/", ann(nil))
		p.approve(second, "/", ann(nil))
		if to := land(second, back); !strings.Contains(to, "did not start in this browser") {
			t.Errorf("another browser's way back led to %s", to)
		}
		s.Do(servertest.SetUserOp, servertest.Vars{"name": "ann@example.com", "disabled": true}, nil)
		refused(ann(nil), "disabled")
	}, servertest.Slots(0), func(c *server.Config) {
		c.OIDC = access.OIDC{Issuer: p.URL, ClientID: "freshet", ClientSecret: "client-secret", Domains: []string{"Staff.example"}}
	})
}
