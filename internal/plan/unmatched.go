package plan

import (
	"cmp"
	"slices"
)

// Unmatched lists the groups of updates that Next has seen and that still lack a dataset, in the order of their intervals.
// Under match: interval there is one for each interval, and otherwise one at most.
func (m *Matcher) Unmatched() (groups [][]*Update) {
	for _, g := range m.groups {
		groups = append(groups, g.updates)
	}
	slices.SortFunc(groups, func(a, b []*Update) int {
		return cmp.Or(a[0].Interval.Start.Compare(b[0].Interval.Start), a[0].Interval.End.Compare(b[0].Interval.End))
	})
	return groups
}
