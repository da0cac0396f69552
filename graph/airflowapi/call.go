package airflowapi

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"entgo.io/ent/dialect/sql"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/graph/transport"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dag/dates"
)

const maxQueryString = 16 << 10

// call is one request. Reading a parameter takes it out of query, and keeps the first fault for check.
type call struct {
	*Backend
	version int
	request *http.Request
	ctx     context.Context
	query   url.Values
	fault   error
	status  int // of a success
}

// pick returns a word or a value as this version has it.
func pick[T any](c *call, v1, v2 T) T {
	if c.version == 1 {
		return v1
	}
	return v2
}

func (c *call) checkAddress() error {
	query, err := url.QueryUnescape(c.request.URL.RawQuery)
	if text := c.request.URL.Path + query; err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return api.Errorf(api.BadInput, "the path and the parameters must be text in UTF-8, with any %% written as %%25")
	} else if len(query) > maxQueryString {
		return api.Errorf(api.LimitExceeded, "the parameters may come to %d KiB", maxQueryString>>10)
	}
	return nil
}

func (c *call) failf(format string, args ...any) {
	c.fault = cmp.Or[error](c.fault, api.Errorf(api.BadInput, format, args...))
}

// check refuses a request with a parameter that was wrong, or that nothing has read. An answer has all its fields, whichever are asked for.
func (c *call) check(ignored ...string) error {
	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		if name != "fields" && !slices.Contains(ignored, name) {
			c.failf("the parameter %.100q is not supported here: the GraphQL API at /graphql may have such a filter", name)
		}
	}
	return c.fault
}

// list returns a parameter's values, whether it is repeated or has commas.
func (c *call) list(name string) []string {
	values := strings.FieldsFunc(strings.Join(c.query[name], ","), func(r rune) bool { return r == ',' })
	delete(c.query, name)
	return values
}

func (c *call) text(name string) string {
	value := c.query.Get(name)
	delete(c.query, name)
	return value
}

func (c *call) number(name string, usual int) int {
	return c.parseNumber(name, c.text(name), usual)
}

func (c *call) parseNumber(name, text string, usual int) int {
	value, err := strconv.Atoi(cmp.Or(text, strconv.Itoa(usual)))
	if err != nil {
		c.failf("%s must be a whole number", name)
	}
	return value
}

// flag returns nil for one that was not given.
func (c *call) flag(name string) *bool {
	text := c.text(name)
	if text == "" {
		return nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		c.failf("%s must be true or false", name)
	}
	return &value
}

func orElse[T any](value *T, usual T) T { return *cmp.Or(value, &usual) }

// moment reads a time, which is in UTC unless it has an offset. It returns nil for "".
func (c *call) moment(name, text string) *time.Time {
	if text == "" {
		return nil
	}
	if at := strings.LastIndexByte(text, ' '); at > len(time.DateOnly) { // a + that was not escaped
		text = text[:at] + "+" + text[at+1:]
	}
	value, err := dates.Parse(text, time.UTC)
	if err = cmp.Or(err, api.CheckDate(value)); err != nil {
		c.failf("%s: %s", name, err)
	}
	return new(value.UTC().Truncate(time.Microsecond))
}

type filter = func(*sql.Selector)

var comparisons = map[string]func(string, any) filter{"_gte": sql.FieldGTE, "_gt": sql.FieldGT, "_lte": sql.FieldLTE, "_lt": sql.FieldLT}

// ranges reads the bounds, such as start_date_gte, on some columns by their names in Airflow.
func ranges[P ~filter](c *call, columns map[string]string) (filters []P) {
	for name, column := range columns {
		for suffix, compare := range comparisons {
			if bound := c.moment(name+suffix, c.text(name+suffix)); bound != nil {
				filters = append(filters, compare(column, *bound))
			}
		}
	}
	return filters
}

// like reads a parameter that a column must hold, in any case. As in Airflow, % and _ in it are wildcards.
func like[P ~filter](c *call, name, column string) []P {
	pattern := strings.ToLower(c.text(name))
	if pattern == "" || pattern == "~" {
		return nil
	}
	return []P{func(s *sql.Selector) { s.Where(sql.Like(sql.Lower(s.C(column)), "%"+pattern+"%")) }}
}

