// Package dbtruns owns the models of dbt tasks: how each fares in each try, and the dataset updates that they make while
// their try goes on. It also follows the manifests of the projects that the server can read.
//
// A model's update belongs to its task instance, as an outlet's does, and has the model's ID as its creator. It outlasts the
// failure of its try. Whether a model is built is told by that update alone: whatever withdraws it has the model built again.
package dbtruns

import (
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/checks"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/datasets"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/runs"
	"github.com/freshet-dev/freshet/internal/secret"
)

// Service follows the projects of dbt tasks.
type Service struct {
	commit.Subject[*Tx]
	graphs   *catalog.Graphs
	keys     *secret.Keyring
	projects projects
}

// Tx is the models' side of a transaction.
type Tx struct {
	*commit.Tx
	dags     *registry.Tx
	datasets *datasets.Tx
	runs     *runs.Tx
	checks   *checks.Tx
}

// New adds the models to a writer.
func New(w *commit.Writer, graphs *catalog.Graphs, keys *secret.Keyring, dags *registry.Tx, data *datasets.Tx, all *runs.Tx, results *checks.Tx) *Service {
	tx := &Tx{w.Tx(), dags, data, all, results}
	all.Models = tx
	s := &Service{Subject: commit.NewSubject(w, tx, commit.Hooks{}), graphs: graphs, keys: keys}
	w.Feed.Observe(s.projects.observe)
	return s
}

// Store takes the lineage, descriptions and models among the news of a running try. A repeat changes nothing.
func (tx *Tx) Store(in runs.Instance, news []api.News) (err error) {
	// A try that has been cleared runs on for a moment, and what it builds then must not count.
	if in.Callback != "" || in.State == api.Restarting {
		return nil
	}
	var models []*api.ModelRun
	for _, item := range news {
		switch {
		case item.Lineage != nil:
			err = tx.dags.SetLineage(in.Run.Graph.Name, in.Task, item.Lineage)
		case in.Task.Dbt == nil:
		case item.Docs != nil:
			err = tx.datasets.Document(item.Docs)
		case item.Model != nil:
			models = append(models, item.Model)
		}
		if err != nil {
			return err
		}
	}
	return tx.storeModels(in, models)
}
