package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func dagsCommand() *cobra.Command {
	cmd := cli.NewCommand("dags [TEXT]", "List the DAGs, or those whose names hold a text", "dags", "dags report --tag finance")
	tag, owner := cmd.Flags().String("tag", "", "only those with this tag"), cmd.Flags().String("owner", "", "only those of this owner")
	limit := cli.LimitFlag(cmd, 0)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		dags, err := cli.Paginate(s, *limit, func(size int, after *string) ([]*client.Dag, client.Page, error) {
			found, err := client.ListDags(s.Ctx, s.API, cli.NilIfZero(cli.Arg(args, 0)), cli.NilIfZero(*tag), cli.NilIfZero(*owner), size, after)
			return cli.Nodes(found.Dags.Edges), found.Dags.PageInfo, err
		})
		if err != nil {
			return err
		}
		if !s.JSON {
			defer showFileErrors(s)
		}
		return cli.List(s, "DAGs", "DAG,STATUS,SCHEDULE,LAST RUN,STATE,NEXT RUN AT,OWNER,TAGS", dags, func(d *client.Dag) ui.Row {
			zone, last, state, next := cli.ZoneOf(d.Timezone), "", client.RunState(""), ""
			for _, run := range d.RecentRuns {
				last, state = ui.Date(run.LogicalDate, zone), run.State
			}
			if d.NextInterval != nil && !d.Paused {
				next = d.NextInterval.End.In(zone).Format("2006-01-02 15:04 MST")
			}
			status := cmp.Or(cli.TextIf(!d.Active, "inactive"), cli.TextIf(d.Paused, "paused"))
			return ui.Row{d.Name, ui.State(status), d.Schedule, last, ui.State(state), next, d.Owner, strings.Join(d.Tags, ",")}
		})
	})
}

func showFileErrors(s *cli.Session) {
	refused, _ := client.ListFileErrors(s.Ctx, s.API) // not everyone may see them
	for _, file := range refused.FileErrors {
		s.Stderr.Sayf("%s %s was refused:", ui.Doubtful("warning:"), shortPath(file.File))
		s.Stderr.Indent("  ", file.Message)
	}
}

func runsCommand() *cobra.Command {
	cmd := cli.NewCommand("runs [DAG]", "List runs, the latest first", "runs hello", "runs --state failed --from 2024-07-01")
	cmd.Long = "Lists a DAG's runs from the latest logical date, or those of all DAGs from the last that was made."
	flags := cmd.Flags()
	stateNames := flags.StringSlice("state", nil, "only these: "+cli.JoinEnum(client.AllRunState, ", "))
	from, to := flags.String("from", "", "the earliest logical date"), flags.String("to", "", "the latest logical date")
	limit := cli.LimitFlag(cmd, 25)
	cli.CompleteFlag(cmd, "state", cli.JoinEnum(client.AllRunState, "|"))
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		zone := time.UTC
		if len(args) > 0 {
			d, err := s.FindDag(args[0])
			if err != nil {
				return err
			}
			zone = cli.ZoneOf(d.Timezone)
		}
		states, badState := cli.ReadEnums("--state", *stateNames, client.AllRunState)
		first, badFrom := cli.ReadDate("--from", *from, zone)
		last, badTo := cli.ReadLastDate("--to", *to, zone)
		if err := errors.Join(badState, badFrom, badTo); err != nil {
			return err
		}
		runs, err := s.ListRuns(cli.RunFilter{Dag: cli.Arg(args, 0), States: states, From: first, To: last}, *limit)
		if err != nil {
			return err
		}
		// A run's name holds its logical date in UTC.
		zoned := slices.ContainsFunc(runs, func(run *client.Run) bool { return run.Dag.Timezone != "UTC" })
		return cli.List(s, "such runs", "DAG,RUN,STATE,LOGICAL DATE,STARTED,TOOK,NOTE", runs, func(run *client.Run) ui.Row {
			return ui.Row{cli.TextIf(len(args) == 0, run.Dag.Name), run.Name, ui.State(run.State), cli.TextIf(zoned, ui.Date(run.LogicalDate, cli.ZoneOf(run.Dag.Timezone))),
				ui.Moment(run.StartedAt), ui.Took(run.StartedAt, run.EndedAt), cmp.Or(run.Note, run.Error)}
		})
	})
}

func tasksCommand() *cobra.Command {
	cmd := cli.NewCommand("tasks DAG[/TASK] [RUN]", "List a run's task instances", "tasks hello", "tasks hello 2024-07-01 --state failed")
	cmd.Long = "Lists a run's task instances.\n" + cli.RunHelp
	stateNames := cmd.Flags().StringSlice("state", nil, "only those in these states")
	cli.CompleteFlag(cmd, "state", cli.JoinEnum(client.AllTaskState, "|"))
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		states, err := cli.ReadEnums("--state", *stateNames, client.AllTaskState)
		if err != nil {
			return err
		}
		t, err := s.FindTarget(args)
		if err != nil {
			return err
		}
		instances, err := s.ListInstances(t, cli.AnyIndex, states)
		if err == nil && len(instances) == 0 {
			err = s.CheckTask(t)
		}
		if err != nil {
			return err
		}
		if !s.JSON {
			s.Stderr.Sayf("%s %s%s", ui.Bold(cli.RunLabel(t.Run)), ui.State(t.Run.State), cli.TextIf(t.Run.Note != "", ": "+t.Run.Note))
		}
		return cli.List(s, "such task instances", "TASK,STATE,TRY,STARTED,TOOK,RUNNER,ERROR", instances, func(in *client.TaskInstance) ui.Row {
			return ui.Row{cli.InstanceLabel(in.TaskName, in.MapIndex), ui.State(in.State), in.TryNumber, ui.Moment(in.StartedAt),
				ui.Took(in.StartedAt, in.EndedAt), in.Runner, in.Error}
		})
	})
}
