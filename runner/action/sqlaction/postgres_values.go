package sqlaction

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Values travel to and from PostgreSQL as text, so the server decides what type each parameter has.

// encodeParameters writes a list as an array where the statement takes one, and as JSON anywhere else.
func (p postgresSession) encodeParameters(ctx context.Context, s statement) ([][]byte, error) {
	var takesArray []bool
	if slices.ContainsFunc(s.args, func(arg any) bool { _, isList := arg.(jsonList); return isList }) {
		var err error
		if takesArray, err = p.arrayParameters(ctx, s); err != nil {
			return nil, err
		}
	}
	encoded := make([][]byte, len(s.args))
	for i, arg := range s.args {
		if list, isList := arg.(jsonList); isList && takesArray[i] {
			arg = arrayText(list)
		}
		if arg != nil {
			encoded[i] = []byte(postgresText(arg))
		}
	}
	return encoded, nil
}

// arrayParameters asks the server which of a statement's parameters are arrays. It runs nothing.
func (p postgresSession) arrayParameters(ctx context.Context, s statement) ([]bool, error) {
	described, err := p.conn.Prepare(ctx, "", s.text, nil)
	if err != nil {
		return nil, err
	}
	types := make([]string, len(described.ParamOIDs))
	for i, oid := range described.ParamOIDs {
		types[i] = fmt.Sprint(oid)
	}
	// A parameter whose type is a domain over an array has the category of arrays too.
	arrays := p.conn.ExecParams(ctx, "SELECT oid FROM pg_catalog.pg_type WHERE typcategory = 'A' AND oid IN ("+strings.Join(types, ",")+")", nil, nil, nil, nil).Read()
	takesArray := make([]bool, len(s.args))
	for i, oid := range types[:min(len(types), len(s.args))] {
		takesArray[i] = slices.ContainsFunc(arrays.Rows, func(row [][]byte) bool { return string(row[0]) == oid })
	}
	return takesArray, arrays.Err
}

func postgresText(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

var escapeArrayItem = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arrayText(list jsonList) string {
	var items []json.RawMessage
	_ = json.Unmarshal([]byte(list), &items) // boundValue has read it as a list
	texts := make([]string, len(items))
	for i, raw := range items {
		switch item := boundValue(raw).(type) {
		case nil:
			texts[i] = "NULL"
		case jsonList:
			texts[i] = arrayText(item)
		default:
			texts[i] = `"` + escapeArrayItem.Replace(postgresText(item)) + `"`
		}
	}
	return "{" + strings.Join(texts, ",") + "}"
}

// postgresTypes names, by their fixed OIDs, the types that do not become plain text.
var postgresTypes = map[uint32]string{
	16: "BOOL", 17: "BYTEA", 20: "INT", 21: "INT", 23: "INT", 114: "JSON", 700: "FLOAT", 701: "FLOAT",
	1114: "TIMESTAMP", 1184: "TIMESTAMPTZ", 1266: "TIMETZ", 1700: "NUMERIC", 3802: "JSONB",
}

var timeLayouts = map[string][]string{
	"TIMESTAMP":   {time.DateTime},
	"TIMESTAMPTZ": {time.DateTime + "-07", time.DateTime + "-07:00"},
	"TIMETZ":      {time.TimeOnly + "-07", time.TimeOnly + "-07:00"},
}

// postgresValue reads a cell into one of the types that plainCell takes. A time that RFC 3339 cannot hold, such as infinity, stays text.
func postgresValue(text []byte, typeName string) any {
	if text == nil {
		return nil
	}
	switch typeName {
	case "BOOL":
		return string(text) == "t"
	case "INT":
		return json.Number(text)
	case "FLOAT":
		if number, err := strconv.ParseFloat(string(text), 64); err == nil {
			return number
		}
	case "BYTEA":
		return decodeBytea(string(text))
	}
	for _, layout := range timeLayouts[typeName] {
		if moment, err := time.Parse(layout, string(text)); err == nil {
			return moment
		}
	}
	return text
}

// decodeBytea reads both forms that bytea_output can ask for. The older one has the escapes of a Go string.
func decodeBytea(text string) []byte {
	if digits, isHex := strings.CutPrefix(text, `\x`); isHex {
		data, _ := hex.DecodeString(digits)
		return data
	}
	data, _ := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	return []byte(data)
}
