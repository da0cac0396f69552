package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/pool"
	"github.com/freshet-dev/freshet/internal/testkit/pgtest"
)

// More snapshots than there are connections, each of which wants a second, and most of which are abandoned at some moment.
func TestSnapshotsSeeOneMomentAndLeaveNothingOpen(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, url string) {
		s := open(t, t.TempDir(), url)
		snapshots := s.NewSnapshots()
		run(t, s.writers, "INSERT INTO pools (name, slots, description) VALUES ('p', 0, '')")
		var readers sync.WaitGroup
		for reader := range 12 {
			readers.Go(func() {
				chance := rand.New(rand.NewPCG(1, uint64(reader)))
				for range 60 {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(chance.IntN(3000))*time.Microsecond)
					_ = snapshots.Read(ctx, func(db *ent.Client) error {
						first, err := db.Pool.Query().Only(ctx)
						for i := 0; i < 10 && err == nil; i++ {
							if _, err = s.Read.Pool.Query().Count(ctx); err != nil {
								break
							}
							var again *ent.Pool
							again, err = db.Pool.Query().Where(pool.NameNEQ(fmt.Sprint(i))).Only(ctx)
							if err == nil && again.Slots != first.Slots {
								t.Errorf("one snapshot saw %d and %d", first.Slots, again.Slots)
							}
						}
						return err
					})
					cancel()
				}
			})
		}
		for range 100 {
			run(t, s.writers, "UPDATE pools SET slots = slots + 1")
		}
		readers.Wait()
		if err := snapshots.Read(t.Context(), func(db *ent.Client) error {
			_, err := db.Pool.Query().Where(pool.Slots(100)).Only(t.Context())
			return err
		}); err != nil {
			t.Error(err)
		}
		if s.Shared() {
			return
		}
		run(t, s.writers, "UPDATE pools SET slots = 0")
		var busy, logged, copied int
		if err := s.writers.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &logged, &copied); err != nil || busy != 0 {
			t.Errorf("a reader still holds the log back: %v", err)
		}
	})
}

func TestSnapshotsThatOverlapLetALongLogStartAgain(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, "")
	snapshots := s.NewSnapshots()
	during := func(work func() error) {
		if err := snapshots.Read(t.Context(), func(db *ent.Client) error {
			_, err := db.Pool.Query().Count(t.Context())
			return errors.Join(err, work())
		}); err != nil {
			t.Error(err)
		}
	}
	var second sync.WaitGroup
	during(func() error {
		run(t, s.writers, "CREATE TABLE filler AS SELECT zeroblob(?) AS zeros", longLog)
		second.Go(func() {
			during(func() error { _, err := s.writers.Exec("CREATE TABLE more (a)"); return err })
		})
		return nil
	})
	second.Wait()
	if log, err := os.Stat(filepath.Join(dir, File+"-wal")); err != nil || log.Size() > longLog {
		t.Errorf("the log has not started again: %v", err)
	}
}
