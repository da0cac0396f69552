package plan

import (
	"time"

	"github.com/freshet-dev/freshet/internal/dag"
)

// Matcher turns one DAG's pending dataset updates into runs. What it makes depends on their order alone.
type Matcher struct {
	condition *dag.Condition
	mode      dag.Match

	unseen []*Update
	groups map[groupKey]*group
	last   int

	gatheredUntil time.Time // when a run of the DAG last ended, or the DAG woke
}

// groupKey is an interval under match: interval, and zero otherwise.
type groupKey struct{ start, end int64 }

type group struct {
	updates []*Update
	has     map[string]bool
	awake   bool // not all of them are dormant
}

// NewMatcher returns a matcher with nothing pending.
func NewMatcher(graph *dag.Graph) *Matcher {
	return &Matcher{condition: graph.OnDatasets, mode: graph.Match}
}

// Add takes pending updates, oldest first.
func (m *Matcher) Add(updates []*Update) {
	if len(updates) > 0 {
		m.unseen, m.last = append(m.unseen, updates...), updates[len(updates)-1].ID
	}
}

// GatherUntil notes a time until which the DAG could start no batch: the end of a run, whatever started it, or of a pause.
func (m *Matcher) GatherUntil(at time.Time) { m.gatheredUntil = latest(m.gatheredUntil, at) }

// Last returns the ID of the newest update that it has been given.
func (m *Matcher) Last() int { return m.last }

// Unseen reports whether Next has updates left to look at.
func (m *Matcher) Unseen() bool { return len(m.unseen) > 0 }

// Next returns the updates that the next run consumes, or none.
//
// Under match: interval, hasRun tells whether an interval has had its run, which one update is enough to redo.
// Under match: batch, which the caller must not ask while a run is under way, all that came by the latest GatherUntil go together.
func (m *Matcher) Next(hasRun func(Interval) bool) []*Update {
	for len(m.unseen) > 0 {
		update := m.unseen[0]
		m.unseen = m.unseen[1:]
		var key groupKey
		if m.mode == dag.MatchInterval {
			key = groupKey{update.Interval.Start.UnixMicro(), update.Interval.End.UnixMicro()}
		}
		g := m.groups[key]
		if g == nil {
			if m.groups == nil {
				m.groups = map[groupKey]*group{}
			}
			g = &group{has: map[string]bool{}}
			m.groups[key] = g
		}
		g.updates, g.has[update.URI] = append(g.updates, update), true
		g.awake = g.awake || !update.Dormant
		for _, alias := range update.Aliases {
			g.has[alias] = true
		}
		if m.mode == dag.MatchBatch && len(m.unseen) > 0 && !m.unseen[0].At.After(m.gatheredUntil) {
			continue
		}
		if g.awake && m.condition.Holds(func(uri string) bool { return g.has[uri] }) || m.mode == dag.MatchInterval && hasRun(update.Interval) {
			delete(m.groups, key)
			return g.updates
		}
	}
	m.unseen = nil
	return nil
}

// Spanned returns the interval of a run that consumes these updates.
func Spanned(updates []*Update) Interval {
	interval := updates[0].Interval
	for _, update := range updates[1:] {
		interval = Hull(interval, update.Interval)
	}
	return interval
}
