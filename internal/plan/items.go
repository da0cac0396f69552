package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// maxItemBytes bounds the items of one mapped task together, since a cross product multiplies its lists.
const maxItemBytes = 256 << 20

// Literal reports whether a task's lists are all in its document.
func Literal(expansion *dag.Expansion) bool {
	return !slices.ContainsFunc(expansion.Axes, func(axis dag.Axis) bool { return axis.From != nil })
}

// Items returns the object that each instance of a mapped task reads as item. xcom gives the value of an axis that has a source.
func Items(expansion *dag.Expansion, xcom func(dag.Axis) (json.RawMessage, error)) ([]json.RawMessage, error) {
	lists := make([][]json.RawMessage, len(expansion.Axes))
	count := 1
	for i, axis := range expansion.Axes {
		lists[i] = axis.Values
		if axis.From != nil {
			value, err := xcom(axis)
			if err != nil {
				return nil, err
			}
			var ok bool
			lists[i], ok = entries(value)
			if !ok {
				return nil, fmt.Errorf("expand needs a list for %s, but task %s gave %.200s", axis.Name, axis.From.Name, value)
			}
		}
		count = min(count*len(lists[i]), dag.MaxMapped+1)
	}
	if count > dag.MaxMapped {
		return nil, fmt.Errorf("expand would make more than the limit of %d instances", dag.MaxMapped)
	}
	names := make([][]byte, len(lists))
	for i, axis := range expansion.Axes {
		names[i] = jsontext.Must(axis.Name)
	}
	items := make([]json.RawMessage, count)
	size := 0
	for n := range items {
		item, stride := []byte{'{'}, count
		for i, list := range lists {
			stride /= len(list)
			item = append(append(append(append(item, names[i]...), ':'), list[n/stride%len(list)]...), ',')
		}
		item[len(item)-1] = '}'
		size += len(item)
		if size > maxItemBytes {
			return nil, fmt.Errorf("the items of expand come to more than the limit of %d MiB", maxItemBytes>>20)
		}
		items[n] = item
	}
	return items, nil
}

// entries reads a JSON list, or an object as its [key, value] pairs in order, or text that holds either.
func entries(value json.RawMessage) ([]json.RawMessage, bool) {
	text := []byte(asText(value))
	var list []json.RawMessage
	if !bytes.HasPrefix(text, []byte("{")) {
		return list, bytes.HasPrefix(text, []byte("[")) && json.Unmarshal(text, &list) == nil
	}
	if !json.Valid(text) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for _, _ = decoder.Token(); decoder.More(); {
		var member json.RawMessage
		key, _ := decoder.Token()
		_ = decoder.Decode(&member)
		list = append(list, jsontext.Must([]any{key, member}))
	}
	return list, true
}
