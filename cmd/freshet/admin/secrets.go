package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

func VariablesCommand() *cobra.Command {
	cmd := cli.WithServer(cli.NewCommand("variables", "List, read, set and delete variables", "variables", "variables set region eu"), func(s *cli.Session, _ []string) error {
		variables, err := cli.PaginateByKey(s, (*client.Variable).GetName, func(size int, after *string) ([]client.Variable, error) {
			answer, err := client.ListVariables(s.Ctx, s.API, size, after)
			return answer.Variables, err
		})
		if err != nil {
			return err
		}
		return cli.List(s, "variables", "VARIABLE,DAGS,DESCRIPTION,VALUE", variables, func(v client.Variable) ui.Row {
			return ui.Row{v.Name, allOr(v.Dags), v.Description, cli.OrZero(v.Value) + cli.TextIf(v.Secret, "***")}
		})
	})
	cmd.Aliases = []string{"variable"}
	get := cli.WithServer(cli.NewCommand("get NAME", "Print a variable that is not secret", "variables get region"), func(s *cli.Session, args []string) error {
		answer, err := client.GetVariable(s.Ctx, s.API, args[0])
		switch {
		case err != nil:
			return err
		case answer.Variable == nil:
			return cli.NotFoundf("there is no variable %q", args[0])
		case answer.Variable.Secret && !s.JSON:
			return api.Errorf(api.Forbidden, "%s is secret: only tasks can read it", args[0])
		}
		return s.Show(answer.Variable, func() { s.Out.Data(cli.OrZero(answer.Variable.Value) + "\n") })
	})
	return cli.Parent(cmd, get, variableSetCommand(), importVariablesCommand(), cli.WithServer(cli.NewCommand("delete NAME", "Delete a variable", "variables delete region"), func(s *cli.Session, args []string) error {
		answer, err := client.DeleteVariable(s.Ctx, s.API, args[0])
		return s.Deleted("variable", args[0], answer.DeleteVariable, err)
	}))
}

func variableSetCommand() *cobra.Command {
	cmd := cli.NewCommand("set NAME [VALUE]", "Add or change a variable", "variables set region eu", "variables set api_key - < key.txt", "variables set salt --secret --from-env SALT --for 'billing_*'")
	cmd.Long = "Adds or changes a variable. What is left out stays as it is.\n" + settingsHelp
	flags := cmd.Flags()
	secret := flags.Bool("secret", false, "hide and mask it, as a name such as api_key always does")
	description, fromEnv := flags.String("description", "", "what it is for"), flags.String("from-env", "", "the environment variable that holds the value")
	dags := flags.StringSlice("for", nil, `patterns of the DAGs that may read it; "" for all`)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) (err error) {
		value := new(cli.Arg(args, 1))
		switch {
		case *fromEnv != "" && len(args) > 1:
			err = cli.Usagef("give either VALUE or --from-env")
		case *fromEnv != "":
			*value, err = cli.ReadVariable(*fromEnv)
		case *value == "-":
			*value, err = s.ReadSecret("value")
		case strings.HasPrefix(*value, "@") && cli.Exists((*value)[1:]):
			err = cli.Usagef("VALUE names a file: to read it, write freshet variables set %s - < FILE", args[0])
		case len(args) == 1:
			value = nil
		}
		if err != nil {
			return err
		}
		answer, err := client.SetVariable(s.Ctx, s.API, args[0], value, cli.IfGiven(s, "secret", secret), cli.IfGiven(s, "description", description), *dags)
		if err != nil {
			return err
		}
		return s.Done(answer.SetVariable, "Set %svariable %s.", cli.TextIf(answer.SetVariable.Secret, "secret "), args[0])
	})
}

func ConnectionsCommand() *cobra.Command {
	cmd := cli.WithServer(cli.NewCommand("connections", "List, set, test and delete connections", "connections", "connections set warehouse uri=-"), func(s *cli.Session, _ []string) error {
		connections, err := cli.PaginateByKey(s, (*client.Connection).GetName, func(size int, after *string) ([]client.Connection, error) {
			answer, err := client.ListConnections(s.Ctx, s.API, size, after)
			return answer.Connections, err
		})
		if err != nil {
			return err
		}
		return cli.List(s, "connections", "CONNECTION,TYPE,HOST,SCHEMA,LOGIN,PASSWORD,EXTRAS,DAGS,DESCRIPTION", connections, func(c client.Connection) ui.Row {
			return ui.Row{c.Name, c.Type, c.Host + cli.TextIf(c.Port != 0, fmt.Sprint(":", c.Port)), c.Schema, c.Login, cli.TextIf(c.HasPassword, "***"),
				strings.Join(c.ExtraKeys, ","), allOr(c.Dags), c.Description}
		})
	})
	cmd.Aliases = []string{"connection"}
	return cli.Parent(cmd, connectionSetCommand(), importConnectionsCommand(), connectionTestCommand(), cli.WithServer(cli.NewCommand("delete NAME", "Delete a connection", "connections delete warehouse"), func(s *cli.Session, args []string) error {
		answer, err := client.DeleteConnection(s.Ctx, s.API, args[0])
		return s.Deleted("connection", args[0], answer.DeleteConnection, err)
	}))
}

