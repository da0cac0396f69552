package paging

import (
	"io"

	"entgo.io/ent/dialect/sql"
	"github.com/99designs/gqlgen/graphql"

	"github.com/freshet-dev/freshet/internal/api"
)

// PageInfo says where a page stands in its list.
type PageInfo struct {
	HasNextPage, HasPreviousPage bool
	StartCursor, EndCursor       *Cursor
}

// OrderDirection is the way that a list is ordered. Its values are words of SQL too.
type OrderDirection string

// The directions.
const (
	OrderDirectionAsc  OrderDirection = "ASC"
	OrderDirectionDesc OrderDirection = "DESC"
)

// Validate refuses anything but the two directions.
func (d OrderDirection) Validate() error {
	if d != OrderDirectionAsc && d != OrderDirectionDesc {
		return api.Errorf(api.BadInput, "the direction must be ASC or DESC, and not %q", string(d))
	}
	return nil
}

// Reverse returns the other direction.
func (d OrderDirection) Reverse() OrderDirection {
	if d == OrderDirectionAsc {
		return OrderDirectionDesc
	}
	return OrderDirectionAsc
}

// OrderTermOption returns the direction as ent's orderings take it.
func (d OrderDirection) OrderTermOption() sql.OrderTermOption {
	return func(term *sql.OrderTermOptions) { term.Desc = d == OrderDirectionDesc }
}

// MarshalGQL writes the direction as a value of its enum.
func (d OrderDirection) MarshalGQL(w io.Writer) { graphql.MarshalString(string(d)).MarshalGQL(w) }

// UnmarshalGQL reads a value of the enum.
func (d *OrderDirection) UnmarshalGQL(input any) error {
	text, _ := input.(string)
	*d = OrderDirection(text)
	return d.Validate()
}

// LimitPerRow makes a query for the children of many parents give only the first few of each, in order.
func LimitPerRow(parent string, limit int, order sql.Querier) func(*sql.Selector) {
	return func(s *sql.Selector) {
		build := sql.Dialect(s.Dialect())
		placed := build.Select("*").AppendSelectExprAs(sql.RowNumber().PartitionBy(parent).OrderExpr(order), "place").
			From(s.Clone().SetDistinct(false).As("children")).As(s.TableName())
		*s = *build.Select(s.UnqualifiedColumns()...).From(placed).Where(sql.LTE("place", limit)).OrderBy("place")
	}
}

// ErrNodeNotFound is the error for an ID that names nothing.
func ErrNodeNotFound(id int) error {
	return api.Errorf(api.NotFound, "nothing has the ID %d, or it is not yours to see", id)
}
