// Package sets turns lists into sets and maps, and compares them with maps.
package sets

import (
	"cmp"
	"slices"
)

// Of returns the set of some members.
func Of[T comparable](members []T) map[T]bool {
	set := make(map[T]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return set
}

// Missing lists the keys for which a map has nothing.
func Missing[K comparable, V any](known map[K]*V, keys []K) (missing []K) {
	for _, key := range keys {
		if known[key] == nil {
			missing = append(missing, key)
		}
	}
	return missing
}

// Distinct returns values in order, each once. It reuses their slice.
func Distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

// Grouped sorts rows under their keys, keeping their order.
func Grouped[K comparable, V any](rows []V, key func(V) K) map[K][]V {
	groups := map[K][]V{}
	for _, row := range rows {
		groups[key(row)] = append(groups[key(row)], row)
	}
	return groups
}

// Keyed files rows under their keys, of which each has its own.
func Keyed[K comparable, V any](rows []V, key func(V) K) map[K]V {
	byKey := make(map[K]V, len(rows))
	for _, row := range rows {
		byKey[key(row)] = row
	}
	return byKey
}
