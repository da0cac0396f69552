package graph

import (
	"context"
	"slices"

	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dbtruns"
	"github.com/freshet-dev/freshet/internal/lineage"
	"github.com/freshet-dev/freshet/internal/registry"
)

// readManifestsOf gives the dbt tasks of DAGs that have just been registered their models, and adds to the warnings.
func (r *Resolver) readManifestsOf(ctx context.Context, result *registry.Registration, definitions ...*dag.Definition) error {
	own := map[string]bool{}
	for _, d := range definitions {
		if slices.ContainsFunc(d.Graph.Tasks, func(task *dag.Task) bool { return task.Dbt != nil }) {
			own[d.Graph.Name] = true
		}
	}
	if len(own) == 0 {
		return nil
	}
	unread, err := r.state.Dbt.ReadManifests(ctx)
	for _, one := range unread {
		if own[one.Dag] {
			result.Warnings = append(result.Warnings, lineage.Finding{Code: "DBT_MANIFEST", Dag: one.Dag, Message: one.Message})
		}
	}
	return err
}

// FollowDbtProjects reads the manifests that have changed, and pauses the DAGs that new models have put in an endless loop.
func (l *Local) FollowDbtProjects(ctx context.Context) ([]dbtruns.Unread, error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, err
	}
	state := l.state
	unread, err := state.Dbt.ReadManifests(ctx)
	if err == nil && state.Dbt.Relinked() {
		err = state.Operate.PauseLoopsThroughModels(ctx, state.Lineage)
	}
	return unread, err
}
