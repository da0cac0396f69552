// Package confine runs the tries that no admin has vouched for, on the server's own machine, out of reach of the server.
//
// The whole of such a try runs in a helper: a copy of this program in a sandbox. So an action needs no check of its own,
// whichever files it opens and whatever it starts.
package confine

import (
	"fmt"
	"os"
	"slices"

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
	// A secret stays one where it is now, as well as wherever its name comes to lead.
	p.Secret = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Secret, resolve(p.Secret...)))))
	if len(p.Write) == 0 {
		return nil
	}
	return p.checkWrites()
}

// checkWrites refuses a path through which an author could become an admin, or reach other tasks.
func (p *Policy) checkWrites() error {
	self, _ := os.Executable() // without /proc there is no sandbox either
	named := slices.Concat(p.secrets(), dotFiles(), envFiles(), p.ReadOnly, startUp, searchPath(), []string{self})
	guarded := slices.Concat(resolve(named...), links(named...))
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
	secret, hidden := resolve(p.secrets()...), resolve(dotFiles()...)
	allow(sandbox.Read, slices.Concat(secret, hidden, resolve(credentials()...)), "/")
	allow(sandbox.Read, secret, slices.Concat(p.Read, softwareAmong(hidden))...)
	allow(sandbox.Write, secret, slices.Concat(p.Write, devices)...)
	allow(sandbox.Write, nil, resolve(own...)...)
	return rules
}

// writable is the paths that a try may write.
type writable []string

func writableBy(rules []sandbox.Rule) (paths writable) {
	for _, rule := range rules {
		if rule.Access == sandbox.Write {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}

// mayChange lets a try set the attributes of what it may write. The devices are everyone's, so it may only touch them.
func (w writable) mayChange(path string, what sandbox.Attribute) bool {
	return slices.ContainsFunc(w, func(folder string) bool { return within(path, folder) }) && (what == sandbox.Times || !slices.Contains(devices, path))
}

// secrets adds what is in a secret folder, which may be links, and the folders of other tries, of any runner that shares this one's TMPDIR.
func (p *Policy) secrets() []string {
	paths := slices.Concat(p.Secret, entries(os.TempDir(), action.RootPrefix))
	for _, path := range p.Secret {
		paths = append(paths, entries(path, "")...)
	}
	if cache, err := cacheRoot(); err == nil {
		paths = append(paths, cache)
	}
	return paths
}
