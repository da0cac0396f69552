package template

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/google/uuid"
)

// fromJSON decodes as Python does: objects keep their order, and 1 and 1.0 stay apart.
// With asTyped, a float also keeps its digits.
func (e *evaluator) fromJSON(text string, asTyped bool) any {
	e.spend(len(text) / bytesPerStep)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	v := e.decode(decoder, 0, asTyped)
	if _, err := decoder.Token(); err != io.EOF {
		panic(failure("the text is not JSON: more follows the first value"))
	}
	return v
}

func (e *evaluator) decode(decoder *json.Decoder, depth int, asTyped bool) any {
	e.spend(1)
	if depth > MaxNesting {
		panic(failure("a JSON value is nested more than %d deep", MaxNesting))
	}
	next := func() json.Token {
		token, err := decoder.Token()
		if err != nil {
			panic(failure("the text is not JSON: %w", err))
		}
		return token
	}
	switch token := next().(type) {
	case json.Number:
		if strings.ContainsAny(string(token), ".eE") {
			f, _ := parseFloat(string(token))
			if asTyped && floatRepr(f) != string(token) {
				return typedFloat{value: f, digits: string(token)}
			}
			return f
		}
		if n, err := strconv.Atoi(string(token)); err == nil {
			return n
		}
		return hugeInt(token)
	case json.Delim:
		if token == '[' {
			l := &list{}
			for decoder.More() {
				l.items = append(l.items, e.decode(decoder, depth+1, asTyped))
			}
			next()
			return l
		}
		d := &dict{}
		for decoder.More() {
			e.put(d, next(), e.decode(decoder, depth+1, asTyped))
		}
		next()
		return d
	default:
		return token
	}
}

// jsonStyle holds the options of Python's json.dumps.
type jsonStyle struct {
	comma, colon string
	multiline    bool
	indent       string
	sorted       bool
	ascii        bool
	html         bool // escape <, >, & and ', as Jinja's tojson does
	finite       bool // refuse NaN and Infinity
}

var (
	wireJSON   = jsonStyle{comma: ",", colon: ":", finite: true}
	pythonJSON = jsonStyle{comma: ", ", colon: ": ", ascii: true}
)

// indented applies the indent argument at position i.
func (s jsonStyle) indented(a *args, i int) jsonStyle {
	if a.has(i) {
		s.multiline, s.comma, s.indent = true, ",", indentation(a, i)
	}
	return s
}

// indentation reads an argument that is text or a number of spaces.
func indentation(a *args, i int) string {
	if text, ok := a.values[i].(string); ok {
		return text
	}
	return repeat(" ", a.intOr(i, 4))
}

func (e *evaluator) toJSON(v any, style jsonStyle) string { return e.encode(v, &style, "\n") }

// encode writes v, whose further lines start with margin.
func (e *evaluator) encode(v any, style *jsonStyle, margin string) string {
	e.enter()
	defer e.leave()
	enclose := func(brackets string, n int, part func(i int, margin string) string) string {
		inner, outer := "", ""
		if style.multiline && n > 0 {
			inner, outer = e.made(margin+style.indent), margin
		}
		return brackets[:1] + inner + e.join(n, style.comma+inner, func(i int) string { return part(i, inner) }) + outer + brackets[1:]
	}
	switch v := e.settle(v).(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(v)
	case int, hugeInt, typedFloat:
		return e.repr(v)
	case float64:
		if style.finite && (math.IsNaN(v) || math.IsInf(v, 0)) {
			panic(failure("%s has no JSON form", floatRepr(v)))
		}
		return strings.Replace(strings.Replace(floatRepr(v), "inf", "Infinity", 1), "nan", "NaN", 1)
	case string, uuid.UUID, *time.Location:
		return e.made(style.quote(e.str(v)))
	case moment:
		return style.quote(v.iso("T", "auto"))
	case *list:
		return enclose("[]", len(v.items), func(i int, margin string) string { return e.encode(v.items[i], style, margin) })
	case *dict:
		keys := v.keys
		if style.sorted {
			keys = slices.SortedFunc(slices.Values(keys), e.order)
		}
		return enclose("{}", len(keys), func(i int, margin string) string {
			key := e.encode(keys[i], style, margin)
			if key[0] != '"' {
				key = style.quote(key)
			}
			value, _ := e.get(v, keys[i])
			return key + style.colon + e.encode(value, style, margin)
		})
	default:
		panic(failure("%s has no JSON form: use one of its attributes, or | string", typeName(v)))
	}
}

func (s *jsonStyle) quote(text string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range text {
		switch short := strings.IndexRune("\"\\\n\r\t\b\f", r); {
		case short >= 0:
			b.WriteByte('\\')
			b.WriteByte(`"\nrtbf`[short])
		case r < ' ' || s.ascii && r > '~' || s.html && strings.ContainsRune("<>&'", r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
