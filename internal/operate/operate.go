// Package operate carries out what people and tools ask of runs: trigger, clear, mark, cancel, backfill, refresh, pause and delete.
// It owns the backfills.
//
// Each operation checks its caller's permission for every DAG that it touches, works out all that it will touch before it
// changes any of it, so that a dry run tells the truth, and leaves an audit entry.
//
// Previews read a snapshot, and take no lock. A small operation is one transaction. A large one is planned on a snapshot,
// stored, and carried out in short steps between other callers' commits: see large.go.
package operate

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/store"
)

// Service takes the operations.
type Service struct {
	commit.Subject[*Tx]
	// Small is the most task instances that an operation deals with in one transaction, unless steps prove quick.
	Small int

	graphs    *catalog.Graphs
	keys      *secret.Keyring
	snapshots *store.Snapshots
	registry  *registry.Service
	startedAt time.Time
	stepping  sync.RWMutex // shared by the callers that are carrying out their large operations
}

// Tx is the operations' side of a transaction.
type Tx struct {
	*commit.Tx
	dags *registry.Tx
	runs *runs.Tx

	lastNow time.Time // the latest logical date that this transaction gave to a trigger that named none
	mayRead int       // how many more task instances the operation that is being planned may look at
	large   *underWay
}

// New adds the operations to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs, keys *secret.Keyring, snapshots *store.Snapshots, dags *registry.Service, all *runs.Tx) *Service {
	tx := &Tx{Tx: w.Tx(), dags: dags.Tx, runs: all, large: newUnderWay(w.Feed)}
	all.Frozen, dags.Tx.Deleting = tx.frozen, tx.deleting
	subject := commit.NewSubject(w, tx, commit.Hooks{Begin: func() { tx.lastNow = time.Time{} }, Forget: tx.large.forget})
	return &Service{Subject: subject, Small: 400, graphs: graphs, keys: keys, snapshots: snapshots, registry: dags, startedAt: w.Now()}
}

// look runs code that only reads, on one snapshot.
func (s *Service) look(ctx context.Context, read func(*Tx) error) error {
	return s.snapshots.Read(ctx, func(db *ent.Client) error {
		reading := s.Reading(ctx, db)
		return read(&Tx{Tx: reading, dags: s.registry.Reading(reading), runs: runs.Reading(reading, s.graphs), mayRead: math.MaxInt32})
	})
}
