package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

func init() { commands = append(commands, variablesCommand, connectionsCommand, keyCommand) }

func variablesCommand() *cobra.Command {
	cmd := online(newCommand("variables", "List, read, set and delete variables", "variables", "variables set region eu"), func(s *session, _ []string) error {
		variables, err := keyedPages(s, (*client.Variable).GetName, func(size int, after *string) ([]client.Variable, error) {
			answer, err := client.ListVariables(s.ctx, s.api, size, after)
			return answer.Variables, err
		})
		if err != nil {
			return err
		}
		return list(s, "variables", "VARIABLE,DAGS,DESCRIPTION,VALUE", variables, func(v client.Variable) ui.Row {
			return ui.Row{v.Name, allOr(v.Dags), v.Description, orZero(v.Value) + when(v.Secret, "***")}
		})
	})
	cmd.Aliases = []string{"variable"}
	get := online(newCommand("get NAME", "Print a variable that is not secret", "variables get region"), func(s *session, args []string) error {
		answer, err := client.GetVariable(s.ctx, s.api, args[0])
		switch {
		case err != nil:
			return err
		case answer.Variable == nil:
			return missingf("there is no variable %q", args[0])
		case answer.Variable.Secret && !s.asJSON:
			return api.Errorf(api.Forbidden, "%s is secret: only tasks can read it", args[0])
		}
		return s.show(answer.Variable, func() { s.out.Data(orZero(answer.Variable.Value) + "\n") })
	})
	return parent(cmd, get, variableSetCommand(), online(newCommand("delete NAME", "Delete a variable", "variables delete region"), func(s *session, args []string) error {
		answer, err := client.DeleteVariable(s.ctx, s.api, args[0])
		return s.deleted("variable", args[0], answer.DeleteVariable, err)
	}))
}

func variableSetCommand() *cobra.Command {
	cmd := newCommand("set NAME [VALUE]", "Add or change a variable", "variables set region eu", "variables set api_key - < key.txt", "variables set salt --secret --from-env SALT --for 'billing_*'")
	cmd.Long = "Adds or changes a variable. What is left out stays as it is.\n" + settingsHelp
	flags := cmd.Flags()
	secret := flags.Bool("secret", false, "hide and mask it, as a name such as api_key always does")
	description, fromEnv := flags.String("description", "", "what it is for"), flags.String("from-env", "", "the environment variable that holds the value")
	dags := flags.StringSlice("for", nil, `patterns of the DAGs that may read it; "" for all`)
	return online(cmd, func(s *session, args []string) (err error) {
		value := new(arg(args, 1))
		switch {
		case *fromEnv != "" && len(args) > 1:
			err = misusef("give either VALUE or --from-env")
		case *fromEnv != "":
			*value, err = readVariable(*fromEnv)
		case *value == "-":
			*value, err = s.readSecret("value")
		case strings.HasPrefix(*value, "@") && exists((*value)[1:]):
			err = misusef("VALUE names a file: to read it, write freshet variables set %s - < FILE", args[0])
		case len(args) == 1:
			value = nil
		}
		if err != nil {
			return err
		}
		answer, err := client.SetVariable(s.ctx, s.api, args[0], value, given(s, "secret", secret), given(s, "description", description), *dags)
		if err != nil {
			return err
		}
		return s.done(answer.SetVariable, "Set %svariable %s.", when(answer.SetVariable.Secret, "secret "), args[0])
	})
}

