package airflowdb

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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
		if parts != nil {
			texts[strings.TrimSpace(parts[1])] = parts[2]
		} else if line == "" || line[0] == '#' {
			continue
		} else if len(texts) > 0 {
			return nil, fmt.Errorf("line %d is not NAME=CONNECTION", number+1)
		} else {
			return structuredConnections(text)
		}
	}
	return texts, nil
}

func structuredConnections(text []byte) (map[string]string, error) {
	var all map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&all) != nil && yaml.Unmarshal(text, &all) != nil {
		return nil, errors.New("it must hold JSON, YAML or lines of NAME=CONNECTION, as airflow connections export writes")
	}
	texts := map[string]string{}
	for name, value := range all {
		whole, err := jsontext.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("connection %q holds a value that JSON has no form for", name)
		}
		texts[name] = string(whole)
		if uri, ok := value.(string); ok {
			texts[name] = uri
		}
	}
	return texts, nil
}
