package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func init() { commands = append(commands, clearCommand, markCommand, cancelCommand) }

const reachHelp = "TASKS are tasks or groups, separated by commas.\n" + runHelp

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
	return &reach{dryRun: dryRunFlag(cmd), limit: cmd.Flags().Uint("show", 50, "list at most this many of the task instances; 0 for all")}
}

func (r *reach) find(s *session, args []string) (*client.Run, error) {
	t, err := s.findTarget(args)
	if t.task != "" {
		r.tasks = strings.Split(t.task, ",")
	}
	return t.run, err
}

func (r *reach) listed() *int { return optional(int(*r.limit)) }

func (r *reach) show(s *session, run *client.Run, touched client.Touched, did, do string) error {
	return s.show(touched, func() {
		type instance = client.TouchedTaskInstancesTaskInstance
		elsewhere := slices.ContainsFunc(touched.TaskInstances, func(in instance) bool { return in.Run.Dag.Name+" "+in.Run.Name != nameRun(run) })
		ui.Table(s.out, "DAG,RUN,TASK,STATE", touched.TaskInstances, func(in instance) ui.Row {
			return ui.Row{when(elsewhere, in.Run.Dag.Name), when(elsewhere, in.Run.Name), nameInstance(in.TaskName, in.MapIndex), ui.State(when(*r.dryRun, string(in.State)))}
		})
		unlisted := touched.Count > len(touched.TaskInstances)
		s.out.Sayf("%s %s of %s%s.%s", tense(*r.dryRun, did, do), ui.Count(touched.Count, "task instance"), nameRun(run),
			when(elsewhere, " and other runs"), when(unlisted, " Not all are listed: see --show."))
	})
}

func clearCommand() *cobra.Command {
	cmd := newCommand("clear DAG[/TASKS] [RUN]", "Run tasks again", "clear hello --failed", "clear hello/count 2024-07-01 --downstream --across-dags --dry-run")
	cmd.Long = "Has tasks, or a whole run, run again. Earlier tries and their logs stay.\n" + reachHelp
	r, flags := addReachFlags(cmd), cmd.Flags()
	failed := flags.Bool("failed", false, "only those that failed, or could not run because of a failure")
	across := flags.Bool("across-dags", false, "every run that consumed what is cleared too")
	latest := flags.Bool("latest-version", false, "move the runs to their DAG's current version")
	return online(cmd, func(s *session, args []string) error {
		run, err := r.find(s, args)
		if err != nil {
			return err
		}
		done := s.aside.Busy("clearing")
		answer, err := client.Clear(s.ctx, s.api, run.Id, r.tasks, r.indexes, r.upstream, r.downstream, r.past, r.future, *failed, *across, *latest, *r.dryRun, r.listed())
		done()
		if err != nil {
			return err
		}
		if *failed && !r.past && len(args) == 1 && answer.Clear.Count == 0 && run.State != client.RunStateFailed {
			defer s.remarkOtherRuns(run.Dag.Name, client.RunStateFailed)
		}
		return r.show(s, run, answer.Clear, "Cleared", "clear")
	})
}

func markCommand() *cobra.Command {
	states := []client.TaskState{client.TaskStateSuccess, client.TaskStateFailed, client.TaskStateSkipped}
	cmd := newCommand("mark "+spell(states, "|")+" DAG[/TASKS] [RUN]", "End tasks or a run with a state", "mark success hello/count", "mark failed hello 2024-07-01")
	cmd.Long = "Ends tasks, or a whole run, with a state, and stops those that are running. Success updates their outlets.\n" + reachHelp
	r := addReachFlags(cmd)
	return online(cmd, func(s *session, args []string) error {
		state, err := readEnum("the state", args[0], states...)
		if err != nil {
			return err
		}
		run, err := r.find(s, args[1:])
		if err != nil {
			return err
		}
		var touched client.Touched
		done := s.aside.Busy("marking")
		switch {
		case r.tasks != nil:
			var answer *client.MarkTasksResponse
			answer, err = client.MarkTasks(s.ctx, s.api, run.Id, r.tasks, state, r.indexes, r.upstream, r.downstream, r.past, r.future, *r.dryRun, r.listed())
			touched = answer.MarkTasks
		case state == client.TaskStateSkipped || r.indexes != nil || r.upstream || r.downstream || r.past || r.future:
			err = misusef("a whole run is marked alone, as success or failed: for anything else name tasks, as in %s/TASK", run.Dag.Name)
		default:
			var answer *client.MarkRunResponse
			answer, err = client.MarkRun(s.ctx, s.api, run.Id, client.RunState(state), *r.dryRun, r.listed())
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
	cmd := newCommand("cancel DAG [RUN]", "Stop a run's processes, and fail it", "cancel hello")
	cmd.Long = "Stops a run's processes, and fails it. Teardowns run first, unless it is canceled again.\n" + runHelp
	r := addListingFlags(cmd)
	return online(cmd, func(s *session, args []string) error {
		run, err := s.findRun(args[0], arg(args, 1))
		if err != nil {
			return err
		}
		done := s.aside.Busy("canceling")
		answer, err := client.CancelRun(s.ctx, s.api, run.Id, *r.dryRun, r.listed())
		done()
		if err != nil {
			return err
		}
		return r.show(s, run, answer.CancelRun, "Canceled", "cancel")
	})
}