// among reads a list of words, each of which stands for some values of a column.
func among[P ~filter, V ~string](c *call, name, column string, values []V, word func(V) string) []P {
	var wanted []any
	for _, text := range c.list(name) {
		count := len(wanted)
		for _, value := range values {
			if word(value) == text {
				wanted = append(wanted, string(value))
			}
		}
		if len(wanted) == count {
			c.failf("%.100q is not a %s", text, name)
		}
	}
	if wanted == nil {
		return nil
	}
	return []P{sql.FieldIn(column, wanted...)}
}

// order reads order_by, given the columns by their names in Airflow. Nulls count as the greatest, and IDs settle ties.
func (c *call) order(usual string, columns map[string]string) filter {
	var terms []filter
	names, descending := c.list("order_by"), false
	if len(names) == 0 {
		names = []string{usual}
	}
	for _, name := range names {
		name, descending = strings.CutPrefix(name, "-")
		column, known := columns[name]
		if !known {
			c.failf("order_by may be %s", strings.Join(slices.Sorted(maps.Keys(columns)), ", "))
		}
		terms = append(terms, orderTerm(column, descending))
	}
	terms = append(terms, orderTerm("id", descending))
	return func(s *sql.Selector) {
		for _, term := range terms {
			term(s)
		}
	}
}

func orderTerm(column string, descending bool) filter {
	options := map[bool][]sql.OrderTermOption{false: {sql.OrderAsc(), sql.OrderNullsLast()}, true: {sql.OrderDesc(), sql.OrderNullsFirst()}}[descending]
	if !strings.HasSuffix(column, "ed_at") { // no other can be null, and an index may then give the order
		options = options[:1]
	}
	return sql.OrderByField(column, options...).ToFunc()
}

// window reads limit and offset.
func (c *call) window() (limit, offset int) {
	usual := pick(c, 100, 50)
	limit, offset = c.number("limit", usual), c.number("offset", 0)
	if limit < 0 || offset < 0 {
		c.failf("limit and offset cannot be negative")
	}
	return min(cmp.Or(limit, usual), transport.MaxPage), offset
}

// pageable is a query of ent's.
type pageable[Q, Row any] interface {
	Clone() Q
	Limit(int) Q
	Offset(int) Q
	Count(context.Context) (int, error)
	All(context.Context) ([]Row, error)
}

// page answers with the part of a query's rows that is asked for. All other parameters must have been read.
func page[Q pageable[Q, Row], Row any](c *call, key string, query Q, show func(*call, Row) (object, error)) (any, error) {
	limit, offset := c.window()
	if err := c.check(); err != nil {
		return nil, err
	}
	total, err := query.Clone().Count(c.ctx)
	if err != nil {
		return nil, err
	}
	rows, err := query.Limit(limit).Offset(offset).All(c.ctx)
	if err != nil {
		return nil, err
	}
	return collection(c, key, rows, total, show)
}

func collection[Row any](c *call, key string, rows []Row, total int, show func(*call, Row) (object, error)) (_ any, err error) {
	shown := make([]object, len(rows))
	for i, row := range rows {
		if shown[i], err = show(c, row); err != nil {
			return nil, err
		}
	}
	return object{key: shown, "total_entries": total}, nil
}

// found turns the lack of a row into a 404 that names it. A hidden row gets the same.
func found[T any](row *T, err error, format string, args ...any) (*T, error) {
	if row == nil && ent.MaskNotFound(err) == nil {
		return nil, api.Errorf(api.NotFound, "there is no "+format, args...)
	}
	return row, err
}

// stamp writes a time as this version does, or null.
func (c *call) stamp(t *time.Time) any {
	if t == nil {
		return nil
	}
	layout := "2006-01-02T15:04:05.000000"
	if t.Nanosecond() == 0 {
		layout = "2006-01-02T15:04:05"
	}
	return t.UTC().Format(layout) + pick(c, "+00:00", "Z")
}

func seconds(start, end *time.Time) any {
	if start == nil || end == nil {
		return nil
	}
	return end.Sub(*start).Seconds()
}

func nullIfEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// objectOrEmpty returns stored JSON if that is an object.
func objectOrEmpty(text json.RawMessage) json.RawMessage {
	if len(text) == 0 || text[0] != '{' {
		return json.RawMessage("{}")
	}
	return text
}

// with returns the fields that both versions have, those of this version, and as null the named ones that are not kept here.
func with(common, own object, nulls string) object {
	maps.Copy(common, own)
	for name := range strings.FieldsSeq(nulls) {
		common[name] = nil
	}
	return common
}
