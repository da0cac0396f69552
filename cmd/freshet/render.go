package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func renderCommand() *cobra.Command {
	cmd := cli.NewCommand("render DAG/TASK", "Show a task's templates with their values in place", "render hello/greet --date 2024-07-01")
	cmd.Long = "Shows a task's templated fields as they would be on a logical date, which need not have a run. Secrets are masked."
	flags, index := addRunFlags(cmd), cli.IndexFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		dagName, task, _ := strings.Cut(args[0], "/")
		if task == "" {
			return cli.Usagef("name a task, as in %s/TASK", dagName)
		}
		date, conf, err := flags.read(s, dagName)
		if err != nil {
			return err
		}
		answer, err := client.RenderTask(s.Ctx, s.API, dagName, task, date, conf, max(*index, 0))
		if err != nil {
			return err
		}
		fields := map[string]json.RawMessage{}
		if answer.RenderTask != nil {
			if err := json.Unmarshal(*answer.RenderTask, &fields); err != nil {
				return err
			}
		}
		return s.Show(fields, func() {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				s.Out.Sayf("%s:", ui.Bold(name))
				s.Out.Indent("  ", plain(fields[name]))
			}
			if len(fields) == 0 {
				s.Stderr.Sayf("%s has no templates.", args[0])
			}
		})
	})
}

// plain writes a JSON value for people: text as it is, and anything else indented.
func plain(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	var indented bytes.Buffer
	if json.Indent(&indented, value, "", "  ") != nil {
		return "null"
	}
	return indented.String()
}
