package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/jsontext"
)

func init() { commands = append(commands, xcomCommand) }

func xcomCommand() *cobra.Command {
	cmd := newCommand("xcom DAG/TASK [RUN]", "Print a value that a task left", "xcom hello/count", "xcom hello/count 2024-07-01 --all")
	cmd.Long = "Prints a task's result, or another of its XComs: text as it is, and anything else as JSON. Secrets are masked.\n" + runHelp
	key, all := cmd.Flags().String("key", api.ReturnValue, "the XCom's key"), cmd.Flags().Bool("all", false, "print all of them, as one object")
	index := indexFlag(cmd)
	return online(cmd, func(s *session, args []string) error {
		id, name, err := s.findID(args, *index)
		if err != nil {
			return err
		}
		answer, err := client.GetXComs(s.ctx, s.api, id)
		found, err := only("task instance", answer.TaskInstances.Edges, err)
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
			return missingf("%s has no XCom %q%s", name, *key, when(len(values) > 0, ": --all shows those that it has"))
		}
		return s.show(value, func() { s.out.Data(plain(orZero(value)) + "\n") })
	})
}
