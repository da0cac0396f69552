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
		if info, _ := p.codes.Load(request.Header.Get("Authorization")); len(info.(servertest.Vars)) > 0 {
			return info
		}
		return nil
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

func (p *oidcProvider) configure(c *server.Config) {
	c.OIDC = access.OIDC{Issuer: p.URL, ClientID: "freshet", ClientSecret: "client-secret", Domains: []string{"Staff.example"}}
}

// land follows the way back from the provider, and returns where that leads.
func land(b servertest.Browser, back string) string {
	b.T.Helper()
	to, _ := url.PathUnescape(b.Send("GET", back, "").Expect(b.T, 303).Header.Get("Location"))
	return to
}

// signIn expects a new browser to be let in, and words in what it is then told about itself.
func (p *oidcProvider) signIn(s *servertest.Server, grant oidcGrant, me ...string) servertest.Browser {
	s.T.Helper()
	browser := s.NewBrowser()
	if to := land(browser, p.approve(browser, "/", grant)); to != "/" {
		s.T.Fatalf("%v landed on %s", grant.claims, to)
	}
	browser.Ask(myRoles, nil).Expect(s.T, 200, me...)
	return browser
}

// refuse expects a new browser to be kept out.
func (p *oidcProvider) refuse(s *servertest.Server, grant oidcGrant, why string) {
	s.T.Helper()
	browser := s.NewBrowser()
	if to := land(browser, p.approve(browser, "/", grant)); !strings.HasPrefix(to, "/#error=") || !strings.Contains(to, why) {
		s.T.Errorf("%v landed on %s, want an error with %q", grant.claims, to, why)
	}
	browser.Ask(whoAmI, nil).Expect(s.T, 401)
}

const myRoles = `{ me { name grants { role } } }`

// person is an account with a verified address. More claims come as names and values in turn, and nil removes one.
func person(subject, address string, more ...any) oidcGrant {
	claims := servertest.Vars{"sub": subject, "email": address, "email_verified": true}
	for i := 0; i < len(more); i += 2 {
		claims[more[i].(string)] = more[i+1]
	}
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return oidcGrant{claims: claims, info: servertest.Vars{"sub": subject}}
}
