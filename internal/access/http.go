package access

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/state"
)

// browsers is how sessions travel.
type browsers struct {
	cookie  string // its name differs by database, since a browser shares cookies among the ports of a host
	secure  bool
	home    string // the path of the dashboard's first page
	origins http.CrossOriginProtection
}

func (b *browsers) configure(s *state.State) error {
	public, err := url.Parse(s.PublicURL)
	if err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" {
		return fmt.Errorf("--public-url must be a URL such as https://freshet.example.com, not %q", s.PublicURL)
	}
	b.cookie, b.secure = fmt.Sprintf("freshet_%.4x", sha256.Sum256(s.Dispatch.Tries)), public.Scheme == "https"
	b.home = public.Path + "/"
	return b.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host)
}

var errCrossSite = api.Errorf(api.Forbidden, "a browser's session cannot be used from another site: send a token as Authorization: Bearer TOKEN. "+
	"If this is the dashboard behind a proxy, give the server its address as --public-url")

// checkOrigin refuses a request that a page of another origin made. The library lets every GET pass, but a GET may open a WebSocket.
func (b *browsers) checkOrigin(request *http.Request) error {
	if b.origins.Check(&http.Request{Method: http.MethodPost, Host: request.Host, URL: request.URL, Header: request.Header}) != nil {
		return errCrossSite
	}
	return nil
}

// set stores a cookie that scripts cannot read. With no value, it removes it.
func (b *browsers) set(w http.ResponseWriter, name, value string, life time.Duration, sameSite http.SameSite) {
	cookie := &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: max(int(life.Seconds()), 1), HttpOnly: true, Secure: b.secure, SameSite: sameSite}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

func (b *browsers) setSession(w http.ResponseWriter, s opened) {
	b.set(w, b.cookie, s.text, s.life, http.SameSiteStrictMode)
}

// Bearer returns the token in an Authorization header.
func Bearer(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// AuthenticateRequest returns a context in which a request's sender is the caller: by its Authorization header or, without one,
// by its browser's session.
func (a *Access) AuthenticateRequest(request *http.Request) (context.Context, error) {
	ctx := WithAddress(request)
	if header := request.Header.Get("Authorization"); header != "" {
		return a.Authenticate(ctx, Bearer(header))
	}
	cookie, err := request.Cookie(a.browsers.cookie)
	if err != nil {
		return nil, errToken
	}
	if err := a.browsers.checkOrigin(request); err != nil {
		return nil, err
	}
	found, err := a.holder(ctx, cookie.Value, session, adminSession)
	if api.CodeOf(err) == api.Unauthenticated {
		return nil, api.Errorf(api.Unauthenticated, "the session has ended: sign in again")
	} else if err != nil {
		return nil, err
	}
	return authz.With(ctx, found.Principal), nil
}

var statuses = map[api.Code]int{
	api.BadInput: http.StatusBadRequest, api.Unauthenticated: http.StatusUnauthorized, api.Forbidden: http.StatusForbidden,
	api.LimitExceeded: http.StatusTooManyRequests, api.Unavailable: http.StatusServiceUnavailable,
}

// Refuse answers a request that could not be authenticated or signed in, in the form of GraphQL's errors.
func (a *Access) Refuse(w http.ResponseWriter, err error) {
	status, known := statuses[api.CodeOf(err)]
	switch {
	case !known:
		status, err = http.StatusInternalServerError, a.internal(err)
	case status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case status == http.StatusTooManyRequests:
		w.Header().Set("Retry-After", strconv.Itoa(int(failurePause.Seconds())))
	}
	answer(w, status, map[string]any{"errors": []any{map[string]any{"message": err.Error(), "extensions": map[string]any{"code": api.CodeOf(err)}}}})
}

func (a *Access) internal(err error) error {
	a.config.Logger.Error().Err(err).Msg("a sign-in failed")
	return api.Errorf(api.Internal, "something went wrong in the server: its log has the cause")
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Handler serves /auth/, where browsers sign in and out.
func (a *Access) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /auth/methods", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, map[string]bool{"oidc": a.config.OIDC.Issuer != ""})
	})
	mux.HandleFunc("POST /auth/session", a.fromOwnPage(a.signIn))
	mux.HandleFunc("POST /auth/logout", a.fromOwnPage(a.signOut))
	if a.config.OIDC.Issuer != "" {
		mux.HandleFunc("GET /auth/oidc/start", a.redirecting(a.startOIDC))
		mux.HandleFunc("GET "+callbackPath, a.redirecting(a.finishOIDC))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, request.WithContext(WithAddress(request)))
	})
}

// fromOwnPage keeps another site from signing a browser out, or in as someone else.
func (a *Access) fromOwnPage(do func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		err := a.browsers.checkOrigin(request)
		if err == nil {
			err = do(w, request)
		}
		if err != nil {
			a.Refuse(w, err)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

var errTooMany = api.Errorf(api.LimitExceeded, "there have been too many failed attempts to sign in from this address: wait a minute")

// limited counts a failure to sign in, and past the limit hides its cause.
func (a *Access) limited(ctx context.Context, err error) error {
	if api.CodeOf(err) == api.Unauthenticated && !a.attempts.fail(addressOf(ctx)) {
		return errTooMany
	}
	return err
}

const maxSignInBytes = 8 << 10

func (a *Access) signIn(w http.ResponseWriter, request *http.Request) error {
	var body struct{ Token string }
	if json.NewDecoder(http.MaxBytesReader(w, request.Body, maxSignInBytes)).Decode(&body) != nil {
		return api.Errorf(api.BadInput, `the body must be JSON such as {"token": "..."}`)
	}
	made, err := a.exchange(request.Context(), strings.TrimSpace(body.Token))
	if err != nil {
		return a.limited(request.Context(), err)
	}
	a.browsers.setSession(w, made)
	return nil
}

func (a *Access) signOut(w http.ResponseWriter, request *http.Request) error {
	if cookie, err := request.Cookie(a.browsers.cookie); err == nil {
		if err := a.end(request.Context(), cookie.Value); err != nil {
			return err
		}
	}
	a.browsers.setSession(w, opened{})
	return nil
}
