// Package pgtest starts scratch PostgreSQL servers for tests, from the installed binaries.
package pgtest

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	_ "github.com/lib/pq" // the driver

	"github.com/freshet-dev/freshet/internal/testkit/testport"
)

// ErrNotInstalled means that PostgreSQL's programs were not found.
var ErrNotInstalled = errors.New("PostgreSQL is not installed")

// Server is a scratch server on loopback.
type Server struct {
	bin, dir  string
	port      int
	settings  string
	owner     *syscall.Credential // PostgreSQL refuses to run as root
	databases atomic.Int64
}

var (
	shared  *Server
	startUp = sync.OnceValue(func() (err error) {
		shared, err = newServer(sharedSettings())
		return err
	})
)

// sharedSettings spares the package's server every flush to disk, since no test crashes it. A benchmark measures
// those flushes, so it keeps them.
func sharedSettings() string {
	if bench := flag.Lookup("test.bench"); bench != nil && bench.Value.String() != "" {
		return ""
	}
	return "-c fsync=off -c full_page_writes=off"
}

// Main runs a package's tests and then removes the server that URL started for them.
func Main(m *testing.M) {
	code := m.Run()
	if shared != nil {
		shared.Remove()
	}
	os.Exit(code)
}

// URL returns a new empty database on the package's server.
func URL(t testing.TB) string {
	t.Helper()
	Check(t, startUp())
	return shared.Database(t)
}

// Copy returns a new database on the package's server that is a copy of the one at a URL, to which no one may be connected.
func Copy(t testing.TB, original string) string {
	t.Helper()
	address, err := url.Parse(original)
	Check(t, err)
	return shared.create(t, path.Base(address.Path))
}

// Check fails the test on an error, but skips it where PostgreSQL is missing outside CI.
func Check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Each runs a test once on SQLite, for which url is empty, and once on PostgreSQL.
func Each(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, "") })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, URL(t)) })
}

// New makes and starts a server with PostgreSQL's usual durability, which a test may crash.
func New() (*Server, error) { return newServer("") }

func newServer(settings string) (*Server, error) {
	s := &Server{settings: settings}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		s.bin = filepath.Dir(debian[len(debian)-1])
	} else if path, err := exec.LookPath("initdb"); err == nil {
		s.bin = filepath.Dir(path)
	} else {
		return nil, ErrNotInstalled
	}
	var err error
	if s.port, err = testport.Reserve(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "freshet-pg-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return nil, err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(s.dir, uid, gid); err != nil {
			return nil, err
		}
	}
	if err := s.run("initdb", "--username=freshet", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8"); err != nil {
		return nil, err
	}
	return s, s.Start()
}

// Start starts a stopped server and waits until it answers.
func (s *Server) Start() error {
	options := fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300 %s", s.port, s.settings)
	return s.run("pg_ctl", "start", "--wait", "--log", filepath.Join(s.dir, "log"), "-o", options)
}

// Crash stops the server with no checkpoint, so that it must recover when it starts.
func (s *Server) Crash() error { return s.run("pg_ctl", "stop", "--wait", "--mode=immediate") }

// Remove stops the server and deletes its files.
func (s *Server) Remove() {
	_ = s.Crash()
	_ = os.RemoveAll(s.dir)
}

// Database creates an empty database and returns its URL.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	return s.create(t, "template1")
}

func (s *Server) create(t testing.TB, template string) string {
	t.Helper()
	db, err := sql.Open("postgres", s.URL("postgres"))
	Check(t, err)
	defer db.Close()
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	_, err = db.Exec("CREATE DATABASE " + name + " TEMPLATE " + template)
	Check(t, err)
	return s.URL(name)
}

// URL returns the URL of a database on the server.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://freshet@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

func (s *Server) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"PGDATA=" + filepath.Join(s.dir, "data")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}
