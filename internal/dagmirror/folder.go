package dagmirror

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// ownFolder is where, inside the mirror, it keeps its record and the files that are on their way.
const ownFolder = ".freshet-mirror"

// defaultFolder is the same on every machine, since a DAG's tasks name their files by the server's paths.
// Anyone may make a folder there, so it must be this user's alone.
func defaultFolder(bucket, prefix string) (string, error) {
	top := filepath.Join("/var/tmp", "freshet-dags-"+bucket)
	if err := os.Mkdir(top, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(top)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() || info.Mode().Perm()&0o022 != 0 {
		return "", fmt.Errorf("%s is not a folder that only this user may change", top)
	}
	return filepath.Join(top, cmp.Or(prefix, "dags")), nil
}

// claim makes a folder a mirror. It refuses one that holds someone's files, which the bucket's would replace.
func claim(folder string) error {
	own := filepath.Join(folder, ownFolder)
	if _, err := os.Stat(own); err != nil {
		entries, _ := os.ReadDir(folder) // one that is missing is made
		for _, entry := range entries {
			if entry.Name() != "lost+found" && entry.Name() != ownFolder {
				return fmt.Errorf("%s is not empty, and is not a mirror", folder)
			}
		}
	}
	if err := os.MkdirAll(own, 0o755); err != nil {
		return err
	}
	// Airflow looks into every folder for archives. This pattern passes over dot-files in both of its syntaxes.
	ignore := filepath.Join(own, ".airflowignore")
	if _, err := os.Stat(ignore); err == nil {
		return nil
	}
	return os.WriteFile(ignore, []byte(".*\n"), 0o644)
}

// isPlainPath reports whether a key can be a file's path inside the mirror, just as it is.
func isPlainPath(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return fs.ValidPath(path) && path != "." && first != ownFolder && !strings.ContainsRune(path, 0) &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return len(name) > 255 })
}
