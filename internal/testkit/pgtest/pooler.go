package pgtest

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/testkit/daemontest"
)

// PoolMode says for how long PgBouncer lends a connection to a client.
type PoolMode string

// The modes of PgBouncer's pool_mode.
const (
	Session     PoolMode = "session"
	Transaction PoolMode = "transaction"
)

// Pooler runs PgBouncer until the test ends, and returns a database's URL through it. It has its default settings but for
// the mode and any further lines, such as "default_pool_size = 2".
func Pooler(t testing.TB, database string, mode PoolMode, settings ...string) string {
	t.Helper()
	program, port := daemontest.Program(t, "pgbouncer"), daemontest.Port(t)
	address, err := url.Parse(database)
	Check(t, err)
	dir := t.TempDir()
	users, config := filepath.Join(dir, "users"), filepath.Join(dir, "pgbouncer.ini")
	lines := append([]string{
		"[databases]", fmt.Sprintf("* = host=%s port=%s", address.Hostname(), address.Port()),
		"[pgbouncer]", "listen_addr = 127.0.0.1", "listen_port = " + port, "unix_socket_dir =",
		"auth_type = trust", "auth_file = " + users, "pool_mode = " + string(mode),
	}, settings...)
	if os.Geteuid() == 0 { // it refuses to stay root, and reads its files first
		lines = append(lines, "user = nobody")
	}
	Check(t, os.WriteFile(users, fmt.Appendf(nil, "%q \"\"\n", address.User.Username()), 0o600))
	Check(t, os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	daemontest.Serve(t, port, program, config)
	address.Host = net.JoinHostPort("127.0.0.1", port)
	return address.String()
}
