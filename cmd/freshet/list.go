package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func init() { commands = append(commands, dagsCommand, runsCommand, tasksCommand) }

func dagsCommand() *cobra.Command {
	cmd := newCommand("dags [TEXT]", "List the DAGs, or those whose names hold a text", "dags", "dags report --tag finance")
	tag, owner := cmd.Flags().String("tag", "", "only those with this tag"), cmd.Flags().String("owner", "", "only those of this owner")
	limit := limitFlag(cmd, 0)
	return online(cmd, func(s *session, args []string) error {
		dags, err := pages(s, *limit, func(size int, after *string) ([]*client.Dag, client.Page, error) {
			found, err := client.ListDags(s.ctx, s.api, optional(arg(args, 0)), optional(*tag), optional(*owner), size, after)
			return nodes(found.Dags.Edges), found.Dags.PageInfo, err
		})
		if err != nil {
			return err
		}
		if !s.asJSON {
			defer s.showFileErrors()
		}
		return list(s, "DAGs", "DAG,STATUS,SCHEDULE,LAST RUN,STATE,NEXT RUN AT,OWNER,TAGS", dags, func(d *client.Dag) ui.Row {
			zone, last, state, next := zoneOf(d.Timezone), "", client.RunState(""), ""
			for _, run := range d.RecentRuns {
				last, state = ui.Date(run.LogicalDate, zone), run.State
			}
			if d.NextInterval != nil && !d.Paused {
				next = d.NextInterval.End.In(zone).Format("2006-01-02 15:04 MST")
			}
			status := cmp.Or(when(!d.Active, "inactive"), when(d.Paused, "paused"))
			return ui.Row{d.Name, ui.State(status), d.Schedule, last, ui.State(state), next, d.Owner, strings.Join(d.Tags, ",")}
		})
	})
}

func (s *session) showFileErrors() {
	refused, _ := client.ListFileErrors(s.ctx, s.api) // not everyone may see them
	for _, file := range refused.FileErrors {
		s.aside.Sayf("%s %s was refused:", ui.Doubtful("warning:"), shortPath(file.File))
		s.aside.Indent("  ", file.Message)
	}
}

func runsCommand() *cobra.Command {
	cmd := newCommand("runs [DAG]", "List runs, the latest first", "runs hello", "runs --state failed --from 2024-07-01")
	cmd.Long = "Lists a DAG's runs from the latest logical date, or those of all DAGs from the last that was made."
	flags := cmd.Flags()
	stateNames := flags.StringSlice("state", nil, "only these: "+spell(client.AllRunState, ", "))
	from, to := flags.String("from", "", "the earliest logical date"), flags.String("to", "", "the latest logical date")
	limit := limitFlag(cmd, 25)
	completeFlag(cmd, "state", spell(client.AllRunState, "|"))
	return online(cmd, func(s *session, args []string) error {
		zone := time.UTC
		if len(args) > 0 {
			d, err := s.findDag(args[0])
			if err != nil {
				return err
			}
			zone = zoneOf(d.Timezone)
		}
		states, badState := readEnums("--state", *stateNames, client.AllRunState)
		first, badFrom := readDate("--from", *from, zone)
		last, badTo := readLastDate("--to", *to, zone)
		if err := errors.Join(badState, badFrom, badTo); err != nil {
			return err
		}
		runs, err := s.listRuns(runFilter{arg(args, 0), states, first, last}, *limit)
		if err != nil {
			return err
		}
		// A run's name holds its logical date in UTC.
		zoned := slices.ContainsFunc(runs, func(run *client.Run) bool { return run.Dag.Timezone != "UTC" })
		return list(s, "such runs", "DAG,RUN,STATE,LOGICAL DATE,STARTED,TOOK,NOTE", runs, func(run *client.Run) ui.Row {
			return ui.Row{when(len(args) == 0, run.Dag.Name), run.Name, ui.State(run.State), when(zoned, ui.Date(run.LogicalDate, zoneOf(run.Dag.Timezone))),
				ui.Moment(run.StartedAt), ui.Took(run.StartedAt, run.EndedAt), cmp.Or(run.Note, run.Error)}
		})
	})
}

func tasksCommand() *cobra.Command {
	cmd := newCommand("tasks DAG[/TASK] [RUN]", "List a run's task instances", "tasks hello", "tasks hello 2024-07-01 --state failed")
	cmd.Long = "Lists a run's task instances.\n" + runHelp
	stateNames := cmd.Flags().StringSlice("state", nil, "only those in these states")
	completeFlag(cmd, "state", spell(client.AllTaskState, "|"))
	return online(cmd, func(s *session, args []string) error {
		states, err := readEnums("--state", *stateNames, client.AllTaskState)
		if err != nil {
			return err
		}
		t, err := s.findTarget(args)
		if err != nil {
			return err
		}
		instances, err := s.listInstances(t, anyIndex, states)
		if err == nil && len(instances) == 0 {
			err = s.checkTask(t)
		}
		if err != nil {
			return err
		}
		if !s.asJSON {
			s.aside.Sayf("%s %s%s", ui.Bold(nameRun(t.run)), ui.State(t.run.State), when(t.run.Note != "", ": "+t.run.Note))
		}
		return list(s, "such task instances", "TASK,STATE,TRY,STARTED,TOOK,RUNNER,ERROR", instances, func(in *client.TaskInstance) ui.Row {
			return ui.Row{nameInstance(in.TaskName, in.MapIndex), ui.State(in.State), in.TryNumber, ui.Moment(in.StartedAt),
				ui.Took(in.StartedAt, in.EndedAt), in.Runner, in.Error}
		})
	})
}
