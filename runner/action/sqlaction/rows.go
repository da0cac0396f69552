package sqlaction

import (
	"context"
	"database/sql"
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

// queryRows returns nil for a statement with no columns.
func queryRows(ctx context.Context, session *sql.Conn, s statement, firstRowOnly bool) ([]Row, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cursor, err := session.QueryContext(ctx, s.text, s.args...)
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	columns, err := cursor.ColumnTypes()
	if err != nil {
		return nil, err
	}
	var rows []Row
	if len(columns) > 0 {
		rows = []Row{}
	}
	values := make([]any, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	size := len("[")
	for cursor.Next() && len(columns) > 0 {
		if err := cursor.Scan(targets...); err != nil {
			return nil, err
		}
		row := make(Row, len(columns))
		for i, value := range values {
			if row[i], err = jsontext.Marshal(plainCell(value, columns[i].DatabaseTypeName())); err != nil {
				return nil, fmt.Errorf("column %q: %w", columns[i].Name(), err)
			}
			size += len(row[i]) + len(",")
		}
		size += len("[]")
		if size > api.MaxXComBytes {
			cancel() // or closing the cursor would read all the rest
			return nil, ErrTooManyRows
		}
		rows = append(rows, row)
		if firstRowOnly {
			break
		}
	}
	if err := cursor.Err(); err != nil {
		return nil, err
	}
	return rows, cursor.Close()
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
		case "TIME":
			return value.Format("15:04:05.999999")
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
