package template

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/quote"
)

type tokenKind int

const (
	endToken tokenKind = iota // of a tag, or of a bare expression
	nameToken
	literalToken
	symbolToken
)

type token struct {
	kind  tokenKind
	text  string
	value any
	at    int
}

// nextMarker finds the next {{, {% or {#. Bash's ${#name} starts no comment.
func nextMarker(s string, from int) int {
	for {
		i := strings.IndexByte(s[from:], '{')
		if i < 0 || from+i+1 == len(s) {
			return -1
		}
		i += from
		if c := s[i+1]; c == '{' || c == '%' || c == '#' && (i == 0 || s[i-1] != '$') {
			return i
		}
		from = i + 1
	}
}

type lexer struct {
	*cursor
	pos int
}

func (l *lexer) rest() string { return l.source[l.pos:] }

func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.pos += len(prefix)
	}
	return found
}

func (l *lexer) skipWhile(in func(rune) bool) {
	l.pos = len(l.source) - len(strings.TrimLeftFunc(l.rest(), in))
}

// skipCloser passes the end of a tag, and the white space that a "-" before it removes.
func (l *lexer) skipCloser(closer string) bool {
	rest := l.rest()
	if rest != "" && (rest[0] == '-' || rest[0] == '+' && closer == "%}") && strings.HasPrefix(rest[1:], closer) {
		l.pos += 1 + len(closer)
		if rest[0] == '-' {
			l.skipWhile(unicode.IsSpace)
		}
		return true
	}
	return l.skip(closer)
}

// text reads up to the next tag and past its opening. The opener is the tag's second character, or 0 at the end.
func (l *lexer) text() (text string, opener byte) {
	i := nextMarker(l.source, l.pos)
	if i < 0 {
		text, l.pos = l.rest(), len(l.source)
		return text, 0
	}
	return l.open(l.pos, i), l.source[i+1]
}

// open passes the opening of the tag at i, and returns the text from start up to it.
func (l *lexer) open(start, i int) string {
	l.at, l.pos = i, i+2
	if l.skip("-") {
		return strings.TrimRightFunc(l.source[start:i], unicode.IsSpace)
	}
	l.skip("+")
	return l.source[start:i]
}

func (l *lexer) comment() {
	n := strings.Index(l.rest(), "#}")
	if n < 0 {
		panic(failure("a comment that starts with {# is never closed with #}"))
	}
	l.pos += n
	if n > 0 && l.source[l.pos-1] == '-' {
		l.pos--
	}
	l.skipCloser("#}")
}

// raw reads the body of a raw block and passes its end.
func (l *lexer) raw() string {
	start, opened := l.pos, l.at
	for {
		n := strings.Index(l.rest(), "{%")
		if n < 0 {
			l.at = opened
			panic(failure("{%% raw %%} is never closed with {%% endraw %%}"))
		}
		body := l.open(start, l.pos+n)
		l.skipWhile(unicode.IsSpace)
		if l.skip("endraw") {
			l.skipWhile(unicode.IsSpace)
			if l.skipCloser("%}") {
				return body
			}
		}
	}
}

// tag appends the tokens up to closer, or up to the end of the source if closer is empty.
func (l *lexer) tag(tokens []token, closer string) []token {
	for braces := 0; ; {
		l.skipWhile(unicode.IsSpace)
		start := l.pos
		switch {
		case closer == "" && l.rest() == "", closer != "" && braces == 0 && l.skipCloser(closer):
			return append(tokens, token{at: start})
		case l.rest() == "":
			panic(failure("a tag is never closed with %s", closer))
		case len(tokens) == MaxTagTokens:
			panic(failure("a tag has more than %d words and signs: move the data into params", MaxTagTokens))
		}
		afterDot := len(tokens) > 0 && tokens[len(tokens)-1].text == "."
		t := l.token(afterDot)
		t.at, t.text = start, l.source[start:l.pos]
		if t.text == "{" {
			braces++
		} else if t.text == "}" && braces > 0 {
			braces--
		}
		tokens = append(tokens, t)
	}
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func (l *lexer) token(afterDot bool) token {
	r, _ := utf8.DecodeRuneInString(l.rest())
	switch {
	case isDigit(r):
		return token{kind: literalToken, value: l.number(afterDot)}
	case quote.IsWordRune(r):
		l.skipWhile(quote.IsWordRune)
		return token{kind: nameToken}
	case r == '\'' || r == '"':
		return token{kind: literalToken, value: l.quoted()}
	case l.skip("//") || l.skip("**") || l.skip("==") || l.skip("!=") || l.skip("<=") || l.skip(">="):
	case strings.ContainsRune("+-*/%~[](){}<>=.:|,", r):
		l.pos++
	default:
		l.at = l.pos
		panic(failure("unexpected %q in a tag%s", r, rawAdvice))
	}
	return token{kind: symbolToken}
}

const rawAdvice = "; to print braces as they are, put them between {% raw %} and {% endraw %}"

// number reads a number. After a dot it is an index, so that rows.0.1 holds no fraction.
func (l *lexer) number(afterDot bool) any {
	start := l.pos
	digitAt := func(n int) bool { return len(l.rest()) > n && isDigit(rune(l.rest()[n])) }
	l.skipWhile(quote.IsWordRune)
	if !afterDot && digitAt(1) && l.skip(".") {
		l.skipWhile(quote.IsWordRune)
	}
	if last := l.source[l.pos-1] | 0x20; last == 'e' && !strings.HasPrefix(l.source[start:], "0x") && digitAt(1) {
		if l.skip("-") || l.skip("+") {
			l.skipWhile(isDigit)
		}
	}
	text := l.source[start:l.pos]
	octal := len(text) > 1 && text[0] == '0' && (isDigit(rune(text[1])) || text[1] == '_')
	if n, err := strconv.ParseInt(text, 0, 0); err == nil && (!octal || n == 0) {
		return int(n)
	}
	if f, ok := parseFloat(text); ok && strings.ContainsAny(text, ".eE") {
		return f
	}
	l.at = start
	panic(failure("%s is not a number: an integer has no leading zeros and fits in 64 bits", text))
}

// quoted reads a string with Python's escapes.
func (l *lexer) quoted() string {
	start, quote := l.pos, l.source[l.pos]
	var b strings.Builder
	for l.pos++; l.pos < len(l.source); {
		c := l.source[l.pos]
		l.pos++
		switch {
		case c == quote:
			return b.String()
		case c == '\\' && l.rest() != "":
			l.escape(&b)
		default:
			b.WriteByte(c)
		}
	}
	l.at = start
	panic(failure("a string is never closed with %c", quote))
}

func (l *lexer) escape(b *strings.Builder) {
	switch c := l.source[l.pos]; {
	case c == '\n':
		l.pos++
	case c == '\'' || c == '"':
		b.WriteByte(c)
		l.pos++
	case '0' <= c && c <= '7':
		var r rune
		for n := 0; n < 3 && l.rest() != "" && l.source[l.pos]&^7 == '0'; n++ {
			r = r*8 + rune(l.source[l.pos]-'0')
			l.pos++
		}
		b.WriteRune(r)
	case strings.IndexByte(`abfnrtv\xuUN`, c) >= 0:
		r, _, tail, err := strconv.UnquoteChar(l.source[l.pos-1:], 0)
		if err != nil {
			panic(failure(`a string has a bad \%c escape: write \\ for a backslash`, c))
		}
		b.WriteRune(r)
		l.pos = len(l.source) - len(tail)
	default:
		b.WriteByte('\\')
	}
}
