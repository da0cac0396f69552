package airflowapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/textfile"
)

const maxBody = 4 << 20

// body reads the request's JSON into a struct. As Airflow does, it refuses a field that it does not know: a clear whose task_ids
// is misspelled would clear every task. A field that is null or false asks for nothing, and newer clients send such defaults.
func (c *call) body(into any, ignored ...string) error {
	var given map[string]json.RawMessage
	if err := c.looseBody(into, &given); err != nil {
		return err
	}
	var known []string
	for field := range reflect.TypeOf(into).Elem().Fields() {
		known = append(known, cmp.Or(field.Tag.Get("json"), strings.ToLower(field.Name)))
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if value := string(given[name]); value != "null" && value != "false" && !slices.Contains(known, name) && !slices.Contains(ignored, name) {
			return api.Errorf(api.BadInput, "the body has an unknown field %.100q: it may have %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// looseBody reads the request's JSON into each of some values, whatever other fields it has. An empty body leaves them as they are.
func (c *call) looseBody(into ...any) error {
	text, err := io.ReadAll(c.request.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return api.Errorf(api.LimitExceeded, "the body is larger than the limit of %d MiB", maxBody>>20)
	}
	if err == nil {
		text, err = textfile.Decode(text)
	}
	for _, value := range into {
		if err == nil && len(text) > 0 {
			err = json.Unmarshal(text, value)
		}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return api.Errorf(api.BadInput, "%s cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return api.Errorf(api.BadInput, "the body must be a JSON object, in UTF-8")
	}
	return nil
}

// bodyAsParameters reads the body of a batch list, whose fields are the parameters of the plain list under other names.
func (c *call) bodyAsParameters() error {
	var given map[string]json.RawMessage
	if err := c.looseBody(&given); err != nil {
		return err
	}
	names := map[string]string{"page_limit": "limit", "page_offset": "offset", "states": "state"}
	for name, value := range given {
		var list []string
		var text string
		switch {
		case json.Unmarshal(value, &list) == nil: // null too
		case json.Unmarshal(value, &text) == nil:
			list = []string{text}
		default:
			list = []string{string(value)}
		}
		if slices.ContainsFunc(list, func(text string) bool { return strings.ContainsRune(text, 0) }) {
			c.failf("%.100q holds a NUL character", name)
		} else if len(list) > 0 {
			c.query[cmp.Or(names[name], name)] = list
		}
	}
	if len(c.query.Encode()) > maxQueryString {
		return api.Errorf(api.LimitExceeded, "the filters may come to %d KiB", maxQueryString>>10)
	}
	return c.fault
}
