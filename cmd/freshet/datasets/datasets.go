// Package datasets has the datasets command, which lists, shows and describes datasets, and records their updates.
// It reaches a server only through graph/client.
package datasets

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

// Command returns the datasets command.
func Command() *cobra.Command {
	cmd := cli.NewCommand("datasets", "List, show and describe datasets, or record an update", "datasets --search lake", "datasets --owner sales --freshness late",
		"dataset show s3://lake/events", "dataset update s3://lake/events")
	cmd.Aliases = []string{"dataset"}
	flags := cmd.Flags()
	search, limit := flags.String("search", "", "only those with a URI that holds this text"), cli.LimitFlag(cmd, 0)
	owner, tag := flags.String("owner", "", "only those with this owner"), flags.String("tag", "", "only those with this tag")
	freshness := flags.String("freshness", "", "only those whose promises stand like this: "+cli.JoinEnum(client.AllFreshnessState, ", "))
	state := flags.String("state", "", "only those whose newest data stands like this: "+cli.JoinEnum(client.AllIntervalState, ", "))
	sort := flags.String("sort", "uri", "what to order by: "+cli.JoinEnum(client.AllDatasetOrderField, ", "))
	return cli.Parent(cli.WithServer(cmd, func(s *cli.Session, _ []string) error {
		promises, badFreshness := cli.OptionalEnum("--freshness", *freshness, client.AllFreshnessState)
		order, badOrder := cli.OptionalEnum("--sort", cmp.Or(*sort, "uri"), client.AllDatasetOrderField)
		standing, badState := cli.OptionalEnum("--state", *state, client.AllIntervalState)
		if err := cmp.Or(badFreshness, badState, badOrder); err != nil {
			return err
		}
		datasets, err := cli.Paginate(s, *limit, func(size int, after *string) ([]*client.Dataset, client.Page, error) {
			found, err := client.ListDatasets(s.Ctx, s.API, cli.NilIfZero(*search), cli.NilIfZero(*owner), cli.NilIfZero(*tag), promises, standing, *order, size, after)
			return cli.Nodes(found.Datasets.Edges), found.Datasets.PageInfo, err
		})
		if err != nil {
			return err
		}
		return cli.List(s, cli.TextIf(*search+*owner+*tag+*freshness+*state != "", "such ")+"datasets", "DATASET,UPDATED,FOR (UTC),STATE,FRESHNESS,OWNER,TAGS", datasets, func(d *client.Dataset) ui.Row {
			updated, interval := "never", ""
			if last := d.LastUpdate; last != nil {
				updated, interval = ui.Moment(&last.At), ui.Span(last.DataIntervalStart, last.DataIntervalEnd, time.UTC)
			}
			return ui.Row{d.Uri, updated, interval, ui.State(stateOf(d)), showPromises(d.Freshness), d.Owner, strings.Join(d.Tags, ", ")}
		})
	}), showCommand(), describeCommand(), unaliasCommand(), updateCommand())
}

func stateOf(d *client.Dataset) client.IntervalState {
	return *cmp.Or(d.State, new(client.IntervalState("UNKNOWN")))
}

func showPromises(promises []client.DatasetFreshness) any {
	if slices.ContainsFunc(promises, func(p client.DatasetFreshness) bool { return !p.Fresh }) {
		return ui.Bad("late")
	}
	return cli.TextIf(len(promises) > 0, "fresh")
}

func updateCommand() *cobra.Command {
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
