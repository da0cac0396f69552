package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func init() {
	commands = append(commands, pauseCommand, unpauseCommand, deleteCommand, noteCommand, reportCommand)
}

func pauseCommand() *cobra.Command {
	cmd := newCommand("pause DAG...", "Keep DAGs from starting runs and tasks", "pause hello")
	cmd.Long = "Keeps DAGs from starting runs and tasks. Tasks that are running go on, and dataset updates stay pending."
	return online(cmd, eachDag("Paused", func(s *session, name string) (client.Dag, error) {
		answer, err := client.PauseDag(s.ctx, s.api, name)
		return answer.PauseDag, err
	}))
}

func unpauseCommand() *cobra.Command {
	return online(newCommand("unpause DAG...", "Let paused DAGs go on", "unpause hello"), eachDag("Unpaused", func(s *session, name string) (client.Dag, error) {
		answer, err := client.UnpauseDag(s.ctx, s.api, name)
		return answer.UnpauseDag, err
	}))
}

// eachDag changes each DAG that is named, once all the names are known to be good.
func eachDag(did string, change func(*session, string) (client.Dag, error)) func(*session, []string) error {
	return func(s *session, names []string) error {
		for _, name := range names {
			if _, err := s.findDag(name); err != nil {
				return err
			}
		}
		var changed []client.Dag
		for _, name := range names {
			d, err := change(s, name)
			if err != nil {
				return err
			}
			changed = append(changed, d)
			if !s.asJSON {
				s.out.Sayf("%s %s.", did, name)
			}
		}
		return s.show(changed, func() {})
	}
}

func deleteCommand() *cobra.Command {
	cmd := newCommand("delete DAG", "Delete a DAG, with all its runs and logs", "delete hello --yes")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return online(cmd, func(s *session, args []string) error {
		if _, err := s.findDag(args[0]); err != nil {
			return err
		}
		if !*yes {
			if !interactive() {
				return misusef("this deletes every run and log of %s for good: add --yes", args[0])
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Delete %s, with every run and log, for good? [y/N] ", ui.Safe(args[0]))
			line, _ := await(s, func() (string, error) { return bufio.NewReader(cmd.InOrStdin()).ReadString('\n') })
			line = strings.ToLower(strings.TrimSpace(line))
			if line != "y" && line != "yes" {
				return errors.New("nothing was deleted")
			}
		}
		done := s.aside.Busy("deleting")
		answer, err := client.DeleteDag(s.ctx, s.api, args[0])
		done()
		if err != nil {
			return err
		}
		return s.show(map[string]any{"deleted": args[0], "warnings": answer.DeleteDag}, func() {
			s.warn(answer.DeleteDag)
			s.out.Sayf("Deleted %s.", args[0])
		})
	})
}

func noteCommand() *cobra.Command {
	cmd := newCommand("note DAG [RUN]", "Read or write the note on a run", `note hello 2024-07-01 --set "The source was late."`, "note hello")
	cmd.Long = "Prints a run's note, or replaces it.\n" + runHelp
	text := cmd.Flags().String("set", "", `the new note; "" removes it`)
	return online(cmd, func(s *session, args []string) error {
		run, err := s.findRun(args[0], arg(args, 1))
		if err != nil {
			return err
		} else if given(s, "set", text) == nil {
			return s.show(run, func() { s.out.Indent("", run.Note) })
		}
		answer, err := client.SetRunNote(s.ctx, s.api, run.Id, *text)
		if err != nil {
			return err
		}
		return s.done(answer.SetRunNote, "Set the note of %s.", nameRun(run))
	})
}

func reportCommand() *cobra.Command {
	states := []client.TaskState{client.TaskStateRunning, client.TaskStateSuccess, client.TaskStateFailed, client.TaskStateSkipped}
	cmd := newCommand("report "+spell(states, "|")+" [DAG/TASK] [RUN]", "Report on a task that runs elsewhere",
		`report success billing/approve --result '{"by": "finance"}'`, `report failed --instance 4294967301 --reason "out of memory"`)
	cmd.Long = "Reports on a task with external: true.\n" + runHelp
	flags := cmd.Flags()
	reason, result := flags.String("reason", "", "why it failed"), flags.String("result", "", "its XCom return_value, as JSON or @FILE")
	id, index := flags.String("instance", "", "the task instance's ID instead of its name, for a token that may not read"), indexFlag(cmd)
	return online(cmd, func(s *session, args []string) error {
		state, badState := readEnum("the state", args[0], states...)
		value, badResult := s.readJSON("--result", *result)
		err := errors.Join(badState, badResult)
		if err == nil && (len(args) > 1) == (*id != "") {
			err = misusef("give either DAG/TASK or --instance")
		} else if err == nil && *id == "" {
			*id, _, err = s.findID(args[1:], *index)
		}
		if err == nil {
			_, err = client.ReportTask(s.ctx, s.api, *id, state, optional(*reason), value)
		}
		if err != nil {
			return err
		}
		return s.done(map[string]any{"id": *id, "state": state}, "Reported %s.", ui.State(state))
	})
}
