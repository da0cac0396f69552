// Package retention finds and deletes the history that may go: what is old, and what no other work rests on.
//
// It deletes in small transactions, and looks again inside each, since something may have come to rest on a row meanwhile.
package retention

import "time"

// Policy says how long each kind of history is kept. Zero is for ever.
type Policy struct{ Runs, Logs, Events, Audit time.Duration }

// DefaultEvents is the default of Policy.Events. All else is kept for ever unless asked.
const DefaultEvents = 30 * 24 * time.Hour

// Cutoff returns the moment before which history that is kept so long may go, or nil if none may.
func Cutoff(now time.Time, keep time.Duration) *time.Time {
	if keep <= 0 {
		return nil
	}
	return new(now.Add(-keep))
}

// Pruned counts what was deleted.
type Pruned struct {
	Runs         int `json:"runs,omitempty"`
	Updates      int `json:"updates,omitempty"`
	Backfills    int `json:"backfills,omitempty"`
	Versions     int `json:"versions,omitempty"`
	LogChunks    int `json:"log_chunks,omitempty"`
	Events       int `json:"events,omitempty"`
	AuditEntries int `json:"audit_entries,omitempty"`

	Warning string `json:"-"` // of receivers that hold old events back, or have lost some
}
