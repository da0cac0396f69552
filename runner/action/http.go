package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/render"
	"github.com/freshet-dev/freshet/runner/action/network"
)

const (
	maxResponseBytes = 16 << 20
	maxRedirects     = 10
	excerptBytes     = 2 << 10
)

// httpAnswer is a response whose body was read, up to one byte past maxResponseBytes.
type httpAnswer struct {
	request string // the method and the URL, with no query
	status  int
	header  http.Header
	body    []byte
}

func runHTTP(ctx context.Context, t *Try) error {
	spec := t.Work.Task.HTTP
	answer, err := sendHTTP(ctx, t, "http", spec)
	if err != nil {
		return err
	}
	passed, err := answer.judge(t, spec.Check)
	if err == nil && !passed {
		return fmt.Errorf("%s: the check is false: %s", answer.request, spec.Check)
	}
	return err
}

func probeHTTP(ctx context.Context, t *Try) (bool, error) {
	spec := t.Work.Task.Sensor.HTTP
	answer, err := sendHTTP(ctx, t, t.probeField("http"), spec)
	if err != nil {
		return false, err
	}
	if answer.status == http.StatusNotFound {
		t.saw("%s: the server answered 404 Not Found", answer.request)
		return false, nil
	}
	met, err := answer.judge(t, spec.Check)
	if !met && err == nil {
		t.saw("%s: the response does not meet %s", answer.request, spec.Check)
	}
	return met, err
}

// judge fails on any status but 2xx, and keeps the body if the check is true.
func (a *httpAnswer) judge(t *Try, check string) (passed bool, err error) {
	defer func() {
		if !passed && len(a.body) > 0 {
			// Masking comes first, since half a secret is not recognised.
			text := t.Secrets.String(string(a.body))
			t.Logf("%s", text[:min(len(text), excerptBytes)])
		}
	}()
	if a.status/100 != 2 {
		return false, fmt.Errorf("%s: the server answered %d %s", a.request, a.status, http.StatusText(a.status))
	}
	if check != "" {
		if len(a.body) > maxResponseBytes {
			return false, fmt.Errorf("%s: the response is over %d MiB, too large to check", a.request, maxResponseBytes>>20)
		}
		passed, err := t.Render().Truth(check, map[string]any{"response": render.Response(a.status, a.header, a.body)})
		if !passed || err != nil {
			return false, err
		}
	}
	// The request has had its effect, so a body that cannot be kept must not cause a retry.
	if len(a.body) > api.MaxXComBytes || !utf8.Valid(a.body) {
		t.skipXCom(fmt.Errorf("the body is over %d MiB or is not UTF-8", api.MaxXComBytes>>20))
	} else if err := t.Push(api.ReturnValue, string(a.body)); err != nil {
		t.skipXCom(err)
	}
	return true, nil
}

func sendHTTP(ctx context.Context, t *Try, field string, spec *dag.HTTP) (*httpAnswer, error) {
	c := &api.Connection{}
	if spec.Connection != "" {
		var err error
		if c, err = t.connectionFor(field+".connection", spec.Connection); err != nil {
			return nil, err
		}
	}
	request, err := buildRequest(ctx, t, field, spec, c)
	if err != nil {
		return nil, err
	}
	client, release, err := httpClient(connection.ExtraOf(c))
	if err != nil {
		return nil, network.WrapError(c, err)
	}
	defer release()
	answer, err := exchange(client, request)
	if err != nil {
		return nil, err
	}
	t.Logf("%s: %d %s, %d bytes", answer.request, answer.status, http.StatusText(answer.status), len(answer.body))
	return answer, nil
}

// exchange sends a request. Its errors leave out the query, where signed URLs keep their secrets.
func exchange(client *http.Client, request *http.Request) (*httpAnswer, error) {
	u := request.URL
	answer := &httpAnswer{request: request.Method + " " + u.Scheme + "://" + u.Host + u.EscapedPath()}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", answer.request, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer.status, answer.header = response.StatusCode, response.Header
	if answer.body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1)); err != nil {
		return nil, fmt.Errorf("%s: read the response: %w", answer.request, err)
	}
	return answer, nil
}

// httpClient shares sockets between tries, except for a connection with TLS settings of its own.
func httpClient(extra connection.Extra) (client *http.Client, release func(), err error) {
	client = &http.Client{CheckRedirect: checkRedirect}
	if text := extra.Text("timeout"); text != "" {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, nil, errors.New("timeout must be a number of seconds")
		}
		client.Timeout = time.Duration(seconds * float64(time.Second))
	}
	if extra.Text("verify", "proxies", "proxy") == "" {
		return client, func() {}, nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = network.TLSConfig(extra); err != nil {
		return nil, nil, err
	}
	if extra.Text("proxies", "proxy") != "" {
		transport.Proxy = proxyFor(extra)
	}
	client.Transport = transport
	return client, transport.CloseIdleConnections, nil
}

// proxyFor follows the extra "proxies" or "proxy": one URL, or an object of them by scheme.
func proxyFor(extra connection.Extra) func(*http.Request) (*url.URL, error) {
	return func(request *http.Request) (*url.URL, error) {
		address := extra.Text("proxies", "proxy")
		if byScheme := connection.ExtraOf(&api.Connection{Extra: []byte(address)}); byScheme != nil {
			scheme, host := request.URL.Scheme, "://"+request.URL.Hostname()
			address = byScheme.Text(scheme+host, scheme, "all"+host, "all")
			if address == "" {
				return http.ProxyFromEnvironment(request)
			}
		}
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		proxy, err := url.Parse(address)
		if err != nil {
			return nil, errors.New("the connection's proxy is not a URL") // the error would quote its password
		}
		return proxy, nil
	}
}

// checkRedirect keeps headers within the first origin. By itself net/http strips only Authorization and Cookie,
// and not for another port or a subdomain.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	if via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return fmt.Errorf("refused a redirect from https to %s://%s", next.URL.Scheme, next.URL.Host)
	}
	next.Header.Del("Referer")
	left := !sameOrigin(next.URL, via[0].URL)
	for _, hop := range via {
		left = left || !sameOrigin(hop.URL, via[0].URL)
	}
	for name := range next.Header {
		if left && name != "Accept" && name != "Content-Type" && name != "User-Agent" {
			delete(next.Header, name)
		}
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}
