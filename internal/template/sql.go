package template

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The dialects of SQL.
const (
	Postgres = "postgres"
	SQLite   = "sqlite"
	MySQL    = "mysql"
)

// hole marks a value's place in the author's text.
const hole = "\x00"

// sqlWriter copies the author's text token by token, so that it knows what each value stands in.
type sqlWriter struct {
	*Output
	dialect string
	rest    string   // of the author's text
	values  []piece  // one for each hole in rest
	bodies  []string // the tags of the dollar-quoted routine bodies that are open
	out     strings.Builder
}

// SQL returns the output as a query in which each value is an exact literal, or an exact part of one.
func (o *Output) SQL(dialect string) (query string, err error) {
	defer o.catch(&err)
	if !slices.Contains([]string{Postgres, SQLite, MySQL}, dialect) {
		panic(failure("unknown SQL dialect %q", dialect))
	}
	w := &sqlWriter{Output: o, dialect: dialect}
	var text strings.Builder
	for _, p := range o.pieces {
		if strings.Contains(p.text, hole) {
			panic(failure("the query or one of its values holds a NUL byte, which SQL text cannot carry"))
		}
		if p.from == nil {
			text.WriteString(p.text)
		} else {
			text.WriteString(hole)
			w.values = append(w.values, p)
		}
	}
	for w.rest = text.String(); len(w.values) > 0; fits(w.out.Len()) {
		w.token()
	}
	return w.out.String() + w.rest, nil
}

func (w *sqlWriter) take(n int) string {
	text := w.rest[:n]
	w.rest = w.rest[n:]
	return text
}

// value returns the value for the next hole, and its expression for errors.
func (w *sqlWriter) value() (p piece, what string) {
	p, w.values = w.values[0], w.values[1:]
	what = w.blame(p)
	if len(w.bodies) > 0 && strings.Contains(p.text, "$") {
		panic(failure("%s stands in a dollar-quoted body and holds a $, which could end that body", what))
	}
	return p, what
}

func inSQLWord(r rune) bool { return r == 0 || r == '$' || r >= utf8.RuneSelf || isWordRune(r) }

func (w *sqlWriter) token() {
	first := w.rest[0]
	switch pg, my := w.dialect == Postgres, w.dialect == MySQL; {
	case strings.HasPrefix(w.rest, "--") && (!my || len(w.rest) == 2 || 0 < w.rest[2] && w.rest[2] <= ' '), my && first == '#':
		ends := "\n"
		if pg {
			ends = "\r\n"
		}
		line := scanner(w.rest)
		w.comment(len(line.until(ends)))
	case strings.HasPrefix(w.rest, "/*"):
		w.comment(w.blockComment())
	case first == '\'', my && first == '"':
		w.quotedString("")
	case first == '"', !pg && first == '`':
		w.quotedName(w.rest[:1])
	case w.dialect == SQLite && first == '[':
		w.quotedName("]")
	case pg && w.dollarTag() != "":
		w.dollarQuoted(w.take(len(w.dollarTag())))
	case inSQLWord(rune(first)):
		w.word()
	default:
		w.out.WriteString(w.take(1))
	}
}

