package store

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/lib/pq"
)

// ignoredOptions are libpq's, or a provider's own, and no settings of the server. Our own watch on the connections is
// stricter than any keepalive.
var ignoredOptions = []string{"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout",
	"sslcompression", "pgbouncer", "supa", "connection_limit", "pool_timeout"}

// address is a database's URL as lib/pq takes it, and the settings that it asks for.
type address struct {
	url      string
	settings map[string]string
}

// parseAddress reads a URL as libpq would. Its errors, unlike those of both parsers, never repeat a piece of a password.
func parseAddress(text string) (address, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return address{}, errors.New("--database must start with postgres:// or postgresql://, with no +driver, as in postgres://USER:PASSWORD@HOST/NAME")
	}
	parsed, options, err := parseHosts(scheme, rest)
	if err != nil {
		return address{}, errors.New("--database is not a well-formed URL: check its host and port, and write any / ? # or % in its password as %2F %3F %23 or %25")
	}
	if options.Get("gssencmode") == "require" {
		return address{}, errors.New("--database: gssencmode=require is not supported: use TLS, with sslmode")
	}
	// lib/pq cannot bind a sign-in to its TLS channel. Checking the certificate keeps out the same impostor.
	if options.Get("channel_binding") == "require" && options.Get("sslmode") != "verify-ca" {
		options.Set("sslmode", "verify-full")
	}
	for _, name := range append([]string{"channel_binding", "gssencmode"}, ignoredOptions...) {
		options.Del(name)
	}
	parsed.RawQuery = options.Encode()
	config, err := pq.NewConfig(parsed.String())
	if err != nil {
		return address{}, fmt.Errorf("--database: %w", err)
	}
	// A pooler refuses most settings at start-up, so they are set once the connection is open.
	for name := range config.Runtime {
		options.Del(name)
	}
	if len(config.Multi) > 0 && config.TargetSessionAttrs == "" {
		options.Set("target_session_attrs", "read-write")
	}
	if config.ConnectTimeout == 0 {
		options.Set("connect_timeout", fmt.Sprint(connectLimit.Seconds()))
	}
	parsed.RawQuery = options.Encode()
	return address{parsed.String(), config.Runtime}, nil
}

// parseHosts parses a URL, and moves a list of hosts into its options, which is where lib/pq takes one.
func parseHosts(scheme, rest string) (*url.URL, url.Values, error) {
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndex(rest[:end], "@") + 1
	var hosts, ports []string
	if list := rest[start:end]; strings.Contains(list, ",") {
		for one := range strings.SplitSeq(list, ",") {
			host, err := url.Parse("//" + one)
			if err != nil {
				return nil, nil, err
			}
			hosts, ports = append(hosts, host.Hostname()), append(ports, cmp.Or(host.Port(), "5432"))
		}
		rest = rest[:start] + rest[end:]
	}
	parsed, err := url.Parse(scheme + "://" + rest)
	if err != nil {
		return nil, nil, err
	}
	options := parsed.Query()
	if hosts != nil {
		options.Set("host", strings.Join(hosts, ","))
		options.Set("port", strings.Join(ports, ","))
	}
	return parsed, options, nil
}
