package quote

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"github.com/freshet-dev/freshet/internal/sqllex"
)

const (
	hole          = sqllex.Hole
	maxQueryBytes = 16 << 20
)

// sqlWriter copies the author's text token by token, so that it knows what each value stands in.
type sqlWriter struct {
	*input
	sqllex.Lexer
	rest   string   // of the author's text
	values []Piece  // one for each hole in rest
	bodies []string // the tags of the dollar-quoted routine bodies that are open
	out    strings.Builder
}

// SQL joins pieces into a query in which each value is an exact literal, or an exact part of one.
// If the query has parameters, %% is unescaped in the author's text, and never in a value.
func SQL(pieces []Piece, dialect sqllex.Dialect, hasParameters bool) (query string, err error) {
	in := &input{pieces: pieces}
	defer in.catch(&err)
	if !slices.Contains([]sqllex.Dialect{sqllex.Postgres, sqllex.SQLite, sqllex.MySQL}, dialect) {
		panic(failure("unknown SQL dialect %q", dialect))
	}
	w := &sqlWriter{input: in, Lexer: sqllex.Lexer{Dialect: dialect}}
	var text strings.Builder
	for _, p := range in.pieces {
		if strings.Contains(p.Text, hole) {
			panic(failure("the query or one of its values holds a NUL byte, which SQL text cannot carry"))
		}
		if !p.isValue() {
			text.WriteString(p.Text)
		} else {
			text.WriteString(hole)
			w.values = append(w.values, p)
		}
	}
	w.rest = text.String()
	if hasParameters {
		w.rest = w.UnescapePercents(w.rest)
	}
	for len(w.values) > 0 {
		w.token()
		if w.out.Len() > maxQueryBytes {
			panic(failure("the template makes more than %d MiB of text", maxQueryBytes>>20))
		}
	}
	return w.out.String() + w.rest, nil
}

func (w *sqlWriter) take(n int) string {
	text := w.rest[:n]
	w.rest = w.rest[n:]
	return text
}

// value returns the value for the next hole, and its expression for errors.
func (w *sqlWriter) value() (p Piece, what string) {
	p, w.values = w.values[0], w.values[1:]
	what = w.blame(p)
	if len(w.bodies) > 0 && strings.Contains(p.Text, "$") {
		panic(failure("%s stands in a dollar-quoted body and holds a $, which could end that body", what))
	}
	return p, what
}

// token copies the next token, with its values.
func (w *sqlWriter) token() {
	if w.rest[0] == '$' && w.endBody() {
		return
	}
	switch token := w.next(); {
	case token.Kind == sqllex.Comment:
		w.comment(len(token.Text))
	case token.Kind == sqllex.String:
		prefix := w.take(strings.Index(token.Text, token.Opening))
		w.quotedString(prefix, w.take(len(token.Text)-len(prefix)), token.Backslashes)
	case token.Kind == sqllex.QuotedName:
		w.quotedName(w.take(len(token.Text)))
	case token.Kind == sqllex.DollarQuoted:
		w.dollarQuoted(w.take(len(token.Opening)), len(token.Text)-2*len(token.Opening))
	case token.Kind == sqllex.Word, token.Text == "$": // a value after $ is part of a placeholder's name
		w.word(w.take(len(w.Word(w.rest))))
	default:
		w.out.WriteString(w.take(len(token.Text)))
	}
}

// next returns the token that comes next, and refuses one whose end would depend on a value or is missing.
func (w *sqlWriter) next() sqllex.Token {
	token := w.Next(w.rest)
	if token.Backslashes && strings.Contains(strings.ReplaceAll(token.Text, `\\`, ""), `\`+hole) {
		panic(failure("a value comes straight after a backslash in a string of the query: double the backslash"))
	}
	if token.Unclosed && token.Kind != sqllex.Comment {
		panic(failure("the query has a %s that is never closed", token.Opening))
	}
	return token
}

// endBody copies the tag that ends an open routine body, and reports whether one came next.
func (w *sqlWriter) endBody() bool {
	i := slices.IndexFunc(w.bodies, func(tag string) bool { return strings.HasPrefix(w.rest, tag) })
	if i >= 0 {
		w.out.WriteString(w.take(len(w.bodies[i])))
		w.bodies = w.bodies[:i]
	}
	return i >= 0
}

// comment copies a comment, with whatever in its values could end it or mean something there blanked out.
func (w *sqlWriter) comment(length int) {
	runs := w.Dialect == sqllex.MySQL && (strings.HasPrefix(w.rest, "/*!") || strings.HasPrefix(w.rest, "/*M!") || strings.HasPrefix(w.rest, "/*+"))
	w.fill(w.take(length), func(p Piece, what string) string {
		if runs && !isInteger(p.Text) {
			panic(failure("%s stands in a comment that MySQL runs, where only an integer can be printed", what))
		}
		return " " + strings.Map(func(r rune) rune {
			if !IsWordRune(r) && !strings.ContainsRune("-.:", r) {
				return ' '
			}
			return r
		}, p.Text) + " "
	})
}

// fill copies text with each hole filled.
func (w *sqlWriter) fill(text string, print func(p Piece, what string) string) {
	for i, part := range strings.Split(text, hole) {
		if i > 0 {
			w.out.WriteString(print(w.value()))
		}
		w.out.WriteString(part)
	}
}

func (w *sqlWriter) quotedName(quoted string) {
	closer := quoted[len(quoted)-1:]
	w.fill(quoted, func(p Piece, what string) string {
		if closer == "]" && strings.Contains(p.Text, "]") || strings.Contains(p.Text, `\`) && strings.HasSuffix(w.out.String(), `&"`) {
			panic(failure("%s holds a character that cannot stand in this kind of quoted name: use plain double quotes", what))
		}
		return strings.ReplaceAll(p.Text, closer, closer+closer)
	})
}

