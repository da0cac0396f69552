package dag

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/freshet-dev/freshet/internal/dag/paramschema"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// params is the params key, in the order written.
type params []Param

func (v *params) decode(d *decoder, n *syntax.Node) {
	if n.Kind != syntax.Map {
		d.report(n, "expected a mapping of names to defaults or schemas, but found %s", n.Describe())
	}
	for key, value := range n.Pairs {
		param := Param{Name: key.Text}
		if paramschema.IsSchema(value) {
			param.decodeSchema(d, value)
		} else {
			param.Default = value.AppendJSON(nil)
		}
		*v = append(*v, param)
	}
}

// byName is the order of Graph.Params, so that the order written is no part of a DAG's meaning.
func (v params) byName() []Param {
	return slices.SortedFunc(slices.Values(v), func(a, b Param) int { return strings.Compare(a.Name, b.Name) })
}

// ParamsAsWritten returns the params in the order of the document.
func (g *Graph) ParamsAsWritten() []Param { return g.writtenParams }

func (p *Param) decodeSchema(d *decoder, n *syntax.Node) {
	const wrap = "; if this mapping is the value itself, write it as {default: {...}}"
	before, schema := d.reported, syntax.Node{Kind: syntax.Map}
	for key, value := range n.Pairs {
		switch {
		case key.Text == "default":
			p.Default = value.AppendJSON(nil)
			continue
		case key.Text == "type":
			value = typeNames(d, value, wrap)
		case !slices.Contains(paramschema.Words, key.Text) && !slices.Contains(paramschema.AnnotationWords, key.Text):
			d.report(key, "%s is not a JSON Schema keyword%s%s", syntax.Quote(key.Text), d.suggest(key.Text, slices.Values(slices.Concat(paramschema.Words, paramschema.AnnotationWords))), wrap)
		}
		schema.Children = append(schema.Children, *key, *value)
	}
	if schema.Children == nil {
		return
	}
	p.Schema = schema.AppendJSON(nil)
	// References could reach outside the document, or loop for ever inside it.
	if bytes.Contains(p.Schema, []byte(`"$ref":`)) || bytes.Contains(p.Schema, []byte(`"$dynamicRef":`)) {
		d.report(n, "a param's schema cannot use $ref: repeat the schema, or use a YAML anchor")
	}
	if d.reported > before {
		return
	}
	var parsed jsonschema.Schema
	err := json.Unmarshal(p.Schema, &parsed)
	if err == nil {
		p.validator, err = parsed.Resolve(nil)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be of type %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
	}
	if err != nil {
		d.report(n, "bad schema: %v", err)
		return
	}
	if p.Default == nil {
		return
	}
	if err := paramschema.Validate(p.validator, p.Default); err != nil && string(p.Default) == "null" {
		p.Default = nil // Airflow's way to say that there is none
	} else if err != nil {
		d.report(n.At("default"), "the default does not fit the schema: %v", err)
	}
}

// typeNames checks the value of type, and reads an unquoted null as the type of that name.
func typeNames(d *decoder, n *syntax.Node, advice string) *syntax.Node {
	names := &syntax.Node{Kind: syntax.List}
	for _, kind := range n.Items {
		if !slices.Contains(paramschema.Types, kind.Text) {
			d.report(kind, "expected one of the types %s, but found %s%s", strings.Join(paramschema.Types, ", "), kind.Describe(), advice)
		}
		names.Children = append(names.Children, syntax.Node{Kind: syntax.Text, Text: kind.Text})
	}
	if len(names.Children) == 1 {
		return &names.Children[0]
	}
	return names
}

func (v params) MarshalJSON() ([]byte, error) {
	all := make(map[string]json.RawMessage, len(v))
	for _, p := range v {
		switch {
		case p.Default == nil:
			// The null default marks the mapping as a schema when nothing else in it does.
			if schema := new(syntax.Reader).ReadJSON(p.Schema, 0); !paramschema.IsSchema(&schema) {
				all[p.Name] = slices.Concat([]byte(`{"default":null,`), p.Schema[1:])
			} else {
				all[p.Name] = p.Schema
			}
		case p.Schema != nil:
			all[p.Name] = slices.Concat([]byte(`{"default":`), p.Default, []byte(","), p.Schema[1:])
		case p.Default[0] == '{':
			all[p.Name] = slices.Concat([]byte(`{"default":`), p.Default, []byte("}"))
		default:
			all[p.Name] = p.Default
		}
	}
	members := make([][]byte, len(v))
	for i, p := range v {
		members[i] = slices.Concat(jsontext.Must(p.Name), []byte(":"), all[p.Name])
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

// ParamErrors says what is wrong with the values of params, by name.
type ParamErrors map[string]string

func (e ParamErrors) Error() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		lines = append(lines, fmt.Sprintf("the param %s %s", syntax.Quote(name), e[name]))
	}
	return strings.Join(lines, "\n")
}

// ResolveParams returns the defaults with conf over them, as a JSON object, once it has checked them against their
// schemas. Keys of conf that are no param are kept. It returns nil when there are no values.
func (g *Graph) ResolveParams(conf json.RawMessage) (json.RawMessage, error) {
	values, err := g.overlay(conf)
	if err != nil {
		return nil, err
	}
	problems := ParamErrors{}
	for i := range g.Params {
		p := &g.Params[i]
		if value, given := values[p.Name]; !given {
			problems[p.Name] = "has no default: give it in conf"
		} else if err := paramschema.Validate(p.validator, value); err != nil {
			problems[p.Name] = "does not fit its schema: " + err.Error()
		}
	}
	if len(problems) > 0 {
		return nil, problems
	} else if len(values) == 0 {
		return nil, nil
	}
	return jsontext.Must(values), nil
}

// MergeParams is ResolveParams without the checks. It passes over a conf that is not a JSON object.
func (g *Graph) MergeParams(conf json.RawMessage) json.RawMessage {
	values, err := g.overlay(conf)
	if err != nil {
		values, _ = g.overlay(nil) // only a conf can fail
	}
	if len(values) == 0 {
		return nil
	}
	return jsontext.Must(values)
}

func (g *Graph) overlay(conf json.RawMessage) (map[string]json.RawMessage, error) {
	var values map[string]json.RawMessage
	if len(conf) > 0 && json.Unmarshal(conf, &values) != nil {
		return nil, errors.New(`conf must be a JSON object, such as {"region": "eu"}`)
	}
	for _, p := range g.Params {
		if _, given := values[p.Name]; !given && p.Default != nil {
			if values == nil {
				values = make(map[string]json.RawMessage, len(g.Params))
			}
			values[p.Name] = p.Default
		}
	}
	return values, nil
}
