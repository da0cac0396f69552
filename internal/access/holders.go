package access

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
)

// The states of the SETTING_CHANGE events that end holders. Their messages are a user's name, a group's name and a token's ID.
const (
	userChanged  = "USER"
	groupChanged = "GROUP"
	tokenChanged = "TOKEN"
)

// holder is the caller behind a stored token, until anything that it was worked out from changes.
type holder struct {
	*authz.Principal
	tokenIDs []int // its token, then any that this was opened with
	user     string
	groups   []string  // the user's
	until    time.Time // when its token expires or, if that is sooner, the roles from those groups

	ended chan struct{}
	timer clockwork.Timer
}

// holders remembers the tokens that have been used, by hash. Every token expires, which bounds it.
type holders struct {
	clock clockwork.Clock

	mu      sync.Mutex
	byHash  map[string]*holder
	changes int
}

func newHolders(clock clockwork.Clock) *holders {
	return &holders{clock: clock, byHash: map[string]*holder{}}
}

func (h *holders) get(hash string, read func() (*holder, error)) (*holder, error) {
	for {
		h.mu.Lock()
		known, changes := h.byHash[hash], h.changes
		h.mu.Unlock()
		if known != nil && h.clock.Now().Before(known.until) {
			return known, nil
		}
		found, err := read()
		if err != nil {
			return nil, err
		}
		if kept := h.keep(hash, found, changes); kept != nil {
			return kept, nil
		}
	}
}

// keep returns nil if something has changed since the holder was read, as its event would then have come too early to end it.
func (h *holders) keep(hash string, found *holder, changes int) *holder {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.changes != changes {
		return nil
	}
	if known := h.byHash[hash]; known != nil && h.clock.Now().Before(known.until) {
		return known
	} else if known != nil { // its timer is late
		h.end(hash)
	}
	found.ended = make(chan struct{})
	found.Ended, h.byHash[hash] = found.ended, found
	found.timer = h.clock.AfterFunc(h.clock.Until(found.until), func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.byHash[hash] == found {
			h.end(hash)
		}
	})
	return found
}

func (h *holders) end(hash string) {
	h.byHash[hash].timer.Stop()
	close(h.byHash[hash].ended)
	delete(h.byHash, hash)
}

// observe sees an event before any subscriber does, so none gets what follows the end of its token.
func (h *holders) observe(events []*api.Event) {
	for _, e := range events {
		if e.Kind != api.SettingEvent || e.State != userChanged && e.State != groupChanged && e.State != tokenChanged {
			continue
		}
		id, _ := strconv.Atoi(e.Message)
		h.mu.Lock()
		h.changes++
		for hash, one := range h.byHash {
			if e.State == userChanged && one.user == e.Message || e.State == groupChanged && slices.Contains(one.groups, e.Message) ||
				e.State == tokenChanged && slices.Contains(one.tokenIDs, id) {
				h.end(hash)
			}
		}
		h.mu.Unlock()
	}
}
