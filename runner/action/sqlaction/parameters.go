package sqlaction

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-dev/freshet/internal/sqllex"
)

// parameterSet hands a script's parameters to its placeholders. Nil is a script with none.
type parameterSet struct {
	named map[string]json.RawMessage
	list  []json.RawMessage
	next  int // the item that the next unnumbered placeholder takes
	used  []bool
}

func parseParameters(raw json.RawMessage) (*parameterSet, error) {
	p := &parameterSet{}
	var err error
	raw = bytes.TrimSpace(raw)
	switch {
	case len(raw) == 0, string(raw) == "null":
		return nil, nil
	case bytes.HasPrefix(raw, []byte("{")):
		err = json.Unmarshal(raw, &p.named)
	case bytes.HasPrefix(raw, []byte("[")):
		err = json.Unmarshal(raw, &p.list)
	default:
		p.list = []json.RawMessage{raw}
	}
	p.used = make([]bool, len(p.list))
	return p, err
}

var (
	colonPlaceholder    = regexp.MustCompile(`^:([\pL_][\pL\d_]*)`)
	numberedPlaceholder = regexp.MustCompile(`^(?:[$?](\d+)|\?)`)
)

// match returns the length and the value of the placeholder that text starts with, or 0.
func (p *parameterSet) match(text string, dialect sqllex.Dialect, previous string) (n int, value any, err error) {
	// In PostgreSQL, ? is an operator on JSON.
	if p == nil || !strings.Contains(":%$?", text[:1]) || text[0] == '?' && dialect == sqllex.Postgres {
		return 0, nil, nil
	}
	pattern := numberedPlaceholder
	switch {
	case text[0] == '%':
		pattern = sqllex.PercentPlaceholder
	case p.named != nil:
		pattern = colonPlaceholder
	}
	match := pattern.FindStringSubmatch(text)
	// A mapping does not fill %s, nor a list %(name)s.
	if match == nil || text[0] == '%' && (match[1] != "") != (p.named != nil) {
		return 0, nil, nil
	}
	if p.named != nil {
		raw, found := p.named[match[1]]
		switch {
		case found:
			return len(match[0]), boundValue(raw), nil
		case text[0] == ':' && previous != "" && sqllex.IsWordByte(previous[0]) && strings.HasPrefix(text[len(match[0]):], "]"):
			return 0, nil, nil // a slice, as in days[1:n]
		}
		return 0, nil, fmt.Errorf("parameters has no value for %s", match[0])
	}

	number, err := strconv.Atoi(match[1])
	if match[1] == "" {
		p.next++
		number, err = p.next, nil
	}
	if err != nil || number < 1 || number > len(p.list) {
		return 0, nil, fmt.Errorf("%s asks for parameter %d, and there are %d", match[0], number, len(p.list))
	}
	p.used[number-1] = true
	return len(match[0]), boundValue(p.list[number-1]), nil
}

func (p *parameterSet) checkAllUsed() error {
	if p == nil || !slices.Contains(p.used, false) {
		return nil
	}
	return fmt.Errorf("no placeholder takes parameter %d: write %%s or $1 for each", slices.Index(p.used, false)+1)
}

// jsonList is a list as JSON text. Drivers take it for a string, and PostgreSQL may want it as an array.
type jsonList string

// boundValue is what the driver gets for a parameter. Lists and objects go as JSON text,
// and so does a whole number too large for 64 bits, which a float would round.
func boundValue(raw json.RawMessage) any {
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return n
	}
	var value any
	if json.Unmarshal(raw, &value) != nil {
		return string(raw)
	}
	switch value.(type) {
	case nil, bool, string:
		return value
	case []any:
		return jsonList(raw)
	case float64:
		if bytes.ContainsAny(raw, ".eE") {
			return value
		}
	}
	return string(raw)
}
