package access

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/user"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/settings"
)

// OIDC is the settings of an OpenID Connect provider. With no Issuer, there is none.
type OIDC struct {
	Issuer, ClientID string
	ClientSecret     string   // empty for a public client
	Domains          []string // people with an address at one of these become viewers when they first sign in
}

func (o OIDC) check() error {
	if (o.Issuer == "") != (o.ClientID == "") || o.Issuer == "" && (o.ClientSecret != "" || len(o.Domains) > 0) {
		return errors.New("signing in by OIDC needs both --oidc-issuer and --oidc-client-id")
	}
	return nil
}

const (
	callbackPath    = "/auth/oidc/callback"
	providerTimeout = 15 * time.Second
	attemptLife     = 10 * time.Minute // from leaving for the provider to coming back
	maxNextBytes    = 1000
)

// provider is found when it is first needed, so that a server starts while its provider is away.
type provider struct{ found atomic.Pointer[oidc.Provider] }

func toProvider(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
}

func (a *Access) client(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	settings, found := a.config.OIDC, a.provider.found.Load()
	if found == nil {
		var err error
		if found, err = oidc.NewProvider(toProvider(ctx), settings.Issuer); err != nil {
			a.config.Logger.Error().Err(err).Msg("the OIDC provider could not be found: check --oidc-issuer")
			return nil, nil, api.Errorf(api.Unavailable, "the sign-in provider cannot be reached: the server's log has the cause")
		}
		a.provider.found.Store(found)
	}
	return found, &oauth2.Config{ClientID: settings.ClientID, ClientSecret: settings.ClientSecret, Endpoint: found.Endpoint(),
		RedirectURL: a.state.PublicURL + callbackPath, Scopes: []string{oidc.ScopeOpenID, "email"}}, nil
}

// redirecting sends the browser where a step says, or to the dashboard with its error.
func (a *Access) redirecting(step func(http.ResponseWriter, *http.Request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		to, err := step(w, request)
		if err = a.limited(request.Context(), err); err != nil {
			if api.CodeOf(err) == "" {
				err = a.internal(err)
			}
			to = "/#error=" + strings.ReplaceAll(url.QueryEscape(err.Error()), "+", "%20")
		}
		w.Header().Set("Location", to) // http.Redirect would clean the path, after it has been checked
		w.WriteHeader(http.StatusSeeOther)
	}
}

// localPath returns a path on this server. A browser reads //host and /\host as another site, and skips tabs and newlines.
func localPath(next string) string {
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || len(next) > maxNextBytes ||
		strings.ContainsFunc(next, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return "/"
	}
	return next
}

// attemptCookie holds an attempt's secrets, which ties it to its browser and lets any server finish it.
func (a *Access) attemptCookie() string { return a.browsers.cookie + "_oidc" }

func (a *Access) startOIDC(w http.ResponseWriter, request *http.Request) (string, error) {
	_, client, err := a.client(request.Context())
	if err != nil {
		return "", err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {localPath(request.FormValue("next"))}}
	a.browsers.set(w, a.attemptCookie(), attempt.Encode(), attemptLife, http.SameSiteLaxMode) // the way back starts at another site
	return client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), nil
}

func (a *Access) finishOIDC(w http.ResponseWriter, request *http.Request) (string, error) {
	var attempt url.Values
	if cookie, err := request.Cookie(a.attemptCookie()); err == nil {
		attempt, _ = url.ParseQuery(cookie.Value)
	}
	if state := attempt.Get("state"); state == "" || !hmac.Equal([]byte(state), []byte(request.FormValue("state"))) {
		return "", api.Errorf(api.Unauthenticated, "this sign-in did not start in this browser, or took too long: start again at %s", a.state.PublicURL)
	}
	a.browsers.set(w, a.attemptCookie(), "", 0, http.SameSiteLaxMode)
	if refusal := request.FormValue("error"); refusal != "" {
		return "", api.Errorf(api.Unauthenticated, "the sign-in provider answered %.100s", refusal)
	}
	who, err := a.redeem(toProvider(request.Context()), request.FormValue("code"), attempt)
	if err != nil && api.CodeOf(err) == "" {
		a.config.Logger.Warn().Err(err).Msg("the OIDC provider's answer was not accepted")
		err = api.Errorf(api.Unauthenticated, "the sign-in provider's answer was not accepted: the server's log has the cause")
	}
	if err != nil {
		return "", err
	}
	made, err := a.open(request.Context(), func(ctx context.Context, tx *commit.Tx) (origin, error) { return a.admit(ctx, tx, who) })
	if err != nil {
		return "", err
	}
	a.browsers.setSession(w, made)
	return localPath(attempt.Get("next")), nil
}

