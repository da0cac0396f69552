package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func whose(owner *string) ui.Styled {
	return ui.Faint(cli.TextIf(cli.OrZero(owner) != "", "(owner: "+cli.OrZero(owner)+")"))
}

func showReasons(screen *ui.Screen, title string, reasons []client.Reason) {
	tree := []ui.Branch{{Parts: ui.Row{ui.Bold(title)}}}
	for _, reason := range reasons {
		parts := ui.Row{reason.Message}
		if reason.Root {
			parts = ui.Row{ui.Bad("● " + reason.Message), whose(reason.Owner)}
		}
		tree = append(tree, ui.Branch{Depth: reason.Depth + 1, Parts: parts})
	}
	screen.Tree(tree)
}

func remarkTruncated(s *cli.Session, truncated bool) {
	if truncated {
		s.Stderr.Sayf("%s a limit left some of it out", ui.Doubtful("warning:"))
	}
}

func whyCommand() *cobra.Command {
	cmd := cli.NewCommand("why DAG[/TASK] [RUN]", "Say why something waits or failed, across DAGs", "why report", "why hello/greet 2024-07-01")
	cmd.Long = "Follows the reasons across DAGs, down to where a person must act, which is marked ●.\n" + cli.RunHelp +
		"\nFor a DAG whose latest run succeeded, or that has none, it says why there is no new one."
	index, next := cli.IndexFlag(cmd), cmd.Flags().Bool("next", false, "say why the DAG has no new run, whatever became of its latest")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		dagName, task, _ := strings.Cut(args[0], "/")
		d, err := s.FindDag(dagName)
		if err != nil {
			return err
		}
		id, title, whole := d.Id, d.Name, task == "" && len(args) == 1
		switch {
		case *next && !whole:
			return cli.Usagef("--next is about a DAG: leave out the task and the run")
		case !whole || !*next && len(d.RecentRuns) > 0 && d.RecentRuns[0].State != client.RunStateSuccess:
			if id, title, err = s.FindID(args, *index); err != nil {
				return err
			}
		}
		answer, err := client.Why(s.Ctx, s.API, id)
		if err != nil {
			return err
		}
		if id == d.Id && !*next {
			defer s.HintOtherRuns(dagName, client.RunStateFailed, client.RunStateWaiting)
		}
		return s.Show(answer.Why, func() {
			if len(answer.Why) == 0 {
				s.Out.Sayf("%s: nothing is the matter.", title)
			} else {
				showReasons(s.Out, title, answer.Why)
			}
		})
	})
}

func impactCommand() *cobra.Command {
	cmd := cli.NewCommand("impact NODE [RUN]", "Say what something blocks, has left stale, and puts at risk", "impact hello", "impact hello/count 2024-07-01", "impact demo://rows")
	cmd.Long = "Says what depends on something: the runs that it blocks or has left stale, the deadlines at stake, and whose they are.\n" +
		cli.NodeHelp + "\nRUN, a run's name or its logical date, narrows it from all runs to one."
	index := cli.IndexFlag(cmd)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) (err error) {
		id, title, of := "", args[0], (*client.LineageRef)(nil)
		if len(args) > 1 {
			id, title, err = s.FindID(args, *index)
		} else {
			of = new(client.LineageRef)
			*of, err = s.FindNode(args[0])
		}
		if err != nil {
			return err
		}
		answer, err := client.GetImpact(s.Ctx, s.API, cli.NilIfZero(id), of)
		if err != nil {
			return err
		}
		return s.Show(answer.Impact, func() {
			s.Out.Tree(impactTree(title, answer.Impact))
			remarkTruncated(s, answer.Impact.Truncated)
		})
	})
}

func impactTree(title string, impact client.GetImpactImpact) []ui.Branch {
	tree := []ui.Branch{{Parts: ui.Row{ui.Bold(title)}}}
	add := func(depth int, parts ...any) { tree = append(tree, ui.Branch{Depth: depth, Parts: parts}) }
	section := func(heading string, count int) {
		if count > 0 {
			add(1, ui.Bold(heading))
		}
	}
	for i, affected := range [][]client.Affected{impact.Blocked, impact.Stale} {
		section([]string{"Blocked", "Stale"}[i], len(affected))
		for _, one := range affected {
			add(one.Depth+2, one.Message, whose(one.Owner))
		}
	}
	section("Deadlines", len(impact.Deadlines))
	for _, risk := range impact.Deadlines {
		add(2, ui.Bad(cli.TextIf(risk.Missed, "missed:")), risk.Message, whose(risk.Owner))
	}
	if len(tree) == 1 {
		add(1, "Nothing is blocked, stale or at risk now.")
	}
	for i, names := range [][]string{impact.Owners, impact.Dags, impact.Datasets, impact.Jobs} {
		section([]string{"Owners to tell", "DAGs downstream", "Datasets downstream", "Outside jobs downstream"}[i], len(names))
		for _, name := range names {
			add(2, name)
		}
	}
	return tree
}

