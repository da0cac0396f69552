// Package quote joins an author's text with values so that each value stays data: in a bash script, a SQL query, a URL or
// a header. It knows nothing of the template language that produced the pieces.
//
// A value is either written in a form that cannot be read as syntax, or refused. There is no best effort: where the
// package cannot tell what a value's position means, it returns an error.
//
// Inside the package a refusal unwinds by panic, and every exported function returns it as an *Error.
package quote

import (
	"fmt"
	"strings"
	"unicode"
)

// Kind says what a piece is.
type Kind int

// The kinds of piece. All but Source are values.
const (
	Source     Kind = iota // the author's own text, which is trusted
	Value                  // a value of which nothing more is known
	Identifier             // checked to be a SQL name
	URLEncoded             // already escaped for a URL
	JoinedList             // a list that the author has joined into one string
)

// Piece is a run of the author's text, or one value.
type Piece struct {
	Kind Kind
	Text string
	Expr string // the expression that gave the value, for errors

	// Literal returns the value for use outside quotes in SQL: a string, a Verbatim, or a []any of these three.
	// Only SQL calls it.
	Literal func() any
	Offset  int // of Expr in the caller's source; it is only handed back, in an Error
}

// Verbatim is a SQL literal that needs no quotes: a number, a boolean or NULL.
type Verbatim string

func (p Piece) isValue() bool { return p.Kind != Source }

// Error is a value that cannot be quoted, or text in which none can be.
type Error struct {
	Message string
	Piece   *Piece // the value that was being written, or else the last one that was; nil before the first
	HasLine bool   // Message gives the line itself
}

func (e *Error) Error() string { return e.Message }

func failure(format string, args ...any) *Error { return &Error{Message: fmt.Sprintf(format, args...)} }

// input is the pieces of one call.
type input struct {
	pieces  []Piece
	current *Piece
}

// blame points errors at a value, and returns its expression as written.
func (in *input) blame(p Piece) string {
	in.current = &p
	return "{{ " + p.Expr + " }}"
}

// catch must be deferred. It turns an unwinding *Error into the caller's result.
func (in *input) catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case *Error:
		caught.Piece = in.current
		*err = caught
	default:
		panic(caught)
	}
}

// Header joins pieces into the value of an HTTP or mail header.
func Header(pieces []Piece) (text string, err error) {
	in := &input{pieces: pieces}
	defer in.catch(&err)
	for _, p := range pieces {
		if p.isValue() && strings.ContainsFunc(p.Text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
			panic(failure("%s holds a line break or another control character, which a header cannot carry: "+
				"remove it, for example with | trim or | replace", in.blame(p)))
		}
	}
	return join(pieces), nil
}

func join(pieces []Piece) string {
	var b strings.Builder
	for _, p := range pieces {
		b.WriteString(p.Text)
	}
	return b.String()
}

// IsWordRune reports whether r is a letter, a digit, a combining mark or an underscore: none is syntax in any of the languages.
func IsWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// ConsistsOf reports whether s has only letters, digits, underscores and the characters of extra.
func ConsistsOf(s, extra string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !IsWordRune(r) && !strings.ContainsRune(extra, r) })
}
