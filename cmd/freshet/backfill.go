package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func init() { commands = append(commands, backfillCommand) }

func backfillCommand() *cobra.Command {
	cmd := newCommand("backfill DAG", "Run a DAG over a range of dates",
		"backfill hello --from 2024-07-01 --to 2024-07-31 --dry-run", "backfill hello --from 2024-07-01 --to 2024-07-31 --redo failed --wait")
	cmd.Long = "Runs a scheduled DAG for each interval that starts in a range of dates, in its time zone. Both ends count, and a date\n" +
		"with no time counts whole. The backfill goes on in the server."
	flags := cmd.Flags()
	from, to := flags.String("from", "", "the earliest logical date"), flags.String("to", "", "the latest logical date")
	redoName := flags.String("redo", "none", "which existing runs to run again: "+spell(client.AllBackfillRedo, ", "))
	active := flags.Int("max-active-runs", 0, "how many of its runs may be under way at once (default: the DAG's max_active_runs)")
	confText := flags.String("conf", "", confHelp)
	upstream := flags.Bool("upstream", false, "also backfill the missing and failed upstream intervals that its runs need")
	quiet := flags.Bool("no-downstream", false, "keep its dataset updates from starting other DAGs")
	wait, dryRun := flags.BoolP("wait", "w", false, "show its progress, and exit 1 if any run fails"), dryRunFlag(cmd)
	completeFlag(cmd, "redo", spell(client.AllBackfillRedo, "|"))
	_, _ = cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to") // they fail only for an unknown flag
	online(cmd, func(s *session, args []string) error {
		d, err := s.findDag(args[0])
		if err != nil {
			return err
		}
		first, badFrom := readDate("--from", *from, zoneOf(d.Timezone))
		last, badTo := readLastDate("--to", *to, zoneOf(d.Timezone))
		redo, badRedo := readEnum("--redo", *redoName, client.AllBackfillRedo...)
		conf, badConf := s.readJSON("--conf", *confText)
		if err := errors.Join(badFrom, badTo, badRedo, badConf); err != nil {
			return err
		}
		before, err := client.EventCursor(s.ctx, s.api)
		if err != nil {
			return err
		}
		done := s.aside.Busy("planning the backfill")
		answer, err := client.StartBackfill(s.ctx, s.api, d.Name, *first, *last, redo, given(s, "max-active-runs", active), conf, *upstream, !*quiet, *dryRun)
		done()
		if err != nil {
			return err
		}
		var ids []string
		for _, plan := range answer.Backfill {
			if plan.Backfill != nil {
				ids = append(ids, plan.Backfill.Id)
			}
			if !s.asJSON {
				s.showPlan(plan, *dryRun)
			}
		}
		if *wait && !*dryRun {
			return s.watchBackfills(ids, before.EventCursor)
		}
		return s.show(answer.Backfill, func() {})
	})
	return parent(cmd, backfillListCommand(), backfillWaitCommand(), backfillCancelCommand())
}

func (s *session) showPlan(plan client.BackfillPlan, dryRun bool) {
	counts := map[string]int{}
	for _, date := range plan.Dates {
		counts[date.Action]++
	}
	sum := fmt.Sprintf("%d new, %d run again, %d kept", counts["CREATE"], counts["REDO"], counts["KEEP"])
	switch {
	case dryRun:
		d, _ := s.findDag(plan.Dag) // for its time zone alone
		ui.Table(s.out, "INTERVAL,ACTION,ITS RUN", plan.Dates, func(date client.BackfillPlanDatesBackfillDate) ui.Row {
			return ui.Row{ui.Span(date.Start, date.End, zoneOf(orZero(d).Timezone)), strings.ToLower(date.Action), ui.State(orZero(date.Existing))}
		})
		s.out.Sayf("Would backfill %s: %s.", plan.Dag, sum)
	case plan.Backfill == nil:
		s.out.Sayf("There is nothing to do for %s: %s.", plan.Dag, sum)
	default:
		s.out.Sayf("Started backfill %s of %s: %s.", plan.Backfill.Id, plan.Dag, sum)
	}
}

func (s *session) listBackfills(dagName string, ids []string, last int) ([]*client.Backfill, error) {
	answer, err := client.ListBackfills(s.ctx, s.api, optional(dagName), ids, last)
	return nodes(answer.Backfills.Edges), err
}

func progressOf(backfills ...*client.Backfill) (text string, failed int) {
	var total, succeeded, active int
	for _, b := range backfills {
		total, succeeded, failed, active = total+b.Total, succeeded+b.Progress.Succeeded, failed+b.Progress.Failed, active+b.Progress.Active
	}
	return fmt.Sprintf("%d of %d succeeded%s%s", succeeded, total, when(failed > 0, fmt.Sprintf(", %d failed", failed)),
		when(active > 0, fmt.Sprintf(", %d under way", active))), failed
}

