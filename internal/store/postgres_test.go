package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
	"github.com/freshet-dev/freshet/internal/testkit/testport"
)

func TestURLsAsProvidersPrintThem(t *testing.T) {
	t.Parallel()
	tests := []struct{ name, url, want string }{
		{"channel binding is made up for by checking the certificate", "postgresql://u:p@h/d?sslmode=require&channel_binding=require",
			"postgresql://u:p@h/d?connect_timeout=5&sslmode=verify-full map[]"},
		{"libpq's own options are dropped", "postgres://h/d?channel_binding=prefer&keepalives=1&keepalives_idle=30&gssencmode=disable&connect_timeout=9",
			"postgres://h/d?connect_timeout=9 map[]"},
		{"the server's settings wait for the connection", "postgres://h/d?search_path=own", "postgres://h/d?connect_timeout=5 map[search_path:own]"},
		{"of several hosts, the one that takes writes", "postgres://u:a%2Cb@one:6432,[::1],three/d",
			"postgres://u:a,b@/d?connect_timeout=5&host=one%2C%3A%3A1%2Cthree&port=6432%2C5432%2C5432&target_session_attrs=read-write map[]"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := parseAddress(tt.url)
			if text := fmt.Sprint(got.url, " ", got.settings); err != nil || text != tt.want {
				t.Errorf("got %s, %v; want %s", text, err, tt.want)
			}
		})
	}
}

func TestAHostThatIsDownIsPassedOver(t *testing.T) {
	t.Parallel()
	closed, err := testport.Reserve()
	pgtest.Check(t, err)
	s := open(t, t.TempDir(), strings.Replace(pgtest.URL(t), "@", fmt.Sprintf("@127.0.0.1:%d,", closed), 1))
	_, err = s.Head(t.Context())
	pgtest.Check(t, err)
}

func TestPoolers(t *testing.T) {
	t.Parallel()
	t.Run("by session", func(t *testing.T) {
		s := open(t, t.TempDir(), pgtest.Pooler(t, pgtest.URL(t), pgtest.Session))
		var jit string
		if err := s.writers.QueryRow("SHOW jit").Scan(&jit); err != nil || jit != "off" {
			t.Errorf("jit is %q, %v", jit, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if _, err := s.queriers.ExecContext(ctx, "SELECT pg_sleep(60)"); err == nil {
			t.Error("the query was not cancelled")
		}
		_, err := s.Head(t.Context())
		pgtest.Check(t, err)
	})
	t.Run("with too few sessions", func(t *testing.T) {
		t.Parallel()
		s := open(t, t.TempDir(), pgtest.Pooler(t, pgtest.URL(t), pgtest.Session, "default_pool_size = 3"))
		var err error
		for i := 0; err == nil && i < 4; i++ {
			var conn *sql.Conn
			if conn, err = s.queriers.Conn(t.Context()); err == nil {
				defer conn.Close()
			}
		}
		expectRefusal(t, err, "give that a pool of at least 16")
	})
	for _, order := range []string{"server_round_robin = 0", "server_round_robin = 1"} {
		t.Run("by transaction, with "+order, func(t *testing.T) {
			_, err := Open(t.Context(), t.TempDir(), pgtest.Pooler(t, pgtest.URL(t), pgtest.Transaction, order, "min_pool_size = 2"))
			expectRefusal(t, err, "transaction or statement mode")
		})
	}
}
