package render

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/internal/template"
)

// JSON renders a structured field. Text that is one whole expression keeps the expression's type,
// and {xcom: TASK, key: KEY} is replaced by that XCom. Keys are not templates.
func (c *Context) JSON(field string, raw json.RawMessage) (json.RawMessage, error) {
	if !mayChange(raw) {
		return raw, nil
	}
	rendered, changed, err := c.structure(field, raw, 0, true)
	if err != nil {
		return nil, err
	}
	if !changed {
		return raw, nil
	}
	c.record(field, template.Document(rendered))
	return rendered, nil
}

// mayChange rules out most values without decoding them. An escape can spell anything.
func mayChange(raw json.RawMessage) bool {
	return template.HasMarkers(string(raw)) || bytes.Contains(raw, []byte(`"xcom"`)) || bytes.Contains(raw, []byte(`\u`))
}

// structure renders the value at a path such as kwargs.tables[0]. Without pulls, {xcom: TASK} is a mapping like any other.
func (c *Context) structure(path string, raw json.RawMessage, depth int, pulls bool) (rendered json.RawMessage, changed bool, err error) {
	raw = bytes.TrimSpace(raw)
	if !mayChange(raw) {
		return raw, false, nil
	}
	if depth > template.MaxNesting {
		return nil, false, fieldError(path, fmt.Errorf("the value is nested more than %d deep", template.MaxNesting))
	}
	if raw[0] == '"' {
		rendered, changed, err = c.leaf(raw)
		return rendered, changed, fieldError(path, err)
	}
	keys, values, err := members(raw)
	if err != nil {
		return nil, false, fieldError(path, err)
	}
	if query, ok := xcomReference(keys, values); ok && pulls {
		rendered, err = c.pull(query)
		return rendered, true, fieldError(path, err)
	}
	rendered = []byte{raw[0]}
	for i, value := range values {
		if i > 0 {
			rendered = append(rendered, ',')
		}
		inner := fmt.Sprintf("%s[%d]", path, i)
		if keys != nil {
			key, _ := jsontext.Marshal(keys[i])
			inner, rendered = path+"."+keys[i], append(append(rendered, key...), ':')
		}
		value, valueChanged, err := c.structure(inner, value, depth+1, pulls)
		if err != nil {
			return nil, false, err
		}
		rendered = append(rendered, value...)
		if len(rendered) > template.MaxOutputBytes {
			return nil, false, fieldError(path, fmt.Errorf("the value comes to more than %d MiB", template.MaxOutputBytes>>20))
		}
		changed = changed || valueChanged
	}
	return append(rendered, raw[len(raw)-1]), changed, nil
}

func (c *Context) leaf(raw json.RawMessage) (rendered json.RawMessage, changed bool, err error) {
	var src string
	if err := json.Unmarshal(raw, &src); err != nil || !template.HasMarkers(src) {
		return raw, false, err
	}
	out, err := c.evaluate(src)
	if err != nil {
		return nil, false, err
	}
	rendered, err = out.JSON()
	return rendered, true, err
}

// members splits an array, or an object with its keys, in the written order.
func members(raw json.RawMessage) (keys []string, values []json.RawMessage, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	opening, err := decoder.Token()
	for err == nil && decoder.More() {
		if opening == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return nil, nil, err
			}
			keys = append(keys, fmt.Sprint(key))
		}
		var value json.RawMessage
		err = decoder.Decode(&value)
		values = append(values, value)
	}
	return keys, values, err
}

// xcomReference reads an object that has xcom, perhaps key, and nothing else.
func xcomReference(keys []string, values []json.RawMessage) (api.XComQuery, bool) {
	query := api.XComQuery{Key: api.ReturnValue}
	for i, key := range keys {
		into := &query.Task
		if key == "key" {
			into = &query.Key
		}
		if key != "key" && key != "xcom" || json.Unmarshal(values[i], into) != nil {
			return query, false
		}
	}
	return query, query.Task != ""
}

// pull returns an XCom. As in Airflow, a task that returned nothing gives null, and a missing key is an error.
func (c *Context) pull(query api.XComQuery) (json.RawMessage, error) {
	value, err := c.xcom(query)
	switch {
	case err != nil:
		return nil, err
	case value.Found && len(value.Value) > 0:
		return value.Value, nil
	case value.Found || query.Key == api.ReturnValue:
		return json.RawMessage("null"), nil
	}
	return nil, fmt.Errorf("task %q left no XCom with the key %q", query.Task, query.Key)
}
