package httpaction

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
)

// httpSettings are the keys of extra that Airflow reads as settings. Every other key is a header.
var httpSettings = []string{
	"allow_redirects", "cert", "check_response", "max_redirects", "proxies", "proxy", "stream",
	"timeout", "trust_env", "verify", "verify_ssl",
}

// SetConnectionHeaders adds a connection's login, and the headers in its extra.
func SetConnectionHeaders(request *http.Request, c *api.Connection) {
	if c.Login != "" {
		request.SetBasicAuth(c.Login, c.Password)
	}
	extra := connection.ExtraOf(c)
	for name := range extra {
		if !slices.Contains(httpSettings, name) {
			request.Header.Set(name, extra.Text(name))
		}
	}
}

// ResolveURL joins a task's URL to its connection's. The connection's credentials go to no host but its own.
func ResolveURL(c *api.Connection, target string) (*url.URL, error) {
	if c.Host == "" {
		return parseWebURL(target)
	}
	base, err := baseURL(c)
	if err != nil {
		return nil, err
	}
	if u, err := parseWebURL(target); err == nil {
		if !sameOrigin(u, base) {
			return nil, fmt.Errorf("it is for %s://%s, but the url is on %s://%s: write only the path", base.Scheme, base.Host, u.Scheme, u.Host)
		}
		return u, nil
	}
	if target == "" || target[0] == '?' {
		return parseWebURL(base.String() + target)
	}
	return parseWebURL(strings.TrimSuffix(base.String(), "/") + "/" + strings.TrimPrefix(target, "/"))
}

// baseURL reads schema as Airflow does, as the protocol; any other schema is the path of https://host/path.
func baseURL(c *api.Connection) (*url.URL, error) {
	protocol, host, path := "http", c.Host, c.Schema
	if c.Type == "https" {
		protocol = "https"
	}
	if path == "http" || path == "https" {
		protocol, path = path, ""
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.Is6() {
		host = "[" + host + "]"
	}
	if !strings.Contains(host, "://") {
		host = protocol + "://" + host
	}
	base, err := parseWebURL(host)
	if err != nil {
		return nil, err
	}
	if c.Port != 0 {
		base.Host = net.JoinHostPort(base.Hostname(), strconv.Itoa(c.Port))
	}
	if path != "" {
		base.Path = strings.TrimSuffix(base.Path, "/") + "/" + path
	}
	return base, nil
}

// parseWebURL quotes nothing in its errors, since a malformed URL may hold a password anywhere.
func parseWebURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.ReplaceAll(strings.TrimSpace(text), " ", "%20"))
	if err != nil {
		return nil, errors.New("the url is malformed: check its host, its port and its % escapes")
	}
	if u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the url must start with http:// or https:// and a host, unless a connection gives them")
	}
	return u, nil
}

// TryConnection asks for the base URL. Many APIs have nothing there, so only a refused login and the server's own fault are failures.
func TryConnection(ctx context.Context, c *api.Connection) (string, error) {
	base, err := baseURL(c)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.String(), nil)
	if err != nil {
		return "", err
	}
	SetConnectionHeaders(request, c)
	client, release, err := NewClient(connection.ExtraOf(c))
	if err != nil {
		return "", err
	}
	defer release()
	answer, err := Send(client, request)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("the server answered %d %s to %s", answer.Status, http.StatusText(answer.Status), answer.Request)
	if answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden || answer.Status >= http.StatusInternalServerError {
		return "", errors.New(message)
	}
	return message, nil
}
