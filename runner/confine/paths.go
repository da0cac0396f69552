package confine

import (
	"os"
	"path/filepath"
	"slices"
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

// links returns where each link lies that is followed on the way to the paths. Whoever can replace one decides where they lead.
func links(paths ...string) (found []string) {
	paths = slices.Clone(paths)
	for i := 0; i < len(paths); i++ {
		path, err := filepath.Abs(paths[i])
		if paths[i] == "" || err != nil {
			continue
		}
		for ; path != "/"; path = filepath.Dir(path) {
			target, err := os.Readlink(path)
			if err != nil {
				continue
			}
			folder := resolve(filepath.Dir(path))[0]
			if !filepath.IsAbs(target) {
				target = filepath.Join(folder, target)
			}
			if link := filepath.Join(folder, filepath.Base(path)); !slices.Contains(found, link) {
				found, paths = append(found, link), append(paths, target)
			}
		}
	}
	return found
}
