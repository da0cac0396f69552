package dagfiles

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is how far the time that a file system gives to a change may lie behind the clock.
const clockTick = 20 * time.Millisecond

// Inputs is the state of the files and folders that something was worked out from. A nil one never changes.
type Inputs struct {
	states map[string]inputState
	raced  bool // one changed during the work, so it is unknown which state that saw
}

type inputState struct {
	stamp  stamp // zero if there is nothing at the path
	folder bool
	names  string // of a folder's entries, since an editor's or an atomic write's passing files change its stamp
}

// Look holds what one poll has seen, so that a path which many share is looked at once.
type Look map[string]*inputState

func stateOf(path string) *inputState {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return &inputState{}
	}
	return &inputState{stamp: stampOf(&stat), folder: stat.Mode&unix.S_IFMT == unix.S_IFDIR}
}

func (s *inputState) list(path string) {
	if !s.folder || s.names != "" {
		return
	}
	entries, _ := os.ReadDir(path) // one that cannot be read has none
	names := []string{"."}
	for _, entry := range entries {
		if name := entry.Name(); !isHidden(name) || isIgnoreFile(name) {
			names = append(names, name)
		}
	}
	s.names = strings.Join(names, "/")
}

// Remember notes the state of the paths that some work has read since it began. previous is that of the same work before, or nil.
func Remember(paths []string, began time.Time, previous *Inputs) *Inputs {
	in := &Inputs{states: make(map[string]inputState, len(paths))}
	for _, path := range paths {
		state := stateOf(path)
		state.list(path)
		in.states[path] = *state
		// Work that itself touches a folder which it lists would otherwise be done for ever.
		if !state.folder || previous == nil || previous.states[path].names != state.names {
			in.raced = in.raced || time.Unix(state.stamp.changed.Unix()).After(began.Add(-clockTick))
		}
	}
	return in
}

// Changed reports whether the work should be done again.
func (in *Inputs) Changed(look Look) bool {
	if in == nil {
		return false
	}
	for path, then := range in.states {
		if look[path] == nil {
			look[path] = stateOf(path)
		}
		now := look[path]
		if now.stamp == then.stamp {
			continue
		}
		now.list(path)
		if !now.folder || now.names != then.names {
			return true
		}
		in.states[path] = *now
	}
	return in.raced
}
