package store

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"entgo.io/ent/schema/field"

	"github.com/freshet-dev/freshet/ent"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// boundColumn ties a column of ent's schema to the struct field of the same name. Statements that are written by hand
// take their types and their values from these, so they cannot drift from the schema: a mismatch panics as the program starts.
type boundColumn struct {
	ent.TableColumn
	field []int
}

func columnsOf(table string) []ent.TableColumn {
	if ent.Columns[table] == nil {
		panic("store: there is no table " + table)
	}
	return ent.Columns[table]
}

func bind[T any](table string, names []string) []boundColumn {
	columns := make([]boundColumn, len(names))
	for i, name := range names {
		at := slices.IndexFunc(columnsOf(table), func(c ent.TableColumn) bool { return c.Name == name })
		member, inStruct := reflect.TypeFor[T]().FieldByNameFunc(func(member string) bool {
			return member[0] <= 'Z' && strings.EqualFold(member, strings.ReplaceAll(name, "_", ""))
		})
		if at < 0 || !inStruct {
			panic(fmt.Sprintf("store: column %s is not in both table %s and %s", name, table, reflect.TypeFor[T]()))
		}
		columns[i] = boundColumn{columnsOf(table)[at], member.Index}
	}
	return columns
}

// appendValues adds the values of a row as the drivers take them. In a column that may be null, the zero value is null.
func appendValues[T any](values []any, columns []boundColumn, row *T) []any {
	fields := reflect.ValueOf(row).Elem()
	for _, column := range columns {
		values = append(values, column.value(fields.FieldByIndex(column.field)))
	}
	return values
}

func (c boundColumn) value(v reflect.Value) any {
	if c.Nullable && v.IsZero() {
		return nil
	}
	if v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	switch c.Type {
	case field.TypeString, field.TypeEnum:
		return v.String()
	case field.TypeInt, field.TypeInt64:
		return v.Int()
	case field.TypeTime:
		return *v.Addr().Interface().(*time.Time)
	case field.TypeJSON:
		if text, ok := v.Addr().Interface().(*json.RawMessage); ok {
			return string(*text)
		}
		return string(jsontext.Must(v.Addr().Interface()))
	}
	return v.Interface()
}

var postgresTypes = map[field.Type]string{field.TypeString: "text", field.TypeEnum: "text", field.TypeInt: "bigint", field.TypeInt64: "bigint",
	field.TypeTime: "timestamptz", field.TypeJSON: "json", field.TypeBool: "boolean", field.TypeBytes: "bytea"}
