package reuse

import (
	"errors"
	"io/fs"
	"slices"
)

// Listed is shared files that have been read already, as they reach a server. Its zero value has none.
type Listed struct {
	files     map[string]listedFile
	overrides []string
}

type listedFile struct{ text, failure string }

// Add takes a file if it is a shared one, and reports whether it is. failure says why it could not be read, and overrides that it
// holds values which win over all others.
func (l *Listed) Add(path, text, failure string, overrides bool) bool {
	if !overrides && !IsShared(path) {
		return false
	}
	if l.files == nil {
		l.files = map[string]listedFile{}
	}
	l.files[path] = listedFile{text, failure}
	if overrides {
		l.overrides = append(l.overrides, path)
	}
	return true
}

// Folder returns a folder that has these files and no others.
func (l *Listed) Folder() *Folder {
	return NewFolder(func(path string) ([]byte, error) {
		file, listed := l.files[path]
		if !listed {
			return nil, fs.ErrNotExist
		} else if file.failure != "" {
			return nil, errors.New(file.failure)
		}
		return []byte(file.text), nil
	}, l.overrides...)
}

// Agrees reports whether a source that looked at these paths would find the same in both.
func (l *Listed) Agrees(other *Listed, paths []string) bool {
	return slices.Equal(l.overrides, other.overrides) && !slices.ContainsFunc(paths, func(path string) bool {
		mine, has := l.files[path]
		theirs, had := other.files[path]
		return has != had || mine != theirs
	})
}
