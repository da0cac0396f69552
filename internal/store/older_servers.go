package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// A running server renews the scheduler's lease every second, or asks for it that often while another holds it.
const (
	takeoverLimit = 2 * time.Second // a lease that has been free for this long has no server left to take it
	watchLimit    = 5 * time.Second // the lease's own length and a takeover, whatever the clocks say
)

var errOlderServer = errors.New("a server of an older Freshet is still running on this database, which this version must migrate: " +
	"stop every older server first, and then start this one. Nothing was changed")

// refuseOlderServers fails if any server is running on a PostgreSQL database that is about to be migrated.
// Such a server would go on writing by its own rules, and what it wrote could be lost on the newer ones.
//
// It watches the scheduler's lease, which every released version keeps. The sessions that PostgreSQL lists would not do:
// it hides those of other roles, and keeps those of a dead machine for hours.
func refuseOlderServers(ctx context.Context, db *sql.DB) error {
	first, err := leaseEnd(ctx, db)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(min(time.Until(first.Add(takeoverLimit)), watchLimit))
	for time.Now().Before(deadline) {
		time.Sleep(100 * time.Millisecond)
		latest, err := leaseEnd(ctx, db)
		if err != nil {
			return err
		}
		if !latest.Equal(first) {
			return errOlderServer
		}
	}
	return nil
}

// leaseEnd returns the zero time if no server has ever led.
func leaseEnd(ctx context.Context, db *sql.DB) (time.Time, error) {
	var end sql.NullTime
	if err := db.QueryRowContext(ctx, "SELECT max(expires_at) FROM leases WHERE name = 'scheduler'").Scan(&end); err != nil {
		return time.Time{}, fmt.Errorf("look for running servers: %w", err)
	}
	return end.Time, nil
}