func connectionTestCommand() *cobra.Command {
	return cli.WithServer(cli.NewCommand("test NAME", "Try a connection from the server", "connections test warehouse"), func(s *cli.Session, args []string) error {
		answer, err := client.TestConnection(s.Ctx, s.API, args[0])
		if err != nil {
			return err
		}
		if !answer.TestConnection.Ok {
			return fmt.Errorf("the test of %s failed: %s", args[0], answer.TestConnection.Message)
		}
		return s.Done(answer.TestConnection, "Connection %s works: %s.", args[0], answer.TestConnection.Message)
	})
}

// The parts are not flags, which would be read from FRESHET_PORT and the like: Kubernetes sets that.
func connectionSetCommand() *cobra.Command {
	cmd := cli.NewCommand("set NAME [KEY=VALUE...]", "Add or change a connection",
		"connections set warehouse type=postgres host=db.example.com login=etl password=- extra.sslmode=require", "connections set warehouse --from-env uri=WAREHOUSE_URL")
	cmd.Long = "Adds or changes a connection. What is left out stays as it is. The keys are uri (all of it, as an Airflow URI or JSON), type,\n" +
		"host, port, login, password, schema, extra (a JSON object), extra.NAME (empty removes it), description and dags (patterns).\n" + settingsHelp
	fromEnv := settingsFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		set, err := readSettings(s, args[1:], *fromEnv, "uri", "type", "host", "port", "login", "password", "schema", "extra", "extra.", "description", "dags")
		if err != nil {
			return err
		}
		input := client.ConnectionInput{Uri: set.text("uri"), Type: set.text("type"), Host: set.text("host"), Login: set.text("login"),
			Password: set.text("password"), Schema: set.text("schema"), Description: set.text("description"), Dags: set.list("dags")}
		if text := set.text("port"); text != nil {
			port, err := strconv.Atoi(*text)
			if err != nil {
				return cli.Usagef("port must be a number")
			}
			input.Port = &port
		}
		if input.Extra, err = extraOf(set); err != nil {
			return cli.Usagef("%w", err)
		}
		answer, err := client.SetConnection(s.Ctx, s.API, args[0], input)
		if err != nil {
			return err
		}
		return s.Done(answer.SetConnection, "Set connection %s.", args[0])
	})
}

func extraOf(set settings) (*json.RawMessage, error) {
	extra := map[string]json.RawMessage{}
	if text := set.text("extra"); text != nil && (json.Unmarshal([]byte(*text), &extra) != nil || extra == nil) {
		return nil, errors.New("extra must be a JSON object")
	}
	for key, value := range set {
		if name, ok := strings.CutPrefix(key, "extra."); ok {
			extra[name], _ = jsontext.Marshal(cli.NilIfZero(value)) // text always can be
		}
	}
	if len(extra) == 0 {
		return nil, nil
	}
	text, err := jsontext.Marshal(extra)
	return new(json.RawMessage(text)), err
}

func KeyCommand() *cobra.Command {
	rotate := cli.NewCommand("rotate", "Encrypt every stored secret with the newest key", "key rotate")
	rotate.Long = "Encrypts every stored secret with the server's first --secret-key. Restart every server with --secret-key NEW,OLD, run this,\n" +
		"and restart them with --secret-key NEW."
	return cli.Parent(cli.NewCommand("key", "Change the key that encrypts secrets", "key rotate"), cli.WithServer(rotate, func(s *cli.Session, _ []string) error {
		done := s.Stderr.Busy("encrypting")
		answer, err := client.RotateSecretKey(s.Ctx, s.API)
		done()
		if err != nil {
			return err
		}
		return s.Done(map[string]int{"changed": answer.RotateSecretKey}, "Encrypted %s again. Only the first key is needed now.", ui.Count(answer.RotateSecretKey, "secret"))
	}))
}
