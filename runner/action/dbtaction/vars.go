package dbtaction

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// jinjaSigns matches the text that dbt renders when a model reads it with var.
var jinjaSigns = regexp.MustCompile(`\{[{%#]|[#}%]\}`)

// varsOption writes variables as --vars takes them. dbt reads that as YAML 1.1, which differs from JSON in its numbers and escapes.
func varsOption(vars json.RawMessage) (string, error) {
	var byName map[string]any
	decoder := json.NewDecoder(bytes.NewReader(vars))
	decoder.UseNumber()
	if decoder.Decode(&byName) != nil {
		return "", errors.New("dbt.vars must be a mapping of names to values")
	}
	for name, value := range byName { // dbt renders no text that lies deeper
		if text, isText := value.(string); isText && jinjaSigns.MatchString(text) {
			byName[name] = "{{ " + strconv.QuoteToASCII(text) + " }}"
		}
	}
	return flowYAML(byName), nil
}

func flowYAML(value any) string {
	var parts []string
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, flowYAML(key)+": "+flowYAML(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, flowYAML(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		return strconv.QuoteToASCII(v)
	case json.Number:
		if strings.ContainsAny(string(v), "eE") {
			return "!!float " + string(v)
		}
		return string(v)
	case bool:
		return strconv.FormatBool(v)
	}
	return "null"
}
