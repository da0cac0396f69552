package template

import (
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"
)

// onItems makes a filter of anything that can be looped over.
func onItems(params string, call func(e *evaluator, items []any, a *args) any) function {
	return define(params, func(e *evaluator, v any, a *args) any { return call(e, e.items(v), a) })
}

func listFilters() table {
	picking := func(index func(length int) int) function {
		return define("", func(e *evaluator, v any, _ *args) any {
			l, ok := v.(*list)
			if !ok {
				l = &list{items: e.items(v)}
			}
			if len(l.items) == 0 {
				return &undefined{}
			}
			return l.items[index(len(l.items))]
		})
	}
	return table{
		"length": nullary(length),
		"list":   onItems("", func(_ *evaluator, items []any, _ *args) any { return &list{items: slices.Clone(items)} }),
		"first":  picking(func(int) int { return 0 }),
		"last":   picking(func(n int) int { return n - 1 }),
		"random": picking(rand.IntN),
		"reverse": define("", func(e *evaluator, v any, _ *args) any {
			if s, ok := v.(string); ok {
				return reversed(s)
			}
			return &list{items: sliceOf(e.items(v), []any{nil, nil, -1})}
		}),
		"join": onItems("d? attribute?", func(e *evaluator, items []any, a *args) any {
			part := e.getter(a.or(1, nil), true)
			return e.join(len(items), e.str(a.or(0, "")), func(i int) string { return e.str(part(items[i])) })
		}),
		"sum": onItems("attribute? start?", func(e *evaluator, items []any, a *args) any {
			return e.sum(a.or(1, 0), mapItems(items, e.getter(a.or(0, nil), true)))
		}),
		"sort": onItems("reverse? case_sensitive? attribute?", func(e *evaluator, items []any, a *args) any {
			paths := []any{a.or(2, nil)}
			if names, ok := paths[0].(string); ok {
				paths = e.textList(strings.Split(names, ",")).items
			}
			return &list{items: e.sorted(items, func(item any) any {
				return newTuple(mapItems(paths, func(path any) any { return e.getter(path, a.flag(1))(item) })...)
			}, a.flag(0))}
		}),
		"dictsort": define("case_sensitive? by? reverse?", func(e *evaluator, d *dict, a *args) any {
			by := slices.Index([]string{"key", "value"}, a.strOr(1, "key"))
			if by < 0 {
				panic(failure("dictsort sorts by key or by value"))
			}
			return &list{items: e.sorted(e.pairs(d), e.getter(by, a.flag(0)), a.flag(2))}
		}),
		"items": define("", func(e *evaluator, d *dict, _ *args) any { return &list{items: e.pairs(d)} }),
		"unique": onItems("case_sensitive? attribute?", func(e *evaluator, items []any, a *args) any {
			key, seen := e.getter(a.or(1, nil), a.flag(0)), &dict{}
			for _, item := range items {
				if _, ok := e.get(seen, key(item)); !ok {
					e.put(seen, key(item), item)
				}
			}
			return &list{items: seen.values}
		}),
		"min":        extreme(-1),
		"max":        extreme(1),
		"attr":       define("name", func(e *evaluator, v any, a *args) any { return e.member(v, a.str(0)) }),
		"map":        onItems("* **", mapFilter),
		"select":     selecting(true, false),
		"reject":     selecting(false, false),
		"selectattr": selecting(true, true),
		"rejectattr": selecting(false, true),
		"groupby":    onItems("attribute default? case_sensitive?", groupbyFilter),
		"batch":      onItems("linecount fill_with?", batchFilter),
		"slice":      onItems("slices fill_with?", sliceFilter),
	}.alias("count", "length")
}

func length(v any) int {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v)
	case *list:
		return len(v.items)
	case *dict:
		return len(v.keys)
	}
	panic(failure("%s has no length", typeName(v)))
}

// follow returns the member of item at a path such as "owner.name", 0 or None. It may be undefined.
func (e *evaluator) follow(item, path any) any {
	keys := []any{path}
	switch path := path.(type) {
	case nil:
		return item
	case string:
		e.read(path)
		keys = mapItems(strings.Split(path, "."), indexOrName)
	}
	for _, key := range keys {
		e.spend(1)
		item = e.member(item, key)
		if u, ok := item.(*undefined); ok {
			u.what = "the attribute " + e.repr(path) + " of an item"
			break
		}
	}
	return item
}

// getter returns a function that follows a path, and folds the case of text unless exact is set.
func (e *evaluator) getter(path any, exact bool) func(item any) any {
	return func(item any) any { return e.folded(e.settle(e.follow(item, path)), exact) }
}

func (e *evaluator) folded(v any, exact bool) any {
	if s, ok := v.(string); ok && !exact {
		return e.made(strings.ToLower(s))
	}
	return v
}

