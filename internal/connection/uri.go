package connection

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// wholeExtra is the query parameter that carries extra as one JSON object.
const wholeExtra = "__extra__"

const encodeHint = "percent-encode any / ? # @ : in the login and password"

var scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+._-]*$`)

// parseURI reads type://[protocol://]login:password@host:port/schema?extra.
// It does without net/url, which refuses an encoded host such as a socket's path and quotes its input in errors.
func parseURI(text string) (*api.Connection, error) {
	c := &api.Connection{}
	rest, untyped := strings.CutPrefix(text, "//")
	if !untyped {
		var found bool
		c.Type, rest, found = strings.Cut(text, "://")
		if !found || !scheme.MatchString(c.Type) {
			return nil, errors.New("write it as type://login:password@host:port/schema?key=value, or as a JSON object")
		}
	}
	var protocol string
	if before, after, found := strings.Cut(rest, "://"); found && scheme.MatchString(before) {
		protocol, rest = before+"://", after
	}
	// Airflow drops all that follows a #, which turns part of a password into the host.
	if strings.Contains(rest, "#") {
		return nil, errors.New("it holds a #: write that as %23")
	}
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	if strings.Contains(path, "@") && authority != "" && !strings.Contains(authority, "@") {
		return nil, errors.New("an @ follows the first /: " + encodeHint)
	}
	c.Schema = unescape(path)

	if at := strings.LastIndex(authority, "@"); at >= 0 {
		login, password, _ := strings.Cut(authority[:at], ":")
		c.Login, c.Password, authority = unescape(login), unescape(password), authority[at+1:]
	}
	host, port, _ := strings.Cut(authority, ":")
	if inner, bracketed := strings.CutPrefix(authority, "["); bracketed {
		var closed bool
		host, port, closed = strings.Cut(inner, "]")
		if !closed {
			return nil, errors.New("the host has a [ with no ]")
		}
		port = strings.TrimPrefix(port, ":")
	}
	if host != "" {
		c.Host = protocol + unescape(host)
	}
	var err error
	if c.Port, err = parsePort(port); err != nil {
		return nil, fmt.Errorf("%w; %s", err, encodeHint)
	}
	c.Extra, err = parseQuery(query)
	return c, err
}

// parseQuery makes extra of a query. A value that is valid JSON keeps its type, as in Airflow.
func parseQuery(query string) (json.RawMessage, error) {
	extra := map[string]any{}
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, "+", " "), "&") {
		if pair == "" {
			continue
		}
		key, value, _ := strings.Cut(pair, "=")
		key, value = unescape(key), unescape(value)
		switch {
		case key == wholeExtra:
			return parseExtra(value)
		case json.Valid([]byte(value)):
			extra[key] = json.RawMessage(value)
		default:
			extra[key] = value
		}
	}
	text, err := jsontext.Marshal(extra)
	if err != nil {
		return nil, errExtra
	}
	return parseExtra(string(text))
}

// unescape leaves a % that starts no escape as it is, like Python's unquote.
func unescape(s string) string {
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if b, err := hex.DecodeString(s[i+1 : i+3]); err == nil {
				out.Write(b)
				i += 2
				continue
			}
		}
		out.WriteByte(s[i])
	}
	return out.String()
}

func escape(s string) string {
	return strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
}

// URI writes a connection, secrets included, in the form that Parse and Airflow read.
func URI(c *api.Connection) string {
	uri := "//"
	if c.Type != "" {
		uri = strings.ReplaceAll(strings.ToLower(c.Type), "_", "-") + "://"
	}
	host := c.Host
	if protocol, rest, found := strings.Cut(host, "://"); found && rest != "" && c.Type != "" && scheme.MatchString(protocol) {
		uri, host = uri+protocol+"://", rest
	}
	switch {
	case c.Password != "":
		uri += escape(c.Login) + ":" + escape(c.Password) + "@"
	case c.Login != "":
		uri += escape(c.Login) + "@"
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.Is6() && addr.Zone() == "" {
		uri += "[" + host + "]"
	} else {
		uri += escape(host)
	}
	if c.Port != 0 {
		uri += ":" + strconv.Itoa(c.Port)
	}
	query := formatQuery(c)
	if c.Schema != "" || query != "" {
		uri += "/" + escape(c.Schema)
	}
	if query != "" {
		uri += "?" + query
	}
	return uri
}

// formatQuery gives each key a parameter of its own if every value would be read back as the same text.
func formatQuery(c *api.Connection) string {
	extra := ExtraOf(c)
	query := url.Values{}
	for key, value := range extra {
		text := extra.Text(key)
		if value[0] != '"' || key == wholeExtra || json.Valid([]byte(text)) {
			return url.Values{wholeExtra: {string(c.Extra)}}.Encode()
		}
		query.Set(key, text)
	}
	return query.Encode()
}
