package template

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func upper(s string) string { return cases.Upper(language.Und).String(s) }
func lower(s string) string { return cases.Lower(language.Und).String(s) }

func capitalize(s string) string {
	first, n := utf8.DecodeRuneInString(s)
	if n == 0 {
		return s
	}
	return string(unicode.ToTitle(first)) + lower(s[n:])
}

func isCased(r rune) bool { return unicode.IsUpper(r) || unicode.IsLower(r) || unicode.IsTitle(r) }

func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

func isLower(s string) bool { return strings.ContainsFunc(s, isCased) && s == lower(s) }
func isUpper(s string) bool { return strings.ContainsFunc(s, isCased) && s == upper(s) }

// titled capitalises each run of the characters that make up a word.
func titled(s string, inWord func(rune) bool) string {
	start := true
	return strings.Map(func(r rune) rune {
		first := start
		start = !inWord(r)
		if first {
			return unicode.ToTitle(r)
		}
		return unicode.ToLower(r)
	}, s)
}

func (e *evaluator) textList(parts []string) *list {
	e.spend(2 * len(parts))
	return &list{items: mapItems(parts, func(s string) any { return s })}
}

func stringMethods() table {
	every := func(is func(rune) bool) function {
		return nullary(func(s string) bool { return s != "" && strings.TrimFunc(s, is) == "" })
	}
	removing := func(remove func(s, affix string) string) function {
		return define("affix", func(_ *evaluator, s string, a *args) any { return remove(s, a.str(0)) })
	}
	return table{
		"upper":      nullary(upper),
		"lower":      nullary(lower),
		"casefold":   nullary(func(s string) string { return cases.Fold().String(s) }),
		"capitalize": nullary(capitalize),
		"title":      nullary(func(s string) string { return titled(s, isCased) }),
		"swapcase": nullary(func(s string) string {
			return strings.Map(func(r rune) rune {
				if unicode.IsUpper(r) {
					return unicode.ToLower(r)
				}
				return unicode.ToUpper(r)
			}, s)
		}),
		"islower":      nullary(isLower),
		"isupper":      nullary(isUpper),
		"isdigit":      every(unicode.IsDigit),
		"isnumeric":    every(unicode.IsNumber),
		"isalpha":      every(unicode.IsLetter),
		"isalnum":      every(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),
		"isspace":      every(isSpace),
		"strip":        stripping(strings.TrimFunc),
		"lstrip":       stripping(strings.TrimLeftFunc),
		"rstrip":       stripping(strings.TrimRightFunc),
		"removeprefix": removing(strings.TrimPrefix),
		"removesuffix": removing(strings.TrimSuffix),
		"startswith":   affixTest(strings.HasPrefix),
		"endswith":     affixTest(strings.HasSuffix),
		"find":         searching(strings.Index, false),
		"rfind":        searching(strings.LastIndex, false),
		"index":        searching(strings.Index, true),
		"rindex":       searching(strings.LastIndex, true),
		"ljust":        justifying('<'),
		"rjust":        justifying('>'),
		"center":       justifying('^'),
		"count":        define("sub", func(_ *evaluator, s string, a *args) any { return strings.Count(s, a.str(0)) }),
		"replace": define("old new count?", func(_ *evaluator, s string, a *args) any {
			return replace(s, a.str(0), a.str(1), a.intOr(2, -1))
		}),
		"zfill": define("width", func(_ *evaluator, s string, a *args) any {
			digits := scanner(s)
			digits.take("+-")
			return formatSpec{fill: "0", width: a.int(0)}.pad(s[:len(s)-len(digits)], string(digits), '=')
		}),
		"split": define("sep? maxsplit?", func(e *evaluator, s string, a *args) any {
			return e.textList(e.split(s, a, func(s string) string { return s }))
		}),
		"rsplit": define("sep? maxsplit?", func(e *evaluator, s string, a *args) any {
			parts := e.split(s, a, reversed)
			slices.Reverse(parts)
			return e.textList(parts)
		}),
		"splitlines": define("keepends?", func(e *evaluator, s string, a *args) any { return e.textList(e.lines(s, a.flag(0))) }),
		"partition": define("sep", func(_ *evaluator, s string, a *args) any {
			if before, after, found := strings.Cut(s, a.str(0)); found {
				return newTuple(before, a.str(0), after)
			}
			return newTuple(s, "", "")
		}),
		"rpartition": define("sep", func(_ *evaluator, s string, a *args) any {
			if i := strings.LastIndex(s, a.str(0)); i >= 0 {
				return newTuple(s[:i], a.str(0), s[i+len(a.str(0)):])
			}
			return newTuple("", "", s)
		}),
		"join": define("iterable", func(e *evaluator, s string, a *args) any {
			parts := args{name: "join (unlike | join)", values: e.items(a.values[0])}
			return e.join(len(parts.values), s, parts.str)
		}),
		"format": define("* **", func(e *evaluator, s string, a *args) any { return e.braceFormat(s, a.extra, new(int)) }),
	}.alias("isdecimal", "isdigit")
}

