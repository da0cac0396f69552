// Package search finds DAGs, tasks, datasets, columns and outside jobs by any part of a name, description, owner or tag.
//
// It only reads. Its index is in memory: it is built at the first search, and then takes in what has changed before each,
// so a search sees every acknowledged write. The index holds everything, and each search is told what its caller may see.
package search

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is what a hit is.
type Kind string

// The kinds of hit.
const (
	Dag     Kind = "DAG"
	Dataset Kind = "DATASET"
	Job     Kind = "JOB"
	Column  Kind = "COLUMN"
	Task    Kind = "TASK"
)

// kinds is the order of hits that match equally well.
var kinds = []Kind{Dag, Dataset, Job, Column, Task}

// Hit is something that was found.
type Hit struct {
	Kind    Kind
	Name    string // as in the lineage graph; a column's is its own
	Dataset string // the URI of a column's dataset
}

// Query is one search.
type Query struct {
	Text  string
	Kinds []Kind // empty is all
	First int

	// Visible says whether the caller may view a DAG or, given *, all DAGs.
	Visible func(dagName string) bool
	// Trim takes out of some hits the datasets, columns and jobs that the caller may not see.
	Trim func([]Hit) ([]Hit, error)
}

// index has a shelf for each kind.
type index map[Kind]*shelf

func newIndex() index {
	return index{Dag: newShelf(10), Dataset: newShelf(11), Job: newShelf(10), Column: newShelf(12), Task: newShelf(11)}
}

// rank is one way to match, from best to worst.
type rank struct {
	in     field
	needle func(kind Kind, text string) string
}

var ranks = []rank{
	{namesField, func(_ Kind, text string) string { return nameMark + text + nameMark }},
	{namesField, func(_ Kind, text string) string { return shortMark + text + shortMark }},
	{namesField, func(kind Kind, text string) string {
		if kind == Dag || kind == Column {
			return nameMark + text
		}
		return shortMark + text // or every task of a DAG would start with that DAG's name
	}},
	{namesField, func(_ Kind, text string) string { return text }},
	{aboutField, func(_ Kind, text string) string { return text }},
}

// sortedAtOnce is how many hits of one rank and kind are compared. A text that millions hold costs no more than that.
const sortedAtOnce = 500

func (x index) find(q Query) ([]Hit, error) {
	text, ways := strings.TrimSpace(fold(q.Text)), ranks
	if text == "" { // every entry has a name
		ways = []rank{{namesField, func(Kind, string) string { return nameMark }}}
	}
	found := results{query: q, seen: map[Hit]bool{}}
	for _, way := range ways {
		for _, kind := range kinds {
			if len(q.Kinds) > 0 && !slices.Contains(q.Kinds, kind) || found.done() {
				continue
			}
			for d, name := range x[kind].find(way.in, way.needle(kind, text), q.Visible) {
				found.offer(Hit{kind, name, d.dataset})
				if found.done() {
					break
				}
			}
			found.settle()
		}
	}
	return found.hits[:min(len(found.hits), q.First)], found.err
}

type results struct {
	query   Query
	hits    []Hit
	seen    map[Hit]bool // the same as hits
	waiting []Hit
	err     error
}

func (r *results) done() bool { return len(r.hits) >= r.query.First || r.err != nil }

func (r *results) offer(hit Hit) {
	if !r.seen[hit] {
		r.waiting = append(r.waiting, hit)
	}
	if len(r.waiting) >= sortedAtOnce {
		r.settle()
	}
}

// settle adds the waiting hits that the caller may see, shortest first.
func (r *results) settle() {
	if len(r.waiting) == 0 {
		return
	}
	kept, err := r.query.Trim(r.waiting)
	slices.SortFunc(kept, func(a, b Hit) int {
		return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Dataset, b.Dataset))
	})
	for _, hit := range kept {
		if !r.seen[hit] {
			r.seen[hit], r.hits = true, append(r.hits, hit)
		}
	}
	r.waiting, r.err = r.waiting[:0], err
}
