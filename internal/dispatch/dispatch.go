// Package dispatch owns runners and pools, and takes all that runners send: heartbeats, claims, logs and results.
//
// Limits are enforced in the transaction that hands out a try, so no two claims can together exceed one. Every report
// names its try, and is refused once the instance has moved on, so a late or repeated one does no harm.
package dispatch

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/checks"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dbtruns"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/secret"
)

// DefaultLease is how long a silent runner keeps its tries, unless the server is told otherwise.
const DefaultLease = 15 * time.Second

// Service takes the requests of runners and of their tries.
type Service struct {
	commit.Subject[*Tx]
	Tries authz.TrySigner // must be set before the first claim

	graphs         *catalog.Graphs
	keys           *secret.Keyring
	lease          time.Duration
	waiters        waitList
	reportFailures reportFailures
	beatRefusedAt  atomic.Int64 // when a heartbeat last could not be stored, as on a full disk; in Unix microseconds
}

// Tx is the runners' side of a transaction.
type Tx struct {
	*commit.Tx
	service *Service
	runs    *runs.Tx
	checks  *checks.Tx
	models  *dbtruns.Tx

	runners    map[string]*ent.Runner // by name
	newWaiters []*waiter              // of this transaction
}

// New adds the runners to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs, keys *secret.Keyring, all *runs.Tx, results *checks.Tx, models *dbtruns.Tx, lease time.Duration) *Service {
	s := &Service{graphs: graphs, keys: keys, lease: cmp.Or(lease, DefaultLease)}
	tx := &Tx{Tx: w.Tx(), service: s, runs: all, checks: results, models: models}
	s.Subject = commit.NewSubject(w, tx, commit.Hooks{
		Begin:   func() { tx.newWaiters = nil },
		Finish:  tx.serveWaiters,
		Forget:  func() { tx.runners = map[string]*ent.Runner{} },
		Waiting: func() bool { return len(s.waiters.list()) > 0 },
	})
	return s
}
