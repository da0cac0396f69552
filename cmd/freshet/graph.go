package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/dag"
	"github.com/freshet-dev/freshet/internal/dag/diagram"
)

func init() { commands = append(commands, graphCommand) }

func graphCommand() *cobra.Command {
	cmd := newCommand("graph FILE [DAG]", "Print a DAG's tasks as text, DOT or Mermaid", "graph dags/hello.yaml", "graph dags hello --format dot | dot -Tsvg > hello.svg")
	cmd.Long = "Prints the tasks of a DAG in a file or a folder, with no server. If no file has the name, it is that of a DAG on the server."
	format := cmd.Flags().String("format", "text", "text, dot or mermaid")
	completeFlag(cmd, "format", "text|dot|mermaid")
	addServerFlags(cmd)
	return offline(cmd, func(s *session, args []string) error {
		graph, err := s.findGraph(args)
		if err != nil {
			return err
		}
		text, err := diagram.Render(graph, strings.ToLower(*format))
		if err != nil {
			return misusef("%w", err)
		}
		tasks := []map[string]any{}
		for _, task := range graph.Tasks {
			upstream := []string{}
			for _, before := range task.Upstream {
				upstream = append(upstream, before.Name)
			}
			tasks = append(tasks, map[string]any{"name": task.Name, "action": task.Kind(), "group": task.Group, "upstream": upstream})
		}
		return s.show(map[string]any{"name": graph.Name, "tasks": tasks}, func() { s.out.Data(text) })
	})
}

func (s *session) findGraph(args []string) (*dag.Graph, error) {
	if !exists(args[0]) && args[0] != "-" && s.connect() == nil {
		if found, _ := client.GetDagSource(s.ctx, s.api, args[0]); found.Dag != nil {
			definitions, err := dag.Parse([]byte(found.Dag.CurrentVersion.Source))
			if err != nil {
				return nil, err
			}
			return definitions[0].Graph, nil
		}
	}
	found, err := s.readDag(args)
	if err != nil {
		return nil, err
	}
	return found.Graph, nil
}
