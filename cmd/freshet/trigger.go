package main

import (
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-dev/freshet/cmd/freshet/ui"
	"github.com/freshet-dev/freshet/graph/client"
)

func init() { commands = append(commands, triggerCommand, waitCommand) }

func triggerCommand() *cobra.Command {
	cmd := newCommand("trigger DAG", "Start a run", "trigger hello --wait", `trigger hello --date 2024-07-01 --conf '{"who": "you"}'`)
	flags := addRunFlags(cmd)
	wait := cmd.Flags().BoolP("wait", "w", false, "show its progress, and exit with its result")
	logs := cmd.Flags().Bool("logs", false, "wait, and "+logsHelp)
	return online(cmd, func(s *session, args []string) error {
		if *wait || *logs {
			return s.trigger(args[0], flags, &watcher{logs: *logs})
		}
		return s.trigger(args[0], flags, nil)
	})
}

// trigger makes a run, and follows it if it is given a watcher.
func (s *session) trigger(dagName string, flags *runFlags, w *watcher) error {
	date, conf, err := flags.read(s, dagName)
	if err != nil {
		return err
	}
	before, err := client.EventCursor(s.ctx, s.api)
	if err != nil {
		return err
	}
	answer, err := client.TriggerDag(s.ctx, s.api, dagName, date, conf)
	if err != nil {
		return err
	}
	run := &answer.TriggerDag
	covers := ui.Span(run.DataIntervalStart, run.DataIntervalEnd, zoneOf(run.Dag.Timezone))
	if w == nil {
		if run.Dag.Paused {
			s.aside.Sayf("%s %s is paused, so the run waits for: freshet unpause %[2]s", ui.Doubtful("warning:"), dagName)
		}
		return s.done(run, "Triggered %s, for %s.", nameRun(run), covers)
	}
	s.progress().Sayf("Triggered %s, for %s.", nameRun(run), covers)
	return w.watch(s, run, before.EventCursor)
}

func waitCommand() *cobra.Command {
	cmd := newCommand("wait DAG [RUN]", "Show a run's progress, and exit with its result", "wait hello", "wait hello 2024-07-01 --logs")
	cmd.Long = "Shows a run's progress until it ends, and exits 1 if it failed.\n" + runHelp
	logs := cmd.Flags().Bool("logs", false, logsHelp)
	return online(cmd, func(s *session, args []string) error {
		before, err := client.EventCursor(s.ctx, s.api)
		if err != nil {
			return err
		}
		run, err := s.findRun(args[0], arg(args, 1))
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

func (f *runFlags) read(s *session, dagName string) (date *time.Time, conf *json.RawMessage, err error) {
	d, err := s.findDag(dagName)
	if err == nil {
		date, err = readDate("--date", f.date, zoneOf(d.Timezone))
	}
	if err == nil {
		conf, err = s.readJSON("--conf", f.conf)
	}
	return date, conf, err
}