// quotedString writes a string and its prefix, such as E or N. escaping says that backslashes escape in it.
func (w *sqlWriter) quotedString(prefix, quoted string, escaping bool) {
	quote := quoted[:1]
	// Whether a backslash escapes depends on the server's settings, so a value with one needs a form that does not.
	needsEscapes := w.Dialect != sqllex.SQLite && slices.ContainsFunc(w.values[:strings.Count(quoted, hole)], hasBackslash)
	print := func(p Piece, _ string) string { return strings.ReplaceAll(p.Text, quote, quote+quote) }
	switch {
	case !needsEscapes:
		w.out.WriteString(prefix)
		w.fill(quoted, print)
	case prefix != "" && (!escaping || w.Dialect == sqllex.MySQL), strings.HasSuffix(strings.ToUpper(w.tail()), "U&"):
		panic(failure("a value with a backslash cannot stand in a string that has a prefix: use a plain '...' string"))
	case w.Dialect == sqllex.Postgres:
		if !escaping {
			quoted = strings.ReplaceAll(quoted, `\`, `\\`)
		}
		w.out.WriteString(" E")
		w.fill(quoted, func(p Piece, what string) string { return strings.ReplaceAll(print(p, what), `\`, `\\`) })
	default:
		w.out.WriteString(" CONCAT(")
		w.fill(quoted, func(p Piece, _ string) string { return quote + ", " + w.stringLiteral(p.Text) + ", " + quote })
		w.out.WriteString(")")
	}
}

func hasBackslash(p Piece) bool { return strings.Contains(p.Text, `\`) }

func (w *sqlWriter) stringLiteral(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	switch {
	case w.Dialect == sqllex.SQLite || !strings.Contains(text, `\`):
		return quoted
	case w.Dialect == sqllex.Postgres:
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
	last := text[len(strings.TrimRightFunc(text, IsWordRune)):]
	return slices.Contains(words, strings.ToUpper(last))
}

// dollarQuoted reads on through the body of a routine, which is SQL again, and writes other text as an ordinary string.
func (w *sqlWriter) dollarQuoted(tag string, length int) {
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
		nameLike = nameLike && (p.Kind == Identifier || p.Text != "" && ConsistsOf(p.Text, ""))
		parts[i] = p.Text + parts[i]
	}
	return strings.Join(parts, ""), nameLike
}

// word copies a keyword, a name or a number, which values may stand in or make up.
func (w *sqlWriter) word(word string) {
	holes := strings.Count(word, hole)
	if holes == 0 {
		if isPrefix := len(word) == 1 || word[0] == '_' && w.Dialect == sqllex.MySQL; isPrefix && strings.HasPrefix(w.rest, "'") {
			token := w.next()
			w.quotedString(word, w.take(len(token.Text)), token.Backslashes)
		} else {
			w.out.WriteString(word)
		}
		return
	}
	first := w.values[0]
	dotted := strings.HasSuffix(w.out.String(), ".") || strings.HasPrefix(w.rest, ".")
	checked := slices.ContainsFunc(w.values[:holes], func(p Piece) bool { return p.Kind == Identifier })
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

func (w *sqlWriter) bareValue(p Piece) string {
	before, after := w.tail(), strings.TrimLeftFunc(w.rest, unicode.IsSpace)
	opening, inParens := strings.CutSuffix(before, "(")
	enclosed := inParens && strings.HasPrefix(after, ")") || strings.HasSuffix(before, "[") && strings.HasPrefix(after, "]")
	if enclosed && p.Kind == JoinedList && endsWithWord(strings.TrimSpace(opening), "IN") {
		panic(failure("%s would be one string, not a list: leave out | join, and each item becomes a literal", w.blame(p)))
	}
	value := p.Literal()
	if items, ok := value.([]any); ok && enclosed {
		return w.listItems(items)
	}
	return w.literal(value)
}

func (w *sqlWriter) listItems(items []any) string {
	if len(items) == 0 && w.Dialect != sqllex.SQLite && !strings.HasSuffix(w.tail(), "[") {
		panic(failure("a list in the query is empty, which %s does not allow: guard that part with {%% if %%}", w.Dialect))
	}
	literals := make([]string, len(items))
	for i, item := range items {
		literals[i] = w.literal(item)
	}
	return strings.Join(literals, ", ")
}

func (w *sqlWriter) literal(value any) string {
	switch value := value.(type) {
	case Verbatim:
		return string(value)
	case []any:
		return "(" + w.listItems(value) + ")"
	}
	text := value.(string)
	if strings.Contains(text, hole) {
		panic(failure("a value holds a NUL byte, which SQL text cannot carry"))
	}
	return w.stringLiteral(text)
}
