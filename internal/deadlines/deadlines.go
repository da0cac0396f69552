// Package deadlines judges SLAs and promises of freshness, and owns the record of their misses.
//
// A miss has a key, and so is recorded once, whichever server finds it and however late.
package deadlines

import (
	"sync/atomic"

	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
)

// Service looks for deadlines that are at risk.
type Service struct {
	commit.Subject[*Tx]
	answers    *explain.Service
	riskCursor atomic.Int64 // the last deadline that RaiseRisks has judged
}

// Tx is the deadlines' side of a transaction.
type Tx struct {
	*commit.Tx
	dags     *registry.Tx
	datasets *datasets.Tx
	runs     *runs.Tx
	graphs   *catalog.Graphs

	judged map[string]judged // by the URI of a document that makes a promise
}

// New adds the deadlines to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs, answers *explain.Service, dags *registry.Tx, data *datasets.Tx, all *runs.Tx) *Service {
	return &Service{Subject: commit.NewSubject(w, &Tx{Tx: w.Tx(), dags: dags, datasets: data, runs: all, graphs: graphs}, commit.Hooks{}), answers: answers}
}

// explainer returns one for the leader, which sees every DAG and this transaction's changes.
func (tx *Tx) explainer() *explain.Explainer {
	return explain.New(tx.Ctx, explain.Sources{
		DB: tx.DB, Graphs: tx.graphs, Now: tx.Now, Board: tx.runs.Board,
		Leads:   func() (bool, error) { return true, nil },
		Visible: func(string) bool { return true },
	})
}
