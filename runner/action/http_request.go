package action

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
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
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/runner/action/network"
)

// httpSettings are the keys of extra that Airflow reads as settings. Every other key is a header.
var httpSettings = []string{
	"allow_redirects", "cert", "check_response", "max_redirects", "proxies", "proxy", "stream",
	"timeout", "trust_env", "verify", "verify_ssl",
}

func buildRequest(ctx context.Context, t *Try, field string, spec *dag.HTTP, c *api.Connection) (*http.Request, error) {
	r := t.Render()
	target, err := r.URL(field+".url", spec.URL)
	if err != nil {
		return nil, err
	}
	address, err := resolveURL(c, target)
	if err != nil {
		return nil, network.WrapError(c, err)
	}
	method, err := r.Text(field+".method", spec.Method)
	if err != nil {
		return nil, err
	}
	var body []byte
	if len(spec.Body) > 0 {
		if body, err = r.JSON(field+".body", spec.Body); err != nil {
			return nil, err
		}
		method = cmp.Or(method, http.MethodPost)
	}
	var text string
	isText := json.Unmarshal(body, &text) == nil
	if isText {
		body = []byte(text)
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(method), address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%s.method: %w", field, err)
	}

	request.Header.Set("User-Agent", "freshet")
	if !isText && len(body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	}
	setConnectionHeaders(request, c)
	for name, src := range spec.Headers {
		value, err := r.Header(field+".headers."+name, src)
		if err != nil {
			return nil, err
		}
		if connection.SensitiveName(name) {
			t.Secrets.Add(strings.TrimPrefix(value, "Bearer "))
		}
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, nil
}

func setConnectionHeaders(request *http.Request, c *api.Connection) {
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

// resolveURL joins a task's URL to its connection's. The connection's credentials go to no host but its own.
func resolveURL(c *api.Connection, target string) (*url.URL, error) {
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
