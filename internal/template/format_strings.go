package template

import (
	"strconv"
	"strings"
)

// percentFormat is Python's format % operand.
func (e *evaluator) percentFormat(format string, operand any) string {
	values := []any{operand}
	if l, ok := operand.(*list); ok && l.kind == "tuple" {
		values = l.items
	}
	next := func() any {
		if len(values) == 0 {
			panic(failure("the format %q has more places than values", format))
		}
		v := values[0]
		values = values[1:]
		return v
	}
	var b strings.Builder
	for s := scanner(format); ; fits(b.Len()) {
		e.spend(1)
		b.WriteString(s.until("%"))
		if s.take("%") == 0 {
			break
		}
		if s.take("%") != 0 {
			b.WriteByte('%')
			continue
		}
		if s.take("(") != 0 {
			values = []any{e.entry(operand, s.until(")"))}
			s.take(")")
		}
		spec := percentSpec(&s, next)
		if spec.verb == 0 {
			panic(failure("the format %q has a %% that starts no conversion: write %%%% for the sign itself", format))
		}
		b.WriteString(e.convert(spec, next()))
	}
	if kind := typeName(operand); len(values) > 0 && kind != "dict" && kind != "list" {
		panic(failure("the format %q has fewer places than values", format))
	}
	return b.String()
}

// entry returns a member that a format names.
func (e *evaluator) entry(owner, key any) any {
	v := e.member(owner, key)
	if u, ok := v.(*undefined); ok {
		u.what = e.repr(key) + ", which a format asks for,"
	}
	return e.settle(v)
}

func percentSpec(s *scanner, next func() any) formatSpec {
	spec := formatSpec{precision: -1, align: '>'}
	for flag := s.take("-+ #0"); flag != 0; flag = s.take("-+ #0") {
		switch {
		case flag == '-':
			spec.align, spec.fill = '<', ""
		case flag == '0' && spec.align != '<':
			spec.align, spec.fill = '=', "0"
		case flag == '#':
			spec.alternate = true
		case flag == '+', flag == ' ' && spec.sign == 0:
			spec.sign = flag
		}
	}
	number := func() int {
		if s.take("*") == 0 {
			return s.number()
		}
		n := (&args{name: "a * in a format", values: []any{next()}}).int(0)
		fits(max(n, -n))
		return n
	}
	spec.width = number()
	if spec.width < 0 {
		spec.width, spec.align, spec.fill = -spec.width, '<', ""
	}
	if s.take(".") != 0 {
		spec.precision = max(0, number())
	}
	spec.verb = s.take("srdiucoxXeEfFgG")
	return spec
}

func (e *evaluator) convert(spec formatSpec, v any) string {
	switch spec.verb {
	case 'r':
		v = e.repr(v)
		fallthrough
	case 's':
		v, spec.verb, spec.fill = e.str(v), 's', ""
	case 'c':
		if _, isText := v.(string); isText {
			spec.verb = 's'
		}
	case 'd', 'i', 'u':
		if f, ok := untyped(v).(float64); ok {
			v = truncate(f)
		}
		spec.verb = 'd'
	}
	spec.minDigits = spec.precision
	e.read(v)
	return spec.apply(v)
}

// braceFormat is Python's str.format. next counts the automatic places that have been filled.
func (e *evaluator) braceFormat(format string, g given, next *int) string {
	e.enter()
	defer e.leave()
	var b strings.Builder
	for s := scanner(format); ; fits(b.Len()) {
		e.spend(1)
		b.WriteString(s.until("{}"))
		brace := s.take("{}")
		if brace == 0 {
			return b.String()
		}
		if s.take(string(brace)) != 0 {
			b.WriteByte(brace)
			continue
		}
		end := closingBrace(string(s))
		if brace == '}' || end < 0 {
			panic(failure("the format %q has an unmatched %c: double it to print it", format, brace))
		}
		field := s[:end]
		s = s[end+1:]
		v := e.field(&field, g, next)
		if field.take("!") != 0 {
			v = e.convert(formatSpec{precision: -1, verb: max('r', field.take("rs"))}, v)
		}
		if field != "" && field.take(":") == 0 {
			panic(failure("the format %q has a place that is not {name!r:format}", format))
		}
		b.WriteString(e.format(v, e.braceFormat(string(field), g, next)))
	}
}

func closingBrace(s string) int {
	depth := 0
	for i := range len(s) {
		switch s[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

// field reads the value that a place names, such as 0, row.name or row[0].
func (e *evaluator) field(s *scanner, g given, next *int) any {
	key := indexOrName(s.until(".[!:"))
	if key == "" {
		key = *next
		*next++
	}
	var v any = &g.keywords
	if _, positional := key.(int); positional {
		v = newTuple(g.positional...)
	}
	for {
		v = e.entry(v, key)
		switch s.take(".[") {
		case '.':
			key = s.until(".[!:")
		case '[':
			key = indexOrName(s.until("]"))
			s.take("]")
		default:
			return v
		}
	}
}

func indexOrName(text string) any {
	if n, err := strconv.Atoi(text); err == nil && n >= 0 {
		return n
	}
	return text
}
