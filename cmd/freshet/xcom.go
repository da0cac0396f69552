package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

func xcomCommand() *cobra.Command {
	cmd := cli.NewCommand("xcom DAG/TASK [RUN]", "Print a value that a task left", "xcom hello/count", "xcom hello/count 2024-07-01 --all")
	cmd.Long = "Prints a task's result, or another of its XComs: text as it is, and anything else as JSON. Secrets are masked.\n" + cli.RunHelp
	key, all := cmd.Flags().String("key", api.ReturnValue, "the XCom's key"), cmd.Flags().Bool("all", false, "print all of them, as one object")
	index := cli.IndexFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		id, name, err := s.FindID(args, *index)
		if err != nil {
			return err
		}
		answer, err := client.GetXComs(s.Ctx, s.API, id)
		found, err := cli.Only("task instance", answer.TaskInstances.Edges, err)
		if err != nil {
			return err
		}
		values := map[string]*json.RawMessage{}
		for _, xcom := range found.Xcoms {
			values[xcom.Key] = xcom.Value
		}
		value, ok := values[*key]
		if *all {
			text, _ := jsontext.Marshal(values) // they were JSON
			value = new(json.RawMessage(text))
		} else if !ok {
			return cli.NotFoundf("%s has no XCom %q%s", name, *key, cli.TextIf(len(values) > 0, ": --all shows those that it has"))
		}
		return s.Show(value, func() { s.Out.Data(plain(cli.OrZero(value)) + "\n") })
	})
}
