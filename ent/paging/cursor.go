// Package paging is what the connections that entgql generates need at run time. entgql's own package would bring its
// generator into the binary: see ent/entc.
package paging

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"
	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// Cursor is a row's place in a list.
type Cursor struct {
	ID    int
	Value any // the text or time that the list is ordered by; nil if that is the ID

	list, field string
}

// In says that the cursor is of a list of some type, which is ordered by a field.
func (c Cursor) In(list, field string) Cursor {
	c.list, c.field = list, field
	return c
}

type written struct {
	List  string     `json:"of"`
	Field string     `json:"by"`
	ID    int        `json:"id"`
	Text  *string    `json:"text,omitempty"`
	Time  *time.Time `json:"time,omitempty"`
}

// MarshalGQL writes the cursor as text that is safe in a URL.
func (c Cursor) MarshalGQL(w io.Writer) {
	form := written{List: c.list, Field: c.field, ID: c.ID}
	switch value := c.Value.(type) {
	case nil:
	case time.Time:
		form.Time = &value
	default:
		form.Text = new(value.(string))
	}
	graphql.MarshalString(base64.RawURLEncoding.EncodeToString(jsontext.Must(form))).MarshalGQL(w)
}

// UnmarshalGQL reads what MarshalGQL wrote.
func (c *Cursor) UnmarshalGQL(input any) error {
	text, _ := input.(string)
	var form written
	if data, err := base64.RawURLEncoding.DecodeString(text); err != nil || json.Unmarshal(data, &form) != nil || form.ID <= 0 || form.List == "" {
		return api.Errorf(api.BadInput, "that is not a cursor: give the endCursor or startCursor of a page, or the cursor of an edge")
	}
	*c = Cursor{ID: form.ID}.In(form.List, form.Field)
	if form.Text != nil {
		c.Value = *form.Text
	} else if form.Time != nil {
		c.Value = *form.Time
	}
	return nil
}

// CursorsPredicate keeps the rows between two cursors, either of which may be nil, in a list that is ordered by a field and
// then by ID. A last page is read in reverse, and its direction is then the opposite of the list's.
func CursorsPredicate(after, before *Cursor, id, field string, direction OrderDirection, reverse bool, list string) (filters []func(*sql.Selector), _ error) {
	beyond := [2]func([]string, ...any) *sql.Predicate{sql.CompositeGT, sql.CompositeLT}
	if (direction == OrderDirectionDesc) != reverse {
		slices.Reverse(beyond[:])
	}
	for i, c := range []*Cursor{after, before} {
		switch {
		case c == nil:
		case c.list != list:
			return nil, api.Errorf(api.BadInput, "the cursor is from a list of %.50s, and this one is of %s", c.list, list)
		case c.field != field || (c.Value == nil) != (field == id):
			return nil, api.Errorf(api.BadInput, "the cursor is from a list in another order: keep orderBy the same from page to page")
		case c.Value == nil:
			filters = append(filters, func(s *sql.Selector) { s.Where(beyond[i](s.Columns(id), c.ID)) })
		default:
			filters = append(filters, func(s *sql.Selector) { s.Where(beyond[i](s.Columns(field, id), c.Value, c.ID)) })
		}
	}
	return filters, nil
}
