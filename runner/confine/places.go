package confine

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

var (
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"}
	// software is what a program on the PATH needs of the folder above its own, which may hold credentials too.
	software = strings.Fields(`bin lib lib64 libexec include ssl pyvenv.cfg shims version versions installs plugins pyenv.d
		share/uv/python share/uv/tools share/pipx/venvs share/pipx/shared pipx/venvs pipx/shared`)
	// startUp are the folders from which a machine takes what it runs.
	startUp = strings.Fields("/etc /usr /bin /sbin /lib /boot /var/spool/cron")
)

// credentials lists where a machine's users and services keep theirs, outside their homes.
func credentials() []string {
	paths := append(envFiles(), "/dev", "/run/user", "/run/secrets", "/var/run/secrets", "/run/credentials", os.Getenv("CREDENTIALS_DIRECTORY"))
	// The server may be root, or in a group that reads keys.
	_ = filepath.WalkDir("/etc", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil //nolint:nilerr // what this user cannot look into needs no hiding
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			paths = append(paths, path)
			if entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return paths
}

// envFiles lists the settings where the server started. A folder of such a name is a virtual environment.
func envFiles() []string {
	return slices.DeleteFunc(entries(".", ".env"), func(path string) bool { return len(entries(path, "")) > 0 })
}

// homes has the user database's too, since a service may have no HOME, or another.
func homes() []string {
	paths := []string{os.Getenv("HOME")}
	if account, err := user.Current(); err == nil {
		paths = append(paths, account.HomeDir)
	}
	return slices.Compact(resolve(paths...))
}

func dotFiles() (paths []string) {
	for _, home := range homes() {
		paths = append(paths, entries(home, ".")...)
	}
	return paths
}

func searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// softwareAmong lists the programs on the PATH that are installed in hidden folders, as those of pyenv, pipx and uv are.
func softwareAmong(hidden []string) (paths []string) {
	for _, dir := range resolve(append(searchPath(), filepath.Join(os.Getenv("HOME"), ".local", "bin"))...) {
		if !slices.ContainsFunc(hidden, func(dot string) bool { return within(dir, dot) }) {
			continue
		}
		paths = append(paths, dir)
		for _, name := range software {
			path := filepath.Join(filepath.Dir(dir), name)
			if _, err := os.Lstat(path); err == nil { // most are missing, and resolving those is slow
				paths = append(paths, resolve(path)...)
			}
		}
	}
	return paths
}

// cacheRoot holds a cache folder for each confined DAG.
func cacheRoot() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "freshet", "confined"), err
}
