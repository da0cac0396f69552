package confine

import (
	"os"
	"path/filepath"
	"strings"
)

// around returns the fewest paths that cover all of one but the exceptions, since a rule can only allow.
func around(path string, except []string) (parts []string) {
	var inside []string
	for _, other := range except {
		if within(path, other) {
			return nil
		} else if within(other, path) {
			inside = append(inside, other)
		}
	}
	if inside == nil {
		return []string{path}
	}
	for _, entry := range entries(path, "") {
		parts = append(parts, around(entry, inside)...)
	}
	return parts
}

// within reports whether a path is a folder or lies below it. Both are clean and absolute.
func within(path, folder string) bool {
	rest, found := strings.CutPrefix(path, folder)
	return found && (rest == "" || rest[0] == '/' || folder == "/")
}

// entries returns the paths in a folder whose names have a prefix; none if it is not a folder.
func entries(folder, prefix string) (paths []string) {
	listed, _ := os.ReadDir(folder)
	for _, entry := range listed {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// resolve makes paths absolute and follows their links. One that is missing stays, as it may be made at any moment.
func resolve(paths ...string) (real []string) {
	for _, path := range paths {
		whole, err := filepath.Abs(path)
		if path == "" || err != nil {
			continue
		}
		if target, err := filepath.EvalSymlinks(whole); err == nil {
			whole = target
		} else if parent := filepath.Dir(whole); parent != whole {
			whole = filepath.Join(resolve(parent)[0], filepath.Base(whole))
		}
		real = append(real, whole)
	}
	return real
}
