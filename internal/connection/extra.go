package connection

import (
	"encoding/json"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
)

// Extra is a connection's extra, by key.
type Extra map[string]json.RawMessage

// ExtraOf returns the keys of a connection's extra; there are none if it is not an object.
func ExtraOf(c *api.Connection) Extra {
	var extra Extra
	if json.Unmarshal(c.Extra, &extra) != nil {
		return nil
	}
	return extra
}

// Text returns the first of the keys' values that is not null or empty: text as it is, anything else as JSON.
// So a key reads the same whether it came from a URI or from JSON.
func (e Extra) Text(keys ...string) string {
	for _, key := range keys {
		var text string
		if json.Unmarshal(e[key], &text) != nil {
			text = string(e[key])
		}
		if text != "" {
			return text
		}
	}
	return ""
}

// Object returns the keys of a value that is an object, or text that holds one. There are none for any other value.
func (e Extra) Object(key string) Extra {
	return ExtraOf(&api.Connection{Extra: []byte(e.Text(key))})
}

// Is reports whether a key is set to the given truth value, in any of its usual spellings. An absent key is neither.
func (e Extra) Is(key string, want bool) bool {
	switch strings.ToLower(e.Text(key)) {
	case "true", "yes", "on", "1":
		return want
	case "false", "no", "off", "0":
		return !want
	default:
		return false
	}
}
