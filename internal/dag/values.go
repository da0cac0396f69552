package dag

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/timetable"
)

type duration time.Duration

func (d duration) MarshalText() ([]byte, error) {
	return []byte(timetable.FormatDuration(time.Duration(d))), nil
}

// name is the name of a DAG, a task or a group.
type name string

func (v *name) decode(d *decoder, n *node) {
	*v = name(d.text(n))
	d.checkName(n, string(*v))
}

func (d *decoder) checkName(n *node, text string) {
	for _, r := range text {
		if !IsNameRune(r) {
			d.report(n, "the name %s holds %q: use only letters, digits, _, - and .", quote(text), r)
			return
		}
	}
	switch {
	case utf8.RuneCountInString(text) > maxNameLength:
		d.report(n, "the name %s is longer than %d characters", quote(text), maxNameLength)
	case text != "" && strings.Trim(text, ".") == "":
		d.report(n, "the name %s needs more than dots", quote(text))
	}
}

// IsNameRune reports whether a name may hold r. Marks count as letters, since many scripts write their vowels with them.
func IsNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.' || unicode.IsMark(r)
}

// uri is a dataset's URI in its one spelling.
type uri string

func (v *uri) decode(d *decoder, n *node) {
	text := d.text(n)
	normal, err := NormalizeURI(text)
	if err != nil && n.scalar() {
		d.report(n, "%v", err)
	} else if isTemplate(text) {
		d.report(n, "a dataset's URI cannot be a template: name the whole dataset, since each update carries its own data interval")
	}
	*v = uri(normal)
}

// object is a JSON object with any keys.
type object []byte

func (v *object) decode(d *decoder, n *node) {
	if n.kind != mapNode {
		d.report(n, "expected a mapping, but found %s", n.describe())
	}
	*v = n.appendJSON(nil)
}

func (v object) MarshalJSON() ([]byte, error) { return v, nil }

// chain holds a name or a list of names for each link.
type chain []chainLink

type chainLink struct {
	names []string
	list  bool
}

func (v *chain) decode(d *decoder, n *node) {
	for _, element := range n.items {
		link := chainLink{list: element.kind == listNode}
		for _, member := range element.items {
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

func (v *axes) decode(d *decoder, n *node) {
	if n.kind != mapNode {
		d.list(n, reflect.ValueOf((*[]axisDoc)(v)).Elem(), &field{})
		return
	}
	for key, value := range n.pairs {
		axis := axisDoc{origin: origin{value}, Name: key.text}
		task, xcomKey, isXcom := xcomReference(value)
		switch {
		case isXcom:
			axis.Xcom, axis.Key = task.text, xcomKey
		case value.kind == mapNode || value.kind == nullNode || isTemplate(value.text):
			d.report(value, "expected a list, or {xcom: TASK} with an optional key, but found %s", value.describe())
			continue
		default:
			d.list(value, reflect.ValueOf(&axis.Values).Elem(), &field{template: itemMode})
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
func xcomReference(n *node) (task *node, key string, ok bool) {
	keys := 1
	if value := n.get("key"); value != nil && value.scalar() {
		keys, key = 2, value.text
	}
	task = n.get("xcom")
	return task, key, task != nil && task.kind != nullNode && task.text != "" && len(n.kids) == 2*keys
}
