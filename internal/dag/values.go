package dag

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/dag/dataseturi"
	"github.com/freshet-dev/freshet/internal/dag/shape"
	"github.com/freshet-dev/freshet/internal/dag/syntax"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/timetable"
)

type duration time.Duration

func (d duration) MarshalText() ([]byte, error) {
	return []byte(timetable.FormatDuration(time.Duration(d))), nil
}

// name is the name of a DAG, a task or a group.
type name string

func (v *name) decode(d *decoder, n *syntax.Node) {
	*v = name(d.text(n))
	d.checkName(n, string(*v))
}

func (d *decoder) checkName(n *syntax.Node, text string) {
	for _, r := range text {
		if !syntax.IsNameRune(r) {
			d.report(n, "the name %s holds %q: use only letters, digits, _, - and .", syntax.Quote(text), r)
			return
		}
	}
	switch {
	case utf8.RuneCountInString(text) > maxNameLength:
		d.report(n, "the name %s is longer than %d characters", syntax.Quote(text), maxNameLength)
	case text != "" && strings.Trim(text, ".") == "":
		d.report(n, "the name %s needs more than dots", syntax.Quote(text))
	}
}

// uri is a dataset's URI in its one spelling.
type uri string

func (v *uri) decode(d *decoder, n *syntax.Node) {
	text := d.text(n)
	normal, err := dataseturi.Normalize(text)
	if err != nil && n.IsScalar() {
		d.report(n, "%v", err)
	} else if isTemplate(text) {
		d.report(n, "a dataset's URI cannot be a template: name the whole dataset, since each update carries its own data interval")
	}
	*v = uri(normal)
}

// object is a JSON object with any keys.
type object []byte

func (v *object) decode(d *decoder, n *syntax.Node) {
	if n.Kind != syntax.Map {
		d.report(n, "expected a mapping, but found %s", n.Describe())
	}
	*v = n.AppendJSON(nil)
}

func (v object) MarshalJSON() ([]byte, error) { return v, nil }

// chain holds a name or a list of names for each link.
type chain []chainLink

type chainLink struct {
	names []string
	list  bool
}

func (v *chain) decode(d *decoder, n *syntax.Node) {
	for _, element := range n.Items {
		link := chainLink{list: element.Kind == syntax.List}
		for _, member := range element.Items {
			link.names = append(link.names, d.text(member))
		}
		if link.names == nil {
			d.report(element, "an empty list would break the chain")
		}
		*v = append(*v, link)
	}
}

func (l chainLink) MarshalJSON() ([]byte, error) {
	if l.list {
		return jsontext.Must(l.names), nil
	}
	return jsontext.Must(l.names[0]), nil
}

// axes is expand: a mapping of names to lists or XComs, or the list of axisDoc that DagInput needs to keep their order.
type axes []axisDoc

func (v *axes) decode(d *decoder, n *syntax.Node) {
	if n.Kind != syntax.Map {
		d.list(n, reflect.ValueOf((*[]axisDoc)(v)).Elem(), &shape.Field{})
		return
	}
	for key, value := range n.Pairs {
		axis := axisDoc{origin: origin{value}, Name: key.Text}
		task, xcomKey, isXcom := xcomReference(value)
		switch {
		case isXcom:
			axis.Xcom, axis.Key = task.Text, xcomKey
		case value.Kind == syntax.Map || value.Kind == syntax.Null || isTemplate(value.Text):
			d.report(value, "expected a list, or {xcom: TASK} with an optional key, but found %s", value.Describe())
			continue
		default:
			d.list(value, reflect.ValueOf(&axis.Values).Elem(), &shape.Field{Template: itemMode})
		}
		axis.check(d, key)
		*v = append(*v, axis)
	}
}

// templated names the axes that have a template among their values.
func (v axes) templated() (names []string) {
	for _, axis := range v {
		if slices.ContainsFunc(axis.Values, func(value json.RawMessage) bool { return isTemplate(string(value)) }) {
			names = append(names, axis.Name)
		}
	}
	return names
}

// MarshalJSON writes several axes as a list, whose order survives any store of JSON.
func (v axes) MarshalJSON() ([]byte, error) {
	if len(v) != 1 {
		return jsontext.Must([]axisDoc(v)), nil
	}
	var value any = v[0].Values
	if v[0].Xcom != "" {
		value = struct {
			Xcom string `json:"xcom"`
			Key  string `json:"key,omitzero"`
		}{v[0].Xcom, v[0].Key}
	}
	return jsontext.Must(map[string]any{v[0].Name: value}), nil
}

// xcomReference reads {xcom: TASK}, with or without a key.
func xcomReference(n *syntax.Node) (task *syntax.Node, key string, ok bool) {
	keys := 1
	if value := n.Get("key"); value != nil && value.IsScalar() {
		keys, key = 2, value.Text
	}
	task = n.Get("xcom")
	return task, key, task != nil && task.Kind != syntax.Null && task.Text != "" && len(n.Children) == 2*keys
}
