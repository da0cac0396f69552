package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

const reachHelp = "TASKS are tasks or groups, separated by commas.\n" + cli.RunHelp

// reach says which task instances a repair touches.
type reach struct {
	tasks                              []string
	indexes                            []int
	upstream, downstream, past, future bool
	dryRun                             *bool
	limit                              *uint
}

func addReachFlags(cmd *cobra.Command) *reach {
	r, flags := addListingFlags(cmd), cmd.Flags()
	flags.IntSliceVar(&r.indexes, "index", nil, "only these items of the mapped tasks that are named")
	flags.BoolVar(&r.upstream, "upstream", false, "the tasks before them too")
	flags.BoolVar(&r.downstream, "downstream", false, "the tasks after them too")
	flags.BoolVar(&r.past, "past", false, "in the DAG's earlier runs too")
	flags.BoolVar(&r.future, "future", false, "in the DAG's later runs too")
	return r
}

func addListingFlags(cmd *cobra.Command) *reach {
	return &reach{dryRun: cli.DryRunFlag(cmd), limit: cmd.Flags().Uint("show", 50, "list at most this many of the task instances; 0 for all")}
}

func (r *reach) find(s *cli.Session, args []string) (*client.Run, error) {
	t, err := s.FindTarget(args)
	if t.Task != "" {
		r.tasks = strings.Split(t.Task, ",")
	}
	return t.Run, err
}

func (r *reach) listed() *int { return cli.NilIfZero(int(*r.limit)) }

func (r *reach) show(s *cli.Session, run *client.Run, touched client.Touched, did, do string) error {
	return s.Show(touched, func() {
		type instance = client.TouchedTaskInstancesTaskInstance
		elsewhere := slices.ContainsFunc(touched.TaskInstances, func(in instance) bool { return in.Run.Dag.Name+" "+in.Run.Name != cli.RunLabel(run) })
		ui.Table(s.Out, "DAG,RUN,TASK,STATE", touched.TaskInstances, func(in instance) ui.Row {
			return ui.Row{cli.TextIf(elsewhere, in.Run.Dag.Name), cli.TextIf(elsewhere, in.Run.Name), cli.InstanceLabel(in.TaskName, in.MapIndex), ui.State(cli.TextIf(*r.dryRun, string(in.State)))}
		})
		unlisted := touched.Count > len(touched.TaskInstances)
		s.Out.Sayf("%s %s of %s%s.%s", cli.Tense(*r.dryRun, did, do), ui.Count(touched.Count, "task instance"), cli.RunLabel(run),
			cli.TextIf(elsewhere, " and other runs"), cli.TextIf(unlisted, " Not all are listed: see --show."))
	})
}

func clearCommand() *cobra.Command {
	cmd := cli.NewCommand("clear DAG[/TASKS] [RUN]", "Run tasks again", "clear hello --failed", "clear hello/count 2024-07-01 --downstream --across-dags --dry-run")
	cmd.Long = "Has tasks, or a whole run, run again. Earlier tries and their logs stay.\n" + reachHelp
	r, flags := addReachFlags(cmd), cmd.Flags()
	failed := flags.Bool("failed", false, "only those that failed, or could not run because of a failure")
	across := flags.Bool("across-dags", false, "every run that consumed what is cleared too")
	latest := flags.Bool("latest-version", false, "move the runs to their DAG's current version")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		run, err := r.find(s, args)
		if err != nil {
			return err
		}
		done := s.Stderr.Busy("clearing")
		answer, err := client.Clear(s.Ctx, s.API, run.Id, r.tasks, r.indexes, r.upstream, r.downstream, r.past, r.future, *failed, *across, *latest, *r.dryRun, r.listed())
		done()
		if err != nil {
			return err
		}
		if *failed && !r.past && len(args) == 1 && answer.Clear.Count == 0 && run.State != client.RunStateFailed {
			defer s.HintOtherRuns(run.Dag.Name, client.RunStateFailed)
		}
		return r.show(s, run, answer.Clear, "Cleared", "clear")
	})
}

func markCommand() *cobra.Command {
	states := []client.TaskState{client.TaskStateSuccess, client.TaskStateFailed, client.TaskStateSkipped}
	cmd := cli.NewCommand("mark "+cli.JoinEnum(states, "|")+" DAG[/TASKS] [RUN]", "End tasks or a run with a state", "mark success hello/count", "mark failed hello 2024-07-01")
	cmd.Long = "Ends tasks, or a whole run, with a state, and stops those that are running. Success updates their outlets.\n" + reachHelp
	r := addReachFlags(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		state, err := cli.ReadEnum("the state", args[0], states...)
		if err != nil {
			return err
		}
		run, err := r.find(s, args[1:])
		if err != nil {
			return err
		}
		var touched client.Touched
		done := s.Stderr.Busy("marking")
		switch {
		case r.tasks != nil:
			var answer *client.MarkTasksResponse
			answer, err = client.MarkTasks(s.Ctx, s.API, run.Id, r.tasks, state, r.indexes, r.upstream, r.downstream, r.past, r.future, *r.dryRun, r.listed())
			touched = answer.MarkTasks
		case state == client.TaskStateSkipped || r.indexes != nil || r.upstream || r.downstream || r.past || r.future:
			err = cli.Usagef("a whole run is marked alone, as success or failed: for anything else name tasks, as in %s/TASK", run.Dag.Name)
		default:
			var answer *client.MarkRunResponse
			answer, err = client.MarkRun(s.Ctx, s.API, run.Id, client.RunState(state), *r.dryRun, r.listed())
			touched = answer.MarkRun
		}
		done()
		if err != nil {
			return err
		}
		return r.show(s, run, touched, "Marked", "mark")
	})
}

func cancelCommand() *cobra.Command {
	cmd := cli.NewCommand("cancel DAG [RUN]", "Stop a run's processes, and fail it", "cancel hello")
	cmd.Long = "Stops a run's processes, and fails it. Teardowns run first, unless it is canceled again.\n" + cli.RunHelp
	r := addListingFlags(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		run, err := s.FindRun(args[0], cli.Arg(args, 1))
		if err != nil {
			return err
		}
		done := s.Stderr.Busy("canceling")
		answer, err := client.CancelRun(s.Ctx, s.API, run.Id, *r.dryRun, r.listed())
		done()
		if err != nil {
			return err
		}
		return r.show(s, run, answer.CancelRun, "Canceled", "cancel")
	})
}
