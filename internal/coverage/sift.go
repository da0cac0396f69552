package coverage

import (
	"cmp"
	"slices"

	"github.com/freshet-dev/freshet/internal/plan"
	"github.com/freshet-dev/freshet/internal/sets"
	"github.com/freshet-dev/freshet/internal/store"
)

// Most runs were never cleared, and nothing that they were made from has been touched since. Sifting finds those from a few
// numbers for each, so that only the rest, the suspects, are read whole and judged. It is no second judge: it may suspect a
// run that is fresh, but it must suspect every run that stale or Standings could find fault with.

const inputsToSift = `SELECT r.id, coalesce(i.source_run_id, 0), coalesce(i.update_id, 0), r.cleared_at IS NOT NULL OR coalesce(i.undone, false)
	FROM ` + store.Given + ` CROSS JOIN dag_runs r LEFT JOIN run_inputs i ON i.run_id = r.id
	WHERE r.id = given.value AND (r.cleared_at IS NOT NULL OR i.id IS NOT NULL) LIMIT ?`

// sift decides for some runs, and for all that they were made from, whether they are suspects. It returns those of them that are.
func (c *Reader) sift(ids []int) (suspects []int) {
	type use struct{ run, source, update int }
	var uses []use
	var found, level []int
	visit := func(id int) {
		if _, sifted := c.suspect[id]; !sifted && id != 0 {
			c.suspect[id], level = false, append(level, id)
		}
	}
	for _, id := range ids {
		visit(id)
	}
	for len(level) > 0 && c.err == nil {
		var one use
		var touched bool
		scan := store.Scan{Query: inputsToSift, IDs: level, Args: []any{maxInputs + 1 - len(uses)}, Into: []any{&one.run, &one.source, &one.update, &touched}}
		level, uses = nil, slices.Grow(uses, len(level))
		c.check(scan.Each(c.ctx, c.DB, func() {
			uses = append(uses, one)
			if touched || c.suspect[one.source] {
				found = append(found, one.run)
			}
			visit(one.source)
		}))
		if len(uses) > maxInputs {
			c.check(errTooManyInputs)
		}
	}
	consumed := make([]int, 0, len(uses))
	for _, one := range uses {
		if one.update != 0 {
			consumed = append(consumed, one.update)
		}
	}
	if contested := c.contested(sets.Distinct(consumed)); len(found)+len(contested) > 0 {
		consumers := map[int][]int{}
		for _, one := range uses {
			consumers[one.source] = append(consumers[one.source], one.run)
			if contested[one.update] {
				found = append(found, one.run)
			}
		}
		for i := 0; i < len(found); i++ {
			if id := found[i]; !c.suspect[id] {
				c.suspect[id], found = true, append(found, consumers[id]...)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return !c.suspect[id] })
}

const updatesAround = `SELECT o.dataset_id, o.id, o.data_interval_start, o.data_interval_end
	FROM (SELECT u.dataset_id, min(u.data_interval_start) AS since, max(u.data_interval_end) AS until
		FROM ` + store.Given + ` CROSS JOIN data_updates u WHERE u.id = given.value GROUP BY u.dataset_id) AS hull CROSS JOIN data_updates o
	WHERE o.dataset_id = hull.dataset_id AND o.data_interval_end >= hull.since AND o.data_interval_start <= hull.until LIMIT ?`

// contested reports which of some updates may have been written again or corrected: those that share time with another of
// their dataset. If they lie so far apart that finding out would take longer than judging them, it reports all.
func (c *Reader) contested(ids []int) map[int]bool {
	type update struct {
		dataset, id int
		plan.Interval
	}
	var one update
	all, most, found := make([]update, 0, len(ids)), 4*len(ids)+store.Chunk, map[int]bool{}
	c.check(store.Scan{Query: updatesAround, IDs: ids, Args: []any{most}, Into: []any{&one.dataset, &one.id, &one.Start, &one.End}}.
		Each(c.ctx, c.DB, func() { all = append(all, one) }))
	if len(all) == most {
		for _, id := range ids {
			found[id] = true
		}
		return found
	}
	slices.SortFunc(all, func(a, b update) int {
		return cmp.Or(a.dataset-b.dataset, a.Start.Compare(b.Start), a.End.Compare(b.End))
	})
	var last update // of those before, the one that ends last
	for _, u := range all {
		if u.dataset == last.dataset && (u.Start.Before(last.End) || u.Equal(last.Interval)) {
			found[u.id], found[last.id] = true, true
		}
		if u.dataset != last.dataset || !u.End.Before(last.End) {
			last = u
		}
	}
	return found
}

// runOutline is all that an answer needs of a run that is no suspect.
type runOutline struct {
	id, versionID int
	original      bool // it consumed nothing and was never cleared, so it needs no sifting
}

// outline takes note of those of some runs that have not been read. readRuns fills in the rest.
func (c *Reader) outline(runs []runOutline) {
	for _, r := range runs {
		if r.original {
			c.suspect[r.id] = false
		}
		if _, known := c.runs[r.id]; known {
			continue
		}
		c.runs[r.id] = nil
		if graph := c.visibleVersion(r.versionID); graph != nil {
			c.runs[r.id] = &run{RunFact: &plan.RunFact{ID: r.id, Graph: graph}, outline: true}
		}
	}
	c.checkRuns()
}
