// Package sqllex finds where the tokens of SQL text end, for PostgreSQL, MySQL and SQLite.
//
// It is the project's only SQL lexer. Quoting a value and splitting a script must agree on where each string and comment
// ends, or a quoted value could be split off as a statement of its own. It accepts any bytes and parses nothing.
package sqllex

import "strings"

// Dialect names a kind of SQL.
type Dialect string

// The dialects.
const (
	Postgres Dialect = "postgres"
	SQLite   Dialect = "sqlite"
	MySQL    Dialect = "mysql"
)

// Hole marks where a value is yet to be filled in. It lexes as part of a word, and SQL text cannot otherwise hold it.
const Hole = "\x00"

// Kind is a class of token.
type Kind int

// The kinds of token.
const (
	Symbol       Kind = iota // one byte of space or punctuation, or ::
	Word                     // a keyword, a name or a number
	Comment                  // a line comment does not include its line break
	String                   // '...', PostgreSQL's E'...' or MySQL's "..."
	QuotedName               // "...", `...` or SQLite's [...]
	DollarQuoted             // PostgreSQL's $tag$...$tag$
)

// Token is the start of some SQL text.
type Token struct {
	Kind Kind
	Text string
	// Opening is what begins quoted text or a block comment, without a string's prefix.
	Opening string
	// Backslashes says that a backslash escapes the next byte of this string.
	Backslashes bool
	// Unclosed says that nothing matches Opening. Text is then all the rest.
	Unclosed bool
}

// Lexer holds the settings that decide where tokens end.
type Lexer struct {
	Dialect Dialect
	// DollarEndsWord is for a MySQL script that has set its own delimiter, which may follow a word directly: END$$.
	DollarEndsWord bool
}

// Next returns the token that text starts with. text must not be empty.
func (l Lexer) Next(text string) Token {
	postgres, mysql := l.Dialect == Postgres, l.Dialect == MySQL
	switch first := text[0]; {
	case mysql && first == '#', strings.HasPrefix(text, "--") && (!mysql || len(text) == 2 || text[2] != Hole[0] && text[2] <= ' '):
		return lineComment(text, postgres)
	case strings.HasPrefix(text, "/*"):
		return blockComment(text, postgres)
	case first == '\'', mysql && first == '"':
		return quoted(String, text, 0, mysql)
	case postgres && (strings.HasPrefix(text, "E'") || strings.HasPrefix(text, "e'")):
		return quoted(String, text, 1, true)
	case first == '"', !postgres && first == '`':
		return quoted(QuotedName, text, 0, false)
	case l.Dialect == SQLite && first == '[':
		return enclosed(QuotedName, text, "[", "]")
	case postgres && first == '$':
		if tag := dollarTag(text); tag != "" {
			return enclosed(DollarQuoted, text, tag, tag)
		}
	case strings.HasPrefix(text, "::"):
		return Token{Text: text[:2]}
	case IsWordByte(first), first == Hole[0]:
		return Token{Kind: Word, Text: l.Word(text)}
	}
	return Token{Text: text[:1]}
}

// Word returns the bytes at the start of text that can continue a word.
func (l Lexer) Word(text string) string {
	n := 0
	for n < len(text) && (IsWordByte(text[n]) || text[n] == Hole[0] || text[n] == '$' && !l.DollarEndsWord) {
		n++
	}
	return text[:n]
}

// IsWordByte reports whether b can start a word. As in the databases, every byte outside ASCII can.
func IsWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func lineComment(text string, endsAtReturn bool) Token {
	ends := "\n"
	if endsAtReturn {
		ends = "\r\n"
	}
	if end := strings.IndexAny(text, ends); end >= 0 {
		text = text[:end]
	}
	return Token{Kind: Comment, Text: text}
}

func blockComment(text string, nests bool) Token {
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/" && depth == 1:
			return Token{Kind: Comment, Text: text[:i+2], Opening: "/*"}
		case pair == "*/":
			depth, i = depth-1, i+1
		case pair == "/*" && nests:
			depth, i = depth+1, i+1
		}
	}
	return Token{Kind: Comment, Text: text, Opening: "/*", Unclosed: true}
}

// quoted reads text whose quote is at start, and in which a doubled quote stands for itself.
func quoted(kind Kind, text string, start int, backslashes bool) Token {
	quote := text[start]
	token := Token{Kind: kind, Text: text, Opening: text[start : start+1], Backslashes: backslashes}
	for i := start + 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashes, text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			token.Text = text[:i+1]
			return token
		}
	}
	token.Unclosed = true
	return token
}

// enclosed reads text in which nothing can be escaped.
func enclosed(kind Kind, text, opening, closing string) Token {
	inner := strings.Index(text[len(opening):], closing)
	if inner >= 0 {
		text = text[:len(opening)+inner+len(closing)]
	}
	return Token{Kind: kind, Text: text, Opening: opening, Unclosed: inner < 0}
}

// dollarTag returns the $tag$ that text starts with, if any. $1 is a placeholder.
func dollarTag(text string) string {
	n := 1
	for n < len(text) && IsWordByte(text[n]) {
		n++
	}
	if n == len(text) || text[n] != '$' || isDigit(text[1]) {
		return ""
	}
	return text[:n+1]
}
