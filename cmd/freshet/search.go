package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func searchCommand() *cobra.Command {
	cmd := cli.NewCommand("search TEXT...", "Find DAGs, tasks, datasets, columns and jobs", "search orders", "search email --kind column")
	cmd.Long = "Finds things by any part of a name, description, owner or tag, in any case. Several words are one phrase. The best match comes first."
	kindNames := cmd.Flags().StringSlice("kind", nil, "only these: "+cli.JoinEnum(client.AllSearchKind, ", "))
	limit := cmd.Flags().UintP("limit", "n", 20, "at most this many, up to 1,000")
	cli.CompleteFlag(cmd, "kind", cli.JoinEnum(client.AllSearchKind, "|"))
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		kinds, err := cli.ReadEnums("--kind", *kindNames, client.AllSearchKind)
		if err != nil {
			return err
		} else if *limit < 1 || *limit > cli.PageSize {
			return cli.Usagef("--limit must be from 1 to %d", cli.PageSize)
		}
		answer, err := client.Search(s.Ctx, s.API, strings.Join(args, " "), kinds, int(*limit))
		if err != nil {
			return err
		}
		return cli.List(s, "matches", "KIND,NAME,IN", answer.Search, func(hit client.SearchHit) ui.Row {
			return ui.Row{strings.ToLower(string(hit.Kind)), hit.Name, hit.Dataset}
		})
	})
}
