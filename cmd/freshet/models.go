package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func modelsCommand() *cobra.Command {
	cmd := cli.NewCommand("models DAG/TASK [RUN]", "List the models of a dbt task", "models shop/transform", "models shop/transform 2024-07-01 --sql orders")
	cmd.Long = "Lists each model's state, time, rows and error, also while dbt runs.\n" + cli.RunHelp
	try, named := cmd.Flags().Int("try", 0, "the try (default the latest)"), cmd.Flags().String("sql", "", "print the compiled SQL of this model")
	index := cli.IndexFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		id, name, err := s.FindID(args, *index)
		if err != nil {
			return err
		}
		read := func(uniqueID *string) ([]*client.DbtModel, error) {
			answer, err := client.GetModels(s.Ctx, s.API, id, cli.NilIfZero(*try), uniqueID, uniqueID != nil)
			found, err := cli.Only("task instance", answer.TaskInstances.Edges, err)
			if err != nil {
				return nil, err
			}
			return found.Models, nil
		}
		models, err := read(nil)
		if err != nil {
			return err
		} else if len(models) == 0 {
			return cli.NotFoundf("%s has no models: it is not a dbt task, or dbt has not started on any in that try", name)
		}
		if *named == "" {
			return s.Show(models, func() { ui.Table(s.Out, "MODEL,STATE,TOOK,ROWS,ERROR", models, modelRow) })
		}
		for _, model := range models {
			if model.Name != *named && model.UniqueId != *named {
				continue
			}
			if models, err = read(&model.UniqueId); err != nil || len(models) == 0 {
				return err
			}
			if models[0].CompiledSql == "" {
				return cli.NotFoundf("%s of %s has no compiled SQL: it is a seed, or that try has not built it (see --try)", *named, name)
			}
			return s.Show(models[0], func() { s.Out.Data(strings.TrimSpace(models[0].CompiledSql) + "\n") })
		}
		return cli.NotFoundf("%s has no model %q", name, *named)
	})
}

func modelRow(m *client.DbtModel) ui.Row {
	took, rows := "", ""
	if m.EndedAt != nil || m.State == client.ModelStateRunning {
		took = ui.Took(m.StartedAt, m.EndedAt)
	}
	if m.Rows != nil {
		rows = fmt.Sprint(*m.Rows)
	}
	return ui.Row{m.Name, ui.State(m.State), took, rows, strings.Join(strings.Fields(m.Error), " ")}
}