func (e *evaluator) sorted(items []any, key func(any) any, descending bool) []any {
	keyed := mapItems(items, func(item any) [2]any { return [2]any{key(item), item} })
	slices.SortStableFunc(keyed, func(a, b [2]any) int {
		if descending {
			a, b = b, a
		}
		return e.order(a[0], b[0])
	})
	return mapItems(keyed, func(pair [2]any) any { return pair[1] })
}

// sum makes up for what adding floats loses, as Python's does.
func (e *evaluator) sum(total any, items []any) any {
	lost := 0.0
	for _, item := range items {
		a, totalIsFloat := untyped(total).(float64)
		b, itemIsFloat := untyped(item).(float64)
		total = e.binary("+", total, item)
		if totalIsFloat && itemIsFloat {
			if max(a, -a) < max(b, -b) {
				a, b = b, a
			}
			lost += a - (a + b) + b
		}
	}
	if lost != 0 && !isNaN(lost) {
		return e.binary("+", total, lost)
	}
	return total
}

func extreme(direction int) function {
	return onItems("case_sensitive? attribute?", func(e *evaluator, items []any, a *args) any {
		if len(items) == 0 {
			return &undefined{}
		}
		key := e.getter(a.or(1, nil), a.flag(0))
		return slices.MaxFunc(items, func(x, y any) int { return direction * e.order(key(x), key(y)) })
	})
}

// named returns a function that applies the filter or test that the first of the arguments names, with the rest.
func (e *evaluator) named(what string, t table, g given) func(any) any {
	name := e.str(g.positional[0])
	g.positional = g.positional[1:]
	return func(v any) any {
		e.enter()
		defer e.leave()
		return e.settle(e.apply(what, t, name, v, g))
	}
}

func mapFilter(e *evaluator, items []any, a *args) any {
	if len(a.extra.positional) > 0 {
		return &list{items: mapItems(items, e.named("filter", e.lib.filters, a.extra))}
	}
	a = e.bind("map", []string{"attribute", "default?"}, a.extra)
	return &list{items: mapItems(items, func(item any) any { return e.attributeOr(item, a) })}
}

// attributeOr follows the path in the first argument, with the second as its default.
func (e *evaluator) attributeOr(item any, a *args) any {
	v := e.follow(item, a.values[0])
	if _, missing := v.(*undefined); missing && a.has(1) {
		return a.values[1]
	}
	return e.settle(v)
}

func selecting(keep, byAttribute bool) function {
	params := "* **"
	if byAttribute {
		params = "attribute * **"
	}
	return onItems(params, func(e *evaluator, items []any, a *args) any {
		var path any
		if byAttribute {
			path = a.values[0]
		}
		test := e.settle
		if len(a.extra.positional) > 0 {
			test = e.named("test", e.lib.tests, a.extra)
		}
		return &list{items: slices.DeleteFunc(slices.Clone(items), func(item any) bool {
			return truthy(test(e.follow(item, path))) != keep
		})}
	})
}

func groupbyFilter(e *evaluator, items []any, a *args) any {
	key := func(item any) any { return e.folded(e.attributeOr(item, a), a.flag(2)) }
	groups := &list{}
	var members *list
	for _, item := range e.sorted(items, key, false) {
		if members == nil || !e.equal(key(members.items[0]), key(item)) {
			members = &list{}
			group := newTuple(e.attributeOr(item, a), members)
			group.fields = []string{"grouper", "list"}
			groups.items = append(groups.items, group)
		}
		members.items = append(members.items, item)
	}
	return groups
}

func (e *evaluator) positive(a *args) int {
	n := a.int(0)
	if n < 1 {
		panic(failure("%s needs a count of at least 1", a.name))
	}
	e.spend(n)
	return n
}

// padded copies items, and fills them up to size if the second argument says with what.
func padded(items []any, size int, a *args) *list {
	items = slices.Clone(items)
	for a.has(1) && len(items) < size {
		items = append(items, a.values[1])
	}
	return &list{items: items}
}

func batchFilter(e *evaluator, items []any, a *args) any {
	size, batches := e.positive(a), &list{}
	for batch := range slices.Chunk(items, size) {
		e.spend(4)
		batches.items = append(batches.items, padded(batch, size, a))
	}
	return batches
}

func sliceFilter(e *evaluator, items []any, a *args) any {
	count, columns := e.positive(a), &list{}
	size, longer := len(items)/count, len(items)%count
	for i := range count {
		e.spend(4)
		start, end := i*size+min(i, longer), (i+1)*size+min(i+1, longer)
		columns.items = append(columns.items, padded(items[start:end], size+1, a))
	}
	return columns
}
