package action

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/connection"
	"github.com/freshet-dev/freshet/internal/jsontext"
	"github.com/freshet-dev/freshet/runner/outage"
)

// The prefixes of connections and variables in the environment. The first of each wins.
var (
	connectionPrefixes = []string{"FRESHET_CONN_", "AIRFLOW_CONN_"}
	variablePrefixes   = []string{"FRESHET_VAR_", "AIRFLOW_VAR_"}
)

// isSetting reports whether an environment variable of this name holds a connection or a variable.
func isSetting(name string) bool {
	return slices.ContainsFunc(slices.Concat(connectionPrefixes, variablePrefixes), func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
}

// setting also tries the name with underscores for the dots and dashes that a shell cannot export.
func (h *Host) setting(prefixes []string, name string) (string, bool) {
	name = strings.ToUpper(name)
	for _, prefix := range prefixes {
		for _, spelling := range []string{name, strings.NewReplacer("-", "_", ".", "_").Replace(name)} {
			if value, ok := h.private[prefix+spelling]; ok {
				return value, true
			}
		}
	}
	return "", false
}

// maxFaults is how often a read bears a fault in a server that is there. Unlike an outage, that may never pass.
const maxFaults = 6

func read[T any](t *Try, call func(context.Context) (*T, error)) (*T, error) {
	ctx, giveUp := context.WithCancel(t.ctx)
	defer giveUp()
	faults := 0
	return outage.Retry(ctx, func(ctx context.Context) (*T, error) {
		answer, err := call(ctx)
		if outage.Code(err) == "INTERNAL" {
			faults++
			if faults == maxFaults {
				giveUp()
			}
		}
		return answer, err
	}, func(err error) { t.Logf("Waiting for the Freshet server: %v", err) })
}

// XCom reads another task's XCom. Like Variable and Connection, it waits out an outage of the server.
func (t *Try) XCom(query api.XComQuery) (api.Value, error) {
	value, err := read(t, func(ctx context.Context) (*api.Value, error) {
		return t.Host.server.ReadXCom(ctx, t.Work.Ref(), query)
	})
	if err != nil {
		return api.Value{}, fmt.Errorf("read an XCom of task %q: %w", query.Task, err)
	}
	if value == nil {
		return api.Value{}, nil
	}
	if value.Secret {
		t.hide(value.Value)
	}
	t.result.Read = append(t.result.Read, value.From...)
	return *value, nil
}

// Variable reads a variable, from the runner's environment or else from the server.
func (t *Try) Variable(name string) (api.Value, error) {
	var value *api.Value
	var err error
	if text, ok := t.Host.setting(variablePrefixes, name); ok {
		value = &api.Value{Found: true, Secret: connection.SensitiveName(name)}
		value.Value, err = jsontext.Marshal(text)
	} else {
		value, err = read(t, func(ctx context.Context) (*api.Value, error) {
			return t.Host.server.ReadVariable(ctx, t.Work.Ref(), name)
		})
	}
	if err != nil {
		return api.Value{}, fmt.Errorf("read variable %q: %w", name, err)
	}
	if value == nil || !value.Found {
		return api.Value{}, nil
	}
	if value.Secret {
		t.hide(value.Value)
	}
	t.maskAll(connection.SecretsInVariable(textOf(value.Value)))
	return *value, nil
}

// Connection reads a connection, from the runner's environment or else from the server. Nil is not found.
func (t *Try) Connection(name string) (conn *api.Connection, err error) {
	if text, ok := t.Host.setting(connectionPrefixes, name); ok {
		if conn, err = connection.Parse(name, text); err != nil {
			return nil, fmt.Errorf("in the runner's environment: %w", err)
		}
	} else if conn, err = read(t, func(ctx context.Context) (*api.Connection, error) {
		return t.Host.server.ReadConnection(ctx, t.Work.Ref(), name)
	}); err != nil {
		return nil, fmt.Errorf("read connection %q: %w", name, err)
	}
	if conn != nil {
		t.maskAll(connection.Secrets(conn))
	}
	return conn, nil
}

// NeedConnection is Connection, with an error for the user if there is none of that name.
func (t *Try) NeedConnection(name string) (*api.Connection, error) {
	conn, err := t.Connection(name)
	if err == nil && conn == nil {
		err = fmt.Errorf("there is no connection %q: add it to the server, or set %s%s on the runner",
			name, connectionPrefixes[0], strings.ToUpper(name))
	}
	return conn, err
}

func (t *Try) maskAll(secrets []string) {
	for _, secret := range secrets {
		t.Secrets.Add(secret)
	}
}

// hide masks a secret value. Nothing says which part of a structure is the secret, and a template can print any.
func (t *Try) hide(raw json.RawMessage) {
	text := textOf(raw)
	t.Secrets.Add(text)
	var structure any
	if json.Unmarshal([]byte(text), &structure) == nil {
		t.maskStrings(structure)
	}
}

func (t *Try) maskStrings(value any) {
	switch value := value.(type) {
	case string:
		t.Secrets.Add(value)
	case []any:
		for _, item := range value {
			t.maskStrings(item)
		}
	case map[string]any:
		for _, item := range value {
			t.maskStrings(item)
		}
	}
}

// textOf returns a JSON string's text, and any other value as it is written.
func textOf(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

// connectionFor reads the connection that a templated field names.
func (t *Try) connectionFor(field, src string) (*api.Connection, error) {
	name, err := t.Render().Text(field, src)
	if err != nil {
		return nil, err
	}
	return t.NeedConnection(name)
}
