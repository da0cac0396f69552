// Package checking has the checks command, and shows the results of checks for other commands.
// Like them, it reaches a server only through graph/client.
package checking

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

// Command returns the checks command.
func Command() *cobra.Command {
	cmd := cli.NewCommand("checks [URI]", "Show the results of checks", "checks", "checks s3://lake/orders", "checks s3://lake/orders --history --name has_rows",
		"checks task shop/load 2024-07-01")
	cmd.Long = "Shows the latest result of each of a dataset's checks. With no URI, it shows those of all datasets that are not passing."
	history, name := cmd.Flags().Bool("history", false, "show every result, newest first"), cmd.Flags().String("name", "", "only this check")
	cli.OnlyTyped(cmd.Flags(), "name") // FRESHET_NAME is a runner's name
	limit := cli.LimitFlag(cmd, 100)
	return cli.Parent(cli.WithServer(cmd, func(s *cli.Session, args []string) (err error) {
		var results []client.CheckResult
		nouns := "checks"
		switch {
		case len(args) == 0 && *history:
			return cli.Usagef("--history needs a dataset's URI")
		case len(args) == 0:
			var answer *client.ListFailingChecksResponse
			answer, err = client.ListFailingChecks(s.Ctx, s.API)
			results, nouns = answer.FailingChecks, "failing checks"
		case *history:
			results, err = historyOf(s, args[0], *name, *limit)
		default:
			results, err = latest(s, args[0])
		}
		if err != nil {
			return err
		}
		return list(s, nouns, slices.DeleteFunc(results, func(r client.CheckResult) bool { return *name != "" && r.Name != *name }))
	}), taskCommand(), retireCommand())
}

func list(s *cli.Session, nouns string, results []client.CheckResult) error {
	return cli.List(s, nouns, "DATASET,"+headings, results, func(r client.CheckResult) ui.Row { return append(ui.Row{r.Uri}, row(r)...) })
}

const headings = "CHECK,STATE,AT,BY,MESSAGE"

func row(r client.CheckResult) ui.Row {
	return ui.Row{r.Name, ui.State(r.State), ui.Moment(&r.At), r.Reporter, r.Message}
}

// Table prints the checks of one dataset, if it has any.
func Table(out *ui.Screen, results []client.CheckResult) {
	if len(results) > 0 {
		out.Sayf("")
		ui.Table(out, headings, results, row)
	}
}

func latest(s *cli.Session, uri string) ([]client.CheckResult, error) {
	answer, err := client.GetChecks(s.Ctx, s.API, uri)
	if err != nil {
		return nil, err
	} else if answer.Dataset == nil {
		return nil, cli.NotFoundf("there is no dataset %s", uri)
	}
	return answer.Dataset.Checks, nil
}

func historyOf(s *cli.Session, uri, name string, limit uint) ([]client.CheckResult, error) {
	return cli.Paginate(s, limit, func(size int, after *string) (results []client.CheckResult, page client.Page, _ error) {
		answer, err := client.ListCheckHistory(s.Ctx, s.API, uri, cli.NilIfZero(name), size, after)
		if err != nil {
			return nil, page, err
		} else if answer.Dataset == nil {
			return nil, page, cli.NotFoundf("there is no dataset %s", uri)
		}
		results = answer.Dataset.CheckHistory
		if len(results) == size {
			page = client.Page{HasNextPage: true, EndCursor: &results[size-1].Id}
		}
		return results, page, nil
	})
}

// Marks returns a few words for each dataset whose checks are not all passing, by its main URI.
func Marks(s *cli.Session) (map[string]string, error) {
	answer, err := client.ListFailingDatasets(s.Ctx, s.API)
	if err != nil {
		return nil, err
	}
	marks := map[string]string{}
	for _, worstFirst := range answer.FailingChecks {
		if d := worstFirst.Dataset; d != nil && marks[d.Uri] == "" {
			marks[d.Uri] = "check " + worstFirst.Name + " " + strings.ToLower(string(worstFirst.State))
		}
	}
	return marks, nil
}

func taskCommand() *cobra.Command {
	cmd := cli.NewCommand("task DAG/TASK [RUN]", "Show the results of the checks of a task's latest try", "checks task shop/load")
	cmd.Long = cmd.Short + ".\n" + cli.RunHelp
	index := cli.IndexFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		id, _, err := s.FindID(args, *index)
		if err != nil {
			return err
		}
		answer, err := client.GetTaskChecks(s.Ctx, s.API, id)
		found, err := cli.Only("task instance", answer.TaskInstances.Edges, err)
		if err != nil {
			return err
		}
		return list(s, "checks", found.Checks)
	})
}

func retireCommand() *cobra.Command {
	cmd := cli.NewCommand("retire URI NAME", "Take a check that no longer exists off a dataset", "checks retire s3://lake/orders unique_orders_id")
	cmd.Long = cmd.Short + ", until it is reported again. Its history stays."
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		answer, err := client.RetireCheck(s.Ctx, s.API, args[0], args[1])
		if err != nil {
			return err
		}
		return s.Done(answer.RetireCheck, "Retired the check %s of %s.", args[1], answer.RetireCheck.Uri)
	})
}
