package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func datasetsCommand() *cobra.Command {
	cmd := cli.NewCommand("datasets", "List the datasets, or record an update", "datasets --search lake", "dataset update s3://lake/events")
	cmd.Aliases = []string{"dataset"}
	search, limit := cmd.Flags().String("search", "", "only those whose URI holds this text"), cli.LimitFlag(cmd, 0)
	return cli.Parent(cli.WithServer(cmd, func(s *cli.Session, _ []string) error {
		datasets, err := cli.Paginate(s, *limit, func(size int, after *string) ([]*client.Dataset, client.Page, error) {
			found, err := client.ListDatasets(s.Ctx, s.API, cli.NilIfZero(*search), size, after)
			return cli.Nodes(found.Datasets.Edges), found.Datasets.PageInfo, err
		})
		if err != nil {
			return err
		}
		return cli.List(s, "datasets", "DATASET,UPDATED,FOR (UTC)", datasets, func(d *client.Dataset) ui.Row {
			if last := d.LastUpdate; last != nil {
				return ui.Row{d.Uri, ui.Moment(&last.At), ui.Span(last.DataIntervalStart, last.DataIntervalEnd, time.UTC)}
			}
			return ui.Row{d.Uri, "never"}
		})
	}), datasetUpdateCommand())
}

func datasetUpdateCommand() *cobra.Command {
	cmd := cli.NewCommand("update URI", "Record that a dataset was written", `dataset update s3://lake/events --start 2024-07-01 --end 2024-07-02 --extra '{"rows": 42}'`)
	cmd.Long = "Records that a dataset was written, which can start DAGs and meet needs. Dates with no offset are in UTC.\n" +
		"With one end of the interval it is that instant, and with none it is now."
	flags := cmd.Flags()
	start, end := flags.String("start", "", "the start of the data that was written"), flags.String("end", "", "its end, which is not part of it")
	key := flags.String("idempotency-key", "", "a key that this dataset has seen before records nothing")
	// Not --details: every task has FRESHET_DETAILS.
	extra := flags.String("extra", "", "details for the consumers' templates, as JSON or @FILE")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		from, badStart := cli.ReadDate("--start", *start, time.UTC)
		to, badEnd := cli.ReadDate("--end", *end, time.UTC)
		details, badExtra := s.ReadJSON("--extra", *extra)
		if err := errors.Join(badStart, badEnd, badExtra); err != nil {
			return err
		}
		answer, err := client.UpdateDataset(s.Ctx, s.API, args[0], from, to, cli.NilIfZero(*key), details)
		if err != nil {
			return err
		}
		update := answer.UpdateDataset
		return s.Done(update, "Recorded the update for %s UTC.", ui.Span(update.DataIntervalStart, update.DataIntervalEnd, time.UTC))
	})
}
