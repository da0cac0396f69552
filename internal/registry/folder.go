package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/freshet-dev/freshet/ent"
	entdag "github.com/freshet-dev/freshet/ent/dag"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/commit"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/reuse"
	"github.com/freshet-dev/freshet/internal/lineage"
)

type parsedFile struct {
	source      string
	definitions []*dag.Definition
	datasets    []*dag.Declaration
	err         error
	partial     string // why some of its DAGs are not among the definitions
	pending     bool
	looked      []string // the shared files that it rests on
}

// folderCache spares parsing again the files that have not changed.
type folderCache struct {
	mu     sync.Mutex
	files  map[string]parsedFile
	shared reuse.Listed
}

// parse leaves out the shared files. A fault in one is the error of each file that uses it, whose DAGs so stay as they are.
// mistakes are the likely ones in the files of values that it had to read.
func (c *folderCache) parse(files []*api.DagFile) (_ map[string]parsedFile, mistakes []*api.FileNote) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var shared reuse.Listed
	files = slices.DeleteFunc(slices.Clone(files), func(file *api.DagFile) bool { return shared.Add(file.Path, file.Source, file.Error, file.Values) })
	folder := shared.Folder()
	parsed := make(map[string]parsedFile, len(files))
	for _, file := range files {
		known, ok := c.files[file.Path]
		switch {
		case file.Pending:
			known = parsedFile{}
		case file.Error != "" && file.Source == "":
			known = parsedFile{err: errors.New(file.Error)}
		case !ok || known.source != file.Source || known.err != nil || !shared.Agrees(&c.shared, known.looked):
			found, err := dag.ParseFile(folder, file.Path, []byte(file.Source))
			known = parsedFile{source: file.Source, definitions: found.Dags, datasets: found.Datasets, err: err, looked: found.Looked}
		}
		known.partial, known.pending = file.Error, file.Pending
		parsed[file.Path] = known
	}
	c.files, c.shared = parsed, shared
	for _, warning := range folder.Warnings() {
		mistakes = append(mistakes, &api.FileNote{Path: warning.File, Message: fmt.Sprintf("line %d: %s", warning.Line, warning.Message)})
	}
	return parsed, mistakes
}

// SyncFolder makes the registered DAGs agree with the whole DAG folder, and returns what is wrong with it.
// A broken or pending file or subfolder keeps its last good DAGs. A DAG that no file has is deactivated, unless there are no files at all.
func (s *Service) SyncFolder(ctx context.Context, files []*api.DagFile) (notes []*api.FileNote, err error) {
	if err := authz.Require(ctx, authz.Schedule, authz.Everything); err != nil {
		return nil, err
	}
	parsed, mistakes := s.folder.parse(files)
	err = s.WriteAlone(ctx, func(tx *Tx) error {
		followed, err := tx.DB.Dag.Query().Where(entdag.Synced(true), entdag.Active(true)).All(ctx)
		if err != nil {
			return fmt.Errorf("list the DAGs of the folder: %w", err)
		}
		entries, broken := sortOut(parsed, followed)
		leaving := func(d *ent.Dag) bool { return d.Synced && !isUnread(parsed, d.File) }
		if err := errors.Join(tx.checkDatasets(parsed, entries, broken), tx.compare(entries, leaving)); err != nil {
			return err
		}
		for _, e := range entries {
			if e.refusal != "" {
				broken[e.file] = e.refusal
			}
		}
		var removed []string
		var refusals, warnings []lineage.Finding
		for again := true; again; again = len(refusals) > 0 {
			entries = slices.DeleteFunc(entries, func(e *entry) bool { return broken[e.file] != "" })
			files := map[string]string{}
			for _, e := range entries {
				files[e.Graph.Name] = e.file
				if e.takesOver() {
					files[e.stored.Name] = e.file
				}
			}
			removed = nil
			for _, d := range followed {
				if len(parsed) > 0 && files[d.Name] == "" && broken[d.File] == "" && !isUnread(parsed, d.File) && !inBrokenFile(parsed, broken, d.Name) {
					removed = append(removed, d.Name)
				}
			}
			differing := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.changed && e.stored.Active })
			if refusals, warnings, err = tx.check(differing, removed); err != nil {
				return err
			}
			count := len(broken)
			for _, refusal := range refusals {
				if file := files[refusal.Dag]; file != "" {
					broken[file] = refusal.Message
				}
			}
			if len(refusals) > 0 && len(broken) == count {
				return api.Errorf(api.InvalidDag, "%w", problemsOf(refusals))
			}
			notes = slices.Clone(mistakes)
			for _, warning := range warnings {
				notes = append(notes, &api.FileNote{Path: files[warning.Dag], Message: warning.Message})
			}
		}
		for path, file := range parsed {
			if file.partial != "" && broken[path] == "" {
				broken[path] = file.partial
			}
		}
		for _, path := range slices.Sorted(maps.Keys(broken)) {
			notes = append(notes, &api.FileNote{Path: path, Message: broken[path], Refused: true})
		}
		if err := tx.store(entries); err != nil {
			return err
		}
		for _, name := range removed {
			if err := tx.deactivate(name); err != nil {
				return err
			}
		}
		if err := tx.syncDatasets(parsed, broken); err != nil {
			return err
		}
		return tx.storeFileErrors(parsed, broken)
	})
	return notes, err
}

