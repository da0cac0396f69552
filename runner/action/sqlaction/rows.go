package sqlaction

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// ErrTooManyRows means that the result is too large to store. Running the script again would not help.
var ErrTooManyRows = fmt.Errorf("the rows are over %d MiB, the limit of an XCom: add a LIMIT, or write them to a table", api.MaxXComBytes>>20)

// Row is a row's cells as JSON.
type Row []json.RawMessage

type column struct{ name, typeName string }

// rowSet gathers the rows of one statement, up to the size of an XCom.
type rowSet struct {
	firstOnly bool
	columns   []column
	rows      []Row
	size      int
}

func (r *rowSet) wantsMore() bool { return !r.firstOnly || len(r.rows) == 0 }

// add keeps none of the values, so the caller may reuse them.
func (r *rowSet) add(values []any) (err error) {
	row := make(Row, len(values))
	for i, value := range values {
		if row[i], err = jsontext.Marshal(plainCell(value, r.columns[i].typeName)); err != nil {
			return fmt.Errorf("column %q: %w", r.columns[i].name, err)
		}
		r.size += len(row[i]) + len(",")
	}
	r.size += len("[]")
	if len("[")+r.size > api.MaxXComBytes {
		return ErrTooManyRows
	}
	r.rows = append(r.rows, row)
	return nil
}

// plainCell turns what a driver returned into a value that encodes as the JSON which a user expects.
func plainCell(value any, columnType string) any {
	switch value := value.(type) {
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return strconv.FormatFloat(value, 'g', -1, 64)
		}
	case time.Time:
		switch columnType {
		case "DATE":
			return value.Format(time.DateOnly)
		case "TIMETZ":
			return value.Format("15:04:05.999999Z07:00")
		}
		return value.Format(time.RFC3339Nano)
	case []byte:
		switch columnType {
		case "NUMERIC", "DECIMAL", "UNSIGNED BIGINT", "JSON", "JSONB":
			if json.Valid(value) {
				return json.RawMessage(value)
			}
		case "BIT":
			if len(value) == 1 && value[0] <= 1 { // MySQL's BIT(1), its other boolean
				return value[0]
			}
		}
		binary := columnType == "BYTEA" || strings.HasSuffix(columnType, "BLOB") || strings.HasSuffix(columnType, "BINARY")
		if !binary && utf8.Valid(value) {
			return string(value)
		}
	}
	return value
}

// IsTrue is false for null, false, zero and empty text, and for the text "0".
func IsTrue(cell json.RawMessage) bool {
	var value any
	if json.Unmarshal(cell, &value) != nil {
		return true // a number too large for a float
	}
	switch value {
	case nil, false, 0.0, "", "0":
		return false
	}
	return true
}
