// Package dagfiles finds the DAG files in a folder and follows their changes.
package dagfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/reuse"
)

// Options say how a folder is read.
type Options struct {
	// AirflowIgnoreRegexp reads the lines of .airflowignore as regular expressions instead of globs.
	AirflowIgnoreRegexp bool
	// Values are the absolute paths of files whose values override those of the folder, the last winning.
	Values []string
	// OnError, if set, hears of the trouble that Watch outlasts, such as a missing folder.
	OnError func(error)
}

// File is a DAG file, a shared file, or a subfolder or ignore file that could not be read.
type File struct {
	Path   string // absolute, with symbolic links left as they are, so that it outlasts a swap of their targets
	Source []byte // shared between calls of Watch's callback: do not change it
	Err    error
	Values bool // it is one of Options.Values

	// These are for a file that another package has converted. It may have both a Source and an Err.
	Pending  bool // as in api.DagFile
	Warnings []string
}

// Scan reads the DAG files at any depth of a folder, sorted by path and followed by Options.Values. Given a file, it reads that file.
func Scan(dir string, opts Options) ([]File, error) {
	s := scanner{opts: opts}
	return s.scan(dir)
}

// scanner makes one pass over a folder.
type scanner struct {
	opts     Options
	previous map[string]reading // by real path
	observer *observer          // nil for a pass that watches nothing
	followed bool               // the pass is one of Watch's

	root     string // real path
	files    []File
	readings map[string]reading
	visited  map[string]bool // real paths
	listed   int             // the entries of all folders, which is what the pass cost
}

func (s *scanner) scan(dir string) ([]File, error) {
	s.readings, s.visited = map[string]reading{}, map[string]bool{}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("read the DAG folder: %w", err)
	}
	s.observer.watchPath(dir)
	values := s.values()
	var info fs.FileInfo
	s.root, info, err = follow(dir)
	if err == nil && info.IsDir() {
		err = s.folder(dir, s.root, "", nil)
	} else if err == nil {
		s.file(dir, s.root)
		if s.followed {
			s.sharedBeside(dir)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the DAG folder: %w", err)
	}
	sortByPath(s.files)
	return append(s.files, values...), nil
}

func sortByPath(files []File) {
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.sortKey(), b.sortKey()) })
}

// sortKey leaves the files of values last, and in their order.
func (f File) sortKey() string {
	if f.Values {
		return "\xff"
	}
	return f.Path
}

func follow(link string) (real string, info fs.FileInfo, err error) {
	real, err = filepath.EvalSymlinks(link)
	if err == nil {
		info, err = os.Stat(real)
	}
	return real, info, err
}

// folder reads one folder, known by the path that we show, its real path, and its path from the root.
func (s *scanner) folder(shown, real, relative string, rules ignoreRules) error {
	if s.visited[real] {
		return nil
	}
	s.visited[real] = true
	s.observer.watchFolder(real) // first, so that no change falls between the listing and the watch
	entries, err := os.ReadDir(real)
	if err != nil {
		return err
	}
	s.listed += len(entries)
	if relative != "" && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == "dbt_project.yml" }) {
		return nil // its YAML and JSON files are dbt's
	}
	for _, entry := range entries {
		if name := entry.Name(); isIgnoreFile(name) {
			if entry.Type()&fs.ModeSymlink != 0 {
				s.observer.watchPath(filepath.Join(real, name))
			}
			source, err := readFile(filepath.Join(real, name))
			if err == nil {
				rules, err = rules.with(source, relative, name == airflowIgnore && s.opts.AirflowIgnoreRegexp)
			}
			s.fail(filepath.Join(shown, name), err)
		}
	}
	// Links go first: git-sync keeps a checkout under a changing name beside a link with a fixed one.
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return int(b.Type()&fs.ModeSymlink) - int(a.Type()&fs.ModeSymlink) })
	for _, entry := range entries {
		if name := entry.Name(); !isHidden(name) {
			s.entry(entry.Type(), filepath.Join(shown, name), filepath.Join(real, name), path.Join(relative, name), rules)
		}
	}
	return nil
}

func (s *scanner) entry(mode fs.FileMode, shown, real, relative string, rules ignoreRules) {
	if mode&fs.ModeSymlink != 0 {
		s.observer.watchPath(real)
		if target, info, err := follow(real); err == nil {
			real, mode = target, info.Mode()
		} // reading a dangling link reports it
		if mode.IsDir() && isWithin(s.root, real) {
			return
		}
	}
	switch {
	case !mode.IsDir() && !isDagFile(shown), rules.ignore(relative, mode.IsDir()):
	case !mode.IsDir() && reuse.IsShared(shown):
		s.shared(shown, real)
	case !mode.IsDir():
		s.file(shown, real)
	default:
		if err := s.folder(shown, real, relative, rules); !errors.Is(err, fs.ErrNotExist) {
			s.fail(shown, err)
		}
	}
}

func (s *scanner) file(shown, real string) {
	if s.visited[real] {
		return
	}
	s.visited[real] = true
	s.read(shown, real)
}

func (s *scanner) read(shown, real string) {
	now, err := s.previous[real].refresh(real)
	if err != nil {
		s.fail(shown, err)
		return
	}
	s.readings[real] = now
	s.files = append(s.files, File{Path: shown, Source: now.source})
}

func (s *scanner) fail(shown string, err error) {
	if err != nil {
		s.files = append(s.files, File{Path: shown, Err: err})
	}
}

// isDagFile passes over JSON Schemas, such as the one that freshet init writes.
func isDagFile(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) && !strings.HasSuffix(name, ".schema.json")
}

// isHidden also covers the lock and autosave files that keep a DAG file's extension, and folders that tools own.
func isHidden(name string) bool {
	return strings.ContainsAny(name[:1], ".#~") || slices.Contains([]string{"__pycache__", "__MACOSX", "node_modules", "lost+found"}, name)
}

func isWithin(name, folder string) bool {
	relative, err := filepath.Rel(folder, name)
	return err == nil && filepath.IsLocal(relative)
}
