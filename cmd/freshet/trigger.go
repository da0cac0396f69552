package main

import (
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/cli"
	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func triggerCommand() *cobra.Command {
	cmd := cli.NewCommand("trigger DAG", "Start a run", "trigger hello --wait", `trigger hello --date 2024-07-01 --conf '{"who": "you"}'`)
	flags := addRunFlags(cmd)
	wait := cmd.Flags().BoolP("wait", "w", false, "show its progress, and exit with its result")
	logs := cmd.Flags().Bool("logs", false, "wait, and "+logsHelp)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		if *wait || *logs {
			return trigger(s, args[0], flags, &watcher{logs: *logs})
		}
		return trigger(s, args[0], flags, nil)
	})
}

// trigger makes a run, and follows it if it is given a watcher.
func trigger(s *cli.Session, dagName string, flags *runFlags, w *watcher) error {
	date, conf, err := flags.read(s, dagName)
	if err != nil {
		return err
	}
	before, err := client.EventCursor(s.Ctx, s.API)
	if err != nil {
		return err
	}
	answer, err := client.TriggerDag(s.Ctx, s.API, dagName, date, conf)
	if err != nil {
		return err
	}
	run := &answer.TriggerDag
	covers := ui.Span(run.DataIntervalStart, run.DataIntervalEnd, cli.ZoneOf(run.Dag.Timezone))
	if w == nil {
		if run.Dag.Paused {
			s.Stderr.Sayf("%s %s is paused, so the run waits for: freshet unpause %[2]s", ui.Doubtful("warning:"), dagName)
		}
		return s.Done(run, "Triggered %s, for %s.", cli.RunLabel(run), covers)
	}
	s.Progress().Sayf("Triggered %s, for %s.", cli.RunLabel(run), covers)
	return w.watch(s, run, before.EventCursor)
}

func waitCommand() *cobra.Command {
	cmd := cli.NewCommand("wait DAG [RUN]", "Show a run's progress, and exit with its result", "wait hello", "wait hello 2024-07-01 --logs")
	cmd.Long = "Shows a run's progress until it ends, and exits 1 if it failed.\n" + cli.RunHelp
	logs := cmd.Flags().Bool("logs", false, logsHelp)
	return cli.WithServer(cmd, func(s *cli.Session, args []string) error {
		before, err := client.EventCursor(s.Ctx, s.API)
		if err != nil {
			return err
		}
		run, err := s.FindRun(args[0], cli.Arg(args, 1))
		if err != nil {
			return err
		}
		return (&watcher{logs: *logs}).watch(s, run, before.EventCursor)
	})
}

// runFlags say which run to make.
type runFlags struct{ date, conf string }

func addRunFlags(cmd *cobra.Command) *runFlags {
	f := new(runFlags)
	cmd.Flags().StringVar(&f.date, "date", "", "the logical date, in the DAG's time zone (default now)")
	cmd.Flags().StringVar(&f.conf, "conf", "", confHelp)
	return f
}

const confHelp = "values over the DAG's params: a JSON object, @FILE, or - for standard input"

func (f *runFlags) read(s *cli.Session, dagName string) (date *time.Time, conf *json.RawMessage, err error) {
	d, err := s.FindDag(dagName)
	if err == nil {
		date, err = cli.ReadDate("--date", f.date, cli.ZoneOf(d.Timezone))
	}
	if err == nil {
		conf, err = s.ReadJSON("--conf", f.conf)
	}
	return date, conf, err
}
