// Package template evaluates a subset of Jinja with Python's semantics. It reads no file, clock or network: a template sees
// only its [Scope], and the limits below bound its time and memory.
//
// The author's text and the printed values stay apart in an [Output], so that package quote can keep each value from being
// read as code. Only the raw filter gives that up.
//
// Inside the package a mistake in a template unwinds by panic, and every exported function returns it as an *Error.
package template

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Limits on one template.
const (
	MaxSourceBytes = 4 << 20
	MaxOutputBytes = 16 << 20 // also the longest text that an expression may build
	MaxSteps       = 10_000_000
	MaxNesting     = 100 // of blocks, brackets and data
	MaxTagTokens   = 20_000
	MaxRange       = 100_000

	maxEvalDepth = 2_000
	bytesPerStep = 32
)

// Error is a mistake in a template, or a value that it cannot use.
type Error struct {
	Line int // within a template of several lines; else 0
	Err  error
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("line %d of the template: %v", e.Line, e.Err)
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

func failure(format string, args ...any) *Error { return &Error{Err: fmt.Errorf(format, args...)} }

// must unwinds with an error from outside the package.
func must[T any](value T, err error) T {
	if err != nil {
		panic(&Error{Err: err})
	}
	return value
}

// cursor is the place in a template that an error is blamed on.
type cursor struct {
	source string
	at     int
}

// line returns 0 in a template of one line.
func (c *cursor) line() int {
	if !strings.Contains(c.source, "\n") {
		return 0
	}
	return 1 + strings.Count(c.source[:c.at], "\n")
}

// catch must be deferred. It turns an unwinding *Error into the caller's result.
func (c *cursor) catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case *Error:
		caught.Line = c.line()
		*err = caught
	default:
		panic(caught)
	}
}

// HasMarkers reports whether source holds any template syntax. Text that does not stands for itself.
func HasMarkers(source string) bool { return nextMarker(source, 0) >= 0 }

// Scope is what a template can see.
//
// A value is nil, a bool, an int, a float64, a string, a time.Time, a *time.Location, a json.RawMessage, a Document,
// a []any, a map[string]any, Pairs or an *Object. A template changes only its own copies.
type Scope struct {
	Lookup func(name string) (value any, found bool)
	Now    func() time.Time
}

// Document is a JSON value that a person wrote. Its numbers print with the digits that were typed, so version 1.10 is not 1.1.
type Document json.RawMessage

// Pairs is a mapping that keeps its order.
type Pairs []Pair

// Aliased is a mapping in which a key may be looked up by other names. KeyOf returns the key that a name stands for.
type Aliased struct {
	Pairs
	KeyOf func(name string) string
}

// Pair is one entry of Pairs.
type Pair struct {
	Key   string
	Value any
}

// Object is a value whose attributes are found on demand.
type Object struct {
	Printed string // empty if it cannot be printed
	Get     func(name string) (value any, found bool, err error)
	Methods map[string]Method
}

// Method is a function of an Object.
type Method struct {
	Params string                                 // names between spaces; an optional one ends in "?"
	Call   func(args map[string]any) (any, error) // a list arrives as []any
}

// Render evaluates a template.
func Render(source string, scope Scope) (out *Output, err error) {
	e := newEvaluator(scope)
	defer e.catch(&err)
	body := parseTemplate(&e.cursor, source)
	e.run(body)
	return &Output{cursor: e.cursor, pieces: e.out, whole: len(body) == 1 && body[0].kind == printStmt}, nil
}

// Truth evaluates a bare expression, which may also stand between {{ and }}.
func Truth(source string, scope Scope) (holds bool, err error) {
	e := newEvaluator(scope)
	defer e.catch(&err)
	return truthy(e.eval(parseExpression(&e.cursor, source))), nil
}

// Marshal returns the JSON form of a value of a Scope. Dates are written in ISO 8601.
func Marshal(value any) (raw json.RawMessage, err error) {
	e := newEvaluator(Scope{})
	defer e.catch(&err)
	return json.RawMessage(e.toJSON(e.adopt(value), wireJSON)), nil
}
