package openlineage

import (
	"maps"
	"slices"
)

// maxLinks bounds the links that a walk returns.
const maxLinks = 50_000

// ColumnSource is where a walk reads the graph of columns.
type ColumnSource interface {
	// Links lists the links into any of these datasets, or with upstream unset those out of them, under any of their names.
	// In them, as in the argument, each dataset goes by one name. Unless columns is nil, it lists only the links of those.
	Links(datasets, columns []string, upstream bool) ([]Link, error)
}

// Reached is a column that a walk has come to.
type Reached struct {
	Column
	Depth int
}

// ColumnGraph is part of the graph of columns.
type ColumnGraph struct {
	Nodes     []Reached
	Links     []Link
	Truncated bool

	depths map[Column]int
	linked map[linkKey]bool
}

type linkKey struct {
	from, to Column
	job      string
}

// Walk adds what lies within depth links of a column, or with no name of any column of its dataset.
// What bears on a dataset's rows as a whole bears on each of its columns.
func (g *ColumnGraph) Walk(source ColumnSource, start Column, upstream bool, depth int) error {
	if g.depths == nil {
		g.depths, g.linked = map[Column]int{}, map[linkKey]bool{}
	}
	if start.Name != "" {
		g.reach(start, 0)
	}
	read := linkReader{source: source, upstream: upstream, unused: map[string]map[string][]Link{}, whole: map[string]bool{}, known: map[Column]bool{}}
	unused := read.unused
	frontier := []Column{start}
	for level := 0; len(frontier) > 0 && level < depth && !g.Truncated; level++ {
		if err := read.fetch(frontier, level == 0 || !upstream); err != nil {
			return err
		}
		var next []Column
		for _, at := range frontier {
			names := []string{at.Name}
			if at.Name == "" && (level == 0 || !upstream) {
				names = slices.Sorted(maps.Keys(unused[at.Dataset]))
			} else if upstream {
				names = append(names, "")
			}
			for _, name := range names {
				for _, link := range unused[at.Dataset][name] {
					if near, far := link.ends(upstream); g.follow(link, near, far, level) {
						next = append(next, far)
					}
				}
				delete(unused[at.Dataset], name)
			}
		}
		frontier = next
	}
	for i := range g.Nodes {
		g.Nodes[i].Depth = g.depths[g.Nodes[i].Column]
	}
	slices.SortStableFunc(g.Nodes, func(a, b Reached) int { return a.Depth - b.Depth })
	return nil
}

func (l Link) ends(upstream bool) (near, far Column) {
	if upstream {
		return l.To, l.From
	}
	return l.From, l.To
}

// linkReader reads each link of a walk once.
type linkReader struct {
	source   ColumnSource
	upstream bool
	unused   map[string]map[string][]Link // by dataset and column; a link is taken out when it is followed
	whole    map[string]bool              // the datasets of which all links have been read
	known    map[Column]bool              // the columns of the others whose links have been
}

// fewColumns is how many columns are asked for by name. For more, their datasets are read whole; so is one that a walk
// comes back to, since each search passes over all of its links.
const fewColumns = 32

// fetch reads the links of a frontier. With blankIsAll, a column with no name stands for all of its dataset's.
func (r *linkReader) fetch(frontier []Column, blankIsAll bool) error {
	datasets, names := map[string]bool{}, map[string]bool{"": true}
	all := false
	for _, at := range frontier {
		if wantsAll := at.Name == "" && blankIsAll; !r.whole[at.Dataset] && (wantsAll || !r.known[at]) {
			again := r.known[Column{Dataset: at.Dataset}]
			datasets[at.Dataset], names[at.Name], all = true, true, all || wantsAll || again
		}
	}
	var columns []string
	if !all && len(names) <= fewColumns {
		columns = slices.Sorted(maps.Keys(names))
	}
	links, err := r.source.Links(slices.Sorted(maps.Keys(datasets)), columns, r.upstream)
	slices.SortFunc(links, Link.compare)
	for _, link := range links {
		if near, _ := link.ends(r.upstream); datasets[near.Dataset] && !r.known[near] {
			if r.unused[near.Dataset] == nil {
				r.unused[near.Dataset] = map[string][]Link{}
			}
			r.unused[near.Dataset][near.Name] = append(r.unused[near.Dataset][near.Name], link)
		}
	}
	for dataset := range datasets {
		r.whole[dataset] = columns == nil
		for _, name := range columns {
			r.known[Column{Dataset: dataset, Name: name}] = true
		}
	}
	return err
}

// follow adds a link and its ends, unless the graph is full.
func (g *ColumnGraph) follow(link Link, near, far Column, level int) bool {
	if len(g.Nodes)+2 > MaxColumns || len(g.Links) >= maxLinks {
		g.Truncated = true
		return false
	}
	g.reach(near, level)
	g.reach(far, level+1)
	if key := (linkKey{link.From, link.To, link.Job}); !g.linked[key] {
		g.linked[key], g.Links = true, append(g.Links, link)
	}
	return true
}

func (g *ColumnGraph) reach(column Column, depth int) {
	known, seen := g.depths[column]
	if !seen {
		g.Nodes = append(g.Nodes, Reached{Column: column})
	}
	if !seen || depth < known {
		g.depths[column] = depth
	}
}
