package template

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
)

// str is Python's str.
func (e *evaluator) str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case moment:
		return v.iso(" ", "auto")
	case duration:
		return v.String()
	case *time.Location:
		return v.String()
	case uuid.UUID:
		return v.String()
	}
	return e.repr(v)
}

// repr is Python's repr.
func (e *evaluator) repr(v any) string {
	e.enter()
	defer e.leave()
	switch v := v.(type) {
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int:
		return strconv.Itoa(v)
	case hugeInt:
		return string(v)
	case typedFloat:
		return v.digits
	case float64:
		return floatRepr(v)
	case string:
		return e.made(stringRepr(v))
	case *list:
		return e.listRepr(v)
	case *dict:
		return "{" + e.join(len(v.keys), ", ", func(i int) string { return e.repr(v.keys[i]) + ": " + e.repr(v.values[i]) }) + "}"
	case moment:
		return v.repr()
	case duration:
		return v.repr()
	case uuid.UUID:
		return "UUID('" + v.String() + "')"
	case *Object:
		if v.Printed != "" {
			return v.Printed
		}
	}
	panic(failure("%s cannot be printed: call it, or print one of its attributes", typeName(v)))
}

func (e *evaluator) listRepr(l *list) string {
	if l.kind == "range" {
		return l.form
	}
	inner := e.join(len(l.items), ", ", func(i int) string { return e.repr(l.items[i]) })
	switch {
	case l.kind == "":
		return "[" + inner + "]"
	case l.kind != "tuple":
		return l.kind + "([" + inner + "])"
	case len(l.items) == 1:
		return "(" + inner + ",)"
	}
	return "(" + inner + ")"
}

// join builds text from n parts, and stops as soon as it is too long.
func (e *evaluator) join(n int, separator string, part func(i int) string) string {
	var b strings.Builder
	for i := range n {
		if i > 0 {
			b.WriteString(separator)
		}
		b.WriteString(part(i))
		fits(b.Len())
	}
	return e.made(b.String())
}

func floatRepr(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 0):
		return strings.TrimPrefix(strings.ToLower(fmt.Sprint(f)), "+")
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func stringRepr(s string) string {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	var b strings.Builder
	b.WriteRune(quote)
	for _, r := range s {
		switch short := strings.IndexRune("\n\r\t", r); {
		case r == quote || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case short >= 0:
			b.WriteString(`\n\r\t`[2*short : 2*short+2])
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	b.WriteRune(quote)
	return b.String()
}
