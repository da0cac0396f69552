package api

import (
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

// Limits on the lineage that is found for one task. They are listed in docs/limits.md.
const (
	MaxLineageTables = 10_000 // that it reads, and that it writes
	MaxModels        = 20_000
)

// Lineage is what a task has been found to read and write, beside what its document says.
type Lineage struct {
	Reads  []string `json:"reads,omitempty"`
	Writes []string `json:"writes,omitempty"` // these are only edges: the task updates none of them
	Models []Model  `json:"models,omitempty"` // these it updates, each by itself

	Adds bool      `json:"adds,omitempty"` // Reads and Writes add to those that are known, and do not replace them
	AsOf time.Time `json:"asOf,omitzero"`  // when the manifest that it comes from was written
}

// Model is a model, seed or snapshot of a dbt project.
type Model struct {
	ID   string   `json:"id"` // dbt's unique ID, such as model.shop.orders
	URI  string   `json:"uri"`
	From []string `json:"from,omitempty"` // the URIs of the models and sources that it selects from

	// Unsure is set if the task may or may not select it. It then counts only if the task is already known to build it.
	Unsure bool `json:"unsure,omitempty"`
}

// Sources returns the URIs that the models select from and that none of them has, each once.
func (l *Lineage) Sources() (uris []string) {
	seen := make(map[string]bool, len(l.Models))
	for _, model := range l.Models {
		seen[model.URI] = true
	}
	for _, model := range l.Models {
		for _, uri := range model.From {
			if !seen[uri] {
				seen[uri], uris = true, append(uris, uri)
			}
		}
	}
	return uris
}

// DatasetDoc is what a dbt project says about one of its models or sources.
type DatasetDoc struct {
	URI         string       `json:"uri"`
	Source      bool         `json:"source,omitempty"` // the project only reads it
	Description string       `json:"description,omitempty"`
	Owner       string       `json:"owner,omitempty"`
	Tags        []string     `json:"tags,omitempty"`
	Columns     []dag.Column `json:"columns,omitempty"`
}
