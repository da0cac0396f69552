package delivery

import (
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/secret"
	"github.com/freshet-dev/freshet/internal/settings"
	"github.com/freshet-dev/freshet/internal/store"
)

// Service stores the webhooks, and how far each receiver has got in the feed.
type Service struct {
	commit.Subject[*Tx]
	Graphs    *catalog.Graphs
	keys      *secret.Keyring
	snapshots *store.Snapshots
	publicURL string
}

// Tx is the receivers' side of a transaction.
type Tx struct {
	*commit.Tx
	service  *Service
	settings *settings.Tx
}

// NewService adds the receivers to a writer.
func NewService(w *commit.Writer, graphs *catalog.Graphs, snapshots *store.Snapshots, shared *settings.Service, publicURL string) *Service {
	s := &Service{Graphs: graphs, keys: shared.Keys, snapshots: snapshots, publicURL: publicURL}
	s.Subject = commit.NewSubject(w, &Tx{w.Tx(), s, shared.Tx}, commit.Hooks{})
	return s
}