// nearest returns what is known of a file, or failing that of a folder around it.
func nearest(parsed map[string]parsedFile, path string) parsedFile {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if file, listed := parsed[path]; listed {
			return file
		}
	}
	return parsedFile{}
}

// isUnread reports whether a file may have DAGs that are not among its definitions.
func isUnread(parsed map[string]parsedFile, path string) bool {
	file := nearest(parsed, path)
	return file.pending || file.err != nil || file.partial != ""
}

// inBrokenFile reports whether a DAG has moved to a file that parses but was refused.
func inBrokenFile(parsed map[string]parsedFile, broken map[string]string, name string) bool {
	for path := range broken {
		if slices.ContainsFunc(parsed[path].definitions, func(d *dag.Definition) bool { return d.Graph.Name == name || d.Graph.RenamedFrom == name }) {
			return true
		}
	}
	return false
}

// sortOut returns the DAGs of the files that parse, and the errors by file.
// Of the files that claim one name, the one that it already follows keeps it, and the others are refused.
func sortOut(parsed map[string]parsedFile, followed []*ent.Dag) (entries []*entry, broken map[string]string) {
	broken = map[string]string{}
	claims := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(parsed)) {
		if err := parsed[path].err; err != nil {
			broken[path] = err.Error()
			continue
		}
		for _, definition := range parsed[path].definitions {
			entries = append(entries, &entry{Definition: definition, file: path, synced: true})
			claims[definition.Graph.Name] = append(claims[definition.Graph.Name], path)
		}
	}
	owners := map[string]string{}
	for _, d := range followed {
		owners[d.Name] = d.File
		if isUnread(parsed, d.File) { // it still has the names that it had
			claims[d.Name] = append(claims[d.Name], d.File)
		}
	}
	for _, e := range entries {
		name := e.Graph.Name
		if paths := claims[name]; len(paths) > 1 && owners[name] != e.file {
			other := paths[slices.IndexFunc(paths, func(path string) bool { return path != e.file })]
			broken[e.file] = fmt.Sprintf("DAG %s is also defined in %s: rename or remove one of them", name, other)
		}
	}
	return entries, broken
}

func (tx *Tx) storeFileErrors(parsed map[string]parsedFile, broken map[string]string) error {
	stored, err := tx.DB.FileError.Query().All(tx.Ctx)
	if err != nil {
		return err
	}
	fresh := maps.Clone(broken)
	for _, row := range stored {
		if row.Message == commit.Storable(broken[row.File]) {
			delete(fresh, row.File)
			continue
		}
		if broken[row.File] == "" && nearest(parsed, row.File).pending {
			continue
		}
		if err := tx.DB.FileError.DeleteOneID(row.ID).Exec(tx.Ctx); err != nil {
			return err
		}
		tx.Changed("FILE", row.File)
	}
	for _, path := range slices.Sorted(maps.Keys(fresh)) {
		if err := tx.DB.FileError.Create().SetFile(commit.Storable(path)).SetMessage(commit.Storable(fresh[path])).SetSince(tx.Now).Exec(tx.Ctx); err != nil {
			return err
		}
		tx.Changed("FILE", path)
	}
	return nil
}
