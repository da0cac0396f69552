package dag

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/dag/reuse"
	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

type schema = map[string]any

// JSONSchema returns the JSON Schema of a DAG file, for editors.
func JSONSchema() []byte {
	condition := reference("Condition")
	definitions := schema{
		"Text":     schema{"type": []string{"string", "number", "boolean"}},
		"Duration": schema{"type": []string{"string", "number"}, "examples": []string{"90s", "5m", "1h30m", "7d"}},
		"Condition": anyOf(reference("Text"), schema{"type": "array", "items": condition, "minItems": 1}, schema{
			"type": "object", "properties": schema{"any": condition, "all": condition},
			"additionalProperties": false, "minProperties": 1, "maxProperties": 1,
		}),
	}
	for _, e := range enums {
		words := e.words()
		for _, word := range e.words() {
			words = append(words, strings.ToUpper(word))
		}
		definitions[e.name] = schema{"description": e.doc, "enum": words}
	}
	for _, model := range modelTypes {
		definitions[model.name] = structSchema(model)
	}
	addReuse(definitions)
	root := oneOrList(anyOf(reference("Dag"), reference("Dataset")))
	root["$schema"], root["title"], root["definitions"] = "http://json-schema.org/draft-07/schema#", "Freshet DAG document", definitions

	var out bytes.Buffer
	_ = json.Indent(&out, jsontext.Must(root), "", "  ") // Must gives valid JSON
	return append(out.Bytes(), '\n')
}

func structSchema(model modelType) schema {
	s := shape.Of(model.typ)
	properties, required := schema{}, []string{}
	for _, f := range s.Fields {
		value := valueSchema(f.Type)
		if value["type"] == "integer" && f.Min != math.MinInt64 {
			value["minimum"] = f.Min
		}
		choices := []schema{value}
		if value["$ref"] != reference("Text")["$ref"] {
			choices = append(choices, reference("Early"))
		}
		property := anyOf(append(choices, schema{"type": "null"})...)
		if f.Required() {
			property, required = anyOf(choices...), append(required, f.Key)
		}
		property["description"] = f.Doc
		properties[f.Key] = property
	}
	out := schema{"description": model.doc, "type": "object", "properties": properties, "required": required, "additionalProperties": false}
	if isTop(model.typ) {
		out["patternProperties"] = schema{"^x-": true, `^\$schema$`: true}
	}
	if s.Short != nil {
		out["type"] = []string{"object", "string"}
	}
	return out
}

// addReuse adds the keys that are gone once a document is expanded, and the schemas of shared files.
func addReuse(definitions schema) {
	early := reference("Early")
	definitions["Early"] = schema{"description": "A template over each, values or with.", "type": "string", "pattern": reuse.EarlyTemplate}
	keys := schema{
		reuse.ForEach: schema{"description": "Makes one of these for each entry, which templates read as each.", "anyOf": []schema{{"type": []string{"array", "null"}}, early}},
		reuse.Include: schema{"description": "A .part.yaml file, from this file's folder, that holds further keys.", "type": "string"},
		reuse.With:    schema{"description": "The values that the included file reads as with.", "anyOf": []schema{{"type": []string{"object", "null"}}, early}},
	}
	propertiesOf := func(name string) schema { return definitions[name].(schema)["properties"].(schema) }
	for _, name := range []string{"Dag", "Task", "Dataset"} {
		maps.Copy(propertiesOf(name), keys)
	}
	for _, name := range []string{"Dag", "Task"} { // the included file may give the name
		whole := definitions[name].(schema)
		delete(whole, "required")
		whole["anyOf"] = []schema{{"required": []string{"name"}}, {"required": []string{reuse.Include}}}
	}
	keysOf := func(name string, but ...string) schema {
		properties := schema{}
		for key := range propertiesOf(name) {
			if !slices.Contains(but, key) {
				properties[key] = reference(name + "/properties/" + key)
			}
		}
		return schema{"type": "object", "properties": properties, "patternProperties": schema{"^x-": true}, "additionalProperties": false}
	}
	definitions["Defaults"] = keysOf("Dag", "name", reuse.Include, reuse.With)
	definitions["Part"] = anyOf(keysOf("Task", reuse.ForEach), keysOf("Dag", reuse.ForEach))
}

func valueSchema(t reflect.Type) schema {
	if e, ok := enums[t]; ok {
		return reference(e.name)
	}
	if name := modelName(t); name != "" {
		return reference(name)
	}
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return schema{}
	case reflect.TypeFor[duration]():
		return reference("Duration")
	case reflect.TypeFor[Condition]():
		return reference("Condition")
	case reflect.TypeFor[object](), reflect.TypeFor[params]():
		return schema{"type": "object"}
	case reflect.TypeFor[schedule]():
		return oneOrList(reference("Text"))
	case reflect.TypeFor[chain]():
		return oneOrList(oneOrList(reference("Text")))
	case reflect.TypeFor[axes]():
		text := reference("Text")
		xcom := schema{"type": "object", "properties": schema{"xcom": text, "key": text}, "required": []string{"xcom"}, "additionalProperties": false}
		return anyOf(
			schema{"type": "object", "additionalProperties": anyOf(schema{"type": "array"}, xcom, text)},
			schema{"type": "array", "items": reference("Expand")})
	}
	switch t.Kind() {
	case reflect.Pointer:
		return valueSchema(t.Elem())
	case reflect.Slice:
		one := valueSchema(t.Elem())
		if one["$ref"] != reference("Text")["$ref"] {
			return anyOf(one, schema{"type": "array", "items": anyOf(one, reference("Early"))})
		}
		return oneOrList(one)
	case reflect.Map:
		return schema{"type": "object", "additionalProperties": valueSchema(t.Elem())}
	case reflect.Bool:
		return schema{"type": "boolean"}
	case reflect.Int:
		return schema{"type": "integer"}
	default:
		return reference("Text")
	}
}

func reference(name string) schema { return schema{"$ref": "#/definitions/" + name} }

func anyOf(choices ...schema) schema { return schema{"anyOf": choices} }

func oneOrList(one schema) schema { return anyOf(one, schema{"type": "array", "items": one}) }