// identity is what a provider vouches for.
type identity struct {
	subject  string
	Email    string `json:"email"`
	Verified any    `json:"email_verified"` // some providers send it as text
}

func (a *Access) redeem(ctx context.Context, code string, attempt url.Values) (who identity, _ error) {
	found, client, err := a.client(ctx)
	if err != nil {
		return who, err
	}
	granted, err := client.Exchange(ctx, code, oauth2.VerifierOption(attempt.Get("verifier")))
	if err != nil {
		return who, err
	}
	signed, _ := granted.Extra("id_token").(string)
	id, err := found.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, signed)
	if err != nil {
		return who, err
	}
	if id.Nonce == "" || id.Nonce != attempt.Get("nonce") {
		return who, errors.New("the ID token is for another sign-in: its nonce differs")
	}
	if err := id.Claims(&who); err != nil {
		return who, err
	}
	if (who.Email == "" || who.Verified == nil) && found.UserInfoEndpoint() != "" { // where the standard puts them in this flow
		info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(granted))
		if err != nil {
			return who, err
		}
		if info.Subject != id.Subject {
			return who, errors.New("the user info is about someone other than the ID token")
		}
		who.Email, who.Verified = info.Email, info.EmailVerified
	}
	// Lowering the case of other letters could turn a stranger's address into a user's, as the Kelvin sign becomes k.
	foreign := strings.ContainsFunc(who.Email, func(r rune) bool { return r > unicode.MaxASCII && unicode.ToLower(r) != r })
	if who.Verified != true && who.Verified != "true" || !strings.Contains(who.Email, "@") || foreign || settings.CheckName("user", who.Email) != nil {
		return who, api.Errorf(api.Unauthenticated, "the sign-in provider gave no verified email address: verify it there, or ask an admin for a sign-in link")
	}
	who.subject, who.Email = id.Issuer+" "+id.Subject, UserName(who.Email)
	return who, nil
}

// admit finds or adds the user. The first account to sign in under a name keeps it, since an address can be given to someone else.
func (a *Access) admit(ctx context.Context, tx *commit.Tx, who identity) (origin, error) {
	from := origin{kind: session, name: who.Email, how: "by OIDC"}
	domain := who.Email[strings.LastIndex(who.Email, "@")+1:]
	person, err := tx.DB.User.Query().Where(user.Name(who.Email)).Only(ctx)
	switch {
	case ent.IsNotFound(err) && slices.ContainsFunc(a.config.OIDC.Domains, func(open string) bool { return UserName(open) == domain }):
		grants := []api.Grant{{Role: "VIEWER", Dags: authz.Everything}}
		person, err = tx.DB.User.Create().SetName(who.Email).SetSubject(who.subject).SetGrants(grants).SetCreatedAt(tx.Now).Save(ctx)
		from.how += ", and became " + describe(grants)
		tx.Changed(userChanged, who.Email)
	case ent.IsNotFound(err):
		err = api.Errorf(api.Unauthenticated, "%s is not a user here: ask an admin to add you", who.Email)
	case err != nil:
	case person.Disabled:
		err = errDisabled
	case cmp.Or(person.Subject, who.subject) != who.subject:
		err = api.Errorf(api.Unauthenticated, "another account has signed in as %s before: ask an admin to delete that user and add them again", who.Email)
	case person.Subject == "":
		err = person.Update().SetSubject(who.subject).Exec(ctx)
	}
	if err == nil {
		from.userID = &person.ID
	}
	return from, err
}
