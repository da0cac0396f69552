package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/freshet-dev/freshet/internal/api"
)

const globSigns = `*?[{\`

func probeFile(ctx context.Context, t *Try) (bool, error) {
	pattern, err := t.Render().Text("sensor.file", *t.Work.Task.Sensor.File)
	if err != nil {
		return false, err
	}
	found, err := findFile(ctx, t.Path, os.Stat, os.ReadDir, filepath.ToSlash(pattern))
	return t.reportMatch(pattern, found, err)
}

// reportMatch ends a probe that looked for a file; the name of the one that it found is the XCom.
func (t *Try) reportMatch(pattern, found string, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	if found == "" {
		t.Logf("Nothing matches %s", pattern)
		return false, nil
	}
	t.Logf("Found %s", found)
	return true, t.Push(api.ReturnValue, found)
}

// findFile returns the first file that matches the pattern or lies in a folder that does, or "".
// Only the pattern may hold wildcards, not what locate puts before it.
func findFile(ctx context.Context, locate func(string) string, stat statFunc, list listFunc, pattern string) (string, error) {
	if pattern == "" {
		return "", errors.New("the path to look for is empty")
	}
	// A name is tried as it stands first, so that report[1].csv finds itself.
	found, err := folder{ctx, locate(pattern), stat, list}.firstFile(".")
	if found != "" || !strings.ContainsAny(pattern, globSigns) {
		return found, err
	}
	base, glob := doublestar.SplitPattern(path.Clean(pattern))
	if !doublestar.ValidatePattern(glob) {
		return "", nil // a plain name with a stray bracket
	}
	root := folder{ctx, locate(base), stat, list}
	if _, err := root.Stat("."); err != nil {
		return "", ignoreMissing(err)
	}
	options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors()}
	if strings.Contains(glob, "**") {
		options = append(options, doublestar.WithNoFollow()) // links may form a loop
	}
	errFound := errors.New("found")
	err = doublestar.GlobWalk(root, glob, func(name string, _ fs.DirEntry) (err error) {
		found, err = root.firstFile(name)
		if found != "" {
			return errFound
		}
		return err
	}, options...)
	if found == "" && err != nil {
		return "", fmt.Errorf("look for %s: %w", pattern, err)
	}
	return found, nil
}

type (
	statFunc func(name string) (fs.FileInfo, error)
	listFunc func(name string) ([]fs.DirEntry, error)
)

// folder is the little of a file system, local or remote, that a search needs.
type folder struct {
	ctx  context.Context
	root string
	stat statFunc
	list listFunc
}

func (f folder) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (f folder) Stat(name string) (fs.FileInfo, error) { return f.stat(path.Join(f.root, name)) }

// ReadDir passes over folders below the root that may not be read, such as lost+found.
func (f folder) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := f.list(path.Join(f.root, name))
	if name != "." && errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	return entries, ignoreMissing(err)
}

func (f folder) firstFile(name string) (found string, err error) {
	err = fs.WalkDir(f, name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return ignoreMissing(err)
		}
		found = path.Join(f.root, name)
		return fs.SkipAll
	})
	return found, err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
