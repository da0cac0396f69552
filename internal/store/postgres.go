package store

import (
	"context"
	"crypto/x509"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"entgo.io/ent/dialect"
	"github.com/lib/pq"

	"github.com/freshet-dev/freshet/internal/api"
)

const (
	stallLimit   = 3 * time.Second // how long PostgreSQL lets a frozen server keep the write lock
	connectLimit = 5 * time.Second // for each host
)

func (s *Store) openPostgres(ctx context.Context, databaseURL string) (err error) {
	s.Dialect = dialect.Postgres
	if s.address, err = parseAddress(databaseURL); err != nil {
		return err
	}
	if err := s.address.checkSessions(ctx); err != nil {
		return explainOpen(err)
	}
	migrator := s.address.open(nil, map[string]string{"statement_timeout": "0"})
	defer migrator.Close()
	if err := migrate(ctx, migrator, s.Dialect); err != nil {
		return explainOpen(err)
	}
	s.network = watchNetwork(s.address)
	// Prepared statements keep their plans. One made while a table was tiny must not scan it once it has grown.
	s.writers = s.address.open(s.network, map[string]string{
		"enable_seqscan":                      "off",
		"idle_in_transaction_session_timeout": fmt.Sprint(stallLimit.Milliseconds()),
		"tcp_user_timeout":                    fmt.Sprint(stallLimit.Milliseconds()), // frozen while it was being sent rows
		"default_transaction_isolation":       "read committed",
		"synchronous_commit":                  "on",
	})
	// A filter's best index depends on its value: few tasks have failed, and most have succeeded.
	reading := map[string]string{"enable_seqscan": "off", "plan_cache_mode": "force_custom_plan", "default_transaction_read_only": "on",
		"statement_timeout": fmt.Sprint(statementLimit.Milliseconds())}
	s.readers, s.queriers = s.address.open(s.network, reading), s.address.open(s.network, reading)
	return nil
}

func explainOpen(err error) error {
	if errors.Is(err, pq.ErrSSLNotSupported) {
		return errors.New("PostgreSQL offers no TLS: turn that on there or, on a network that you trust, end the URL with ?sslmode=disable")
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("PostgreSQL's certificate cannot be checked, as sslmode=verify-full and channel_binding=require ask: name its authority's file with sslrootcert: %w", err)
	}
	return fmt.Errorf("open the PostgreSQL database: %w", err)
}

var errPooled = errors.New("--database leads to a pooler in transaction or statement mode, through which locks, prepared statements and " +
	"notifications would reach other clients' sessions: use its session mode, or the database's direct address")

// checkSessions refuses a pooler that does not give each connection a session of its own. One that pools by transaction
// either gives two connections the same session, or one connection several.
func (a address) checkSessions(ctx context.Context) error {
	db := sql.OpenDB(connector{address: a})
	defer db.Close()
	var conns [2]*sql.Conn
	for i := range conns {
		conn, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		conns[i] = conn
	}
	var sessions [8]int
	for i := range sessions {
		if err := conns[i%2].QueryRowContext(ctx, "SELECT pg_backend_pid()").Scan(&sessions[i]); err != nil {
			return err
		}
		if sessions[i] != sessions[i%2] || i == 1 && sessions[0] == sessions[1] {
			return errPooled
		}
	}
	return nil
}

// open returns a pool of connections with some settings. With no network, they wait for a reply for as long as it takes.
func (a address) open(through *network, settings map[string]string) *sql.DB {
	all := map[string]string{"jit": "off", "timezone": "UTC"}
	maps.Copy(all, settings)
	maps.Copy(all, a.settings)
	var calls []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		calls = append(calls, fmt.Sprintf("set_config(%s, %s, false)", pq.QuoteLiteral(name), pq.QuoteLiteral(all[name])))
	}
	return sql.OpenDB(connector{a, through, "SELECT " + strings.Join(calls, ", ")})
}

type connector struct {
	address
	network *network
	setUp   string
}

func (connector) Driver() sqldriver.Driver { return pq.Driver{} }

func (c connector) Connect(ctx context.Context) (sqldriver.Conn, error) {
	plain, err := pq.NewConnector(c.url)
	if err != nil {
		return nil, err
	}
	dialer := &lastDialed{network: c.network}
	if c.network != nil {
		plain.Dialer(dialer)
	}
	conn, err := plain.Connect(ctx)
	if err != nil || c.setUp == "" {
		return conn, err
	}
	// A pooler signs a client in at once, and has its first statement wait for a free session.
	dialer.limit(time.Now().Add(connectLimit))
	defer dialer.limit(time.Time{})
	if _, err = conn.(sqldriver.ExecerContext).ExecContext(context.WithoutCancel(ctx), c.setUp, nil); errors.Is(err, os.ErrDeadlineExceeded) {
		err = errNoSession
	}
	if err != nil {
		_ = conn.Close() // the first error says more
		return nil, err
	}
	return conn, nil
}

var errNoSession = api.Errorf(api.Unavailable,
	"the database gave a new connection no session within %s: if it is behind a pooler, give that a pool of at least 16 for each server", connectLimit)

// lastDialed remembers the socket of the connection that lib/pq is making.
type lastDialed struct {
	*network
	socket net.Conn
}

func (d *lastDialed) DialContext(ctx context.Context, kind, address string) (_ net.Conn, err error) {
	d.socket, err = d.network.DialContext(ctx, kind, address)
	return d.socket, err
}

func (d *lastDialed) limit(at time.Time) {
	if d.socket != nil {
		_ = d.socket.SetDeadline(at) // it fails only on a closed socket, and so will the statement
	}
}
