// Package state puts the writer and the subjects together. Only resolvers, and the wiring in cmd, use it.
//
// A subject may call only those that are made before it in Open, which .golangci.yml holds it to.
package state

import (
	"context"
	"time"

	"github.com/freshet-dev/freshet/internal/approvals"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/checks"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/cutover"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/dbtruns"
	"github.com/freshet-dev/freshet/internal/deadlines"
	"github.com/freshet-dev/freshet/internal/delivery"
	"github.com/freshet-dev/freshet/internal/dispatch"
	"github.com/freshet-dev/freshet/internal/explain"
	"github.com/freshet-dev/freshet/internal/ingest"
	"github.com/freshet-dev/freshet/internal/leader"
	"github.com/freshet-dev/freshet/internal/operate"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/retention"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/search"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/settings"
	"github.com/freshet-dev/freshet/internal/store"
)

// Config is what a State needs beside its store.
type Config struct {
	Keys        *secret.Keyring
	PublicURL   string           // where people reach the dashboard, for links in alerts
	RunnerLease time.Duration    // how long a silent runner keeps its tries
	Now         func() time.Time // time.Now by default
}

// State is one server's hold on the stored state.
type State struct {
	*commit.Writer
	Graphs  *catalog.Graphs
	Lineage *catalog.Lineage
	Answers *explain.Service
	Search  *search.Service

	Keys      *secret.Keyring
	PublicURL string

	Settings  *settings.Service
	Datasets  *datasets.Service
	Registry  *registry.Service
	Checks    *checks.Service
	Dbt       *dbtruns.Service
	Dispatch  *dispatch.Service
	Operate   *operate.Service
	Approvals *approvals.Service
	Deadlines *deadlines.Service
	Ingest    *ingest.Service
	Leader    *leader.Service
	Delivery  *delivery.Service
	Retention *retention.Service
	Cutover   *cutover.Service
}

// Open starts the writer and, on a shared database, follows the other servers' writes.
func Open(ctx context.Context, db *store.Store, config Config) (*State, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	w, err := commit.New(ctx, db, config.Now)
	if err != nil {
		return nil, err
	}
	graphs, snapshots := catalog.NewGraphs(db.Read), db.NewSnapshots()
	w.Feed.Observe(graphs.Observe)
	if _, err := graphs.Names(ctx); err != nil {
		return nil, err
	}
	s := &State{Writer: w, Keys: config.Keys, PublicURL: config.PublicURL, Graphs: graphs, Lineage: catalog.NewLineage(db.Read, graphs, w.Feed), Answers: explain.NewService(db, snapshots, graphs, config.Now)}
	s.Search = search.New(db.Read, graphs, w.Feed)
	s.Settings = settings.New(w, config.Keys)
	s.Datasets = datasets.New(w, graphs)
	s.Registry = registry.New(w, graphs, s.Lineage, s.Datasets.Tx)
	dags, data := s.Registry.Tx, s.Datasets.Tx
	all := runs.New(w, graphs, dags, data, s.Settings, config.PublicURL)
	s.Checks = checks.New(w, data)
	s.Dbt = dbtruns.New(w, graphs, config.Keys, dags, data, all, s.Checks.Tx)
	s.Dispatch = dispatch.New(w, graphs, config.Keys, all, s.Checks.Tx, s.Dbt.Tx, config.RunnerLease)
	s.Operate = operate.New(w, graphs, config.Keys, snapshots, s.Registry, all)
	s.Approvals = approvals.New(w, all)
	s.Deadlines = deadlines.New(w, graphs, s.Answers, dags, data, all)
	s.Ingest = ingest.New(w, dags, data, all, s.Checks.Tx)
	s.Delivery = delivery.NewService(w, graphs, snapshots, s.Settings, config.PublicURL)
	s.Retention = retention.New(w, graphs, all, s.Operate)
	s.Cutover = cutover.New(w, s.Settings, s.Dispatch.SetPool, dags, data)
	s.Leader, err = leader.New(ctx, w, leader.Subjects{Dags: dags, Datasets: data, Runs: all, Settings: s.Settings.Tx, Dispatch: s.Dispatch.Tx,
		Operate: s.Operate.Tx, Deadlines: s.Deadlines.Tx})
	if err != nil {
		return nil, err
	}
	w.Start()
	s.Dispatch.Tries, err = s.Settings.SharedSecret(ctx, "try tokens")
	if err == nil {
		err = s.Settings.CheckKeys(ctx)
	}
	if err == nil {
		err = s.Datasets.CatchUp(ctx)
	}
	if err == nil {
		err = s.Operate.PauseEndlessLoops(ctx, s.Lineage)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return s, nil
}
