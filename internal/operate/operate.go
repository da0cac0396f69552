// Package operate carries out what people and tools ask of runs: trigger, clear, mark, cancel, backfill, pause and delete.
// It owns the backfills.
//
// Each operation checks its caller's permission for every DAG that it touches, works out all that it will touch before it
// changes any of it, so that a dry run tells the truth, and leaves an audit entry.
package operate

import (
	"time"

	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/secret"
)

// Service takes the operations.
type Service struct {
	commit.Subject[*Tx]
	graphs *catalog.Graphs
	keys   *secret.Keyring
}

// Tx is the operations' side of a transaction.
type Tx struct {
	*commit.Tx
	dags *registry.Tx
	runs *runs.Tx

	lastNow time.Time // the latest logical date that this transaction gave to a trigger that named none
}

// New adds the operations to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs, keys *secret.Keyring, dags *registry.Tx, all *runs.Tx) *Service {
	tx := &Tx{Tx: w.Tx(), dags: dags, runs: all}
	return &Service{commit.NewSubject(w, tx, commit.Hooks{Begin: func() { tx.lastNow = time.Time{} }}), graphs, keys}
}
