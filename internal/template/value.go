package template

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"
)

// A template's values are nil, bool, int, float64, string, *Object, the types here, and those of dates.

// hugeInt is an integer from JSON that needs more than 64 bits. It can be printed and passed on, but not computed with.
type hugeInt string

// typedFloat is a float from a Document that Python would print with other digits, such as 1.10. It prints as it was typed.
// Whatever is computed from it is an ordinary float.
type typedFloat struct {
	value  float64
	digits string
}

// untyped returns the float that a typedFloat stands for, and any other value as it is.
func untyped(v any) any {
	if typed, ok := v.(typedFloat); ok {
		return typed.value
	}
	return v
}

// list is a list, or one of Python's other sequences.
type list struct {
	items  []any
	kind   string   // Python's name for it; empty for a list
	fields []string // of a named tuple
	form   string   // how a range is printed
}

func newTuple(items ...any) *list { return &list{items: items, kind: "tuple"} }

// dict keeps the order in which keys were added.
type dict struct {
	keys, values []any
	index        map[any]int
	keyOf        func(name string) string // of an Aliased
}

// namespace is the one value whose attributes a template can set.
type namespace struct{ *dict }

// module is a node of the tree under macros, or a global function, by its dotted path.
type module string

// undefined stands for what is missing, until something needs its value.
type undefined struct {
	what  string // the expression, as written
	key   any    // what was looked for,
	owner any    // and in what
	blank bool   // the result of an "if" with no "else", which counts as empty text
}

// code is text that is printed with no protection, around values that keep theirs: the result of | raw or of a macro.
type code []piece

// identifier is the result of | ident.
type identifier string

// urlEncoded is the result of | urlencode, which a URL must not escape again.
type urlEncoded string

// settle returns the ordinary value that v stands for. Computing with marked text drops the mark.
func (e *evaluator) settle(v any) any {
	switch v := v.(type) {
	case *undefined:
		if !v.blank {
			panic(e.missing(v))
		}
		return ""
	case code:
		return e.made(joinPieces(v))
	case identifier:
		return string(v)
	case urlEncoded:
		return string(v)
	}
	return v
}

func (e *evaluator) missing(u *undefined) *Error {
	name, named := u.key.(string)
	var known []string
	switch owner := u.owner.(type) {
	case *dict:
		for _, key := range owner.keys {
			if key, ok := key.(string); ok {
				known = append(known, key)
			}
		}
	case *Object:
	default:
		members := e.lib.members[typeName(owner)]
		if _, isMethod := members[name]; isMethod {
			return failure("%s is a method: call it, as in %s()", u.what, u.what)
		}
		known = members.names()
	}
	switch {
	case u.key != nil && u.owner == nil:
		return failure("%s is undefined, because what it is looked up in is None", u.what)
	case named:
		return failure("%s is undefined%s", u.what, didYouMean(name, known))
	}
	return failure("%s is undefined", u.what)
}

// adopt turns a value of a Scope into a template's own.
func (e *evaluator) adopt(v any) any {
	switch v := v.(type) {
	case time.Time:
		return moment{t: v.Truncate(time.Microsecond), pendulum: true}
	case json.RawMessage:
		if len(v) == 0 {
			return nil
		}
		return e.fromJSON(string(v), false)
	case Document:
		return e.fromJSON(string(v), true)
	case []any:
		return &list{items: mapItems(v, e.adopt)}
	case Aliased:
		d := e.adopt(v.Pairs).(*dict)
		d.keyOf = v.KeyOf
		return d
	case Pairs:
		d := &dict{}
		for _, pair := range v {
			e.put(d, pair.Key, e.adopt(pair.Value))
		}
		return d
	case map[string]any:
		d := &dict{}
		for _, key := range mapKeys(v) {
			e.put(d, key, e.adopt(v[key]))
		}
		return d
	}
	return v
}

func mapItems[T, U any](items []T, convert func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// typeName returns Python's name for the type of v, which also keys its methods.
func typeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case string:
		return "str"
	case float64, typedFloat:
		return "float"
	case hugeInt:
		return "int of over 64 bits"
	case *list:
		if v.kind != "" {
			return v.kind
		}
		return "list"
	case *dict:
		return "dict"
	case moment:
		return [...]string{"datetime", "datetime", "date", "time"}[v.kind]
	case duration:
		return "timedelta"
	case relativeDelta:
		return "relativedelta"
	case weekday:
		return "weekday"
	case *time.Location:
		return "timezone"
	case uuid.UUID:
		return "UUID"
	case module:
		return string(v)
	case *loop:
		return "loop"
	case *macro:
		return "macro"
	case namespace:
		return "namespace"
	case *Object:
		return "object"
	}
	return fmt.Sprintf("%T", v)
}

func truthy(v any) bool {
	switch v := untyped(v).(type) {
	case nil:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case *list:
		return len(v.items) > 0
	case *dict:
		return len(v.keys) > 0
	case duration:
		return v.micros != 0
	}
	return true
}

func asInt(v any) (int, bool) {
	if b, ok := v.(bool); ok {
		if b {
			return 1, true
		}
		return 0, true
	}
	n, ok := v.(int)
	return n, ok
}

func asFloat(v any) (float64, bool) {
	if n, ok := asInt(v); ok {
		return float64(n), true
	}
	f, ok := untyped(v).(float64)
	return f, ok
}

// truncate drops the fraction of f.
func truncate(f float64) int {
	if !(math.Abs(f) < 1<<63) {
		panic(overflow())
	}
	return int(f)
}

func overflow() *Error { return failure("a number is too large: integers have 64 bits") }

// hashKey returns a Go map key that is the same for values that Python finds equal.
func (e *evaluator) hashKey(v any) any {
	type tupleKey string
	v = untyped(v)
	switch v := v.(type) {
	case string:
		e.spend(len(v) / bytesPerStep)
	case bool:
		n, _ := asInt(v)
		return n
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<63 {
			return int(v)
		}
	case moment:
		return moment{t: v.t.UTC(), kind: v.kind}
	case duration:
		return duration{micros: v.micros}
	case *list, *dict:
		if typeName(v) != "tuple" {
			panic(failure("a %s cannot be a key", typeName(v)))
		}
		return tupleKey(e.repr(v))
	}
	return v
}

func (e *evaluator) get(d *dict, key any) (any, bool) {
	if name, ok := key.(string); ok && d.keyOf != nil {
		key = d.keyOf(name)
	}
	if i, ok := d.index[e.hashKey(key)]; ok {
		return d.values[i], true
	}
	return nil, false
}

func (e *evaluator) put(d *dict, key, value any) {
	e.spend(2)
	hash := e.hashKey(key)
	if i, ok := d.index[hash]; ok {
		d.values[i] = value
		return
	}
	if d.index == nil {
		d.index = map[any]int{}
	}
	d.index[hash] = len(d.keys)
	d.keys, d.values = append(d.keys, key), append(d.values, value)
}

// items returns what a loop over v visits. The caller must not change it.
func (e *evaluator) items(v any) []any {
	switch v := v.(type) {
	case *list:
		e.spend(len(v.items))
		return v.items
	case *dict:
		e.spend(len(v.keys))
		return v.keys
	case string:
		e.spend(2 * len(v))
		return mapItems([]rune(v), func(r rune) any { return string(r) })
	}
	panic(failure("expected a list, not %s", typeName(v)))
}

func (e *evaluator) pairs(d *dict) []any {
	e.spend(4 * len(d.keys))
	out := make([]any, len(d.keys))
	for i, key := range d.keys {
		out[i] = newTuple(key, d.values[i])
	}
	return out
}
