// Package httpaction sends HTTP requests by a connection: its URL, headers, proxy and TLS settings. It keeps the connection's
// credentials from any other origin, and knows nothing of tries.
package httpaction

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/runner/action/network"
)

// MaxResponseBytes is the longest body that is read whole.
const MaxResponseBytes = 16 << 20

const maxRedirects = 10

// Answer is a response whose body was read, up to one byte past MaxResponseBytes.
type Answer struct {
	Request string // the method and the URL, with no query
	Status  int
	Header  http.Header
	Body    []byte
}

// Send sends a request. Its errors leave out the query, where signed URLs keep their secrets.
func Send(client *http.Client, request *http.Request) (*Answer, error) {
	u := request.URL
	answer := &Answer{Request: request.Method + " " + u.Scheme + "://" + u.Host + u.EscapedPath()}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", answer.Request, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer.Status, answer.Header = response.StatusCode, response.Header
	if answer.Body, err = io.ReadAll(io.LimitReader(response.Body, MaxResponseBytes+1)); err != nil {
		return nil, fmt.Errorf("%s: read the response: %w", answer.Request, err)
	}
	return answer, nil
}

// NewClient shares sockets between tries, except for a connection with TLS settings of its own.
func NewClient(extra connection.Extra) (client *http.Client, release func(), err error) {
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
