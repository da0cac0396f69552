package template

import "slices"

// member returns owner.key or owner[key], which Jinja treats alike.
func (e *evaluator) member(owner, key any) any {
	name, named := key.(string)
	var v any
	var found bool
	switch owner := owner.(type) {
	case *dict:
		v, found = e.get(owner, key)
	case namespace:
		v, found = e.get(owner.dict, key)
	case *Object:
		if named {
			v, found = e.fetch(owner, name)
		}
	case *list:
		if named {
			if i := slices.Index(owner.fields, name); i >= 0 {
				return owner.items[i]
			}
		} else if i, ok := position(key, len(owner.items)); ok {
			return owner.items[i]
		}
	case string:
		runes := e.runes(owner)
		if i, ok := position(key, len(runes)); ok {
			return string(runes[i])
		}
	default:
		if f, ok := e.lib.members[typeName(owner)][name]; ok && f.property {
			return f.call(e, owner, &args{})
		}
	}
	if !found {
		return &undefined{key: key, owner: owner}
	}
	return v
}

func (e *evaluator) runes(s string) []rune {
	e.read(s)
	return []rune(s)
}

// position resolves an index that may count from the end.
func position(key any, length int) (int, bool) {
	i, ok := asInt(key)
	if i < 0 {
		i += length
	}
	return i, ok && 0 <= i && i < length
}

func (e *evaluator) slice(v any, bounds []any) any {
	switch v := v.(type) {
	case string:
		return string(sliceOf(e.runes(v), bounds))
	case *list:
		part := &list{items: sliceOf(v.items, bounds)}
		e.spend(len(part.items))
		if v.kind == "tuple" {
			part.kind = v.kind
		}
		return part
	}
	panic(failure("%s cannot be sliced", typeName(v)))
}

// sliceOf is Python's items[start:stop:step].
func sliceOf[T any](items []T, bounds []any) []T {
	n := len(items)
	a := args{name: "a slice", values: bounds}
	step := max(-n-1, min(n+1, a.intOr(2, 1)))
	if step == 0 {
		panic(failure("the step of a slice cannot be 0"))
	}
	low, high := 0, n
	if step < 0 {
		low, high = -1, n-1
	}
	ends := [2]int{low, high}
	if step < 0 {
		ends = [2]int{high, low}
	}
	for i := range ends {
		if bounds[i] != nil {
			ends[i] = a.int(i)
			if ends[i] < 0 {
				ends[i] += n
			}
			ends[i] = max(low, min(high, ends[i]))
		}
	}
	var out []T
	for i := ends[0]; step > 0 && i < ends[1] || step < 0 && i > ends[1]; i += step {
		out = append(out, items[i])
	}
	return out
}
