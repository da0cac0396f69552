package dbtruns

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/ent/connection"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/catalog"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dbt"
	"github.com/freshet-dev/freshet/internal/registry"
	"github.com/freshet-dev/freshet/internal/store"
	"github.com/freshet-dev/freshet/internal/values"
)

// projects is the dbt tasks whose manifests the server follows.
type projects struct {
	reading sync.Mutex
	byDag   map[string][]*project // nil until the DAGs have been listed

	mu      sync.Mutex
	changed map[string]bool // DAGs that have been registered or removed since; nil until they are listed

	relinked atomic.Bool
}

// project is one dbt task, with the state of its manifest when that was last read.
type project struct {
	dag, file string
	task      *dag.Task
	size      int64
	modified  time.Time
}

func (p *projects) observe(events []*api.Event) {
	for _, e := range events {
		switch {
		case e.Kind != api.DagEvent || e.State == api.Paused || e.State == api.Unpaused:
		case e.State != api.Relinked:
			p.markChanged(e.DagName)
		case e.Message == "dbt":
			p.relinked.Store(true)
		}
	}
}

func (p *projects) markChanged(names ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range names {
		if p.changed != nil {
			p.changed[name] = true
		}
	}
}

func (p *projects) takeChanged() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	names := slices.Collect(maps.Keys(p.changed))
	p.changed = map[string]bool{}
	return names
}

// Relinked reports whether a dbt task's models have changed since it was last asked.
func (s *Service) Relinked() bool { return s.projects.relinked.Swap(false) }

// Unread is a manifest that is there, and that gave no lineage.
type Unread struct{ Dag, File, Message string }

// ReadManifests takes lineage and descriptions from the manifests that are new or have changed. With none, it only looks at each file's time.
func (s *Service) ReadManifests(ctx context.Context) (unread []Unread, _ error) {
	s.projects.reading.Lock()
	defer s.projects.reading.Unlock()
	if err := s.listProjects(ctx); err != nil {
		return nil, err
	}
	parsed := map[string]*dbt.Manifest{} // tasks often share a project
	for _, name := range slices.Sorted(maps.Keys(s.projects.byDag)) {
		for _, p := range s.projects.byDag[name] {
			path := filepath.Join(p.path(p.task.Dbt.Project), "target", "manifest.json")
			info, err := os.Stat(path)
			if err != nil || info.Size() == p.size && info.ModTime().Equal(p.modified) {
				continue
			}
			found, docs, err := s.readManifest(ctx, p, path, parsed)
			if err != nil {
				unread = append(unread, Unread{name, p.file, fmt.Sprintf("the models of task %s of %s will be known once it has run, since %v", p.task.Name, name, err)})
			} else if err := s.storeManifest(ctx, p, found, docs); err != nil {
				return unread, err
			}
			p.size, p.modified = info.Size(), info.ModTime()
		}
	}
	return unread, nil
}

func (p *project) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(p.file), name)
}

func (s *Service) listProjects(ctx context.Context) error {
	p := &s.projects
	names := p.takeChanged()
	if p.byDag == nil || len(names) > store.Chunk {
		p.byDag, names = nil, nil
	} else if len(names) == 0 {
		return nil
	}
	query := s.Store.Read.Dag.Query().Where(entdag.Active(true), catalog.HasDbtTask)
	if names != nil {
		query.Where(entdag.NameIn(names...))
	}
	dags, err := query.Select(entdag.FieldName, entdag.FieldFile, entdag.FieldVersionID, entdag.FieldConfinedThrough).All(ctx)
	if err != nil {
		p.markChanged(names...)
		return fmt.Errorf("list the dbt tasks: %w", err)
	}
	if p.byDag == nil {
		p.byDag = map[string][]*project{}
	}
	for _, name := range names {
		delete(p.byDag, name)
	}
	for _, d := range dags {
		// An author's DAG is kept from the server's files, so it must not have the server read them either.
		if registry.Confines(d, d.VersionID) {
			continue
		}
		graph, err := s.graphs.Get(ctx, d.VersionID)
		if api.CodeOf(err) != "" {
			continue
		} else if err != nil {
			p.byDag = nil
			return err
		}
		for _, task := range graph.Tasks {
			if task.Dbt != nil && !task.Dbt.LocatedByTemplates() {
				p.byDag[d.Name] = append(p.byDag[d.Name], &project{dag: d.Name, file: d.File, task: task})
			}
		}
	}
	return nil
}

func (s *Service) readManifest(ctx context.Context, p *project, path string, parsed map[string]*dbt.Manifest) (_ *api.Lineage, _ [][]api.DatasetDoc, err error) {
	action := p.task.Dbt
	if action.SelectsByTemplates() {
		return nil, nil, errors.New("its selectors are templates")
	}
	namespace, err := s.namespaceOf(ctx, p)
	if err != nil {
		return nil, nil, fmt.Errorf("it has no namespace, and %w", err)
	}
	if parsed[path] == nil {
		if parsed[path], err = dbt.ReadManifest(path); err != nil {
			return nil, nil, err
		}
	}
	manifest := parsed[path]
	selected, understood := manifest.Select(action.Select, action.Exclude)
	if !understood {
		return nil, nil, errors.New("only dbt can tell what its selectors select")
	}
	found, err := manifest.Lineage(namespace, selected, false)
	return found, manifest.Docs(namespace, selected), err
}

// namespaceOf goes only by what is the same on every runner, so not by the server's own variables or home folder.
func (s *Service) namespaceOf(ctx context.Context, p *project) (string, error) {
	action, env := p.task.Dbt, maps.Clone(p.task.Env)
	if action.Namespace != "" {
		return action.Namespace, nil
	}
	maps.DeleteFunc(env, func(_, value string) bool { return strings.Contains(value, "{") })
	var given map[string]string
	if action.Connection != "" {
		row, err := s.Store.Read.Connection.Query().Where(connection.Name(action.Connection)).Only(ctx)
		if ent.IsNotFound(err) {
			return "", fmt.Errorf("the server has no connection %s", action.Connection)
		} else if err != nil {
			return "", err
		}
		conn, err := values.OpenConnection(s.keys, row)
		if err != nil {
			return "", err
		}
		if action.Profiles == "" {
			return dbt.TargetOf(conn).Namespace()
		}
		given = dbt.ConnectionEnv(conn)
	}
	folder, profiles := p.path(action.Project), p.path(action.Project)
	if action.Profiles != "" {
		profiles = p.path(action.Profiles)
	}
	target, err := dbt.ReadTarget(folder, profiles, action.Target, func(name string, _ *string) (string, bool) {
		if value, known := given[name]; known {
			return value, true
		}
		value, known := env[name]
		return value, known
	})
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("the server does not have its profile")
	} else if err != nil {
		return "", err
	}
	return target.Namespace()
}

// storeManifest leaves out a manifest that is older than the one which a try has reported, as one left from a build by hand is.
func (s *Service) storeManifest(ctx context.Context, p *project, found *api.Lineage, docs [][]api.DatasetDoc) error {
	known, err := catalog.FoundFor(ctx, s.Store.Read, p.dag, p.task)
	if err != nil || known.Row != nil && known.Row.Scope == commit.Storable(p.task.Dbt.Scope()) && found.AsOf.Before(known.AsOf) {
		return err
	}
	err = s.Write(ctx, func(tx *Tx) error { return tx.dags.SetLineage(p.dag, p.task, found) })
	for _, batch := range docs {
		if err == nil {
			err = s.Write(ctx, func(tx *Tx) error { return tx.datasets.Document(batch) })
		}
	}
	return err
}
