package template

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// formatSpec is Python's format specification, into which a % conversion is translated too.
type formatSpec struct {
	fill      string
	align     byte
	sign      byte
	alternate bool
	width     int
	group     byte
	precision int // -1 is none
	verb      byte
	minDigits int
}

// scanner reads a short format from left to right.
type scanner string

// take passes and returns the next byte if it is one of these, and else returns 0.
func (s *scanner) take(oneOf string) byte {
	if *s == "" || strings.IndexByte(oneOf, (*s)[0]) < 0 {
		return 0
	}
	c := (*s)[0]
	*s = (*s)[1:]
	return c
}

func (s *scanner) number() int {
	n := 0
	for c := s.take("0123456789"); c != 0; c = s.take("0123456789") {
		n = n*10 + int(c-'0')
		fits(n)
	}
	return n
}

// until passes and returns the text before the first of these bytes, or all that is left.
func (s *scanner) until(oneOf string) string {
	n := strings.IndexAny(string(*s), oneOf)
	if n < 0 {
		n = len(*s)
	}
	text := string((*s)[:n])
	*s = (*s)[n:]
	return text
}

func parseSpec(text string) formatSpec {
	s, spec := scanner(text), formatSpec{precision: -1}
	if _, n := utf8.DecodeRuneInString(text); n < len(text) && strings.IndexByte("<>^=", text[n]) >= 0 {
		spec.fill, s = text[:n], s[n:]
	}
	spec.align, spec.sign, spec.alternate = s.take("<>^="), s.take("+- "), s.take("#") != 0
	if s.take("0") != 0 && spec.fill == "" {
		spec.fill = "0"
	}
	spec.width, spec.group = s.number(), s.take(",_")
	if s.take(".") != 0 {
		spec.precision = s.number()
	}
	spec.verb = s.take("sdbcoxXeEfFgG%")
	if s != "" {
		panic(failure("%q is not a format, such as >10, 02d or ,.2f", text))
	}
	return spec
}

// format is Python's format.
func (e *evaluator) format(v any, text string) string {
	if text == "" {
		return e.str(v)
	}
	if m, ok := v.(moment); ok {
		if m.pendulum && !strings.Contains(text, "%") {
			return m.format(text)
		}
		return m.strftime(text)
	}
	e.read(v)
	return parseSpec(text).apply(v)
}

func (f formatSpec) apply(v any) string {
	n, isInt := asInt(v)
	x, isNumber := asFloat(v)
	text, isText := v.(string)
	switch {
	case isText && (f.verb == 0 || f.verb == 's'):
		if f.precision >= 0 && f.precision < utf8.RuneCountInString(text) {
			text = string([]rune(text)[:f.precision])
		}
		return f.pad("", text, '<')
	case isInt && f.verb == 'c':
		return f.pad("", string(rune(n)), '>')
	case isInt && strings.IndexByte("\x00dboxX", f.verb) >= 0:
		return f.integer(n)
	case isNumber && strings.IndexByte("\x00eEfFgG%", f.verb) >= 0:
		return f.float(x)
	case f.verb == 0:
		panic(failure("%s takes no format: use | string first", typeName(v)))
	}
	panic(failure("the format %c does not suit %s: | int, | float or | string converts it", f.verb, typeName(v)))
}

func (f formatSpec) integer(n int) string {
	base, prefix := 10, ""
	if i := strings.IndexByte("boxX", f.verb); i >= 0 {
		base = [...]int{2, 8, 16, 16}[i]
		if f.alternate {
			prefix = "0" + string(f.verb)
		}
	}
	digits := strings.TrimPrefix(strconv.FormatInt(int64(n), base), "-")
	if f.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return f.number(n < 0, prefix, repeat("0", f.minDigits-len(digits))+digits, "")
}

func (f formatSpec) float(x float64) string {
	size, precision := math.Abs(x), f.precision
	if precision < 0 {
		precision = 6
	}
	if f.alternate {
		panic(failure("the # flag is supported for integers only"))
	}
	var text string
	switch verb := f.verb | 0x20; {
	case math.IsNaN(x) || math.IsInf(x, 0) || f.verb == 0 && f.precision < 0:
		text = floatRepr(size)
	case f.verb == '%':
		text = strconv.FormatFloat(size*100, 'f', precision, 64) + "%"
	case verb == 'e' || verb == 'f':
		text = strconv.FormatFloat(size, verb, precision, 64)
	default:
		text = generalFloat(size, max(1, precision), f.verb == 0)
	}
	if 'A' <= f.verb && f.verb <= 'Z' {
		text = strings.ToUpper(text)
	}
	tail := strings.TrimLeftFunc(text, isDigit)
	return f.number(math.Signbit(x), "", text[:len(text)-len(tail)], tail)
}

// generalFloat is the format g. With pointed, a fixed result keeps a digit after its point.
func generalFloat(x float64, digits int, pointed bool) string {
	trim := func(s string) string {
		if !strings.Contains(s, ".") {
			return s
		}
		return strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
	}
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(x, 'e', digits-1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	if exponent < -4 || exponent >= digits || pointed && exponent == digits-1 {
		return trim(mantissa) + "e" + power
	}
	text := trim(strconv.FormatFloat(x, 'f', digits-1-exponent, 64))
	if pointed && !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func (f formatSpec) number(negative bool, prefix, digits, tail string) string {
	if negative {
		prefix = "-" + prefix
	} else if f.sign == '+' || f.sign == ' ' {
		prefix = string(f.sign) + prefix
	}
	if f.fill == "0" && f.align == 0 {
		f.align = '='
	}
	if f.group != 0 && digits != "" {
		size := 3
		if strings.IndexByte("boxX", f.verb) >= 0 {
			size = 4
		}
		if room := f.width - len(prefix) - len(tail); f.fill == "0" && f.align == '=' {
			digits = repeat("0", room-(room-1)/(size+1)-len(digits)) + digits
		}
		var grouped []byte
		for i := range len(digits) {
			if i > 0 && (len(digits)-i)%size == 0 {
				grouped = append(grouped, f.group)
			}
			grouped = append(grouped, digits[i])
		}
		digits = string(grouped)
	}
	return f.pad(prefix, digits+tail, '>')
}

func (f formatSpec) pad(prefix, text string, usual byte) string {
	if f.align == 0 {
		f.align = usual
	}
	if f.fill == "" {
		f.fill = " "
	}
	room := max(0, f.width) - len(prefix) - utf8.RuneCountInString(text)
	switch f.align {
	case '<':
		return prefix + text + repeat(f.fill, room)
	case '^':
		return repeat(f.fill, room/2) + prefix + text + repeat(f.fill, room-room/2)
	case '=':
		return prefix + repeat(f.fill, room) + text
	}
	return repeat(f.fill, room) + prefix + text
}
