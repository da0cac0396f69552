package airflowdb

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

// ReadVariables reads what airflow variables export writes, in the order of the names. That has decoded any value that was JSON,
// so here it is text again. Airflow 3 puts a value that has a description into an object with it.
func ReadVariables(text []byte) (variables []api.ImportedSetting, _ error) {
	var all map[string]json.RawMessage
	if json.Unmarshal(text, &all) != nil || all == nil {
		return nil, errors.New(`it must hold a JSON object such as {"region": "eu"}, as airflow variables export writes`)
	}
	if holdsConnections(all) {
		return nil, errors.New("it holds connections, whose passwords would be shown as variables: use freshet connections import")
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		variable, value := api.ImportedSetting{Kind: api.VariableSetting, Name: name}, all[name]
		var described map[string]json.RawMessage
		if json.Unmarshal(value, &described) == nil && len(described) == 2 && described["value"] != nil && json.Unmarshal(described["description"], &variable.Description) == nil {
			value = described["value"]
		}
		if value[0] != '"' || json.Unmarshal(value, &variable.Value) != nil {
			variable.Value = string(compactJSON(value))
		}
		variables = append(variables, variable)
	}
	return variables, nil
}

// holdsConnections reports whether every value has the fields that airflow connections export writes.
func holdsConnections(all map[string]json.RawMessage) bool {
	for _, value := range all {
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) != nil || fields["conn_type"] == nil || fields["password"] == nil || fields["extra"] == nil {
			return false
		}
	}
	return len(all) > 0
}

// envLine is a line of a .env file. No line at the top level of Airflow's YAML has = before its colon.
var envLine = regexp.MustCompile(`^([^\s:={"'#][^:=]*)=(.*)$`)

// ReadConnections reads what airflow connections export writes, as JSON, YAML or .env, in the order of the names. Each is checked.
func ReadConnections(text []byte) (connections []api.ImportedSetting, _ error) {
	all, err := connectionTexts(text)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if _, err := connection.Parse(name, all[name]); err != nil {
			return nil, err
		}
		var described struct{ Description string }
		_ = json.Unmarshal([]byte(all[name]), &described) // a URI has none
		connections = append(connections, api.ImportedSetting{Kind: api.ConnectionSetting, Name: name, Value: all[name], Description: described.Description})
	}
	return connections, nil
}

// connectionTexts returns each connection as a URI or a JSON object. A parser's own error could quote a password.
func connectionTexts(text []byte) (map[string]string, error) {
	texts := map[string]string{}
	for number, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		parts := envLine.FindStringSubmatch(line)
		switch {
		case parts != nil:
			name, value := envName(parts[1]), unquote(strings.TrimSpace(parts[2]))
			if earlier, repeated := texts[name]; repeated && earlier != value {
				return nil, fmt.Errorf("line %d gives connection %q a second value", number+1, name)
			}
			texts[name] = value
		case line == "" || line[0] == '#':
		case len(texts) > 0:
			return nil, fmt.Errorf("line %d is not NAME=CONNECTION", number+1)
		case line[0] == '{':
			return jsonConnections(text)
		default:
			return yamlConnections(text)
		}
	}
	return texts, nil
}

// envName also reads the names of a file that is meant for a shell: export AIRFLOW_CONN_DB is the connection db.
func envName(text string) string {
	name := strings.TrimSpace(strings.TrimPrefix(text, "export "))
	if rest, isVariable := strings.CutPrefix(name, "AIRFLOW_CONN_"); isVariable {
		return strings.ToLower(rest)
	}
	return name
}

// unquote takes off a pair of quotes. No URI or JSON object starts with one.
func unquote(text string) string {
	last := len(text) - 1
	if last < 1 || text[0] != text[last] || text[0] != '"' && text[0] != '\'' {
		return text
	}
	if text[0] == '"' {
		return shellEscapes.Replace(text[1:last])
	}
	return text[1:last]
}

var shellEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`)

func jsonConnections(text []byte) (map[string]string, error) {
	var all map[string]json.RawMessage
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &all)); bad {
		return nil, fmt.Errorf("it starts as JSON, and is cut short or has a fault in line %d", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
	}
	texts := map[string]string{}
	for name, value := range all {
		whole := string(value)
		_ = json.Unmarshal(value, &whole) // if it is a URI
		texts[name] = whole
	}
	return texts, nil
}

var errNotConnections = errors.New("it must hold JSON, YAML or lines of NAME=CONNECTION, as airflow connections export writes, with each name once")

func yamlConnections(text []byte) (map[string]string, error) {
	var all map[string]yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(&all) != nil {
		return nil, errNotConnections
	}
	for {
		var more any
		if err := decoder.Decode(&more); errors.Is(err, io.EOF) {
			break
		} else if err != nil || more != nil {
			return nil, errors.New("it holds several YAML documents: remove the lines of --- between them")
		}
	}
	texts := map[string]string{}
	for name, node := range all {
		var err error
		if texts[name], err = yamlConnection(node); err != nil {
			return nil, fmt.Errorf("connection %q must be a URI, or fields whose values JSON can hold", name)
		}
	}
	return texts, nil
}

// yamlConnection keeps each field as it was typed. YAML would read the password 0123 as the number 83.
func yamlConnection(node yaml.Node) (string, error) {
	if node.Kind == yaml.ScalarNode {
		return node.Value, nil
	}
	var nodes map[string]yaml.Node
	if err := node.Decode(&nodes); err != nil {
		return "", err
	}
	fields := map[string]any{}
	for key, field := range nodes {
		var value any
		if err := field.Decode(&value); err != nil {
			return "", err
		}
		if field.Kind == yaml.AliasNode {
			field = *field.Alias
		}
		if field.Kind == yaml.ScalarNode && value != nil {
			value = field.Value
		}
		fields[key] = value
	}
	whole, err := jsontext.Marshal(fields)
	return string(whole), err
}

// ReadPools reads what airflow pools export writes, in the order of the names.
func ReadPools(text []byte) (pools []api.ImportedSetting, _ error) {
	var all map[string]struct {
		Slots       *int
		Description string
	}
	if json.Unmarshal(text, &all) != nil || all == nil {
		return nil, errors.New(`it must hold a JSON object such as {"warehouse": {"slots": 4}}, as airflow pools export writes`)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name].Slots == nil {
			return nil, fmt.Errorf("pool %q has no slots", name)
		}
		pools = append(pools, api.ImportedSetting{Kind: api.PoolSetting, Name: name, Slots: slotsOf(*all[name].Slots), Description: all[name].Description})
	}
	return pools, nil
}
