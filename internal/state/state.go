// Package state makes every change to stored state: each with its permission check and its events, in one transaction.
// Only resolvers call it.
package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/setting"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/feed"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/store"
)

// Config is what a State needs beside its store.
type Config struct {
	Keys        *secret.Keyring
	PublicURL   string           // where people reach the dashboard, for links in alerts
	RunnerLease time.Duration    // how long a silent runner keeps its tries
	Now         func() time.Time // time.Now by default
}

// DefaultRunnerLease is the default of Config.RunnerLease.
const DefaultRunnerLease = 15 * time.Second

// State is one server's hold on the stored state.
type State struct {
	Config
	Store   *store.Store
	Feed    *feed.Feed
	Graphs  *catalog.Graphs
	Lineage *catalog.Lineage
	Tries   authz.TrySigner

	lastLife  signOfLife
	writer    *writer
	snapshots *store.Snapshots
	folder    folderCache

	reportFailures reportFailures

	riskCursor atomic.Int64 // the last deadline that RaiseRisks has judged

	intake intake
	stop   context.CancelFunc
	done   sync.WaitGroup

	beatRefusedAt atomic.Int64 // when a heartbeat last could not be stored, as on a full disk; in Unix microseconds
}

// Open starts the writer and, on a shared database, follows the other servers' writes.
func Open(ctx context.Context, db *store.Store, config Config) (*State, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.RunnerLease == 0 {
		config.RunnerLease = DefaultRunnerLease
	}
	events, err := feed.New(ctx, db)
	if err != nil {
		return nil, err
	}
	s := &State{Config: config, Store: db, Feed: events, Graphs: catalog.NewGraphs(db.Read), snapshots: db.NewSnapshots()}
	if s.lastLife, err = readSignOfLife(ctx, db.Read, s.Now()); err != nil {
		return nil, err
	}
	s.Lineage = catalog.NewLineage(db.Read, s.Graphs, events)
	s.writer = newWriter(s)
	s.intake.turn = make(chan struct{}, 1)

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	s.done.Go(func() { s.writer.run(background) })
	s.done.Go(func() {
		db.Listen(background, s.writer.conn.Origin, func() {
			if events.Sync(background) == nil {
				s.writer.nudge()
			}
		})
	})
	s.Tries, err = s.SharedSecret(ctx, "try tokens")
	if err == nil {
		err = s.checkKeys(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close finishes the writes that are under way, and refuses any others.
func (s *State) Close() {
	s.stop()
	s.done.Wait()
}

// SharedSecret returns random bytes that every server on this database has under this name.
func (s *State) SharedSecret(ctx context.Context, name string) (value []byte, err error) {
	err = s.Write(ctx, func(tx *Tx) error {
		row, err := tx.DB.Setting.Query().Where(setting.Name(name)).First(ctx)
		if ent.IsNotFound(err) {
			row, err = tx.DB.Setting.Create().SetName(name).SetValue([]byte(rand.Text() + rand.Text())).Save(ctx)
		}
		if err != nil {
			return fmt.Errorf("read the key for %s: %w", name, err)
		}
		value = row.Value
		return nil
	})
	return value, err
}