// watchBackfills prints each run of their DAGs that ends, until they all have.
func (s *session) watchBackfills(ids []string, cursor string) error {
	if len(ids) == 0 {
		return s.show(ids, func() {})
	}
	backfills, err := s.listBackfills("", ids, pageSize)
	if err != nil {
		return err
	} else if len(backfills) < len(ids) {
		return missingf("there is no backfill %s: freshet backfill list shows them", strings.Join(ids, " or "))
	}
	in := func(state client.BackfillState) bool {
		return slices.ContainsFunc(backfills, func(b *client.Backfill) bool { return b.State == state })
	}
	filter := client.EventFilter{Kinds: []client.EventKind{client.EventKindRunState, client.EventKindBackfillState}, After: cursor}
	for _, b := range backfills {
		filter.Dags = append(filter.Dags, b.Dag.Name)
	}
	if in(client.BackfillStateRunning) {
		err = s.follow(filter, func(events []client.Event) (bool, error) {
			for _, e := range events {
				if e.Kind == client.EventKindRunState && ended(client.RunState(orZero(e.State))) {
					s.progress().Sayf("%s  %s %s", ui.State(orZero(e.State)), orZero(e.DagName), orZero(e.RunName))
				}
			}
			if events != nil && !slices.ContainsFunc(events, func(e client.Event) bool { return e.Kind == client.EventKindBackfillState }) {
				return false, nil
			}
			now, err := s.listBackfills("", ids, pageSize)
			if err == nil {
				backfills = now
				text, _ := progressOf(backfills...)
				s.progress().Status(text)
			}
			return !in(client.BackfillStateRunning), err
		})
	}
	if err != nil {
		if s.ctx.Err() != nil {
			s.aside.Sayf("\nThe backfill goes on. To stop it: freshet backfill cancel %s", strings.Join(ids, " "))
		}
		return err
	}
	text, failed := progressOf(backfills...)
	if in(client.BackfillStateCanceled) || len(backfills) < len(ids) {
		err = errors.New("the backfill was canceled")
	} else if failed > 0 {
		err = fmt.Errorf("%s of the backfill failed", ui.Count(failed, "run"))
	}
	return errors.Join(err, s.done(backfills, "%s.", text))
}

func (s *session) showBackfills(backfills []*client.Backfill) error {
	return list(s, "backfills", "ID,DAG,STATE,FROM,TO,BY,PROGRESS", backfills, func(b *client.Backfill) ui.Row {
		text, _ := progressOf(b)
		zone := zoneOf(b.Dag.Timezone)
		return ui.Row{b.Id, b.Dag.Name, ui.State(b.State), ui.Date(b.From, zone), strings.TrimSuffix(ui.Date(b.To, zone), " 23:59:59"), b.CreatedBy, text}
	})
}

func backfillListCommand() *cobra.Command {
	return online(newCommand("list [DAG]", "List the latest 100 backfills", "backfill list hello"), func(s *session, args []string) error {
		backfills, err := s.listBackfills(arg(args, 0), nil, 100)
		if err == nil && len(backfills) == 0 && len(args) > 0 {
			_, err = s.findDag(args[0])
		}
		if err != nil {
			return err
		}
		slices.Reverse(backfills)
		return s.showBackfills(backfills)
	})
}

func withIDs(work func(*session, []string) error) func(*session, []string) error {
	return func(s *session, ids []string) error {
		for _, id := range ids {
			if _, err := strconv.Atoi(id); err != nil {
				return misusef("%q is not a backfill's ID: freshet backfill list shows them", id)
			}
		}
		return work(s, slices.Compact(slices.Sorted(slices.Values(ids))))
	}
}

func backfillWaitCommand() *cobra.Command {
	return online(newCommand("wait ID...", "Show the progress of backfills, and exit 1 if any run fails", "backfill wait 4294967297"), withIDs(func(s *session, ids []string) error {
		before, err := client.EventCursor(s.ctx, s.api)
		if err != nil {
			return err
		}
		return s.watchBackfills(ids, before.EventCursor)
	}))
}

func backfillCancelCommand() *cobra.Command {
	return online(newCommand("cancel ID...", "Stop backfills and their runs", "backfill cancel 4294967297"), withIDs(func(s *session, ids []string) error {
		var canceled []*client.Backfill
		for _, id := range ids {
			answer, err := client.CancelBackfill(s.ctx, s.api, id)
			if err != nil {
				return err
			}
			canceled = append(canceled, &answer.CancelBackfill)
		}
		return s.showBackfills(canceled)
	}))
}