// blockComment returns the length of the comment that starts here. PostgreSQL's nest.
func (w *sqlWriter) blockComment() int {
	for i, depth := 2, 1; i+1 < len(w.rest); i++ {
		if pair := w.rest[i : i+2]; pair == "/*" && w.dialect == Postgres {
			i, depth = i+1, depth+1
		} else if pair == "*/" {
			i, depth = i+1, depth-1
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(w.rest)
}

// comment copies a comment, with whatever in its values could end it or mean something there blanked out.
func (w *sqlWriter) comment(length int) {
	runs := w.dialect == MySQL && (strings.HasPrefix(w.rest, "/*!") || strings.HasPrefix(w.rest, "/*M!") || strings.HasPrefix(w.rest, "/*+"))
	w.fill(w.take(length), func(p piece, what string) string {
		if runs && !isInteger(p.text) {
			panic(failure("%s stands in a comment that MySQL runs, where only an integer can be printed", what))
		}
		return " " + strings.Map(func(r rune) rune {
			if !isWordRune(r) && !strings.ContainsRune("-.:", r) {
				return ' '
			}
			return r
		}, p.text) + " "
	})
}

// fill copies text with each hole filled.
func (w *sqlWriter) fill(text string, print func(p piece, what string) string) {
	for i, part := range strings.Split(text, hole) {
		if i > 0 {
			w.out.WriteString(print(w.value()))
		}
		w.out.WriteString(part)
	}
}

// quotedLength returns the length of the quoted text that starts here, and refuses one that never ends.
func (w *sqlWriter) quotedLength(closer byte, backslashes bool) int {
	for i := 1; i < len(w.rest); i++ {
		switch c := w.rest[i]; {
		case c == '\\' && backslashes:
			i++
			if strings.HasPrefix(w.rest[i:], hole) {
				panic(failure("a value comes straight after a backslash in a string of the query: double the backslash"))
			}
		case c == closer && c != ']' && i+1 < len(w.rest) && w.rest[i+1] == closer:
			i++
		case c == closer:
			return i + 1
		}
	}
	panic(failure("the query has a %c that is never closed", w.rest[0]))
}

func (w *sqlWriter) quotedName(closer string) {
	w.fill(w.take(w.quotedLength(closer[0], false)), func(p piece, what string) string {
		if closer == "]" && strings.Contains(p.text, "]") || strings.Contains(p.text, `\`) && strings.HasSuffix(w.out.String(), `&"`) {
			panic(failure("%s holds a character that cannot stand in this kind of quoted name: use plain double quotes", what))
		}
		return strings.ReplaceAll(p.text, closer, closer+closer)
	})
}

// quotedString copies the string that starts here. Its prefix, such as E or N, has not been written yet.
func (w *sqlWriter) quotedString(prefix string) {
	quote, escaping := w.rest[:1], w.dialect == MySQL || w.dialect == Postgres && strings.EqualFold(prefix, "e")
	quoted := w.take(w.quotedLength(quote[0], escaping))
	// Whether a backslash escapes depends on the server's settings, so a value with one needs a form that does not.
	tricky := w.dialect != SQLite && slices.ContainsFunc(w.values[:strings.Count(quoted, hole)], hasBackslash)
	print := func(p piece, _ string) string { return strings.ReplaceAll(p.text, quote, quote+quote) }
	switch {
	case !tricky:
		w.out.WriteString(prefix)
		w.fill(quoted, print)
	case prefix != "" && (!escaping || w.dialect == MySQL), strings.HasSuffix(strings.ToUpper(w.tail()), "U&"):
		panic(failure("a value with a backslash cannot stand in a string that has a prefix: use a plain '...' string"))
	case w.dialect == Postgres:
		if !escaping {
			quoted = strings.ReplaceAll(quoted, `\`, `\\`)
		}
		w.out.WriteString(" E")
		w.fill(quoted, func(p piece, what string) string { return strings.ReplaceAll(print(p, what), `\`, `\\`) })
	default:
		w.out.WriteString(" CONCAT(")
		w.fill(quoted, func(p piece, _ string) string { return quote + ", " + w.stringLiteral(p.text) + ", " + quote })
		w.out.WriteString(")")
	}
}

func hasBackslash(p piece) bool { return strings.Contains(p.text, `\`) }

func (w *sqlWriter) stringLiteral(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	switch {
	case w.dialect == SQLite || !strings.Contains(text, `\`):
		return quoted
	case w.dialect == Postgres:
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return "_utf8mb4 X'" + hex.EncodeToString([]byte(text)) + "'"
}

// tail returns the last words written, without the space after them.
func (w *sqlWriter) tail() string {
	const enough = 200
	written := w.out.String()
	return strings.TrimRightFunc(written[max(0, len(written)-enough):], unicode.IsSpace)
}

func endsWithWord(text string, words ...string) bool {
	last := text[len(strings.TrimRightFunc(text, isWordRune)):]
	return slices.Contains(words, strings.ToUpper(last))
}

// dollarTag returns the $tag$ that starts here, if any.
func (w *sqlWriter) dollarTag() string {
	if w.rest[0] != '$' {
		return ""
	}
	after := strings.TrimLeftFunc(w.rest[1:], func(r rune) bool { return r != 0 && r != '$' && inSQLWord(r) })
	if !strings.HasPrefix(after, "$") || isDigit(rune(w.rest[1])) {
		return ""
	}
	return w.rest[:len(w.rest)-len(after)+1]
}

// dollarQuoted reads on through the body of a routine, which is SQL again, and writes other text as an ordinary string.
func (w *sqlWriter) dollarQuoted(tag string) {
	if i := slices.Index(w.bodies, tag); i >= 0 {
		w.bodies = w.bodies[:i]
		w.out.WriteString(tag)
		return
	}
	length := strings.Index(w.rest, tag)
	if length < 0 {
		panic(failure("the query has a %s that is never closed", tag))
	}
	switch {
	case !strings.Contains(w.rest[:length], hole):
		w.out.WriteString(tag + w.take(length+len(tag)))
	case endsWithWord(w.tail(), "DO", "AS", "PLPGSQL"):
		w.bodies = append(w.bodies, tag)
		w.out.WriteString(tag)
	default:
		text, _ := w.merge(w.take(length))
		w.take(len(tag))
		w.out.WriteString(" " + w.stringLiteral(text))
	}
}

// merge returns text with its holes filled as they are, and whether every value could be part of a name.
func (w *sqlWriter) merge(text string) (merged string, nameLike bool) {
	parts := strings.Split(text, hole)
	nameLike = true
	for i := 1; i < len(parts); i++ {
		p, _ := w.value()
		_, checked := p.value.(identifier)
		nameLike = nameLike && (checked || p.text != "" && consistsOf(p.text, ""))
		parts[i] = p.text + parts[i]
	}
	return strings.Join(parts, ""), nameLike
}

// word copies a keyword, a name or a number, which values may stand in or make up.
func (w *sqlWriter) word() {
	word := w.take(len(w.rest) - len(strings.TrimLeftFunc(w.rest, inSQLWord)))
	holes := strings.Count(word, hole)
	if holes == 0 {
		if isPrefix := len(word) == 1 || word[0] == '_' && w.dialect == MySQL; isPrefix && strings.HasPrefix(w.rest, "'") {
			w.quotedString(word)
		} else {
			w.out.WriteString(word)
		}
		return
	}
	first := w.values[0]
	dotted := strings.HasSuffix(w.out.String(), ".") || strings.HasPrefix(w.rest, ".")
	checked := slices.ContainsFunc(w.values[:holes], func(p piece) bool {
		_, ok := p.value.(identifier)
		return ok
	})
	text, nameLike := w.merge(word)
	switch {
	case checked || dotted || holes < len(word):
		if !nameLike {
			panic(failure("%s is part of a name in the query, and its value has more than letters, digits and _: "+
				"put it in quotes, or set it apart with spaces", w.blame(first)))
		}
	case holes > 1:
		text = w.stringLiteral(text)
	default:
		text = w.bareValue(first)
	}
	// Spaces keep a value from joining its neighbours, as in 1-{{ -1 }}, or from becoming the prefix of a string.
	if written := w.out.String(); !dotted && written != "" && !strings.ContainsAny(written[len(written)-1:], " \n\t(,@:") {
		w.out.WriteByte(' ')
	}
	w.out.WriteString(text)
	if strings.HasPrefix(w.rest, "'") || strings.HasPrefix(w.rest, "&") {
		w.out.WriteByte(' ')
	}
}

func (w *sqlWriter) bareValue(p piece) string {
	before, after := w.tail(), strings.TrimLeftFunc(w.rest, unicode.IsSpace)
	opening, inParens := strings.CutSuffix(before, "(")
	enclosed := inParens && strings.HasPrefix(after, ")") || strings.HasSuffix(before, "[") && strings.HasPrefix(after, "]")
	if enclosed && p.from.kind == filterExpr && p.from.name == "join" && endsWithWord(strings.TrimSpace(opening), "IN") {
		panic(failure("%s would be one string, not a list: leave out | join, and each item becomes a literal", w.blame(p)))
	}
	e := newEvaluator(Scope{})
	if l, ok := p.value.(*list); ok && enclosed {
		return w.listItems(e, l)
	}
	return w.literal(e, e.settle(p.value))
}

func (w *sqlWriter) listItems(e *evaluator, l *list) string {
	if len(l.items) == 0 && w.dialect != SQLite && !strings.HasSuffix(w.tail(), "[") {
		panic(failure("a list in the query is empty, which %s does not allow: guard that part with {%% if %%}", w.dialect))
	}
	return e.join(len(l.items), ", ", func(i int) string { return w.literal(e, l.items[i]) })
}

func (w *sqlWriter) literal(e *evaluator, v any) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case bool:
		return strings.ToUpper(e.str(v))
	case int, hugeInt, typedFloat:
		return e.str(v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			panic(failure("%s is not a number that SQL can hold", floatRepr(v)))
		}
		return floatRepr(v)
	case *list:
		return "(" + w.listItems(e, v) + ")"
	case *dict:
		return w.stringLiteral(e.toJSON(v, wireJSON))
	}
	text := e.str(v)
	if strings.Contains(text, hole) {
		panic(failure("a value holds a NUL byte, which SQL text cannot carry"))
	}
	return w.stringLiteral(text)
}
