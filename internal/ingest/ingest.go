// Package ingest takes in OpenLineage events. It owns outside jobs and their runs, facets and column lineage, and moves
// the runs of tracked DAGs.
//
// Events may be repeated, and may come in any order. What is stored depends only on which have come, never on their order,
// as long as none is dated more than openlineage.MaxAhead after its arrival.
package ingest

import (
	"github.com/freshet-dev/freshet/internal/checks"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
)

// Service takes the events.
type Service struct {
	commit.Subject[*Tx]
	intake intake
}

// Tx is the outside jobs' side of a transaction.
type Tx struct {
	*commit.Tx
	dags     *registry.Tx
	datasets *datasets.Tx
	runs     *runs.Tx
	checks   *checks.Tx

	links map[[3]any]bool // of aliases that are stored
}

// New adds outside jobs to a writer, and lets the runs ask after those that their tries start.
func New(w *commit.Writer, dags *registry.Tx, data *datasets.Tx, all *runs.Tx, results *checks.Tx) *Service {
	tx := &Tx{Tx: w.Tx(), dags: dags, datasets: data, runs: all, checks: results}
	all.Jobs = tx
	return &Service{intake: intake{turn: make(chan struct{}, 1)}, Subject: commit.NewSubject(w, tx, commit.Hooks{
		Forget:    func() { tx.links = map[[3]any]bool{} },
		Committed: func() { commit.Bound(&tx.links) },
	})}
}