func connectionsCommand() *cobra.Command {
	cmd := online(newCommand("connections", "List, set and delete connections", "connections", "connections set warehouse uri=-"), func(s *session, _ []string) error {
		connections, err := keyedPages(s, (*client.Connection).GetName, func(size int, after *string) ([]client.Connection, error) {
			answer, err := client.ListConnections(s.ctx, s.api, size, after)
			return answer.Connections, err
		})
		if err != nil {
			return err
		}
		return list(s, "connections", "CONNECTION,TYPE,HOST,SCHEMA,LOGIN,PASSWORD,EXTRAS,DAGS,DESCRIPTION", connections, func(c client.Connection) ui.Row {
			return ui.Row{c.Name, c.Type, c.Host + when(c.Port != 0, fmt.Sprint(":", c.Port)), c.Schema, c.Login, when(c.HasPassword, "***"),
				strings.Join(c.ExtraKeys, ","), allOr(c.Dags), c.Description}
		})
	})
	cmd.Aliases = []string{"connection"}
	return parent(cmd, connectionSetCommand(), online(newCommand("delete NAME", "Delete a connection", "connections delete warehouse"), func(s *session, args []string) error {
		answer, err := client.DeleteConnection(s.ctx, s.api, args[0])
		return s.deleted("connection", args[0], answer.DeleteConnection, err)
	}))
}

// The parts are not flags, which would be read from FRESHET_PORT and the like: Kubernetes sets that.
func connectionSetCommand() *cobra.Command {
	cmd := newCommand("set NAME [KEY=VALUE...]", "Add or change a connection",
		"connections set warehouse type=postgres host=db.example.com login=etl password=- extra.sslmode=require", "connections set warehouse --from-env uri=WAREHOUSE_URL")
	cmd.Long = "Adds or changes a connection. What is left out stays as it is. The keys are uri (all of it, as an Airflow URI or JSON), type,\n" +
		"host, port, login, password, schema, extra (a JSON object), extra.NAME (empty removes it), description and dags (patterns).\n" + settingsHelp
	fromEnv := settingsFlag(cmd)
	return online(cmd, func(s *session, args []string) error {
		set, err := s.readSettings(args[1:], *fromEnv, "uri", "type", "host", "port", "login", "password", "schema", "extra", "extra.", "description", "dags")
		if err != nil {
			return err
		}
		input := client.ConnectionInput{Uri: set.text("uri"), Type: set.text("type"), Host: set.text("host"), Login: set.text("login"),
			Password: set.text("password"), Schema: set.text("schema"), Description: set.text("description"), Dags: set.list("dags")}
		if text := set.text("port"); text != nil {
			port, err := strconv.Atoi(*text)
			if err != nil {
				return misusef("port must be a number")
			}
			input.Port = &port
		}
		if input.Extra, err = extraOf(set); err != nil {
			return misusef("%w", err)
		}
		answer, err := client.SetConnection(s.ctx, s.api, args[0], input)
		if err != nil {
			return err
		}
		return s.done(answer.SetConnection, "Set connection %s.", args[0])
	})
}

func extraOf(set settings) (*json.RawMessage, error) {
	extra := map[string]json.RawMessage{}
	if text := set.text("extra"); text != nil && (json.Unmarshal([]byte(*text), &extra) != nil || extra == nil) {
		return nil, errors.New("extra must be a JSON object")
	}
	for key, value := range set {
		if name, ok := strings.CutPrefix(key, "extra."); ok {
			extra[name], _ = jsontext.Marshal(optional(value)) // text always can be
		}
	}
	if len(extra) == 0 {
		return nil, nil
	}
	text, err := jsontext.Marshal(extra)
	return new(json.RawMessage(text)), err
}

func keyCommand() *cobra.Command {
	rotate := newCommand("rotate", "Encrypt every stored secret with the newest key", "key rotate")
	rotate.Long = "Encrypts every stored secret with the server's first --secret-key. Restart every server with --secret-key NEW,OLD, run this,\n" +
		"and restart them with --secret-key NEW."
	return parent(newCommand("key", "Change the key that encrypts secrets", "key rotate"), online(rotate, func(s *session, _ []string) error {
		done := s.aside.Busy("encrypting")
		answer, err := client.RotateSecretKey(s.ctx, s.api)
		done()
		if err != nil {
			return err
		}
		return s.done(map[string]int{"changed": answer.RotateSecretKey}, "Encrypted %s again. Only the first key is needed now.", ui.Count(answer.RotateSecretKey, "secret"))
	}))
}
