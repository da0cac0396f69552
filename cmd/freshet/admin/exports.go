package admin

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/airflowdb"
	"github.com/freshet-dev/freshet/internal/api"
)

func importVariablesCommand() *cobra.Command {
	return importCommand("variable", airflowdb.ReadVariables, func(s *cli.Session, v api.ImportedSetting) error {
		_, err := client.SetVariable(s.Ctx, s.API, v.Name, &v.Value, nil, cli.NilIfZero(v.Description), nil)
		return err
	})
}

func importConnectionsCommand() *cobra.Command {
	return importCommand("connection", airflowdb.ReadConnections, func(s *cli.Session, c api.ImportedSetting) error {
		_, err := client.SetConnection(s.Ctx, s.API, c.Name, client.ConnectionInput{Uri: &c.Value, Description: cli.NilIfZero(c.Description)})
		return err
	})
}

func importPoolsCommand() *cobra.Command {
	return importCommand("pool", airflowdb.ReadPools, func(s *cli.Session, p api.ImportedSetting) error {
		_, err := client.SetPool(s.Ctx, s.API, p.Name, p.Slots, cli.NilIfZero(p.Description))
		return err
	})
}

// importCommand reads all of one of Airflow's export files before it sets anything.
func importCommand(noun string, read func([]byte) ([]api.ImportedSetting, error), set func(*cli.Session, api.ImportedSetting) error) *cobra.Command {
	cmd := cli.NewCommand("import FILE", fmt.Sprintf("Add or change the %ss in a file from airflow %[1]ss export", noun), fmt.Sprintf("%ss import %[1]ss.json", noun))
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		from, name := s.Cmd.InOrStdin(), "standard input"
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return cli.Usagef("%w", err)
			}
			defer file.Close()
			from, name = file, args[0]
		}
		text, err := s.ReadText(from, name)
		if err != nil {
			return err
		}
		all, err := read(text)
		if err != nil {
			return cli.Usagef("%s: %w", name, err)
		}
		var names []string
		for _, one := range all {
			if err := set(s, one); err != nil {
				return fmt.Errorf("set %s %q: %w", noun, one.Name, err)
			}
			names = append(names, one.Name)
		}
		return s.Done(names, "Set %s.", ui.Count(len(names), noun))
	})
}
