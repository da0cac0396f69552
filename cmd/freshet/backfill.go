package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func backfillCommand() *cobra.Command {
	cmd := cli.NewCommand("backfill DAG", "Run a DAG over a range of dates",
		"backfill hello --from 2024-07-01 --to 2024-07-31 --dry-run", "backfill hello --from 2024-07-01 --to 2024-07-31 --redo failed --wait")
	cmd.Long = "Runs a scheduled DAG for each interval that starts in a range of dates, in its time zone. Both ends count, and a date\n" +
		"with no time counts whole. The backfill goes on in the server."
	flags := cmd.Flags()
	from, to := flags.String("from", "", "the earliest logical date"), flags.String("to", "", "the latest logical date")
	redoName := flags.String("redo", "none", "which existing runs to run again: "+cli.JoinEnum(client.AllBackfillRedo, ", "))
	active := flags.Int("max-active-runs", 0, "how many of its runs may be under way at once (default: the DAG's max_active_runs)")
	confText := flags.String("conf", "", confHelp)
	upstream := flags.Bool("upstream", false, "also backfill the missing and failed upstream intervals that its runs need")
	quiet := flags.Bool("no-downstream", false, "keep its dataset updates from starting other DAGs")
	wait, dryRun := flags.BoolP("wait", "w", false, "show its progress, and exit 1 if any run fails"), cli.DryRunFlag(cmd)
	cli.CompleteFlag(cmd, "redo", cli.JoinEnum(client.AllBackfillRedo, "|"))
	_, _ = cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to") // they fail only for an unknown flag
	cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		d, err := s.FindDag(args[0])
		if err != nil {
			return err
		}
		first, badFrom := cli.ReadDate("--from", *from, cli.ZoneOf(d.Timezone))
		last, badTo := cli.ReadLastDate("--to", *to, cli.ZoneOf(d.Timezone))
		redo, badRedo := cli.ReadEnum("--redo", *redoName, client.AllBackfillRedo...)
		conf, badConf := s.ReadJSON("--conf", *confText)
		if err := errors.Join(badFrom, badTo, badRedo, badConf); err != nil {
			return err
		}
		before, err := client.EventCursor(s.Ctx, s.API)
		if err != nil {
			return err
		}
		done := s.Stderr.Busy("planning the backfill")
		answer, err := client.StartBackfill(s.Ctx, s.API, d.Name, *first, *last, redo, cli.IfGiven(s, "max-active-runs", active), conf, *upstream, !*quiet, *dryRun)
		done()
		if err != nil {
			return err
		}
		var ids []string
		for _, plan := range answer.Backfill {
			if plan.Backfill != nil {
				ids = append(ids, plan.Backfill.Id)
			}
			if !s.JSON {
				showPlan(s, plan, *dryRun)
			}
		}
		if *wait && !*dryRun {
			return watchBackfills(s, ids, before.EventCursor)
		}
		return s.Show(answer.Backfill, func() {})
	})
	return cli.Parent(cmd, backfillListCommand(), backfillWaitCommand(), backfillCancelCommand())
}

func showPlan(s *cli.Session, plan client.BackfillPlan, dryRun bool) {
	counts := map[string]int{}
	for _, date := range plan.Dates {
		counts[date.Action]++
	}
	sum := fmt.Sprintf("%d new, %d run again, %d kept", counts["CREATE"], counts["REDO"], counts["KEEP"])
	switch {
	case dryRun:
		d, _ := s.FindDag(plan.Dag) // for its time zone alone
		ui.Table(s.Out, "INTERVAL,ACTION,ITS RUN", plan.Dates, func(date client.BackfillPlanDatesBackfillDate) ui.Row {
			return ui.Row{ui.Span(date.Start, date.End, cli.ZoneOf(cli.OrZero(d).Timezone)), strings.ToLower(date.Action), ui.State(cli.OrZero(date.Existing))}
		})
		s.Out.Sayf("Would backfill %s: %s.", plan.Dag, sum)
	case plan.Backfill == nil:
		s.Out.Sayf("There is nothing to do for %s: %s.", plan.Dag, sum)
	default:
		s.Out.Sayf("Started backfill %s of %s: %s.", plan.Backfill.Id, plan.Dag, sum)
	}
}

func listBackfills(s *cli.Session, dagName string, ids []string, last int) ([]*client.Backfill, error) {
	answer, err := client.ListBackfills(s.Ctx, s.API, cli.NilIfZero(dagName), ids, last)
	return cli.Nodes(answer.Backfills.Edges), err
}

func progressOf(backfills ...*client.Backfill) (text string, failed int) {
	var total, succeeded, active int
	for _, b := range backfills {
		total, succeeded, failed, active = total+b.Total, succeeded+b.Progress.Succeeded, failed+b.Progress.Failed, active+b.Progress.Active
	}
	return fmt.Sprintf("%d of %d succeeded%s%s", succeeded, total, cli.TextIf(failed > 0, fmt.Sprintf(", %d failed", failed)),
		cli.TextIf(active > 0, fmt.Sprintf(", %d under way", active))), failed
}

