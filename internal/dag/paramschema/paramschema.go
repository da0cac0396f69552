// Package paramschema knows the part of JSON Schema that a DAG's params may use.
package paramschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/freshet-dev/freshet/internal/dag/dates"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
)

var (
	Types = []string{"string", "integer", "number", "boolean", "array", "object", "null"}

	// Words mark a mapping as a schema. The AnnotationWords may stand beside them.
	Words = []string{
		"default", "type", "enum", "const", "pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum",
		"exclusiveMaximum", "multipleOf", "minItems", "maxItems", "uniqueItems", "anyOf", "oneOf", "allOf", "$ref",
	}
	AnnotationWords = []string{
		"title", "description", "description_md", "examples", "section", "values_display", "deprecated", "$comment", "format",
		"items", "prefixItems", "contains", "minContains", "maxContains", "properties", "required", "additionalProperties",
		"patternProperties", "propertyNames", "minProperties", "maxProperties", "dependentRequired", "dependentSchemas",
		"not", "if", "then", "else", "readOnly", "writeOnly", "contentEncoding", "contentMediaType",
	}
	formatLayouts = map[string][]string{
		"date":      {time.DateOnly},
		"date-time": {time.RFC3339},
		"time":      {time.TimeOnly, "15:04:05Z07:00"},
	}
)

// IsSchema tells {type: string} from a default that happens to be a mapping.
func IsSchema(n *syntax.Node) bool {
	if kind := n.Get("type"); n.Get("default") != nil || kind != nil && slices.Contains(Types, kind.Text) {
		return true
	}
	marked := false
	for key := range n.Pairs {
		if slices.Contains(Words, key.Text) {
			marked = true
		} else if !slices.Contains(AnnotationWords, key.Text) {
			return false
		}
	}
	return marked
}

// Validate checks a value against a schema, which may be nil.
func Validate(schema *jsonschema.Resolved, raw json.RawMessage) error {
	if schema == nil {
		return nil
	}
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return err
	}
	if err := schema.Validate(value); err != nil {
		return errors.New(syntax.Shorten(strings.TrimPrefix(err.Error(), "validating root: ")))
	}
	format := schema.Schema().Format
	if text, ok := value.(string); ok && formatLayouts[format] != nil {
		if _, ok := dates.ParseAny(text, formatLayouts[format]...); !ok {
			return fmt.Errorf("format: %s is not an ISO 8601 %s", syntax.Quote(text), format)
		}
	}
	return nil
}
