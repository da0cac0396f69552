package admin

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func RunnersCommand() *cobra.Command {
	return cli.WithServer(cli.NewCommand("runners", "List the runners, and what each is doing", "runners"), func(s *cli.Session, _ []string) error {
		answer, err := client.ListRunners(s.Ctx, s.API)
		if err != nil {
			return err
		}
		return cli.List(s, "runners", "RUNNER,STATE,EXECUTOR,QUEUES,BUSY,HEARD FROM,RUNNING", answer.Runners, func(r client.ListRunnersRunnersRunner) ui.Row {
			var tasks []string
			for _, in := range r.TaskInstances {
				tasks = append(tasks, in.Run.Dag.Name+"/"+cli.InstanceLabel(in.TaskName, in.MapIndex))
			}
			return ui.Row{r.Name, ui.State(cmp.Or(cli.TextIf(!r.Alive, "gone"), cli.TextIf(r.Draining, "draining"), "alive")), r.Executor, allOr(r.Queues),
				fmt.Sprint(len(tasks), "/", r.Slots), ui.Moment(&r.SeenAt), strings.Join(tasks, " ")}
		})
	})
}

// allOr writes a filter, which lets all pass if it is empty.
func allOr(list []string) string { return cmp.Or(strings.Join(list, ","), "all") }

func PoolsCommand() *cobra.Command {
	cmd := cli.WithServer(cli.NewCommand("pools", "List, set and delete pools", "pools", "pools set warehouse 4"), func(s *cli.Session, _ []string) error {
		answer, err := client.ListPools(s.Ctx, s.API)
		if err != nil {
			return err
		}
		return cli.List(s, "pools", "POOL,SLOTS,USED,WAITING,DESCRIPTION", answer.Pools, func(p client.Pool) ui.Row {
			return ui.Row{p.Name, p.Slots, p.Used, p.Waiting, p.Description}
		})
	})
	cmd.Aliases = []string{"pool"}

	set := cli.NewCommand("set NAME SLOTS", "Make or resize a pool", `pools set warehouse 4 --description "Queries at once"`)
	description := set.Flags().String("description", "", "what it is for")
	cli.WithServer(set, func(s *cli.Session, args []string) error {
		slots, err := strconv.Atoi(args[1])
		if err != nil {
			return cli.Usagef("SLOTS must be a whole number, not %q", args[1])
		}
		answer, err := client.SetPool(s.Ctx, s.API, args[0], slots, cli.IfGiven(s, "description", description))
		if err != nil {
			return err
		}
		return s.Done(answer.SetPool, "Pool %s has %s.", args[0], ui.Count(slots, "slot"))
	})
	return cli.Parent(cmd, set, importPoolsCommand(), cli.WithServer(cli.NewCommand("delete NAME", "Delete a pool; its tasks wait until it is made again", "pools delete warehouse"), func(s *cli.Session, args []string) error {
		answer, err := client.DeletePool(s.Ctx, s.API, args[0])
		return s.Deleted("pool", args[0], answer.DeletePool, err)
	}))
}
