package operate

import (
	"context"
	"errors"

	"github.com/freshet-dev/freshet/ent/setting"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/store/mergedatasets"
)

// endlessReason names no other DAG, which its reader might not be allowed to view.
const endlessReason = "ENDLESS_LOOP: now that each table is one dataset, this DAG would start itself without end. Remove one link of the loop, and unpause it."

// PauseEndlessLoops pauses the DAGs that the merging of datasets has left in an endless loop. It does so once, after that migration.
func (s *Service) PauseEndlessLoops(ctx context.Context, graph *catalog.Lineage) error {
	unchecked := setting.Name(mergedatasets.LoopsUnchecked)
	if due, err := s.Store.Read.Setting.Query().Where(unchecked).Exist(ctx); !due {
		return err
	}
	var names []string
	if err := graph.View(ctx, func(g *lineage.Graph) { names = g.EndlessDags() }); err != nil {
		return err
	}
	return s.WriteAlone(authz.With(ctx, authz.Root("upgrade")), func(tx *Tx) error {
		if count, err := tx.DB.Setting.Delete().Where(unchecked).Exec(tx.Ctx); count == 0 { // another server was first
			return err
		}
		return tx.pauseEndless(names, endlessReason)
	})
}

const endlessModelsReason = "ENDLESS_LOOP: through the models of a dbt project, this DAG would start itself without end. Remove one link of the loop, and unpause it."

// PauseLoopsThroughModels pauses the DAGs that are in an endless loop. A dbt task's models may close one after its DAG was registered.
func (s *Service) PauseLoopsThroughModels(ctx context.Context, graph *catalog.Lineage) error {
	var names []string
	if err := graph.View(ctx, func(g *lineage.Graph) { names = g.EndlessDags() }); err != nil || len(names) == 0 {
		return err
	}
	return s.WriteAlone(ctx, func(tx *Tx) error { return tx.pauseEndless(names, endlessModelsReason) })
}

func (tx *Tx) pauseEndless(names []string, reason string) error {
	for _, name := range names {
		d, err := tx.dags.Get(name)
		if err == nil && !d.Paused {
			err = errors.Join(tx.setPaused(d, true), tx.Audit("pauseEndlessLoop", name, reason))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
