package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/alone"
	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func renderCommand() *cobra.Command {
	cmd := cli.NewCommand("render DAG/TASK", "Show a task's templates with their values in place", "render dags/hello.yaml greet", "render hello/greet --date 2024-07-01")
	cmd.Long = "Shows a task's templated fields as they would be on a logical date, which need not have a run. Secrets are masked.\n" +
		"With a file or a folder it needs no server, and the task's name is enough if there is one DAG. Otherwise it asks the server."
	oneArgument, twoArguments := cmd.Args, cli.NewCommand("render PATH TASK", "").Args
	cmd.Use, cmd.Args = "render [PATH] DAG/TASK", func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 {
			return oneArgument(cmd, args)
		}
		return twoArguments(cmd, args)
	}
	flags, index, options := addRunFlags(cmd), cli.IndexFlag(cmd), scanFlags(cmd)
	var one alone.Request
	one.AddFlags(cmd)
	cli.AddServerFlags(cmd)
	fromFile := func(s *cli.Session, path, name string) (json.RawMessage, error) {
		dagName, task, both := strings.Cut(name, "/")
		if !both {
			dagName, task = "", name
		}
		found, err := readDag(s, []string{path, dagName}, *options)
		if err != nil {
			return nil, err
		}
		one.Graph, one.File, one.Task, one.Index, one.Date, one.Conf = found.Graph, found.file, task, *index, flags.date, flags.conf
		return one.Render(s)
	}
	return cli.WithoutServer(cmd, func(s *cli.Session, args []string) (err error) {
		var rendered json.RawMessage
		switch {
		case len(args) == 2:
			rendered, err = fromFile(s, args[0], args[1])
		case one.HasXComs() || cli.Typed(cmd.Flag("values")):
			err = cli.Usagef("--xcom, --from-run and --values are for a DAG in a file: give its path before the task")
		default:
			rendered, err = renderOnServer(s, args[0], flags, max(*index, 0))
		}
		fields := map[string]json.RawMessage{}
		if err == nil && rendered != nil {
			err = json.Unmarshal(rendered, &fields)
		}
		if err != nil {
			return err
		}
		return s.Show(fields, func() {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				s.Out.Sayf("%s:", ui.Bold(name))
				s.Out.Indent("  ", plain(fields[name]))
			}
			if len(fields) == 0 {
				s.Stderr.Sayf("%s has no templates.", args[len(args)-1])
			}
		})
	})
}

func renderOnServer(s *cli.Session, name string, flags *runFlags, index int) (json.RawMessage, error) {
	dagName, task, _ := strings.Cut(name, "/")
	if extension := filepath.Ext(name); cli.Exists(name) && slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
		return nil, cli.Usagef("name a task, as in %s TASK", name)
	} else if task == "" {
		return nil, cli.Usagef("name a task, as in %s/TASK", dagName)
	}
	if err := s.Connect(); err != nil {
		return nil, err
	}
	date, conf, err := flags.read(s, dagName)
	if err != nil {
		return nil, err
	}
	answer, err := client.RenderTask(s.Ctx, s.API, dagName, task, date, conf, index)
	return cli.OrZero(answer.RenderTask), err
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
