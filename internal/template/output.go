package template

import (
	"encoding/json"
	"errors"
	"math"
	"strings"

	"github.com/freshet-dev/freshet/internal/quote"
	"github.com/freshet-dev/freshet/internal/sqllex"
)

// Output is an evaluated template, in which the author's text and the printed values are still apart.
type Output struct {
	cursor
	pieces []piece
	whole  bool // the template is one expression
}

// piece is a run of the author's text, or a printed value.
type piece struct {
	text  string
	from  *expr // nil for the author's text
	value any
}

// Text returns the output with every value in place, as Jinja would print it.
func (o *Output) Text() string { return joinPieces(o.pieces) }

func joinPieces(pieces []piece) string {
	if len(pieces) == 1 {
		return pieces[0].text
	}
	var b strings.Builder
	for _, p := range pieces {
		b.WriteString(p.text)
	}
	return b.String()
}

// JSON returns the value of a template that is one whole expression, and else its text.
func (o *Output) JSON() (json.RawMessage, error) {
	if o.whole && len(o.pieces) == 1 && o.pieces[0].from != nil {
		return Marshal(o.pieces[0].value)
	}
	return Marshal(o.Text())
}

// Bash returns the output as a script that reads its values from the environment, and the NAME=value pairs to add to that.
func (o *Output) Bash() (text string, env []string, err error) {
	text, env, err = quote.Bash(o.forQuoting())
	return text, env, o.locate(err)
}

// URL returns the output as a URL, with each value escaped for the part that it is in.
func (o *Output) URL() (string, error) {
	text, err := quote.URL(o.forQuoting())
	return text, o.locate(err)
}

// Header returns the output as the value of a header.
func (o *Output) Header() (string, error) {
	text, err := quote.Header(o.forQuoting())
	return text, o.locate(err)
}

// SQL returns the output as a query in which each value is an exact literal, or an exact part of one.
func (o *Output) SQL(dialect sqllex.Dialect, hasParameters bool) (query string, err error) {
	defer o.catch(&err)
	pieces := o.forQuoting()
	for i, p := range o.pieces {
		if p.from != nil {
			pieces[i].Literal = func() any {
				o.at = p.from.at
				e := newEvaluator(Scope{})
				return e.sqlLiteral(e.settle(p.value))
			}
		}
	}
	query, err = quote.SQL(pieces, dialect, hasParameters)
	return query, o.locate(err)
}

// sqlLiteral converts a value to the types of quote.Piece.Literal.
func (e *evaluator) sqlLiteral(v any) any {
	switch v := v.(type) {
	case nil:
		return quote.Verbatim("NULL")
	case bool:
		return quote.Verbatim(strings.ToUpper(e.str(v)))
	case int, hugeInt, typedFloat:
		return quote.Verbatim(e.str(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			panic(failure("%s is not a number that SQL can hold", floatRepr(v)))
		}
		return quote.Verbatim(floatRepr(v))
	case *list:
		return mapItems(v.items, e.sqlLiteral)
	case *dict:
		return e.toJSON(v, wireJSON)
	}
	return e.str(v)
}

func (o *Output) forQuoting() []quote.Piece {
	return mapItems(o.pieces, func(p piece) quote.Piece {
		if p.from == nil {
			return quote.Piece{Text: p.text}
		}
		return quote.Piece{Kind: p.kind(), Text: p.text, Expr: p.from.text, Offset: p.from.at}
	})
}

func (p piece) kind() quote.Kind {
	switch p.value.(type) {
	case identifier:
		return quote.Identifier
	case urlEncoded:
		return quote.URLEncoded
	}
	if p.from.kind == filterExpr && p.from.name == "join" {
		return quote.JoinedList
	}
	return quote.Value
}

// locate gives an error of package quote its line in the template.
func (o *Output) locate(err error) error {
	refused, ok := errors.AsType[*quote.Error](err)
	switch {
	case !ok:
		return err
	case refused.HasLine:
		return &Error{Err: err}
	case refused.Piece != nil:
		o.at = refused.Piece.Offset
	}
	return &Error{Line: o.line(), Err: err}
}
