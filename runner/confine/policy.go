// Package confine runs the tries that no admin has vouched for, on the server's own machine, out of reach of the server.
//
// The whole of such a try runs in a helper: a copy of this program in a sandbox. So an action needs no check of its own,
// whichever files it opens and whatever it starts.
package confine

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/runner/action"
	"github.com/freshet-dev/freshet/runner/sandbox"
)

// Policy says which files a confined try may use. It reads all but the secret and the private, and writes none but its own.
type Policy struct {
	Read  []string // private paths that it may read all the same
	Write []string // more paths that it may read and write

	Secret   []string // the server's files, which nothing opens to it
	ReadOnly []string // paths from which the server takes code, which Write may not touch
}

var (
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"}
	// software is what a program on the PATH needs of the folder above its own, which may hold credentials too.
	software = strings.Fields("bin lib lib64 libexec include ssl pyvenv.cfg shims version versions installs plugins pyenv.d share/uv/python")
	// startUp are the folders from which a machine takes what it runs.
	startUp = strings.Fields("/etc /usr /bin /sbin /lib /boot /var/spool/cron")
)

// Settle checks what the operator has opened, and fixes where each path leads, so that no later link changes that.
func (p *Policy) Settle() error {
	for flag, paths := range map[string]*[]string{"--confined-read": &p.Read, "--confined-write": &p.Write} {
		for _, path := range *paths {
			if _, err := os.Stat(path); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
		}
		*paths = resolve(*paths...)
	}
	if len(p.Write) == 0 {
		return nil
	}
	self, _ := os.Executable() // without /proc there is no sandbox either
	guarded := slices.Concat(p.secrets(), dotFiles(), resolve(slices.Concat(p.ReadOnly, startUp, searchPath(), []string{self})...))
	for _, path := range p.Write {
		for _, other := range guarded {
			if within(path, other) || within(other, path) {
				return fmt.Errorf("--confined-write %s would let an author change %s, and so become an admin: name a folder that holds only tasks' data", path, other)
			}
		}
		for _, other := range append(homes(), resolve(os.TempDir())...) {
			if within(other, path) {
				return fmt.Errorf("--confined-write %s would let an author plant files for other tasks in %s: name a folder inside that", path, other)
			}
		}
	}
	return nil
}

// rules looks at the machine as it is now, and returns the rules of a try that has these folders to itself.
func (p *Policy) rules(own ...string) (rules []sandbox.Rule) {
	allow := func(access sandbox.Access, except []string, paths ...string) {
		for _, path := range paths {
			for _, part := range around(path, except) {
				rules = append(rules, sandbox.Rule{Path: part, Access: access})
			}
		}
	}
	secret := p.secrets()
	allow(sandbox.Read, slices.Concat(secret, private()), "/")
	allow(sandbox.Read, secret, slices.Concat(p.Read, ownSoftware())...)
	allow(sandbox.Write, secret, slices.Concat(p.Write, devices)...)
	allow(sandbox.Write, nil, resolve(own...)...)
	return rules
}

// secrets adds where the links in a secret folder lead, and the folders of other tries, on any runner of this machine.
func (p *Policy) secrets() []string {
	paths := slices.Concat(p.Secret, entries(os.TempDir(), action.RootPrefix))
	for _, path := range p.Secret {
		paths = append(paths, entries(path, "")...)
	}
	if cache, err := cacheRoot(); err == nil {
		paths = append(paths, cache)
	}
	return resolve(paths...)
}

// private lists where a machine's users and services keep their credentials.
func private() []string {
	paths := []string{"/dev", "/run/user", "/run/secrets", "/var/run/secrets", "/run/credentials", os.Getenv("CREDENTIALS_DIRECTORY")}
	// The server may be root, or in a group that reads keys.
	_ = filepath.WalkDir("/etc", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil //nolint:nilerr // what this user cannot look into needs no hiding
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			if paths = append(paths, path); entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	settings := slices.DeleteFunc(entries(".", ".env"), func(path string) bool { return len(entries(path, "")) > 0 }) // a folder is a virtual environment
	return slices.Concat(resolve(slices.Concat(paths, settings)...), dotFiles())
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
	return resolve(paths...)
}

func searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// ownSoftware lists the programs on the PATH that are installed among the dot-files, as those of pyenv and uv are.
func ownSoftware() (paths []string) {
	hidden := dotFiles()
	for _, dir := range resolve(append(searchPath(), filepath.Join(os.Getenv("HOME"), ".local", "bin"))...) {
		if !slices.ContainsFunc(hidden, func(dot string) bool { return within(dir, dot) }) {
			continue
		}
		paths = append(paths, dir)
		for _, name := range software {
			paths = append(paths, resolve(filepath.Join(filepath.Dir(dir), name))...)
		}
	}
	return paths
}

// cacheRoot holds a cache folder for each confined DAG.
func cacheRoot() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "freshet", "confined"), err
}
