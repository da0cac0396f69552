package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func init() { commands = append(commands, eventsCommand) }

func taskOf(event client.Event) string {
	return nameInstance(orZero(event.TaskName), *cmp.Or(event.MapIndex, new(-1)))
}

func eventsCommand() *cobra.Command {
	cmd := newCommand("events [DAG...]", "Follow every change, as it happens", "events", "events hello --kind run_state --json", "events 'sales_*'", "events --after 1200 --limit 50")
	cmd.Long = "Prints events until it is interrupted, each line beginning with its cursor. If the server goes away, it waits and goes on\n" +
		"with no gap and no repeat. In DAG, * stands for any text."
	kindNames := cmd.Flags().StringSlice("kind", nil, "only these: "+spell(client.AllEventKind, ", "))
	after, limit := cmd.Flags().String("after", "", "first replay the events past this cursor; 0 for all"), limitFlag(cmd, 0)
	completeFlag(cmd, "kind", spell(client.AllEventKind, "|"))
	return online(cmd, func(s *session, args []string) error {
		kinds, err := readEnums("--kind", *kindNames, client.AllEventKind)
		if err != nil {
			return err
		}
		var count uint
		for event, err := range s.api.Events(s.ctx, client.EventFilter{Dags: args, Kinds: kinds, After: *after}) {
			if err == nil {
				err = s.show(event, func() { s.showEvent(event) })
			}
			count++
			if err != nil || count == *limit {
				return err
			}
		}
		return nil
	})
}

func (s *session) showEvent(event client.Event) {
	subject := []string{orZero(event.DagName) + when(event.TaskName != nil, "/"+taskOf(event)), orZero(event.RunName), orZero(event.DatasetUri)}
	subject = slices.DeleteFunc(subject, func(text string) bool { return text == "" })
	s.out.Sayf("%s  %s  %-14s  %s%s%s%s", ui.Faint(event.Cursor), ui.Faint(ui.Moment(&event.At)), strings.ToLower(string(event.Kind)),
		strings.Join(subject, " "), when(len(subject) > 0 && event.State != nil, "  "), ui.State(orZero(event.State)),
		when(event.Message != nil, ": "+orZero(event.Message)))
}
