package template

import (
	"errors"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/quote"
)

// onText makes a filter that reads any subject as text.
func onText(f function) function {
	call := f.call
	f.call = func(e *evaluator, self any, a *args) any { return call(e, e.str(self), a) }
	return f
}

func lenient(f function) function {
	f.lenient = true
	return f
}

func textFilters() table {
	filters := table{
		"string":     onText(nullary(func(s string) string { return s })),
		"upper":      onText(nullary(upper)),
		"lower":      onText(nullary(lower)),
		"capitalize": onText(nullary(capitalize)),
		"trim":       onText(stripping(strings.TrimFunc)),
		"title": onText(nullary(func(s string) string {
			return titled(s, func(r rune) bool { return !isSpace(r) && !strings.ContainsRune("-({[<", r) })
		})),
		"wordcount": onText(nullary(func(s string) (n int) {
			for range strings.FieldsFuncSeq(s, func(r rune) bool { return !quote.IsWordRune(r) }) {
				n++
			}
			return n
		})),
		"escape": onText(nullary(strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;").Replace)),
		"center": onText(define("width?", func(_ *evaluator, s string, a *args) any { return justify(s, a.intOr(0, 80), " ", '^') })),
		"replace": onText(define("old new count?", func(e *evaluator, s string, a *args) any {
			return replace(s, e.str(a.values[0]), e.str(a.values[1]), a.intOr(2, -1))
		})),
		"format": onText(define("* **", func(e *evaluator, s string, a *args) any {
			if len(a.extra.keywords.keys) > 0 {
				return e.percentFormat(s, &a.extra.keywords)
			}
			return e.percentFormat(s, newTuple(a.extra.positional...))
		})),
		"indent":    onText(define("width? first? blank?", indentFilter)),
		"truncate":  define("length? killwords? end? leeway?", truncateFilter),
		"urlencode": define("", urlencodeFilter),
		"tojson": define("indent?", func(e *evaluator, v any, a *args) any {
			style := pythonJSON.indented(a, 0)
			style.sorted, style.html = true, true
			return e.toJSON(v, style)
		}),
		"fromjson": define("", func(e *evaluator, s string, _ *args) any { return e.fromJSON(s, false) }),
		"number": define("", func(e *evaluator, s string, _ *args) any {
			if _, ok := parseFloat(s); !ok {
				panic(failure("%q is not a number", s))
			}
			return e.fromJSON(s, true)
		}),
		"default": lenient(define("default_value? boolean?", func(e *evaluator, v any, a *args) any {
			if _, missing := v.(*undefined); missing || a.flag(1) && !truthy(e.settle(v)) {
				return a.or(0, "")
			}
			return v
		})),
		"safe": nullary(func(v any) any { return v }),
		"raw":  onText(nullary(func(s string) code { return code{{text: s}} })),
		"ident": define("", func(e *evaluator, v any, _ *args) any {
			name := e.str(v)
			if kind := typeName(v); kind != "str" && kind != "int" || !quote.ConsistsOf(name, ".") || slices.Contains(strings.Split(name, "."), "") {
				panic(failure("| ident got %s, which is not a SQL identifier: it takes letters, digits and _, with dots between names", e.repr(v)))
			}
			return identifier(name)
		}),
	}
	for name, print := range dateForms {
		filters[name] = define("", func(_ *evaluator, v any, a *args) any {
			switch v := v.(type) {
			case nil:
				return nil
			case moment:
				return print(v)
			}
			panic(failure("| %s needs a date, such as logical_date, not %s", a.name, typeName(v)))
		})
	}
	return filters.alias("d", "default", "e", "escape", "from_json", "fromjson")
}

func indentFilter(e *evaluator, s string, a *args) any {
	margin, lines := indentation(a, 0), e.lines(s+"\n", false)
	return e.join(len(lines), "\n", func(i int) string {
		if i == 0 && a.flag(1) || i > 0 && (lines[i] != "" || a.flag(2)) {
			return margin + lines[i]
		}
		return lines[i]
	})
}

func truncateFilter(e *evaluator, s string, a *args) any {
	runes, length, end := e.runes(s), a.intOr(0, 255), a.strOr(2, "...")
	room := addInts(length, -len([]rune(end)))
	if room < 0 {
		panic(failure("truncate needs a length of at least that of %q", end))
	}
	if len(runes) <= addInts(length, max(0, a.intOr(3, 5))) {
		return s
	}
	kept := string(runes[:room])
	if i := strings.LastIndexByte(kept, ' '); i >= 0 && !a.flag(1) {
		kept = kept[:i]
	}
	return kept + end
}

func urlencodeFilter(e *evaluator, v any, _ *args) any {
	switch v.(type) {
	case *dict, *list:
	default:
		return urlEncoded(e.made(quote.EscapeURL(e.str(v), "/")))
	}
	if d, ok := v.(*dict); ok {
		v = &list{items: e.pairs(d)}
	}
	pairs := e.items(v)
	return urlEncoded(e.join(len(pairs), "&", func(i int) string {
		pair := e.items(pairs[i])
		if len(pair) != 2 {
			panic(failure("urlencode needs text, a mapping, or pairs of a key and a value"))
		}
		return url.QueryEscape(e.str(pair[0])) + "=" + url.QueryEscape(e.str(pair[1]))
	}))
}

// parseFloat is Python's float.
func parseFloat(text string) (float64, bool) {
	text = strings.TrimSpace(text)
	f, err := strconv.ParseFloat(text, 64)
	return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(text, "xX")
}

func toFloat(v any) (float64, bool) {
	switch v := v.(type) {
	case string:
		return parseFloat(v)
	case hugeInt:
		return parseFloat(string(v))
	}
	return asFloat(v)
}

func numberFilters() table {
	return table{
		"int": define("default? base?", intFilter),
		"float": define("default?", func(_ *evaluator, v any, a *args) any {
			if f, ok := toFloat(v); ok {
				return f
			}
			return a.or(0, 0.0)
		}),
		"abs": define("", func(e *evaluator, v any, _ *args) any {
			if d, ok := v.(duration); ok {
				return duration{micros: max(d.micros, -d.micros)}
			}
			if e.order(v, 0) < 0 {
				return e.unary("-", v)
			}
			return e.binary("+", v, 0)
		}),
		"round": define("precision? method?", roundFilter),
		"filesizeformat": define("binary?", func(_ *evaluator, v any, a *args) any {
			size, ok := toFloat(v)
			if !ok {
				panic(failure("filesizeformat needs a number, not %s", typeName(v)))
			}
			return fileSize(size, a.flag(0))
		}),
	}
}

func intFilter(_ *evaluator, v any, a *args) any {
	if n, ok := asInt(v); ok {
		return n
	}
	switch v := v.(type) {
	case hugeInt:
		return v
	case string:
		text, base := strings.ToLower(strings.TrimSpace(v)), a.intOr(1, 10)
		if i := slices.Index([]int{2, 8, 16}, base); i >= 0 {
			text = strings.TrimPrefix(text, []string{"0b", "0o", "0x"}[i])
		}
		n, err := strconv.ParseInt(text, base, 0)
		if errors.Is(err, strconv.ErrRange) {
			panic(overflow())
		} else if err == nil {
			return int(n)
		}
	}
	if f, ok := toFloat(v); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return truncate(f)
	}
	return a.or(0, 0)
}

func roundFilter(_ *evaluator, v any, a *args) any {
	x := (&args{name: "round", values: []any{v}}).number(0)
	precision := max(-300, min(300, a.intOr(0, 0)))
	scale := math.Pow10(precision)
	switch a.strOr(1, "common") {
	case "ceil":
		return float64(truncate(math.Ceil(x*scale))) / scale
	case "floor":
		return float64(truncate(math.Floor(x*scale))) / scale
	case "common":
	default:
		panic(failure("the method of round is common, ceil or floor"))
	}
	n, isInt := asInt(v)
	if precision >= 0 {
		if isInt {
			return n
		}
		// Going through decimal rounds the exact value, as Python does; scaling would round twice.
		x, _ = parseFloat(strconv.FormatFloat(x, 'f', precision, 64))
		return x
	}
	unit := math.Pow10(-precision)
	x = math.RoundToEven(x/unit) * unit
	if isInt {
		return truncate(x)
	}
	return x
}

func fileSize(size float64, binary bool) string {
	base, units := 1000.0, []string{"kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"}
	if binary {
		base, units = 1024, []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB"}
	}
	if size == 1 {
		return "1 Byte"
	}
	if size < base {
		return strconv.Itoa(truncate(size)) + " Bytes"
	}
	for size /= base; size >= base && len(units) > 1; size /= base {
		units = units[1:]
	}
	return strconv.FormatFloat(size, 'f', 1, 64) + " " + units[0]
}

// tests returns what may follow "is".
func tests() table {
	kind := func(names ...string) function {
		return lenient(define("", func(e *evaluator, v any, _ *args) any {
			_, missing := v.(*undefined)
			return !missing && slices.Contains(names, typeName(e.settle(v)))
		}))
	}
	defined := func(want bool) function {
		return lenient(nullary(func(v any) bool {
			_, missing := v.(*undefined)
			return missing != want
		}))
	}
	remainder := func(want int) function {
		return define("", func(e *evaluator, v any, _ *args) any { return e.equal(e.binary("%", v, 2), want) })
	}
	boolean := func(want bool) function {
		return lenient(nullary(func(v any) bool {
			b, ok := v.(bool)
			return ok && b == want
		}))
	}
	t := table{
		"defined":   defined(true),
		"undefined": defined(false),
		"none":      kind("None"),
		"boolean":   kind("bool"),
		"integer":   kind("int", typeName(hugeInt(""))),
		"float":     kind("float"),
		"number":    kind("int", "float", "bool", typeName(hugeInt(""))),
		"string":    kind("str"),
		"mapping":   kind("dict"),
		"sequence":  kind("str", "dict", "list", "tuple", "range"),
		"iterable":  kind("str", "dict", "list", "tuple", "range", "dict_keys", "dict_values", "dict_items"),
		"true":      boolean(true),
		"false":     boolean(false),
		"odd":       remainder(1),
		"even":      remainder(0),
		"lower":     onText(nullary(isLower)),
		"upper":     onText(nullary(isUpper)),
		"divisibleby": define("num", func(e *evaluator, v any, a *args) any {
			return e.equal(e.binary("%", v, a.values[0]), 0)
		}),
		"sameas": define("other", func(_ *evaluator, v any, a *args) any { return v == a.values[0] }),
	}
	for _, op := range []string{"==", "!=", "<", "<=", ">", ">=", "in"} {
		t[op] = define("other", func(e *evaluator, v any, a *args) any { return e.holds(op, v, a.values[0]) })
	}
	return t.alias("eq", "==", "equalto", "==", "ne", "!=", "lt", "<", "lessthan", "<", "le", "<=",
		"gt", ">", "greaterthan", ">", "ge", ">=")
}
