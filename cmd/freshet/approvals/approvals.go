// Package approvals holds the commands that list the tasks which wait for a person, and that answer them.
package approvals

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

// ListCommand is freshet approvals.
func ListCommand() *cobra.Command {
	cmd := cli.NewCommand("approvals [DAG]", "List the tasks that wait for your approval", "approvals", "approvals release --json")
	cmd.Long = "Lists the task instances that wait for an answer which you may give, oldest first. --json has their whole messages and their params' schemas."
	limit := cli.LimitFlag(cmd, 100)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		if len(args) > 0 {
			if _, err := s.FindDag(args[0]); err != nil {
				return err
			}
		}
		found, err := waiting(s, cli.Arg(args, 0), *limit)
		if err != nil {
			return err
		}
		return cli.List(s, "approvals that wait for you", "TASK,RUN,ASKED,TIMES OUT,PARAMS,MESSAGE", found, func(task client.WaitingTask) ui.Row {
			asked := cli.OrZero(task.Approval)
			var params []string
			for _, param := range asked.Params {
				params = append(params, param.Name)
			}
			message, _, _ := strings.Cut(asked.Message, "\n")
			return ui.Row{label(task), task.Run.Name, ui.Moment(&asked.AskedAt), ui.Moment(asked.Until), strings.Join(params, ","), message}
		})
	})
}

func waiting(s *cli.Session, dagName string, limit uint) ([]client.WaitingTask, error) {
	return cli.Paginate(s, limit, func(size int, after *string) ([]client.WaitingTask, client.Page, error) {
		found, err := client.ListApprovals(s.Ctx, s.API, cli.NilIfZero(dagName), size, after)
		if len(found.Approvals) < size {
			return found.Approvals, client.Page{}, err
		}
		return found.Approvals, client.Page{HasNextPage: true, EndCursor: &found.Approvals[size-1].Id}, err
	})
}

func label(task client.WaitingTask) string {
	return task.Run.Dag.Name + "/" + cli.InstanceLabel(task.TaskName, task.MapIndex)
}

// ApproveCommand is freshet approve.
func ApproveCommand() *cobra.Command {
	cmd := cli.NewCommand("approve DAG/TASK [RUN]", "Approve a task that waits for that", "approve release/gate", `approve release/gate 2024-07-01 --values '{"note": "checked"}'`)
	values := cmd.Flags().String("values", "", "values over the approval's params, as JSON or @FILE")
	cli.OnlyTyped(cmd.Flags(), "values") // FRESHET_VALUES names the file of values for DAG files
	return answerCommand(cmd, true, values)
}

// RejectCommand is freshet reject.
func RejectCommand() *cobra.Command {
	cmd := cli.NewCommand("reject DAG/TASK [RUN]", "Reject a task that waits for an approval", `reject release/gate --reason "The totals are off."`)
	return answerCommand(cmd, false, new(""))
}

func answerCommand(cmd *cobra.Command, approve bool, values *string) *cobra.Command {
	cmd.Long = cmd.Short + ".\nRUN is a run's name or its logical date. It may be left out if the task waits in only one run."
	reason, index := cmd.Flags().String("reason", "", "why, for the audit log"), cli.IndexFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		given, err := s.ReadJSON("--values", *values)
		if err != nil {
			return err
		}
		id, name, err := find(s, args, *index)
		if err != nil {
			return err
		}
		answer, err := client.AnswerApproval(s.Ctx, s.API, id, approve, given, cli.NilIfZero(*reason), nil)
		if err != nil {
			return err
		}
		return s.Done(answer.AnswerApproval, "%s %s.", map[bool]string{true: "Approved", false: "Rejected"}[approve], name)
	})
}

// waitingInstances lists those of one task, by whichever name each run has for it.
func waitingInstances(s *cli.Session, dagName, taskName string, index int) ([]client.WaitingTask, error) {
	found, err := waiting(s, dagName, 0)
	nameInRun := map[string]string{}
	for _, task := range found {
		if task.TaskName == taskName {
			nameInRun[task.Run.Id] = taskName
		}
	}
	for _, task := range found {
		if err == nil && nameInRun[task.Run.Id] == "" {
			nameInRun[task.Run.Id], err = s.TaskNameIn(task.Run.Id, taskName)
		}
	}
	return slices.DeleteFunc(found, func(task client.WaitingTask) bool {
		return task.TaskName != nameInRun[task.Run.Id] || index != cli.AnyIndex && task.MapIndex != index
	}), err
}

// find returns the task instance that the arguments name. With no RUN it never guesses among several that wait.
func find(s *cli.Session, args []string, index int) (id, name string, _ error) {
	dagName, taskName, _ := strings.Cut(args[0], "/")
	if len(args) == 1 {
		found, err := waitingInstances(s, dagName, taskName, index)
		switch {
		case err != nil:
			return "", "", err
		case len(found) == 1:
			return found[0].Id, label(found[0]) + " " + found[0].Run.Name, nil
		case len(found) > 1:
			return "", "", cli.Usagef("%d instances of %s wait: add a RUN or --index, as freshet approvals %s lists them", len(found), args[0], dagName)
		}
	}
	id, name, err := s.FindID(args, index) // if it does not wait, the server says why
	name, _, _ = strings.Cut(name, " (")
	return id, name, err
}
