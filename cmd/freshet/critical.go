package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func criticalPathCommand() *cobra.Command {
	cmd := cli.NewCommand("critical-path DAG [RUN]", "Show the tasks that decided when a run ended, across DAGs", "critical-path report", "critical-path report 2024-07-01")
	cmd.Long = "Lists the chain of task instances that each waited for the one before, with the time that each waited and ran.\n" + cli.RunHelp
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		run, err := s.FindRun(args[0], cli.Arg(args, 1))
		if err != nil {
			return err
		}
		answer, err := client.CriticalPath(s.Ctx, s.API, run.Id)
		if err != nil {
			return err
		}
		var steps []client.CriticalPathStep
		for _, edge := range answer.Runs.Edges {
			steps = edge.Node.CriticalPath
		}
		took := func(seconds float64) string {
			return ui.Duration(time.Duration(seconds * float64(time.Second)))
		}
		return cli.List(s, "task instances", "TASK,RUN,STATE,THROUGH,WAITED,RAN", steps, func(step client.CriticalPathStep) ui.Row {
			return ui.Row{step.DagName + "/" + cli.InstanceLabel(step.TaskName, step.MapIndex), step.RunName, ui.State(step.State),
				strings.ToLower(string(cli.OrZero(step.Link))), took(step.WaitingSeconds), took(step.RunningSeconds)}
		})
	})
}
