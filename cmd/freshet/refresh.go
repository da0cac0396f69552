package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

const periodHelp = "The period runs from --from up to --to, which is not part of it. Dates with no offset are in UTC."

// periodFlags adds --from and --to, and returns what reads them.
func periodFlags(cmd *cobra.Command) func() (from, to time.Time, _ error) {
	fromText, toText := cmd.Flags().String("from", "", "the start of the period"), cmd.Flags().String("to", "", "its end, which is not part of it")
	_, _ = cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to") // they fail only for an unknown flag
	return func() (_, _ time.Time, _ error) {
		from, badFrom := cli.ReadDate("--from", *fromText, time.UTC)
		to, badTo := cli.ReadDate("--to", *toText, time.UTC)
		err := errors.Join(badFrom, badTo)
		if err == nil && (from == nil || to == nil || !to.After(*from)) {
			err = cli.Usagef("--to must come after --from: it is the end of the period, and not part of it")
		}
		return cli.OrZero(from), cli.OrZero(to), err
	}
}

func intervalsCommand() *cobra.Command {
	cmd := cli.NewCommand("intervals URI", "Say which intervals of a dataset are present, stale, failed or missing", "intervals s3://lake/orders --from 2024-07-01 --to 2024-08-01")
	cmd.Long = "Cuts a period by the schedule of the dataset's producer, or else by its updates, and gives each interval's state.\n" + periodHelp
	period := periodFlags(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		from, to, err := period()
		if err != nil {
			return err
		}
		answer, err := client.DatasetIntervals(s.Ctx, s.API, args[0], from, to)
		if err != nil {
			return err
		} else if answer.Dataset == nil {
			return cli.NotFoundf("there is no dataset %s: freshet datasets lists them", args[0])
		}
		names, err := runNames(s, answer.Dataset.Intervals)
		if err != nil {
			return err
		}
		return cli.List(s, "intervals", "INTERVAL (UTC),STATE,DAG,RUN", answer.Dataset.Intervals, func(one client.DatasetInterval) ui.Row {
			return ui.Row{ui.Span(one.Start, one.End, time.UTC), ui.State(one.State), cli.OrZero(one.DagName), names[cli.OrZero(one.RunId)]}
		})
	})
}

// runNames returns, by ID, the names of the runs that a table of intervals shows.
func runNames(s *cli.Session, intervals []client.DatasetInterval) (map[string]string, error) {
	const page = 1000
	var ids []string
	for _, one := range intervals {
		if one.RunId != nil && !s.JSON {
			ids = append(ids, *one.RunId)
		}
	}
	names := map[string]string{}
	for some := range slices.Chunk(ids, page) {
		answer, err := client.RunNames(s.Ctx, s.API, some)
		if err != nil {
			return nil, err
		}
		for _, edge := range answer.Runs.Edges {
			names[edge.Node.Id] = edge.Node.Name
		}
	}
	return names, nil
}

func refreshCommand() *cobra.Command {
	cmd := cli.NewCommand("refresh URI", "Run what is stale, failed or missing of a dataset, across DAGs",
		"refresh s3://lake/orders --from 2024-07-01 --to 2024-08-01 --dry-run", "refresh s3://lake/orders --from 2024-07-01 --to 2024-08-01 --wait")
	cmd.Long = "Runs what is stale, failed or missing of a dataset in a period, upstream first, in any DAG, and nothing else.\n" + periodHelp +
		"\nThe refresh goes on in the server. Unless it is a dry run, the command exits 1 if some of the period cannot be made."
	period := periodFlags(cmd)
	wait, dryRun := cmd.Flags().BoolP("wait", "w", false, "wait until all of it is present, and exit 1 if a run fails"), cli.DryRunFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		from, to, err := period()
		if err != nil {
			return err
		}
		ask := func(dryRun bool) (client.Refresh, error) {
			answer, err := client.RefreshDataset(s.Ctx, s.API, args[0], from, to, dryRun)
			return answer.RefreshDataset, err
		}
		before, err := client.EventCursor(s.Ctx, s.API)
		if err != nil {
			return err
		}
		done := s.Stderr.Busy("planning the refresh")
		refresh, err := ask(*dryRun)
		done()
		if err != nil {
			return err
		}
		err = s.Show(refresh, func() { showRefresh(s, refresh, *dryRun) })
		if err != nil || *dryRun {
			return err
		}
		if *wait && len(refresh.Steps)+refresh.UnderWay > 0 {
			return awaitRefresh(s, before.EventCursor, refresh, ask)
		}
		return unmadeError(refresh)
	})
}

func showRefresh(s *cli.Session, refresh client.Refresh, dryRun bool) {
	if len(refresh.Steps) > 0 {
		ui.Table(s.Out, "DAG,INTERVAL (UTC),WHY,ACTION,TASKS", refresh.Steps, func(step client.RefreshStep) ui.Row {
			return ui.Row{step.DagName, ui.Span(step.Start, step.End, time.UTC), ui.State(step.Cause), strings.ToLower(string(step.Action)), strings.Join(step.Tasks, ", ")}
		})
	}
	for _, one := range refresh.Unmade {
		s.Out.Sayf("%s %s: %s", ui.Bad("●"), ui.Span(one.Start, one.End, time.UTC), one.Message)
	}
	already := cli.TextIf(refresh.UnderWay > 0, fmt.Sprintf(" It relies on %s already under way.", ui.Count(refresh.UnderWay, "run")))
	switch {
	case len(refresh.Steps) > 0:
		s.Out.Sayf("%s %s.%s", cli.Tense(dryRun, "Started", "start"), ui.Count(len(refresh.Steps), "run"), already)
	case len(refresh.Unmade)+refresh.UnderWay > 0:
		s.Out.Sayf("There is nothing to start.%s", already)
	default:
		s.Out.Sayf("All of it is present.")
	}
}

func unmadeError(refresh client.Refresh) error {
	if len(refresh.Unmade) == 0 {
		return nil
	}
	return fmt.Errorf("some of the period will not be made until someone acts: %s", refresh.Unmade[0].Message)
}
