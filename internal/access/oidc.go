package access

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/commit"
)

// OIDC is the settings of an OpenID Connect provider. With no Issuer, there is none.
type OIDC struct {
	Issuer, ClientID string
	ClientSecret     string   // empty for a public client
	Domains          []string // people with an address at one of these become viewers when they first sign in
	Scopes           []string // to ask for, besides openid and email
	GroupsClaim      string   // empty for DefaultGroupsClaim
}

func (o OIDC) check() error {
	if (o.Issuer == "") != (o.ClientID == "") || o.Issuer == "" && (o.ClientSecret != "" || len(o.Domains) > 0 || len(o.Scopes) > 0) {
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
		RedirectURL: a.state.PublicURL + callbackPath, Scopes: append([]string{oidc.ScopeOpenID, "email"}, settings.Scopes...)}, nil
}

// redirecting sends the browser where a step says, or to the dashboard with its error.
func (a *Access) redirecting(step func(http.ResponseWriter, *http.Request) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		to, err := step(w, request)
		if err = a.limited(request.Context(), err); err != nil {
			if api.CodeOf(err) == "" {
				err = a.internal(err)
			}
			to = a.browsers.home + "#error=" + strings.ReplaceAll(url.QueryEscape(err.Error()), "+", "%20")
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
	attempt := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {localPath(cmp.Or(request.FormValue("next"), a.browsers.home))}}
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
		refusal = strings.TrimSuffix(refusal+": "+request.FormValue("error_description"), ": ")
		return "", api.Errorf(api.Unauthenticated, "the sign-in provider answered %.400s", refusal)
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

// redeem trades a code for what the provider says of the person who signed in.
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
	if err := checkSubject(id.Subject); err != nil {
		return who, fmt.Errorf("the ID token names no account: %s", err.Error())
	}
	var inToken, inInfo claims
	if err := id.Claims(&inToken); err != nil {
		return who, err
	}
	var infoErr error
	if a.config.OIDC.needsUserInfo(inToken) && found.UserInfoEndpoint() != "" {
		inInfo, infoErr = userInfo(ctx, found, granted)
	}
	if inInfo != nil && inInfo.text("sub") != id.Subject {
		return who, errors.New("the user info is about someone other than the ID token")
	}
	who = a.config.OIDC.identify(Account{id.Issuer, id.Subject}, inToken, inInfo)
	// The ID token alone says who this is. Going on without the rest can only give them less.
	if infoErr != nil {
		a.config.Logger.Warn().Err(infoErr).Msg("the OIDC provider's user info could not be read")
		if inToken.find(a.config.OIDC.groupsClaim()) == nil {
			who.groupsUnknown = cmp.Or(who.groupsUnknown, "the provider's user info could not be read")
		}
	}
	return who, nil
}

func userInfo(ctx context.Context, from *oidc.Provider, granted *oauth2.Token) (found claims, _ error) {
	info, err := from.UserInfo(ctx, oauth2.StaticTokenSource(granted))
	if err == nil {
		err = info.Claims(&found)
	}
	return found, err
}
