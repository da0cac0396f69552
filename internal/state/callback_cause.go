package state

import (
	"fmt"

	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/internal/authz"
)

// causeForAuthor returns the error that a run's callbacks are given. They are its author's code, and can send it anywhere,
// so like xcom_pull they learn only of the DAGs that the author could view when the version was registered.
func (tx *Tx) causeForAuthor(run *Run, cause string) (string, error) {
	if authz.HideDags(cause, func(name string) bool { return name == run.Graph.Name }) == cause {
		return cause, nil
	}
	version, err := tx.DB.DagVersion.Query().Where(dagversion.ID(run.VersionID)).Select(dagversion.FieldReadable).Only(tx.ctx)
	if err != nil {
		return "", fmt.Errorf("read which DAGs the author of %s could view: %w", run.Graph.Name, err)
	}
	return authz.HideDags(cause, func(name string) bool { return version.Readable == nil || authz.MatchesAny(version.Readable, name) }), nil
}