// watchBackfills prints each run of their DAGs that ends, until they all have.
func watchBackfills(s *cli.Session, ids []string, cursor string) error {
	if len(ids) == 0 {
		return s.Show(ids, func() {})
	}
	backfills, err := listBackfills(s, "", ids, cli.PageSize)
	if err != nil {
		return err
	} else if len(backfills) < len(ids) {
		return cli.NotFoundf("there is no backfill %s: freshet backfill list shows them", strings.Join(ids, " or "))
	}
	in := func(state client.BackfillState) bool {
		return slices.ContainsFunc(backfills, func(b *client.Backfill) bool { return b.State == state })
	}
	filter := client.EventFilter{Kinds: []client.EventKind{client.EventKindRunState, client.EventKindBackfillState}, After: cursor}
	for _, b := range backfills {
		filter.Dags = append(filter.Dags, b.Dag.Name)
	}
	if in(client.BackfillStateRunning) {
		err = follow(s, filter, func(events []client.Event) (bool, error) {
			for _, e := range events {
				if e.Kind == client.EventKindRunState && cli.Ended(client.RunState(cli.OrZero(e.State))) {
					s.Progress().Sayf("%s  %s %s", ui.State(cli.OrZero(e.State)), cli.OrZero(e.DagName), cli.OrZero(e.RunName))
				}
			}
			if events != nil && !slices.ContainsFunc(events, func(e client.Event) bool { return e.Kind == client.EventKindBackfillState }) {
				return false, nil
			}
			now, err := listBackfills(s, "", ids, cli.PageSize)
			if err == nil {
				backfills = now
				text, _ := progressOf(backfills...)
				s.Progress().Status(text)
			}
			return !in(client.BackfillStateRunning), err
		})
	}
	if err != nil {
		if s.Ctx.Err() != nil {
			s.Stderr.Sayf("\nThe backfill goes on. To stop it: freshet backfill cancel %s", strings.Join(ids, " "))
		}
		return err
	}
	text, failed := progressOf(backfills...)
	if in(client.BackfillStateCanceled) || len(backfills) < len(ids) {
		err = errors.New("the backfill was canceled")
	} else if failed > 0 {
		err = fmt.Errorf("%s of the backfill failed", ui.Count(failed, "run"))
	}
	return errors.Join(err, s.Done(backfills, "%s.", text))
}

func showBackfills(s *cli.Session, backfills []*client.Backfill) error {
	return cli.List(s, "backfills", "ID,DAG,STATE,FROM,TO,BY,PROGRESS", backfills, func(b *client.Backfill) ui.Row {
		text, _ := progressOf(b)
		zone := cli.ZoneOf(b.Dag.Timezone)
		return ui.Row{b.Id, b.Dag.Name, ui.State(b.State), ui.Date(b.From, zone), strings.TrimSuffix(ui.Date(b.To, zone), " 23:59:59"), b.CreatedBy, text}
	})
}

func backfillListCommand() *cobra.Command {
	return cli.WithServer(cli.NewCommand("list [DAG]", "List the latest 100 backfills", "backfill list hello"), func(s *cli.Session, args []string) error {
		backfills, err := listBackfills(s, cli.Arg(args, 0), nil, 100)
		if err == nil && len(backfills) == 0 && len(args) > 0 {
			_, err = s.FindDag(args[0])
		}
		if err != nil {
			return err
		}
		slices.Reverse(backfills)
		return showBackfills(s, backfills)
	})
}

func withIDs(work func(*cli.Session, []string) error) func(*cli.Session, []string) error {
	return func(s *cli.Session, ids []string) error {
		for _, id := range ids {
			if _, err := strconv.Atoi(id); err != nil {
				return cli.Usagef("%q is not a backfill's ID: freshet backfill list shows them", id)
			}
		}
		return work(s, slices.Compact(slices.Sorted(slices.Values(ids))))
	}
}

func backfillWaitCommand() *cobra.Command {
	return cli.WithServer(cli.NewCommand("wait ID...", "Show the progress of backfills, and exit 1 if any run fails", "backfill wait 4294967297"), withIDs(func(s *cli.Session, ids []string) error {
		before, err := client.EventCursor(s.Ctx, s.API)
		if err != nil {
			return err
		}
		return watchBackfills(s, ids, before.EventCursor)
	}))
}

func backfillCancelCommand() *cobra.Command {
	return cli.WithServer(cli.NewCommand("cancel ID...", "Stop backfills and their runs", "backfill cancel 4294967297"), withIDs(func(s *cli.Session, ids []string) error {
		var canceled []*client.Backfill
		for _, id := range ids {
			answer, err := client.CancelBackfill(s.Ctx, s.API, id)
			if err != nil {
				return err
			}
			canceled = append(canceled, &answer.CancelBackfill)
		}
		return showBackfills(s, canceled)
	}))
}
