package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/diagram"
)

func graphCommand() *cobra.Command {
	cmd := cli.NewCommand("graph FILE [DAG]", "Print a DAG's tasks as text, DOT or Mermaid", "graph dags/hello.yaml", "graph dags hello --format dot | dot -Tsvg > hello.svg")
	cmd.Long = "Prints the tasks of a DAG in a file or a folder, with no server. If no file has the name, it is that of a DAG on the server."
	format := cmd.Flags().String("format", "text", "text, dot or mermaid")
	cli.CompleteFlag(cmd, "format", "text|dot|mermaid")
	cli.AddServerFlags(cmd)
	options := scanFlags(cmd)
	return cli.WithoutServer(cmd, func(s *cli.Session, args []string) error {
		graph, err := findGraph(s, args, *options)
		if err != nil {
			return err
		}
		text, err := diagram.Render(graph, strings.ToLower(*format))
		if err != nil {
			return cli.Usagef("%w", err)
		}
		tasks := []map[string]any{}
		for _, task := range graph.Tasks {
			upstream := []string{}
			for _, before := range task.Upstream {
				upstream = append(upstream, before.Name)
			}
			tasks = append(tasks, map[string]any{"name": task.Name, "action": task.Kind(), "group": task.Group, "upstream": upstream})
		}
		return s.Show(map[string]any{"name": graph.Name, "tasks": tasks}, func() { s.Out.Data(text) })
	})
}

func findGraph(s *cli.Session, args []string, options scanning) (*dag.Graph, error) {
	if !cli.Exists(args[0]) && args[0] != "-" && s.Connect() == nil {
		if found, _ := client.GetDagSource(s.Ctx, s.API, args[0]); found.Dag != nil {
			definitions, err := dag.Parse([]byte(found.Dag.CurrentVersion.Source))
			if err != nil {
				return nil, err
			}
			return definitions[0].Graph, nil
		}
	}
	found, err := readDag(s, args, options)
	if err != nil {
		return nil, err
	}
	return found.Graph, nil
}
