// Package render fills in a task's templates from the context of one try.
//
// It owns the names that templates see. Each XCom, variable and connection is read at most once, so all fields of a try agree.
// Rendered fields are recorded unescaped, so that a secret in them can still be found and masked.
package render

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/sqllex"
	"github.com/freshet-dev/freshet/internal/template"
)

// Source answers what templates ask for. Masking secrets is its job.
type Source interface {
	XCom(api.XComQuery) (api.Value, error)
	Variable(name string) (api.Value, error)
	Connection(name string) (*api.Connection, error) // nil is not found
}

// Context renders the fields of one try. It is not safe for concurrent use.
type Context struct {
	work   *api.Work
	source Source

	zone     *time.Location // nil until a template is rendered
	answers  map[any]any    // from source, by question, so that every field sees the same
	rendered template.Pairs

	item      json.RawMessage // rendered; nil until then, and for a task that is not mapped
	itemBegun bool
	itemErr   error
}

// New returns the context of a try. It asks source for nothing until a template does.
func New(work *api.Work, source Source) *Context { return &Context{work: work, source: source} }

// Text renders a field of plain text.
func (c *Context) Text(field, src string) (string, error) {
	return c.render(field, src, func(out *template.Output) (string, error) { return out.Text(), nil })
}

// URL renders a URL, escaping each value for its position.
func (c *Context) URL(field, src string) (string, error) {
	return c.render(field, src, (*template.Output).URL)
}

// Header renders the value of an HTTP or mail header, refusing line breaks in values.
func (c *Context) Header(field, src string) (string, error) {
	return c.render(field, src, (*template.Output).Header)
}

// Bash renders a script. The script reads its values from env, NAME=value pairs to add to its environment.
func (c *Context) Bash(field, src string) (script string, env []string, err error) {
	script, err = c.render(field, src, func(out *template.Output) (text string, err error) {
		text, env, err = out.Bash()
		return text, err
	})
	return script, env, err
}

// SQL renders a query. Values become exact literals, so the query's own placeholders keep their numbers.
// If the query has parameters, the author's %% is read as psycopg reads it. A value's is not.
func (c *Context) SQL(field, src string, dialect sqllex.Dialect, hasParameters bool) (string, error) {
	if hasParameters && !template.HasMarkers(src) {
		return sqllex.Lexer{Dialect: dialect}.UnescapePercents(src), nil
	}
	return c.render(field, src, func(out *template.Output) (string, error) { return out.SQL(dialect, hasParameters) })
}

func (c *Context) render(field, src string, finish func(*template.Output) (string, error)) (string, error) {
	if !template.HasMarkers(src) {
		return src, nil
	}
	out, err := c.evaluate(src)
	if err != nil {
		return "", fieldError(field, err)
	}
	// The record holds values unescaped, so that a secret in it can still be found and masked.
	c.record(field, out.Text())
	text, err := finish(out)
	return text, fieldError(field, err)
}

func (c *Context) evaluate(src string) (*template.Output, error) {
	scope, err := c.scope(nil)
	if err != nil {
		return nil, err
	}
	return template.Render(src, scope)
}

func fieldError(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("render %s: %w", field, err)
}

func (c *Context) record(field string, value any) {
	c.rendered = append(c.rendered, template.Pair{Key: field, Value: value})
}

// Truth evaluates a bare expression that also sees the names in extra, such as "response": Response(...).
func (c *Context) Truth(expr string, extra map[string]any) (bool, error) {
	scope, err := c.scope(extra)
	if err != nil {
		return false, fieldError("check", err)
	}
	holds, err := template.Truth(expr, scope)
	return holds, fieldError("check", err)
}

// Rendered returns an object of the fields so far that held templates, with the values in place, or nil if none did.
func (c *Context) Rendered() json.RawMessage {
	if c.rendered == nil {
		return nil
	}
	raw, err := template.Marshal(c.rendered)
	if err == nil {
		return raw
	}
	omitted := make(template.Pairs, len(c.rendered))
	for i, pair := range c.rendered {
		omitted[i] = template.Pair{Key: pair.Key, Value: "(too large to show)"}
	}
	raw, _ = template.Marshal(omitted)
	return raw
}
