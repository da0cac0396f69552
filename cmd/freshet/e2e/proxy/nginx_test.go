// Package proxy_test uses a server through a real nginx.
package proxy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/cmd/freshet/server"
	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// usualAddress stands for the server's in a location block.
const usualAddress = "http://127.0.0.1:8080"

// site is a location block, and the path of the public URL that goes with it.
type site struct{ path, location string }

var (
	atRoot    = site{"", "location / { proxy_pass " + usualAddress + "; }"}
	passing   = site{"/tools/freshet", "location /tools/freshet/ { proxy_pass " + usualAddress + "; }"}
	stripping = site{"/freshet", "location /freshet/ { proxy_pass " + usualAddress + "/; }"}
)

func documented(t *testing.T) site {
	manual, err := os.ReadFile("../../../../docs/operating.md")
	pgtest.Check(t, err)
	return site{"/freshet", regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(string(manual))[1]}
}

// proxied is a server with no runner of its own, whose client goes through nginx.
type proxied struct {
	*servertest.Server
	errorLog string
}

// start leaves nginx its own defaults, but for where it keeps its files.
func start(t *testing.T, at site) proxied {
	nginx, port, dir := daemontest.Program(t, "nginx"), daemontest.Port(t), t.TempDir()
	public := "http://127.0.0.1:" + port + at.path
	s := servertest.Start(t, "", servertest.Slots(0), func(c *server.Config) { c.PublicURL = public })
	config, errorLog := filepath.Join(dir, "nginx.conf"), filepath.Join(dir, "error.log")
	pgtest.Check(t, os.WriteFile(config, fmt.Appendf(nil, `daemon off; master_process off; pid pid; events {}
		http {
			access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
			server { listen 127.0.0.1:%s; %s }
		}`, port, strings.ReplaceAll(at.location, usualAddress, s.URL)), 0o600))
	daemontest.Serve(t, port, nginx, "-p", dir, "-c", config, "-e", errorLog)
	s.Base = public
	return proxied{s, errorLog}
}

// refusals counts the requests that nginx has found too large.
func (p proxied) refusals() int {
	text, err := os.ReadFile(p.errorLog)
	pgtest.Check(p.T, err)
	return strings.Count(string(text), "too large body")
}