func depthFlag(cmd *cobra.Command, unit string) *int {
	return cmd.Flags().Int("depth", 0, "at most this many "+unit+" away (default any)")
}

func provenanceCommand() *cobra.Command {
	cmd := cli.NewCommand("provenance DAG [RUN]", "Say which runs and dataset updates a run consumed", "provenance report", "provenance report 2024-07-01 --depth 1")
	cmd.Long = "Shows the exact runs and dataset updates that a run consumed, and those that they consumed.\n" + cli.RunHelp
	depth := depthFlag(cmd, "runs")
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		run, err := s.FindRun(args[0], cli.Arg(args, 1))
		if err != nil {
			return err
		}
		answer, err := client.GetProvenance(s.Ctx, s.API, run.Id, cli.IfGiven(s, "depth", depth))
		if err != nil {
			return err
		}
		return s.Show(answer.Provenance, func() {
			root := ui.Link{To: run.Id, Parts: ui.Row{ui.Bold(cli.RunLabel(run)), cli.TextIf(len(answer.Provenance.Edges) == 0, "consumed no other run and no update.")}}
			s.Out.Tree(ui.Unfold([]ui.Link{root}, provenanceLinks(answer.Provenance)))
			remarkTruncated(s, answer.Provenance.Truncated)
		})
	})
}

func provenanceLinks(p client.GetProvenanceProvenance) map[string][]ui.Link {
	runs, updates, links := map[string]client.Run{}, map[string]client.Update{}, map[string][]ui.Link{}
	for _, run := range p.Runs {
		runs[run.Id] = run
	}
	for _, update := range p.Updates {
		updates[update.Id] = update
	}
	for _, edge := range p.Edges {
		var parts ui.Row
		if update, ok := updates[cli.OrZero(edge.UpdateId)]; ok {
			parts = ui.Row{cli.OrZero(edge.DatasetUri), "for", ui.Span(update.DataIntervalStart, update.DataIntervalEnd, time.UTC), "UTC, from"}
		}
		if run, ok := runs[cli.OrZero(edge.FromRunId)]; ok {
			parts = append(parts, run.Dag.Name+cli.TextIf(edge.FromTask != nil, "/"+cli.OrZero(edge.FromTask)), run.Name)
		} else {
			parts = append(parts, cmp.Or(cli.TextIf(edge.UpdateId == nil, "nothing"), "outside"))
		}
		how := "(" + strings.ToLower(string(edge.Kind)) + cli.TextIf(edge.ToTask != nil, " of "+cli.OrZero(edge.ToTask)) + ")"
		parts = append(parts, ui.Faint(how), ui.Bad(cli.TextIf(edge.Stale, "redone since")))
		if from := edge.PartialFrom; from != nil {
			parts = append(parts, ui.Doubtful("less than the whole period: upstream starts at "+from.Format(time.RFC3339)))
		}
		links[edge.ToRunId] = append(links[edge.ToRunId], ui.Link{To: cli.OrZero(edge.FromRunId), Parts: parts})
	}
	return links
}

func risksCommand() *cobra.Command {
	return cli.WithServer(cli.NewCommand("risks", "List the deadlines in danger, and the datasets that are or will be late", "risks"), func(s *cli.Session, _ []string) error {
		answer, err := client.ListRisks(s.Ctx, s.API)
		if err != nil {
			return err
		}
		if len(answer.Risks) == cli.PageSize {
			defer s.Stderr.Sayf("These are the earliest %d; there may be more.", cli.PageSize)
		}
		return cli.List(s, "deadlines at risk", "DEADLINE,EXPECTED,DAG,OWNER,RISK", answer.Risks, func(risk client.Risk) ui.Row {
			return ui.Row{ui.Moment(&risk.Deadline), ui.Moment(risk.ExpectedEnd), risk.DagName, cli.OrZero(risk.Owner), risk.Message}
		})
	})
}
