package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func taskOf(event client.Event) string {
	return cli.InstanceLabel(cli.OrZero(event.TaskName), *cmp.Or(event.MapIndex, new(-1)))
}

func eventsCommand() *cobra.Command {
	cmd := cli.NewCommand("events [DAG...]", "Follow every change, as it happens", "events", "events hello --kind run_state --json", "events 'sales_*'", "events --after 1200 --limit 50")
	cmd.Long = "Prints events until it is interrupted, each line beginning with its cursor. If the server goes away, it waits and goes on\n" +
		"with no gap and no repeat. In DAG, * stands for any text."
	kindNames := cmd.Flags().StringSlice("kind", nil, "only these: "+cli.JoinEnum(client.AllEventKind, ", "))
	after, limit := cmd.Flags().String("after", "", "first replay the events past this cursor; 0 for all"), cli.LimitFlag(cmd, 0)
	cli.CompleteFlag(cmd, "kind", cli.JoinEnum(client.AllEventKind, "|"))
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		kinds, err := cli.ReadEnums("--kind", *kindNames, client.AllEventKind)
		if err != nil {
			return err
		}
		var count uint
		for event, err := range s.API.Events(s.Ctx, client.EventFilter{Dags: args, Kinds: kinds, After: *after}) {
			if err == nil {
				err = s.Show(event, func() { showEvent(s, event) })
			}
			count++
			if err != nil || count == *limit {
				return err
			}
		}
		return nil
	})
}

func showEvent(s *cli.Session, event client.Event) {
	subject := []string{cli.OrZero(event.DagName) + cli.TextIf(event.TaskName != nil, "/"+taskOf(event)), cli.OrZero(event.RunName), cli.OrZero(event.DatasetUri)}
	subject = slices.DeleteFunc(subject, func(text string) bool { return text == "" })
	s.Out.Sayf("%s  %s  %-14s  %s%s%s%s", ui.Faint(event.Cursor), ui.Faint(ui.Moment(&event.At)), strings.ToLower(string(event.Kind)),
		strings.Join(subject, " "), cli.TextIf(len(subject) > 0 && event.State != nil, "  "), ui.State(cli.OrZero(event.State)),
		cli.TextIf(event.Message != nil, ": "+cli.OrZero(event.Message)))
}
