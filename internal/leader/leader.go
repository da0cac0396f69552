// Package leader takes the scheduler's writes: its lease, its decisions, and its word of outages and of the clock's jumps.
//
// The scheduler plans outside any transaction, so each decision is checked against what has changed since, and is refused
// if it is stale or comes from a leader that has been replaced. A refusal is no error: the scheduler reads again.
package leader

import (
	"context"

	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/deadlines"
	"github.com/freshet-dev/freshet/internal/dispatch"
	"github.com/freshet-dev/freshet/internal/operate"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/settings"
)

// Service takes the scheduler's requests.
type Service struct {
	commit.Subject[*Tx]
	lastLife signOfLife
}

// Tx is the leader's side of a transaction.
type Tx struct {
	*commit.Tx
	service   *Service
	dags      *registry.Tx
	datasets  *datasets.Tx
	runs      *runs.Tx
	settings  *settings.Tx
	dispatch  *dispatch.Tx
	operate   *operate.Tx
	deadlines *deadlines.Tx

	epoch int // of the leader; 0 if not read
}

// Subjects are those that the scheduler's decisions reach.
type Subjects struct {
	Dags      *registry.Tx
	Datasets  *datasets.Tx
	Runs      *runs.Tx
	Settings  *settings.Tx
	Dispatch  *dispatch.Tx
	Operate   *operate.Tx
	Deadlines *deadlines.Tx
}

// New adds the leader to a writer, which must not have written anything yet.
func New(ctx context.Context, w *commit.Writer, of Subjects) (_ *Service, err error) {
	s := &Service{}
	tx := &Tx{Tx: w.Tx(), service: s, dags: of.Dags, datasets: of.Datasets, runs: of.Runs, settings: of.Settings, dispatch: of.Dispatch,
		operate: of.Operate, deadlines: of.Deadlines}
	s.Subject = commit.NewSubject(w, tx, commit.Hooks{Forget: func() { tx.epoch = 0 }})
	s.lastLife, err = readSignOfLife(ctx, w.Store.Read, w.Now())
	return s, err
}
