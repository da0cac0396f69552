package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
)

func pauseCommand() *cobra.Command {
	cmd := cli.NewCommand("pause DAG...", "Keep DAGs from starting runs and tasks", "pause hello")
	cmd.Long = "Keeps DAGs from starting runs and tasks. Tasks that are running go on, and dataset updates stay pending."
	return cli.WithServer(cmd, eachDag(func(s *cli.Session, name string) (client.Dag, string, error) {
		answer, err := client.PauseDag(s.Ctx, s.API, name)
		return answer.PauseDag, "Paused " + name + ".", err
	}))
}

func unpauseCommand() *cobra.Command {
	cmd := cli.NewCommand("unpause DAG...", "Let paused DAGs go on", "unpause hello", "unpause --dry-run hello")
	cmd.Long = "Lets paused DAGs go on, and says how many runs their schedules owe, which follow at once, and how many dataset updates are pending."
	dryRun := cli.DryRunFlag(cmd)
	return cli.WithServer(cmd, eachDag(func(s *cli.Session, name string) (d client.Dag, said string, _ error) {
		due, err := client.GetRunsDue(s.Ctx, s.API, name)
		if err != nil {
			return d, "", err
		}
		said = fmt.Sprintf("%s %s.", cli.Tense(*dryRun, "Unpaused", "unpause"), name)
		if due.Dag != nil && due.Dag.RunsDue > 0 {
			said += fmt.Sprintf(" %s%s will follow at once.", ui.Count(due.Dag.RunsDue, "run"), cli.TextIf(due.Dag.RunsDue == api.MaxRunsDue, " or more"))
		}
		if due.Dag != nil && due.Dag.PendingUpdates.TotalCount > 0 {
			said += fmt.Sprintf(" It has %s, which may start runs.", ui.Count(due.Dag.PendingUpdates.TotalCount, "pending dataset update"))
		}
		if *dryRun {
			found, err := s.FindDag(name)
			if err != nil {
				return d, "", err
			}
			return *found, said, nil
		}
		answer, err := client.UnpauseDag(s.Ctx, s.API, name)
		return answer.UnpauseDag, said, err
	}))
}

// eachDag changes each DAG that is named, once all the names are known to be good.
func eachDag(change func(*cli.Session, string) (_ client.Dag, said string, _ error)) func(*cli.Session, []string) error {
	return func(s *cli.Session, names []string) error {
		for _, name := range names {
			if _, err := s.FindDag(name); err != nil {
				return err
			}
		}
		var changed []client.Dag
		for _, name := range names {
			d, said, err := change(s, name)
			if err != nil {
				return err
			}
			changed = append(changed, d)
			if !s.JSON {
				s.Out.Sayf("%s", said)
			}
		}
		return s.Show(changed, func() {})
	}
}

func deleteCommand() *cobra.Command {
	cmd := cli.NewCommand("delete DAG", "Delete a DAG, with all its runs and logs", "delete hello --yes")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		if _, err := s.FindDag(args[0]); err != nil {
			return err
		}
		if !*yes {
			if !cli.Interactive() {
				return cli.Usagef("this deletes every run and log of %s for good: add --yes", args[0])
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Delete %s, with every run and log, for good? [y/N] ", ui.Safe(args[0]))
			line, _ := cli.Await(s, func() (string, error) { return bufio.NewReader(cmd.InOrStdin()).ReadString('\n') })
			line = strings.ToLower(strings.TrimSpace(line))
			if line != "y" && line != "yes" {
				return errors.New("nothing was deleted")
			}
		}
		done := s.Stderr.Busy("deleting")
		answer, err := client.DeleteDag(s.Ctx, s.API, args[0])
		done()
		if err != nil {
			return err
		}
		return s.Show(map[string]any{"deleted": args[0], "warnings": answer.DeleteDag}, func() {
			s.Warn(answer.DeleteDag)
			s.Out.Sayf("Deleted %s.", args[0])
		})
	})
}

func noteCommand() *cobra.Command {
	cmd := cli.NewCommand("note DAG [RUN]", "Read or write the note on a run", `note hello 2024-07-01 --set "The source was late."`, "note hello")
	cmd.Long = "Prints a run's note, or replaces it.\n" + cli.RunHelp
	text := cmd.Flags().String("set", "", `the new note; "" removes it`)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		run, err := s.FindRun(args[0], cli.Arg(args, 1))
		if err != nil {
			return err
		} else if cli.IfGiven(s, "set", text) == nil {
			return s.Show(run, func() { s.Out.Indent("", run.Note) })
		}
		answer, err := client.SetRunNote(s.Ctx, s.API, run.Id, *text)
		if err != nil {
			return err
		}
		return s.Done(answer.SetRunNote, "Set the note of %s.", cli.RunLabel(run))
	})
}

func reportCommand() *cobra.Command {
	states := []client.TaskState{client.TaskStateRunning, client.TaskStateSuccess, client.TaskStateFailed, client.TaskStateSkipped}
	cmd := cli.NewCommand("report "+cli.JoinEnum(states, "|")+" [DAG/TASK] [RUN]", "Report on a task that runs elsewhere",
		`report success billing/approve --result '{"by": "finance"}'`, `report failed --instance 4294967301 --reason "out of memory"`)
	cmd.Long = "Reports on a task with external: true.\n" + cli.RunHelp
	flags := cmd.Flags()
	reason, result := flags.String("reason", "", "why it failed"), flags.String("result", "", "its XCom return_value, as JSON or @FILE")
	id, index := flags.String("instance", "", "the task instance's ID instead of its name, for a token that may not read"), cli.IndexFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		state, badState := cli.ReadEnum("the state", args[0], states...)
		value, badResult := s.ReadJSON("--result", *result)
		err := errors.Join(badState, badResult)
		if err == nil && (len(args) > 1) == (*id != "") {
			err = cli.Usagef("give either DAG/TASK or --instance")
		} else if err == nil && *id == "" {
			*id, _, err = s.FindID(args[1:], *index)
		}
		if err == nil {
			_, err = client.ReportTask(s.Ctx, s.API, *id, state, cli.NilIfZero(*reason), value)
		}
		if err != nil {
			return err
		}
		return s.Done(map[string]any{"id": *id, "state": state}, "Reported %s.", ui.State(state))
	})
}
