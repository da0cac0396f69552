package store

import (
	"context"
	"database/sql"
	"sync"
	"testing"
	"time"

	"entgo.io/ent/dialect"

	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

func TestNoMigrationUnderARunningServer(t *testing.T) {
	t.Parallel()
	for name, leaseLeft := range map[string]string{"it leads": "3 s", "it is about to take over from one that was stopped": "0 s"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := pgtest.URL(t)
			db, err := sql.Open("postgres", url)
			pgtest.Check(t, err)
			defer db.Close()
			provider, err := newProvider(db, dialect.Postgres)
			pgtest.Check(t, err)
			older, err := provider.UpByOne(t.Context())
			pgtest.Check(t, err)
			run(t, db, "INSERT INTO leases (name, holder, epoch, expires_at) VALUES ('scheduler', '', 1, now() + $1::interval)", leaseLeft)

			running, stop := context.WithCancel(t.Context())
			var server sync.WaitGroup
			server.Go(func() { renewLease(running, t, db) })
			_, err = Open(t.Context(), t.TempDir(), url)
			stop()
			server.Wait()
			expectRefusal(t, err, "older Freshet is still running", "stop every older server")
			version, err := provider.GetDBVersion(t.Context())
			if err != nil || version != older.Source.Version {
				t.Fatalf("the refused start left the database at version %d (%v), want %d", version, err, older.Source.Version)
			}

			// The server is gone, as if killed, and its lease has yet to run out.
			pgtest.Check(t, requireCurrent(t.Context(), open(t, t.TempDir(), url).readers))
		})
	}
}

func renewLease(ctx context.Context, t *testing.T, db *sql.DB) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			if _, err := db.Exec("UPDATE leases SET expires_at = now() + interval '3 s'"); err != nil {
				t.Error(err)
			}
		}
	}
}
