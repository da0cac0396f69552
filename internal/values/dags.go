package values

import (
	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/dagversion"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/catalog"
)

// findDags is catalog.FindDags for DAGs that the task may read. A DAG can be renamed at any moment, its own too, so the
// rest of an answer must go by their IDs.
func (s *Source) findDags(names ...string) (map[string]*ent.Dag, error) {
	found, err := catalog.FindDags(s.Ctx, s.DB, names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if d := found[name]; d == nil {
			err = s.mayRead(name, name)
		} else if d.ID != s.Run.DagID {
			err = s.mayRead(d.Name, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// mayRead keeps a DAG's code to the DAGs that its author could view when they registered that version.
// A refusal has the name that was asked for, since the present one may be hidden from its reader.
func (s *Source) mayRead(present, asked string) error {
	version, err := s.DB.DagVersion.Query().Where(dagversion.ID(s.Run.VersionID)).Select(dagversion.FieldReadable).Only(s.Ctx)
	switch {
	case err != nil:
		return err
	case version.Readable != nil && !authz.MatchesAny(version.Readable, present):
		return api.Errorf(api.Forbidden, "the author of this version of %s could not view DAG %q: someone who can must register a change to it", s.Graph.Name, asked)
	case s.Viewer != nil && !s.Viewer.Can(authz.View, present):
		return api.Errorf(api.Forbidden, "%s lacks the view permission for DAG %q", s.Viewer.Name, asked)
	}
	return nil
}