func reversed(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

func replace(s, old, with string, count int) string {
	n := strings.Count(s, old)
	if count >= 0 {
		n = min(n, count)
	}
	fits(len(s) + n*(len(with)-len(old)))
	return strings.Replace(s, old, with, n)
}

func stripping(trim func(string, func(rune) bool) string) function {
	return define("chars?", func(_ *evaluator, s string, a *args) any {
		if !a.has(0) {
			return trim(s, isSpace)
		}
		chars := map[rune]bool{}
		for _, r := range a.str(0) {
			chars[r] = true
		}
		return trim(s, func(r rune) bool { return chars[r] })
	})
}

func affixTest(has func(s, affix string) bool) function {
	return define("affix", func(e *evaluator, s string, a *args) any {
		if choices, ok := a.values[0].(*list); ok {
			a.values = e.items(choices)
		}
		for i := range a.values {
			e.read(a.values[i])
			if has(s, a.str(i)) {
				return true
			}
		}
		return false
	})
}

func searching(search func(s, sub string) int, required bool) function {
	return define("sub start? end?", func(e *evaluator, s string, a *args) any {
		runes := e.runes(s)
		skipped := len(sliceOf(runes, []any{nil, a.intOr(1, 0), nil}))
		part := string(sliceOf(runes, []any{skipped, a.or(2, nil), nil}))
		if i := search(part, a.str(0)); i >= 0 {
			return skipped + utf8.RuneCountInString(part[:i])
		}
		if required {
			panic(failure("%s did not find %q", a.name, a.str(0)))
		}
		return -1
	})
}

func justifying(align byte) function {
	return define("width fillchar?", func(_ *evaluator, s string, a *args) any {
		fill := a.strOr(1, " ")
		if utf8.RuneCountInString(fill) != 1 {
			panic(failure("%s fills with exactly one character", a.name))
		}
		return justify(s, a.int(0), fill, align)
	})
}

func justify(s string, width int, fill string, align byte) string {
	if n := utf8.RuneCountInString(s); align == '^' && width > n && width%2 == 1 && n%2 == 0 {
		s = fill + s // where str.center puts the odd one
	}
	return formatSpec{fill: fill, width: width}.pad("", s, align)
}

// split is str.split on the text as turn shows it, so that reversing it splits from the right.
func (e *evaluator) split(s string, a *args, turn func(string) string) []string {
	s = turn(s)
	cuts := a.intOr(1, -1)
	if cuts < 0 || cuts > len(s) {
		cuts = len(s)
	}
	if a.has(0) {
		separator := turn(a.str(0))
		if separator == "" {
			panic(failure("%s needs a separator that is not empty", a.name))
		}
		e.spend(strings.Count(s, separator))
		return mapItems(strings.SplitN(s, separator, cuts+1), turn)
	}
	var parts []string
	for s = strings.TrimLeftFunc(s, isSpace); s != ""; s = strings.TrimLeftFunc(s, isSpace) {
		e.spend(1)
		end := strings.IndexFunc(s, isSpace)
		if end < 0 || len(parts) == cuts {
			end = len(s)
		}
		parts, s = append(parts, turn(s[:end])), s[end:]
	}
	return parts
}

func (e *evaluator) lines(s string, keepEnds bool) []string {
	var lines []string
	for s != "" {
		e.spend(1)
		end := strings.IndexAny(s, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines, s = append(lines, s[:end]), s[next:]
	}
	return lines
}
