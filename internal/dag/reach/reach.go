// Package reach adds up weights over all that each task of a graph leads to, in about linear time and room.
package reach

import (
	"iter"
	"math"
	"slices"
)

// span is a range of post-order numbers, the end excluded.
type span struct{ from, to int32 }

// Weights sums, for each task, its own weight and those of all tasks that next leads to, each counted once.
// about gives a task's place in the list, and its own weight.
//
// A set for each task would take quadratic room. In depth-first post-order, what a task reaches is a few ranges of
// numbers (one, in a chain or a tree), and prefix sums weigh a range at once. Only in a graph that is both large and
// tangled does a task exceed its share of ranges; the narrowest gaps are then filled, which counts a few tasks too many.
func Weights[T any](tasks []T, order func([]T) iter.Seq2[int, T], next func(T) []T, about func(T) (index, weight int)) []int {
	index := func(task T) int {
		i, _ := about(task)
		return i
	}
	size := len(tasks)
	for _, task := range tasks {
		size += len(next(task))
	}
	share := max(8, 4_000_000/size)

	weights, reach := make([]int, len(tasks)), make([][]span, len(tasks))
	prefix := make([]int, 1, len(tasks)+1)
	var scratch []span
	var visit func(task T)
	visit = func(task T) {
		for _, other := range next(task) {
			if reach[index(other)] == nil {
				visit(other)
			}
		}
		own := int32(len(prefix) - 1)
		_, weight := about(task)
		prefix = append(prefix, prefix[own]+weight)
		scratch = scratch[:0]
		for _, other := range next(task) {
			scratch = append(scratch, reach[index(other)]...)
		}
		scratch = append(scratch, span{own, own + 1})
		slices.SortFunc(scratch, func(a, b span) int { return int(a.from - b.from) })
		spans := coarsen(mergeSpans(scratch, 0), share)
		sum := 0
		for _, s := range spans {
			sum += prefix[s.to] - prefix[s.from]
		}
		reach[index(task)], weights[index(task)] = slices.Clone(spans), min(max(sum, math.MinInt32), math.MaxInt32)
	}
	for _, task := range order(tasks) {
		if reach[index(task)] == nil {
			visit(task)
		}
	}
	return weights
}

// mergeSpans joins, in place, sorted spans that lie at most gap apart.
func mergeSpans(spans []span, gap int32) []span {
	merged := spans[:1]
	for _, s := range spans[1:] {
		if last := &merged[len(merged)-1]; s.from-last.to <= gap {
			last.to = max(last.to, s.to)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func coarsen(spans []span, most int) []span {
	for gap := int32(1); len(spans) > most; gap *= 2 {
		spans = mergeSpans(spans, gap)
	}
	return spans
}
