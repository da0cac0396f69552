package dagfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// observer watches all that one scan depended on. Each scan gets a new one, so no watch outlives a move of its folder.
// A nil observer watches nothing.
type observer struct {
	*fsnotify.Watcher
	folders map[string]bool // those whose entries all matter
	paths   map[string]bool // entries that matter wherever they are, and whatever their names
	err     error           // the first failure to watch something
}

func newObserver() (*observer, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watch the DAG folder: %w", err)
	}
	return &observer{Watcher: watcher, folders: map[string]bool{}, paths: map[string]bool{}}, nil
}

func (o *observer) add(folder string) {
	// A folder that has just gone shows as an event in its parent, and one that we may not read as an error of the scan.
	if err := o.Add(folder); err != nil && o.err == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		o.err = fmt.Errorf("watch %s: %w", folder, err)
	}
}

func (o *observer) watchFolder(real string) {
	if o != nil {
		o.folders[real] = true
		o.add(real)
	}
}

// watchPath watches the steps of an absolute path that decide where it leads: each link, and the last that exists.
func (o *observer) watchPath(path string) {
	const separator, maxLinks = string(filepath.Separator), 40
	if o == nil {
		return
	}
	folder, rest := separator, path
	for links := 0; rest != "" && links < maxLinks; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		step := filepath.Join(folder, name)
		if info, err := os.Lstat(step); err == nil && info.IsDir() && rest != "" {
			folder = step
			continue
		}
		o.paths[step] = true
		o.add(filepath.Dir(step))
		// Look again now that the watch is in place: the step may have appeared meanwhile.
		target, err := os.Readlink(step)
		if err != nil {
			if _, err := os.Lstat(step); err != nil {
				return
			}
			folder = step
			continue
		}
		links++
		if filepath.IsAbs(target) {
			folder = separator
		}
		rest = strings.TrimRight(target+separator+rest, separator)
	}
}

// matters reports whether an event may change the result of a scan.
func (o *observer) matters(event fsnotify.Event) bool {
	path := filepath.Clean(event.Name)
	name := filepath.Base(path)
	switch {
	case o.paths[path] || o.folders[path]:
		return true
	case !o.folders[filepath.Dir(path)]:
		return false
	case isHidden(name):
		return isIgnoreFile(name)
	default:
		return isDagFile(name) || event.Has(fsnotify.Create) // it may be a new folder
	}
}
